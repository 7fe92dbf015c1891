/** `node:fs/promises`. Each call has ended by the time that it returns its promise. */

import * as calls from "./file-calls.js";

function promising<Args extends unknown[], T>(call: (...args: Args) => T): (...args: Args) => Promise<T> {
  return async (...args) => call(...args);
}

export { constants } from "./file-calls.js";
export const access = promising(calls.access);
export const appendFile = promising(calls.appendFile);
export const copyFile = promising(calls.copyFile);
export const lstat = promising(calls.lstat);
export const mkdir = promising(calls.mkdir);
export const readdir = promising(calls.readdir);
export const readFile = promising(calls.readFile);
export const readlink = promising(calls.readlink);
export const realpath = promising(calls.realpath);
export const rename = promising(calls.rename);
export const rm = promising(calls.rm);
export const rmdir = promising(calls.rmdir);
export const stat = promising(calls.stat);
export const unlink = promising(calls.unlink);
export const writeFile = promising(calls.writeFile);
