/** `node:fs`. */

import { Readable, Writable } from "readable-stream";

import { touchOutside } from "../phase.js";
import { Buffer } from "../text.js";
import * as calls from "./file-calls.js";
import { read, type Path } from "./files.js";

export * as promises from "./fs-promises.js";
export {
  constants,
  access as accessSync,
  appendFile as appendFileSync,
  copyFile as copyFileSync,
  lstat as lstatSync,
  mkdir as mkdirSync,
  readdir as readdirSync,
  readFile as readFileSync,
  readlink as readlinkSync,
  realpath as realpathSync,
  rename as renameSync,
  rm as rmSync,
  rmdir as rmdirSync,
  stat as statSync,
  unlink as unlinkSync,
  writeFile as writeFileSync,
} from "./file-calls.js";

function callingBack(call: (...args: any[]) => unknown): (...args: any[]) => void {
  return (...args) => {
    const callback = args.pop();
    if (typeof callback !== "function") throw new TypeError("the last argument must be a callback");
    try {
      setImmediate(callback, null, call(...args));
    } catch (error) {
      setImmediate(callback, error);
    }
  };
}

export const access = callingBack(calls.access);
export const appendFile = callingBack(calls.appendFile);
export const copyFile = callingBack(calls.copyFile);
export const lstat = callingBack(calls.lstat);
export const mkdir = callingBack(calls.mkdir);
export const readdir = callingBack(calls.readdir);
export const readFile = callingBack(calls.readFile);
export const readlink = callingBack(calls.readlink);
export const realpath = callingBack(calls.realpath);
export const rename = callingBack(calls.rename);
export const rm = callingBack(calls.rm);
export const rmdir = callingBack(calls.rmdir);
export const stat = callingBack(calls.stat);
export const unlink = callingBack(calls.unlink);
export const writeFile = callingBack(calls.writeFile);

export function existsSync(file: Path): boolean {
  touchOutside();
  try {
    return calls.isThere(file);
  } catch {
    return false;
  }
}

export function createReadStream(file: Path, given?: string | object): unknown {
  const allowed = { encoding: true, start: true, end: true, highWaterMark: true } as const;
  const {
    encoding,
    start = 0,
    end = Infinity,
    highWaterMark = 1 << 16,
  } = calls.optionsOf("createReadStream", given, allowed);
  let next = start;
  return new Readable({
    encoding,
    read() {
      const piece = read(file, next, Math.min(highWaterMark, end + 1 - next));
      next += piece.length;
      this.push(piece.length ? Buffer.from(piece.buffer) : null);
    },
  });
}

export function createWriteStream(file: Path, given?: string | object): unknown {
  const { encoding, flags } = calls.optionsOf("createWriteStream", given, { encoding: true, flags: true });
  calls.writeFile(file, "", { flag: flags });
  return new Writable({
    defaultEncoding: encoding,
    // Each piece is on the disk when `write` returns, since the call may end before the stream does.
    write(piece: Uint8Array, _: unknown, done: (error?: unknown) => void) {
      try {
        calls.appendFile(file, piece);
      } catch (error) {
        return done(error);
      }
      done();
    },
  });
}
