/** The calls of `node:fs`, in their synchronous form. */

import path from "path-browserify";

import { Buffer } from "../text.js";
import { refuseOptions, unsupported } from "../unsupported.js";
import { concat } from "../web/blob.js";
import { at, failure, list, read, toText, write, type Path } from "./files.js";

type Options = string | Record<string, any> | null | undefined;

export const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 };

const MAX_LINKS = 40;

class Entry {
  readonly #type: string;

  constructor(type: string) {
    this.#type = type;
  }

  isFile(): boolean {
    return this.#type === "regular-file";
  }

  isDirectory(): boolean {
    return this.#type === "directory";
  }

  isSymbolicLink(): boolean {
    return this.#type === "symbolic-link";
  }
}

export function optionsOf(
  call: string,
  given: Options,
  allowed: Record<string, true | unknown[]>,
): Record<string, any> {
  if (typeof given === "number") throw unsupported(`${call} with a mode`);
  const options = typeof given === "string" ? { encoding: given } : (given ?? {});
  refuseOptions(call, options, allowed);
  return options;
}

export function readFile(file: Path, given?: Options): string | Uint8Array {
  const { encoding } = optionsOf("readFile", given, { encoding: true, flag: ["r"] });
  const bytes = Buffer.from(read(file).buffer);
  return encoding ? bytes.toString(encoding) : bytes;
}

export function writeFile(file: Path, data: string | ArrayBufferView, given?: Options, usualFlag = "w"): void {
  const { encoding, flag = usualFlag } = optionsOf("writeFile", given, {
    encoding: true,
    flag: ["w", "wx", "w+", "a", "ax", "a+"],
  });
  if (typeof data !== "string" && !ArrayBuffer.isView(data)) throw new TypeError("the data must be a string or bytes");
  const bytes = concat([typeof data === "string" ? Buffer.from(data, encoding) : data]);
  write(file, bytes, { append: flag.includes("a"), exclusive: flag.includes("x") });
}

export function appendFile(file: Path, data: string | ArrayBufferView, given?: Options): void {
  writeFile(file, data, given, "a");
}

export function copyFile(from: Path, to: Path, mode = 0): void {
  write(to, read(from), { append: false, exclusive: Boolean(mode & constants.COPYFILE_EXCL) });
}

export function readdir(folder: Path, given?: Options): unknown[] {
  const options = optionsOf("readdir", given, { encoding: ["utf8", "utf-8"], withFileTypes: true, recursive: true });
  const [found, folders] = [[] as unknown[], [""]];
  for (const inner of folders) {
    const parentPath = inner ? path.join(toText(folder), inner) : toText(folder);
    for (const { name, type } of list(parentPath)) {
      const relative = path.join(inner, name);
      found.push(
        options.withFileTypes ? Object.assign(new Entry(type), { name, parentPath, path: parentPath }) : relative,
      );
      if (options.recursive && type === "directory") folders.push(relative);
    }
  }
  return found;
}

function describe(call: "stat" | "lstat", file: Path, given: Options) {
  const { throwIfNoEntry = true } = optionsOf(call, given, { throwIfNoEntry: true, bigint: [false] });
  if (!throwIfNoEntry && !isThere(file, call === "stat")) return undefined;
  const found = at(call, file, (mount, rest) => mount.statAt({ symlinkFollow: call === "stat" }, rest));
  const [atimeMs, mtimeMs] = [found.dataAccessTimestamp, found.dataModificationTimestamp].map((time) =>
    time ? Number(time.seconds) * 1000 + time.nanoseconds / 1e6 : NaN,
  ) as [number, number];
  const times = { atimeMs, mtimeMs, atime: new Date(Math.round(atimeMs)), mtime: new Date(Math.round(mtimeMs)) };
  return Object.assign(new Stats(found.type), { size: Number(found.size), nlink: Number(found.linkCount), ...times });
}

class Stats extends Entry {}
// WASI does not tell these. What it gives as the time of the last change is that of the file's making on some systems.
for (const name of ["birthtime", "birthtimeMs", "ctime", "ctimeMs", "dev", "gid", "ino", "mode", "uid"]) {
  const get = () => {
    throw unsupported(`a file's ${name}`);
  };
  Object.defineProperty(Stats.prototype, name, { get });
}

export const stat = (file: Path, given?: Options) => describe("stat", file, given);
export const lstat = (file: Path, given?: Options) => describe("lstat", file, given);

export function isThere(file: Path, symlinkFollow = true): boolean {
  try {
    return Boolean(at("stat", file, (mount, rest) => mount.statAt({ symlinkFollow }, rest)));
  } catch (error: any) {
    if (["ENOENT", "ENOTDIR"].includes(error.code)) return false;
    throw error;
  }
}

export function access(file: Path, mode = constants.F_OK): void {
  if (mode & (constants.W_OK | constants.X_OK)) throw unsupported("access with W_OK or X_OK", "try the write itself");
  at("access", file, (mount, rest) => mount.statAt({ symlinkFollow: true }, rest));
}

export function mkdir(folder: Path, given?: Options): string | undefined {
  const { recursive } = optionsOf("mkdir", given, { recursive: true });
  const whole = path.resolve("/", toText(folder));
  if (recursive && stat(whole, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const first =
    recursive && at("mkdir", folder, (_, rest) => rest.includes("/")) ? mkdir(path.dirname(whole), given) : undefined;
  try {
    at("mkdir", folder, (mount, rest) => mount.createDirectoryAt(rest));
  } catch (error: any) {
    // Another call may have made it meanwhile.
    if (!recursive || error.code !== "EEXIST" || !stat(whole)!.isDirectory()) throw error;
  }
  return recursive ? (first ?? whole) : undefined;
}

export function rmdir(folder: Path, given?: Options): void {
  optionsOf("rmdir", given, {});
  at("rmdir", folder, (mount, rest) => mount.removeDirectoryAt(rest));
}

export function unlink(file: Path): void {
  at("unlink", file, (mount, rest) => mount.unlinkFileAt(rest));
}

export function rm(file: Path, given?: Options): void {
  const { recursive, force } = optionsOf("rm", given, {
    recursive: true,
    force: true,
    maxRetries: true,
    retryDelay: true,
  });
  const found = lstat(file, { throwIfNoEntry: !force });
  if (!found) return;
  if (!found.isDirectory()) return unlink(file);
  if (!recursive) throw failure("is-directory", "rm", file);
  for (const { name } of list(file)) rm(path.join(toText(file), name), given);
  rmdir(file);
}

export function rename(from: Path, to: Path): void {
  const [target, name] = at("rename", to, (mount, rest) => [mount, rest]);
  at("rename", from, (mount, rest) => mount.renameAt(rest, target, name));
}

export function readlink(file: Path): string {
  return at("readlink", file, (mount, rest) => mount.readlinkAt(rest));
}

export function realpath(file: Path): string {
  const left = path.resolve("/", toText(file)).split("/");
  let [real, links] = ["/", 0];
  while (left.length) {
    const next = path.join(real, left.shift()!);
    if (!lstat(next, { throwIfNoEntry: false })?.isSymbolicLink()) real = next;
    else if (++links > MAX_LINKS) throw failure("loop", "realpath", file);
    else left.unshift(...readlink(next).split("/"));
  }
  access(file);
  return real;
}
