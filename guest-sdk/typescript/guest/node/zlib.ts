/** `node:zlib`, without streams or Brotli. */

import * as fflate from "fflate";

import { Buffer } from "../text.js";
import { refuseOptions } from "../unsupported.js";
import { concat } from "../web/blob.js";

type Convert = (data: unknown, options?: object) => Uint8Array;

function convert(name: string, run: (bytes: Uint8Array, options: any) => Uint8Array): Convert {
  return (data, options = {}) => {
    refuseOptions(name, options, { level: true });
    return Buffer.from(run(concat([data]), { ...options, mtime: 0 }));
  };
}

/** Reads every member of a file, where the library's one-step function would stop after the first. */
function gunzipAll(bytes: Uint8Array): Uint8Array {
  const pieces: Uint8Array[] = [];
  new fflate.Gunzip((piece) => pieces.push(piece)).push(bytes, true);
  return concat(pieces);
}

export const gzipSync = convert("gzipSync", fflate.gzipSync);
export const gunzipSync = convert("gunzipSync", gunzipAll);
export const deflateSync = convert("deflateSync", fflate.zlibSync);
export const inflateSync = convert("inflateSync", fflate.unzlibSync);
export const deflateRawSync = convert("deflateRawSync", fflate.deflateSync);
export const inflateRawSync = convert("inflateRawSync", fflate.inflateSync);
