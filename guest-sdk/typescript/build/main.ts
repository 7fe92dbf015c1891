/** Makes the component: a snapshot of QuickJS with the platform in `guest` and the project's bundle. */

import { existsSync, mkdirSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { STATUS_CODES } from "node:http";
import path from "node:path";

import { componentize } from "componentize-qjs";
import * as esbuild from "esbuild";

import { builtinFile } from "./builtins.js";
import { bundle, withoutAwait, type Bundle } from "./bundle.js";
import { intlTables } from "./intl/index.js";
import { BuildError, digest, say, WORK } from "./steps.js";

// `guest/stack.ts` knows a frame by these names.
const [PLATFORM, PROJECT] = ["toolcell-platform.js", "toolcell-project.js"];
const MAX_CPU_SECONDS = 60;

export async function main(out: string, variables: string[]): Promise<void> {
  try {
    const project = await bundle();
    await snapshot(out, project.code, await platform(project, variables));
  } catch (error) {
    if (!(error instanceof BuildError)) throw error;
    if (error.message) say(error.message);
    process.exitCode = 1;
  }
}

async function platform(project: Bundle, variables: string[]): Promise<string> {
  const json = JSON.stringify;
  const entry = [
    'import { makeProvider } from "./guest/main.js";',
    `import bundle from "./${PROJECT}";`,
    ...project.builtins.map((name, index) => `import * as builtin${index} from ${json(builtinFile(name))};`),
    `const builtins = { ${project.builtins.map((name, index) => `${json(name)}: builtin${index}`)} };`,
    `export const provider = makeProvider({ bundle, builtins, lines: ${json(project.lines)}, variables: ${json(variables)} });`,
  ];
  const data: Record<string, unknown> = {
    "toolcell:build/intl": await intlTables(project.own, project.code),
    "toolcell:build/status-texts": STATUS_CODES,
  };
  const parsedOnLoad = (value: unknown) => ({ contents: `module.exports = JSON.parse(${json(json(value))});` });
  function setup(build: esbuild.PluginBuild): void {
    // This package's files for browsers lean on the very classes that it is here to provide.
    build.onResolve({ filter: /^(\.|@exodus)/ }, ({ path: name, importer, resolveDir }) => {
      if (name.startsWith("@exodus")) return { path: path.join(WORK, "node_modules", name) };
      return importer.includes("@exodus") ? { path: path.join(resolveDir, name) } : undefined;
    });
    // As text, a table takes a fraction of the memory that its code would.
    build.onLoad({ filter: /\.json$/ }, ({ path }) => parsedOnLoad(JSON.parse(readFileSync(path, "utf8"))));
    build.onResolve({ filter: /^toolcell:build\// }, ({ path }) => ({ path, namespace: "data" }));
    build.onLoad({ filter: /./, namespace: "data" }, ({ path }) => parsedOnLoad(data[path]));
  }
  const { outputFiles } = await esbuild.build({
    target: "es2024",
    stdin: { contents: entry.join("\n"), resolveDir: WORK },
    bundle: true,
    write: false,
    format: "esm",
    platform: "browser",
    // The engine lacks it, and Node's `inspect` lists its members as it loads.
    banner: { js: "globalThis.Atomics = {};" },
    // The project's own settings are not for this code.
    tsconfigRaw: {},
    alias: {
      tr46: path.join(WORK, "guest/web/domains.ts"),
      "tr46/index.js": path.join(WORK, "node_modules/tr46/index.js"),
    },
    external: ["wasi:*", "toolcell:tool/*", `./${PROJECT}`],
    plugins: [{ name: "platform", setup }],
  });
  return (await withoutAwait(outputFiles[0]!.text, { minifyWhitespace: true, minifySyntax: true })).code;
}

async function snapshot(out: string, project: string, platform: string): Promise<void> {
  const [folder, stamp] = [path.join(WORK, "bundle"), `${out}.key`];
  const key = digest(project, platform, process.env.TOOLCELL_STEPS!);
  // Two snapshots of the same code differ, and the host would compile each.
  if (existsSync(out) && existsSync(stamp) && readFileSync(stamp, "utf8") === key) return;
  mkdirSync(folder, { recursive: true });
  writeFileSync(stamp, "");
  writeFileSync(path.join(folder, PROJECT), project);
  writeFileSync(path.join(folder, PLATFORM), platform);
  limitComputing();
  const files = { witPath: path.join(WORK, "wit"), jsPath: path.join(folder, PLATFORM), moduleRoot: folder };
  const { component } = await componentize({ ...files, world: "guest", jsSource: platform, sync: true }).catch(
    (error) => {
      throw new BuildError(`the engine cannot load the project: ${error.message}`);
    },
  );
  writeFileSync(out, component);
  writeFileSync(stamp, key);
}

/** The project's top-level code runs in the snapshot with no limit on fuel, and only a signal stops it. */
function limitComputing(): void {
  const start = process.cpuUsage();
  const check = () => {
    if (process.cpuUsage(start).user < MAX_CPU_SECONDS * 1e6) return;
    writeSync(
      2,
      `the project's top-level code has computed for ${MAX_CPU_SECONDS} seconds; look for an endless loop\n`,
    );
    process.kill(process.pid, "SIGKILL");
  };
  setInterval(check, 1000).unref();
}
