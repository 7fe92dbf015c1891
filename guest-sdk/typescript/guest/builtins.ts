/** Hands the SDK and Node's modules to the project's bundle. */

import { placeholder } from "./unsupported.js";

/** Gives a module with all of `names`, which are those that it has in Node. The ones that it lacks fail when they are used. */
export type Provide = (name: string, names: string[]) => unknown;

export function provide(modules: Record<string, any>): Provide {
  return (name, names) => {
    const { default: main, ...members } = modules[name] ?? {};
    // One that has a default export has its members on that already.
    const module = main ?? members;
    for (const member of names) {
      if (!(member in module))
        module[member] = placeholder(`${member} of node:${name}`, /^https?$/.test(name) ? "use fetch" : undefined);
    }
    return module;
  };
}
