/** Runs the project's modules: in the snapshot where that cannot change a result, and otherwise in each call. */

import { McpServer } from "../sdk/mcp-server.js";
import { tool, type Tool } from "../sdk/tool.js";
import { reset, runUntil } from "./loop.js";
import { phase } from "./phase.js";

type Import = () => Promise<any>;

/** A copy of the project in which no module has run yet. */
export interface Modules {
  app: Import;
  /** What the project's own files import from packages. */
  libraries: Import[];
}

/** Gives the copy that calls will use, with as much of it run as can be. */
export function prepare(fresh: () => Modules): Modules {
  function loadsAlone(index: number): boolean {
    const restore = saveGlobals();
    const loads = attempt([fresh().libraries[index]!]);
    restore();
    return loads;
  }
  const plans: ((modules: Modules) => Import[])[] = [
    ({ app }) => [app],
    ({ libraries }) => libraries,
    ({ libraries }) => libraries.filter((_, index) => loadsAlone(index)),
  ];
  phase.now = "project";
  try {
    for (const plan of plans) {
      const modules = fresh();
      if (attempt(plan(modules))) return modules;
    }
    return fresh();
  } finally {
    phase.now = "call";
  }
}

/** Whether these load without a failure and without a look outside. If not, what they did to the globals is undone. */
function attempt(imports: Import[]): boolean {
  // The memory of an earlier attempt would otherwise stay in the snapshot.
  (globalThis as any).__cqjs.runGc();
  const restore = saveGlobals();
  phase.touchedOutside = false;
  try {
    for (const load of imports) runUntil(load());
    if (!phase.touchedOutside) return true;
  } catch {
    // It runs again when the tools are listed, which reports any failure that is real.
  }
  reset();
  restore();
  return false;
}

function saveGlobals(): () => void {
  const globals = Object.values(Object.getOwnPropertyDescriptors(globalThis)).map(({ value }) => value);
  const owners = new Set(
    globals.flatMap((value) => [value, value?.prototype]).filter((value) => Object(value) === value),
  );
  const saved = Array.from(owners, (owner) => [owner, Object.getOwnPropertyDescriptors(owner)] as const);
  return () => {
    for (const [owner, properties] of saved) {
      for (const key of Reflect.ownKeys(owner)) if (!Object.hasOwn(properties, key)) Reflect.deleteProperty(owner, key);
      for (const key of Reflect.ownKeys(properties)) Reflect.defineProperty(owner, key, properties[key as string]!);
    }
  };
}

export async function loadTools(modules: Modules): Promise<Tool[]> {
  const exported = (await modules.app()).default;
  const items = [exported ?? []].flat(Infinity);
  const tools = items.flatMap((item) => (item instanceof McpServer ? item.tools : tool(item)));
  if (!tools.length) throw new TypeError("the project has no tools; write `export default [tool({ … })]`");
  const names = tools.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw new TypeError(`two tools are named ${repeated}`);
  return tools;
}
