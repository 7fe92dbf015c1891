// The ported server, with tools that let a test run code in the component.
import * as sdk from "toolcell-sdk";
import { z } from "zod";

import { checks } from "./like-node.ts";
import rates from "./rates.json";
import server from "./server.ts";

// A value that this caught during the build must not reach a call.
const shared = globalThis as { stage?: string };
try {
  shared.stage ??= process.env.NODE_ENV;
} catch {
  shared.stage = "unknown";
}

const atStart = await Promise.resolve({ time: Date.now(), random: Math.random(), id: crypto.randomUUID() });

async function findAssignee(ticket: any) {
  await Promise.resolve();
  return ticket.assignee.name;
}

export default [
  server,
  sdk.tool({
    name: "check",
    description: "Runs a check.",
    input: z.object({ name: z.string() }),
    run: ({ name }) => checks[name](),
  }),
  sdk.tool({
    name: "evaluate",
    description: "Runs the body of a function.",
    input: { type: "object", properties: { code: { type: "string" }, given: {} } },
    run({ code, given }) {
      const scope = { ...sdk, atStart, findAssignee, given, rates, fs: require("node:fs") };
      return new Function(...Object.keys(scope), code)(...Object.values(scope));
    },
  }),
];
