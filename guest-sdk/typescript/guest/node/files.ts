/** The files of the component's `mounts`, over `wasi:filesystem`, with Node's errors. */

import path from "path-browserify";
import preopens from "wasi:filesystem/preopens@0.2.2";
import filesystem from "wasi:filesystem/types@0.2.2";

import { touchOutside } from "../phase.js";
import { concat } from "../web/blob.js";
import { fileURLToPath } from "./url.js";

export type Path = string | { href: string };

const PIECE_BYTES = 1 << 20;
const ERRORS: Record<string, [code: string, meaning: string]> = {
  access: ["EACCES", "permission denied"],
  "cross-device": ["EXDEV", "cross-device link not permitted"],
  exist: ["EEXIST", "file already exists"],
  "insufficient-space": ["ENOSPC", "no space left on device"],
  invalid: ["EINVAL", "invalid argument"],
  "is-directory": ["EISDIR", "illegal operation on a directory"],
  loop: ["ELOOP", "too many symbolic links encountered"],
  "name-too-long": ["ENAMETOOLONG", "name too long"],
  "no-entry": ["ENOENT", "no such file or directory"],
  "no-mount": ["ENOENT", "no mount holds this path"],
  "not-directory": ["ENOTDIR", "not a directory"],
  "not-empty": ["ENOTEMPTY", "directory not empty"],
  "not-permitted": ["EPERM", "operation not permitted"],
  quota: ["EDQUOT", "disk quota exceeded"],
  "read-only": ["EROFS", "read-only file system"],
};

let mounts: [descriptor: any, prefix: string][] | undefined;

export function toText(file: Path): string {
  const text =
    typeof file === "string" ? file : file instanceof Uint8Array ? String(file) : file?.href && fileURLToPath(file);
  if (typeof text !== "string" || !text.isWellFormed())
    throw new TypeError(`a path must be a string or a URL, not ${typeof file}`);
  return text;
}

export function failure(name: string, syscall: string, file: Path): Error {
  const [code, meaning] = ERRORS[name] ?? ["EIO", name.replaceAll("-", " ")];
  return Object.assign(new Error(`${code}: ${meaning}, ${syscall} '${toText(file)}'`), {
    code,
    syscall,
    path: toText(file),
  });
}

/** Calls `use` with the mount that holds a path, and with the rest of that path. */
export function at<T>(syscall: string, file: Path, use: (mount: any, rest: string) => T): T {
  touchOutside();
  mounts ??= (preopens.getDirectories() as [unknown, string][])
    .map(([descriptor, name]): [unknown, string] => [descriptor, path.join("/", name, "/")])
    .sort(([, a], [, b]) => b.length - a.length);
  const whole = path.resolve("/", toText(file));
  const found = mounts.find(([, prefix]) => `${whole}/`.startsWith(prefix));
  if (!found || !toText(file)) throw failure("no-mount", syscall, file);
  try {
    return use(found[0], whole.slice(found[1].length) || ".");
  } catch (error: any) {
    if (!error?.payload) throw error;
    const name =
      typeof error.payload === "string"
        ? error.payload
        : error.payload.val && filesystem.filesystemErrorCode(error.payload.val);
    throw failure(name ?? "io", syscall, file);
  }
}

/** The bytes from `start` on, and at most `length` of them. */
export function read(file: Path, start = 0, length = Infinity): Uint8Array {
  return at("open", file, (mount, rest) => {
    using opened = mount.openAt({ symlinkFollow: true }, rest, {}, { read: true });
    if (mount.statAt({ symlinkFollow: true }, rest).type === "directory") throw failure("is-directory", "read", file);
    const pieces = [];
    for (let done = 0; done < length;) {
      const [piece] = opened.read(BigInt(Math.min(PIECE_BYTES, length - done)), BigInt(start + done));
      if (!piece.length) break;
      pieces.push(piece);
      done += piece.length;
    }
    return concat(pieces);
  });
}

export function write(
  file: Path,
  bytes: Uint8Array,
  { append, exclusive }: { append: boolean; exclusive: boolean },
): void {
  at("open", file, (mount, rest) => {
    using opened = mount.openAt(
      { symlinkFollow: true },
      rest,
      { create: true, exclusive, truncate: !append },
      { write: true },
    );
    if (append) {
      // Only this way of writing keeps what another call appends meanwhile. It takes 4 KiB at a time.
      using stream = opened.appendViaStream();
      for (let done = 0; done < bytes.length; done += 4096)
        stream.blockingWriteAndFlush(bytes.slice(done, done + 4096));
      return;
    }
    for (let done = 0; done < bytes.length;)
      done += Number(opened.write(bytes.slice(done, done + PIECE_BYTES), BigInt(done)));
  });
}

export function list(folder: Path): { name: string; type: string }[] {
  return at("scandir", folder, (mount, rest) => {
    using opened = mount.openAt({ symlinkFollow: true }, rest, { directory: true }, { read: true });
    using stream = opened.readDirectory();
    const entries = [];
    for (let entry; (entry = stream.readDirectoryEntry());) entries.push(entry);
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  });
}
