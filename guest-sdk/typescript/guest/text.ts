/** Text and bytes. UTF-8 and base64 go through the engine's native functions, since a loop over bytes is slow here. */

import * as standard from "@exodus/bytes/encoding.js";
import { Buffer } from "buffer/index.js";

const native: any = Uint8Array;
const { toBase64, toHex } = native.prototype;
const NOT_ASCII = /[\u0080-\uffff]/;

export const toLatin1 = (bytes: Uint8Array): string => atob(toBase64.call(bytes));
export const fromLatin1 = (text: string): Uint8Array => native.fromBase64(btoa(text));

export function encode(text: string): Uint8Array {
  return fromLatin1(NOT_ASCII.test(text) ? unescape(encodeURIComponent(text.toWellFormed())) : text);
}

/** Gives nothing for bytes that are not UTF-8. */
function decodeValid(bytes: Uint8Array): string | undefined {
  const latin1 = toLatin1(bytes);
  try {
    return NOT_ASCII.test(latin1) ? decodeURIComponent(escape(latin1)) : latin1;
  } catch {
    return undefined;
  }
}

export class TextEncoder extends standard.TextEncoder {
  override encode(text: unknown = ""): any {
    return encode(String(text));
  }
}

export class TextDecoder extends standard.TextDecoder {
  #hasStreamed = false;

  override decode(bytes?: any, options?: { stream?: boolean }): string {
    this.#hasStreamed ||= Boolean(options?.stream);
    const text =
      this.encoding === "utf-8" && !this.#hasStreamed && bytes instanceof Uint8Array ? decodeValid(bytes) : undefined;
    if (text === undefined) return super.decode(bytes, options);
    return !this.ignoreBOM && text.startsWith("\ufeff") ? text.slice(1) : text;
  }
}

const ENCODERS: Record<string, (text: string) => Uint8Array> = {
  utf8: encode,
  base64: (text) => native.fromBase64(text),
  base64url: (text) => native.fromBase64(text, { alphabet: "base64url" }),
};
const DECODERS: Record<string, (bytes: Uint8Array) => string> = {
  utf8: (bytes) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes),
  base64: (bytes) => toBase64.call(bytes),
  base64url: (bytes) => toBase64.call(bytes, { alphabet: "base64url", omitPadding: true }),
  hex: (bytes) => toHex.call(bytes),
  latin1: toLatin1,
};
const nameOf = (encoding: unknown) =>
  String(encoding || "utf8")
    .toLowerCase()
    .replace("-", "");
const { from, isEncoding, byteLength } = Buffer;
const { toString } = Buffer.prototype;

Buffer.isEncoding = (encoding: string) => encoding === "base64url" || isEncoding(encoding);
Buffer.byteLength = (value: unknown, encoding?: string) =>
  typeof value === "string" ? Buffer.from(value, encoding).length : byteLength(value);
Buffer.from = (value: unknown, encoding?: unknown, length?: number) => {
  const encoder = typeof value === "string" && ENCODERS[nameOf(encoding)];
  if (!encoder) return from(value, encoding, length);
  try {
    return from(encoder(value).buffer);
  } catch {
    // Node skips what is not base64, and takes either alphabet.
    return from(value, "base64");
  }
};
Buffer.prototype.toString = function (this: Uint8Array, encoding?: string, start = 0, end = this.length) {
  const bytes = this.subarray(Math.max(start, 0), Math.max(end, 0));
  return DECODERS[nameOf(encoding)]?.(bytes) ?? toString.call(this, encoding, start, end);
};

// Other parts of the platform use these as they load.
const { TextDecoderStream, TextEncoderStream } = standard;
Object.assign(globalThis, { Buffer, TextDecoder, TextDecoderStream, TextEncoder, TextEncoderStream });

export { Buffer };
