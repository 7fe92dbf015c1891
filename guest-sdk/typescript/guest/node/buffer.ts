/** `node:buffer`. */

export { Buffer } from "../text.js";
export { Blob, File } from "../web/blob.js";
export const { atob, btoa } = globalThis;
export const kMaxLength = 2 ** 31 - 1;
