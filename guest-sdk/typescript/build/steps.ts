/** What the steps of a build share. It runs in the project's folder. */

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";

/** The folder that has `sdk`, `guest` and the toolchain's packages. */
export const WORK = process.env.TOOLCELL_WORK!;

/** A fault that the author can mend. It is shown without a stack. */
export class BuildError extends Error {}

export function say(message: string): void {
  console.error(message);
}

export function digest(...texts: string[]): string {
  return createHash("sha256").update(JSON.stringify(texts)).digest("hex");
}

/** What `make` gave for this key in an earlier build by the same toolcell, or else what it gives now. */
export function remembered<T>(key: string, make: () => T): T {
  const file = path.join(WORK, "tables", `${digest(key, process.env.TOOLCELL_STEPS!)}.json`);
  if (!existsSync(file)) {
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(`${file}.partial`, JSON.stringify([make()]));
    renameSync(`${file}.partial`, file);
  }
  return JSON.parse(readFileSync(file, "utf8"))[0];
}
