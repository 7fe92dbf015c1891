/** `node:util`. */

export { format, inspect } from "node-inspect-extracted";
export { callbackify, debuglog, deprecate, inherits, promisify, types } from "util/util.js";

export { TextDecoder, TextEncoder } from "../text.js";
