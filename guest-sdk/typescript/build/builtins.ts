/** Resolves a project's imports of the SDK and of Node's modules to what the platform provides. */

import { existsSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import path from "node:path";

import * as esbuild from "esbuild";

import * as sdk from "../sdk/index.js";
import { WORK } from "./steps.js";

const SDK = "toolcell-sdk";
const ADVICE: Record<string, string> = {
  http: "use fetch",
  https: "use fetch",
  child_process: "a tool starts no programs",
};

/** The file in `guest/node` that stands for one of Node's modules, if there is one. */
export function builtinFile(name: string): string | undefined {
  const file = path.join(WORK, "guest", "node", `${name.replace(/\/posix$/, "").replace("/", "-")}.ts`);
  return existsSync(file) ? file : undefined;
}

export function isOwn(file: string): boolean {
  return !file.split(/[\\/]/).includes("node_modules");
}

/**
 * Collects in `used` the modules that the bundle needs. The author's import of what is missing fails the build. A
 * library's fails only when it is used, as many import more than they need.
 */
export function builtins(used: Set<string>): esbuild.Plugin {
  function setup(build: esbuild.PluginBuild): void {
    build.onResolve({ filter: /^(node:)?[\w/-]+$/ }, ({ path: written, importer, kind }) => {
      if (written !== SDK && !written.startsWith("node:") && !isBuiltin(written)) return undefined;
      const name = written.replace(/^node:/, "");
      const isProvided = name === SDK || builtinFile(name) !== undefined;
      if (!isProvided && isOwn(importer)) {
        return {
          errors: [
            {
              text: [`node:${name} is not available in a toolcell component`, ADVICE[name]].filter(Boolean).join("; "),
            },
          ],
        };
      }
      // Such as `punycode`, where a package of the same name is installed.
      if (!isProvided && written === name && isInstalled(name, importer)) return undefined;
      if (isProvided && name !== SDK) used.add(name);
      return {
        path: name,
        namespace: isOwn(importer) && kind === "import-statement" ? "toolcell" : "toolcell-lenient",
      };
    });
    build.onLoad({ filter: /./, namespace: "toolcell-lenient" }, ({ path: name }) => ({
      contents: `module.exports = ${provided(name)};`,
    }));
    build.onLoad({ filter: /./, namespace: "toolcell" }, async ({ path: name }) => {
      const names = name === SDK ? Object.keys(sdk) : await exportsOf(builtinFile(name)!);
      const members = names.filter((member) => member !== "default").join(", ");
      const main = name === SDK ? "" : "export default all;";
      return { contents: `const all = ${provided(name)}; export const { ${members} } = all; ${main}` };
    });
  }
  return { name: "toolcell", setup };
}

function provided(name: string): string {
  const names = isBuiltin(`node:${name}`) ? Object.keys(createRequire(import.meta.url)(`node:${name}`)) : [];
  return `__provide(${JSON.stringify(name)}, ${JSON.stringify(names)})`;
}

function isInstalled(name: string, importer: string): boolean {
  const folders = createRequire(importer).resolve.paths(`${name}/`) ?? [];
  return folders.some((folder) => existsSync(path.join(folder, name, "package.json")));
}

async function exportsOf(file: string): Promise<string[]> {
  const { metafile } = await esbuild.build({ entryPoints: [file], format: "esm", write: false, metafile: true });
  return Object.values(metafile.outputs).flatMap(({ exports }) => exports);
}
