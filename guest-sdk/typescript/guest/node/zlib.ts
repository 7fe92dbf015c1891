/** `node:zlib`, without streams or Brotli. */

import * as pako from "pako";

import { Buffer } from "../text.js";
import { refuseOptions } from "../unsupported.js";
import { concat } from "../web/blob.js";

type Convert = (data: unknown, options?: object) => Uint8Array;

function convert(name: string, run: (bytes: Uint8Array, options: object) => Uint8Array): Convert {
  return (data, options = {}) => {
    refuseOptions(name, options, { level: true });
    try {
      return Buffer.from(run(concat([data]), options));
    } catch (error) {
      throw typeof error === "string" ? new Error(error.replace("buffer error", "unexpected end of file")) : error;
    }
  };
}

export const gzipSync = convert("gzipSync", pako.gzip);
export const gunzipSync = convert("gunzipSync", pako.ungzip);
export const deflateSync = convert("deflateSync", pako.deflate);
export const inflateSync = convert("inflateSync", pako.inflate);
export const deflateRawSync = convert("deflateRawSync", pako.deflateRaw);
export const inflateRawSync = convert("inflateRawSync", pako.inflateRaw);
