/** Shows a unit test what the model sees of a tool, and what it gets, without a component. */

import { stringify } from "./json.js";
import { fromWire, type ToolOutput } from "./output.js";
import { callTool, type Tool } from "./tool.js";

export { specOf as spec } from "./tool.js";

/** Calls a tool through its schemas, and gives its value in JSON's types. What it throws is thrown. */
export async function call(tool: Tool, args: Record<string, unknown> = {}): Promise<ToolOutput> {
  return fromWire(await callTool(tool, stringify(args)));
}
