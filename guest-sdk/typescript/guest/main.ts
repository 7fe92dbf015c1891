/** The component's exports. */

import "./globals.js";

import exit from "wasi:cli/exit@0.2.2";
import calls from "toolcell:tool/calls@1.0.0";
import events from "toolcell:tool/events@1.0.0";
import parallel from "toolcell:tool/parallel@1.0.0";
import sql from "toolcell:tool/sql@1.0.0";
import state from "toolcell:tool/state@1.0.0";

import { ToolError } from "../sdk/error.js";
import { connect, prose, type WireOutput } from "../sdk/host.js";
import * as sdk from "../sdk/index.js";
import { callTool, specOf, type Tool } from "../sdk/tool.js";
import { provide, type Provide } from "./builtins.js";
import { forTheModel, show } from "./failures.js";
import { runUntil } from "./loop.js";
import { touchOutside } from "./phase.js";
import { process } from "./process.js";
import { loadTools, prepare, type Modules } from "./project.js";
import { useLines, type Lines } from "./stack.js";
import { unsupported } from "./unsupported.js";

/** What the build knows of a project. */
export interface Project {
  bundle: (provide: Provide) => Modules;
  lines: Lines;
  /** Those of Node's modules that it imports. */
  builtins: Record<string, unknown>;
  /** `needs.env` of its manifest. */
  variables: string[];
}

// The first passes for a number, a name or a path, and the second for a URL.
const PLACEHOLDERS = ["40961", "https://40961.invalid"];

export function makeProvider({ bundle, lines, builtins, variables }: Project) {
  useLines(lines);
  connect(() => (touchOutside(), { calls, events, parallel, sql, state }));
  const fresh = () => bundle(provide({ ...builtins, "toolcell-sdk": sdk }));
  const modules = prepare(fresh);

  /** Nothing is granted while tools are listed, and top-level code that needs a variable must still run. */
  function loadWithPlaceholders(): Tool[] {
    let failure;
    for (const placeholder of PLACEHOLDERS) {
      for (const name of variables) process.env[name] = placeholder;
      try {
        return runUntil(loadTools(failure ? fresh() : modules));
      } catch (error) {
        failure ??= error;
      }
      if (!variables.length) break;
    }
    throw failure;
  }

  return {
    listTools(): unknown {
      try {
        return loadWithPlaceholders().map((tool) => specToWire(tool, variables.length > 0));
      } catch (error) {
        // The contract has no error for this, and the host reports what was printed.
        show(error);
        return exit.exit({ tag: "err" });
      }
    },

    callTool(call: { name: string; arguments: string }): WireOutput {
      try {
        return runUntil(run(modules, call.name, call.arguments));
      } catch (error) {
        // An error that the author threw on purpose would only fill a server's log.
        if (!(error instanceof ToolError) || error.kind || error.cause) show(error);
        throw forTheModel(error);
      }
    },
  };
}

async function run(modules: Modules, name: string, json: string): Promise<WireOutput> {
  refuseLocalZone();
  const tool = (await loadTools(modules)).find((tool) => tool.name === name);
  if (!tool) throw new ToolError(`This component has no tool named ${name}.`);
  const output = await callTool(tool, json);
  refuseLocalZone();
  return output;
}

/** `Date` would ignore it, whether the operator set it or the tool did. */
function refuseLocalZone(): void {
  if (/^((Etc\/)?(UTC|GMT))?$/.test(process.env.TZ ?? "")) return;
  throw unsupported("a local time zone, from the variable TZ,", "pass `timeZone` where a date is formatted");
}

function specToWire(tool: Tool, hasPlaceholders: boolean): unknown {
  const { name, description, inputSchema, outputSchema, hints } = specOf(tool);
  const [input, output] = [inputSchema, outputSchema].map((schema) => JSON.stringify(schema));
  if (hasPlaceholders && `${name}${description}${input}`.includes(PLACEHOLDERS[0]!)) {
    throw new TypeError(`the tool ${name}: what the model sees of it cannot depend on an environment variable`);
  }
  return { name: prose(name), description: prose(description), inputSchema: input, outputSchema: output, hints };
}
