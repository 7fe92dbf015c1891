/** `node:crypto`: random values, digests and HMAC. */

import { hmac } from "@noble/hashes/hmac.js";

import { toBytes } from "../../sdk/output.js";
import * as random from "../random.js";
import { Buffer } from "../text.js";
import { crypto, findHash, isSame } from "../web/crypto.js";

type Data = string | ArrayBufferView;

export { getRandomValues, randomUUID } from "../random.js";
export const webcrypto = crypto;
export const { subtle } = crypto;

const bytesOf = (data: Data, encoding?: string): Uint8Array =>
  toBytes(typeof data === "string" ? Buffer.from(data, encoding) : data);

function wrap(state: { update(bytes: Uint8Array): unknown; digest(): Uint8Array }) {
  return {
    update(data: Data, encoding?: string) {
      state.update(bytesOf(data, encoding));
      return this;
    },
    digest(encoding?: string): Uint8Array | string {
      const digest = Buffer.from(state.digest());
      return encoding ? digest.toString(encoding) : digest;
    },
  };
}

export const createHash = (algorithm: string) => wrap(findHash(algorithm).create());
export const createHmac = (algorithm: string, key: Data) => wrap(hmac.create(findHash(algorithm), bytesOf(key)));

export function randomBytes(length: number, callback?: (error: null, bytes: Uint8Array) => void): Uint8Array {
  const bytes = Buffer.from(random.randomBytes(length));
  if (callback) setImmediate(callback, null, bytes);
  return bytes;
}

export function randomInt(first: number, second?: number): number {
  const [min, max] = second === undefined ? [0, first] : [first, second];
  if (![min, max].every(Number.isSafeInteger) || min >= max)
    throw new RangeError(`no whole number is from ${min} to below ${max}`);
  // With 128 random bits, no remainder is measurably likelier than another.
  return min + Number(BigInt(`0x${Buffer.from(random.randomBytes(16)).toString("hex")}`) % (BigInt(max) - BigInt(min)));
}

export function timingSafeEqual(left: ArrayBufferView, right: ArrayBufferView): boolean {
  if (left.byteLength !== right.byteLength) throw new RangeError("Input buffers must have the same byte length");
  return isSame(toBytes(left), toBytes(right));
}
