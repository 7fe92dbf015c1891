/** Tools that call tools. */

import { ask, text } from "./host.js";
import { stringify } from "./json.js";
import { fromWire, type ToolOutput } from "./output.js";

/**
 * Runs a tool in the component's `calls` grant, as the original caller and on this call's deadline and fuel.
 *
 * A tool may return the result as its own. When the other tool fails or is refused, this throws a `ToolError` with its
 * message and its `kind`.
 */
export function call<T = any>(tool: string, args: Record<string, unknown> = {}): ToolOutput<T> {
  return fromWire(ask("calls", (calls) => calls.invoke({ name: text(tool), arguments: stringify(args) })));
}
