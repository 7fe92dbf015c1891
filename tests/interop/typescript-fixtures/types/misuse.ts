// What the SDK's types must catch, and what they must let through.
import { image, McpServer, tool, ToolOutput } from "toolcell-sdk";
import { z } from "zod";

const about = { name: "a", description: "A." };
const counted = z.object({ count: z.number() });

// @ts-expect-error The argument is a number.
tool({ ...about, input: counted, run: ({ count }) => count.length });
// @ts-expect-error The result does not fit.
tool({ ...about, output: counted, run: () => ({ count: "1" }) });
tool({
  ...about,
  output: counted,
  run: async () => new ToolOutput({ value: { count: 1 }, content: [image(Buffer.alloc(1))] }),
});
tool({ ...about, input: { type: "object" }, run: ({ anything }) => anything });

const server = new McpServer({ name: "a", version: "1" });
server.registerTool("a", { inputSchema: counted.shape }, ({ count }) => ({
  content: [{ type: "text", text: count.toFixed() }],
}));
// @ts-expect-error There is no such argument.
server.registerTool("b", { inputSchema: counted }, ({ total }) => ({ content: [{ type: "text", text: total }] }));
