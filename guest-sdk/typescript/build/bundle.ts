/** Bundles the project into one function, each call of which gives a copy in which no module has run. */

import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

import { decodedMappings, TraceMap } from "@jridgewell/trace-mapping";
import * as esbuild from "esbuild";

import { ABSENT } from "../guest/intl/tables.js";
import type { Lines } from "../guest/stack.js";
import { builtins, isOwn } from "./builtins.js";
import { BuildError, say } from "./steps.js";

const TEXT_FILES = [".csv", ".graphql", ".html", ".md", ".sql", ".svg", ".tsv", ".txt", ".xml", ".yaml", ".yml"];
const BINARY_FILES = [".bin", ".gif", ".jpg", ".otf", ".pdf", ".png", ".ttf", ".xlsx"];
const MISSING = new RegExp(
  String.raw`\b(Intl\.(?:${ABSENT.join("|")})|process\.exit|WebAssembly(?=\.)|(?<=new )(?:Worker|WebSocket|XMLHttpRequest))\b`,
  "g",
);

export interface Bundle {
  code: string;
  lines: Lines;
  /** The text of the author's own files. */
  own: string;
  builtins: string[];
}

export async function bundle(): Promise<Bundle> {
  const entries = ["app.ts", "app.js"].filter((name) => existsSync(name));
  if (entries.length !== 1) throw new BuildError("a project has either app.ts or app.js; remove one of them");
  const app = `./${entries[0]}`;
  const used = new Set<string>();

  const { inputs } = (await build(app, [], used, "warning")).metafile;
  const ownFiles = Object.keys(inputs).filter(
    (file) => isOwn(file) && /\.[cm]?[jt]sx?$/.test(file) && existsSync(file),
  );
  const imports = ownFiles.flatMap((file) => inputs[file]!.imports).filter(({ kind }) => kind === "import-statement");
  const libraries = [...new Set(imports.map((found) => found.path).filter((file) => !isOwn(file)))];
  const texts = ownFiles.map((file) => readFileSync(file, "utf8"));
  texts.forEach((text, index) => warnOfMissing(ownFiles[index]!, text));

  const { outputFiles } = await build(
    app,
    libraries.map((file) => path.resolve(file)),
    used,
    "error",
  );
  const { code, map } = await withoutAwait(outputFiles[0]!.text, { sourcemap: true, sourcesContent: false });
  return {
    code: `export default function (__provide) { let __modules; ${code}\nreturn __modules; }`,
    lines: linesOf(new TraceMap(map)),
    own: texts.join("\n"),
    builtins: [...used].sort(),
  };
}

/**
 * Turns `await` into generators, since the engine's own promises never settle (see `guest/loop.ts`). It is a pass of
 * its own, as a bundling one cannot do so at the top of a module.
 */
export function withoutAwait(code: string, options: esbuild.TransformOptions): Promise<esbuild.TransformResult> {
  // Libraries reach the prototype of async iterators through an empty async generator, which must stay one.
  const kept = code.replace(
    /(?<=getPrototypeOf\()async function\* \(\) \{(\s*)\}/g,
    '(0, eval)("(async function* () {})"$1)',
  );
  const supported = { "async-await": false, "async-generator": false, "for-await": false };
  return esbuild.transform(kept, { ...options, target: "es2024", supported });
}

async function build(app: string, libraries: string[], used: Set<string>, logLevel: esbuild.LogLevel) {
  const lazy = (file: string) => `() => import(${JSON.stringify(file)})`;
  const loaders = (endings: string[], loader: esbuild.Loader) => endings.map((ending) => [ending, loader]);
  const options = {
    stdin: { contents: `__modules = { app: ${lazy(app)}, libraries: [${libraries.map(lazy)}] };`, resolveDir: "." },
    bundle: true,
    write: false,
    metafile: true,
    format: "esm",
    target: "es2024",
    // Packages have such builds for where there is neither Node.js nor a page.
    platform: "browser",
    conditions: ["worker", "module"],
    loader: Object.fromEntries([...loaders(TEXT_FILES, "text"), ...loaders(BINARY_FILES, "binary")]),
    define: {
      // For a browser, esbuild would put a constant here.
      "process.env.NODE_ENV": "process.env.NODE_ENV",
      "import.meta": JSON.stringify({ url: `file:///${app.slice(2)}`, dirname: "/", filename: app.slice(1) }),
    },
    plugins: [builtins(used)],
    sourcemap: "inline",
    sourcesContent: false,
    legalComments: "eof",
    // The bundler renames classes and functions, and code may read their names.
    keepNames: true,
    logLevel,
    logOverride: {
      "import-is-undefined": "error",
      "unsupported-dynamic-import": "warning",
      "unsupported-require-call": "warning",
    },
  } satisfies esbuild.BuildOptions;
  try {
    return await esbuild.build(options);
  } catch (error) {
    // esbuild has printed what is wrong, and where.
    throw error instanceof Error && "errors" in error ? new BuildError() : error;
  }
}

function warnOfMissing(file: string, text: string): void {
  for (const { 0: name, index } of text.matchAll(MISSING)) {
    say(
      `warning: ${file}:${text.slice(0, index).split("\n").length}: ${name} is not available in a toolcell component`,
    );
  }
}

function linesOf(map: TraceMap): Lines {
  const files = map.sources.map((source) =>
    decodeURIComponent(source ?? "").replace(/^(<stdin>|toolcell(-lenient)?:.*)$/, ""),
  );
  const places = decodedMappings(map).flatMap(([first]) =>
    first && first.length > 1 ? [first[1]!, first[2]! + 1] : [-1, 0],
  );
  return { files, places: JSON.stringify(places) };
}
