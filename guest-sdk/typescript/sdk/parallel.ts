/** Calls other tools side by side: those in the component's `calls` grant. */

import type { ToolError } from "./error.js";
import { ask, fromFailure, text } from "./host.js";
import { stringify } from "./json.js";
import { fromWire, type ToolOutput } from "./output.js";

/** Runs the calls, and gives the result or the error of each, in their order. */
export function callAll(calls: [tool: string, args?: Record<string, unknown>][]): (ToolOutput | ToolError)[] {
  const requests = calls.map(([tool, args = {}]) => ({ name: text(tool), arguments: stringify(args) }));
  return ask("parallel", (parallel) => {
    const results = new Map<number, ToolOutput | ToolError>();
    function collect(): boolean {
      const ended = parallel.next(null);
      if (ended) results.set(ended.id, (ended.outcome.tag === "ok" ? fromWire : fromFailure)(ended.outcome.val));
      return ended !== null;
    }
    const ids = requests.map((request) => {
      let id;
      while ((id = parallel.start(request)) === null) collect();
      return id;
    });
    while (collect());
    return ids.map((id) => results.get(id)!);
  });
}

/** The names of the tools that both the grant and the caller allow, sorted. */
export function tools(): string[] {
  return ask("parallel", (parallel) => parallel.tools());
}
