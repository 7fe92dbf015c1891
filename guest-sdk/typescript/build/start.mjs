// Installs the toolchain's and the project's packages, and then runs the steps of the build, which are in TypeScript.
// Its arguments are the file to write and the variables that the project needs.

import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const work = fileURLToPath(new URL("..", import.meta.url));

/** @param {string[]} files */
function digest(files) {
  const texts = files.map((file) => (existsSync(file) ? readFileSync(file, "utf8") : ""));
  return createHash("sha256")
    .update(JSON.stringify([texts, process.platform, process.arch]))
    .digest("hex");
}

/**
 * Runs npm in a folder, unless that was last done to its end for the same packages.
 * @param {string} what
 * @param {string} folder
 * @param {string} command
 */
function install(what, folder, command) {
  const key = () => digest(["package.json", "package-lock.json"].map((name) => path.join(folder, name)));
  const stamp = path.join(folder, "node_modules", ".toolcell-key");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === key()) return;
  console.error(`installing ${what}`);
  rmSync(stamp, { force: true });
  try {
    execSync(`npm ${command} --no-audit --no-fund --loglevel=error`, {
      cwd: folder,
      stdio: ["ignore", "ignore", "inherit"],
    });
  } catch {
    console.error(`installing ${what} with npm failed`);
    process.exit(1);
  }
  mkdirSync(path.dirname(stamp), { recursive: true });
  writeFileSync(stamp, key());
}

install("the toolchain", work, "ci --omit=dev --include=optional --ignore-scripts");
const esbuild = await import("esbuild");
/** @type {(entry: string, out: string) => Promise<unknown>} */
const compile = (entry, out) =>
  esbuild.build({
    absWorkingDir: work,
    entryPoints: [entry],
    outfile: out,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    tsconfigRaw: {},
  });
// Unit tests run the first, and Node.js 20 runs no TypeScript.
await Promise.all([compile("sdk/index.ts", "sdk/compiled.js"), compile("build/main.ts", "steps.js")]);

// Where another package manager has been at work, the packages are left to it.
const isManaged =
  ["pnpm-lock.yaml", "yarn.lock", "bun.lock"].some((name) => existsSync(name)) && existsSync("node_modules");
if (existsSync("package.json") && !isManaged) install("the project's packages", ".", "install --install-links=false");

process.env.TOOLCELL_WORK = work;
process.env.TOOLCELL_STEPS = digest(
  ["steps.js", "package-lock.json", "wit/guest.wit"].map((name) => path.join(work, name)),
);
const { main } = await import(pathToFileURL(path.join(work, "steps.js")).href);
await main(process.argv[2], process.argv.slice(3));
