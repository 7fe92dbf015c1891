/** Random numbers from the host. The engine's own generator would start each call from the snapshot's seed. */

import random from "wasi:random/random@0.2.2";

import { phase, touchOutside } from "./phase.js";

let pool: Uint32Array = new Uint32Array();
let used = 0;

export function randomBytes(length: number): Uint8Array {
  touchOutside();
  if (!Number.isSafeInteger(length) || length < 0) throw new RangeError(`${length} is no number of bytes`);
  return new Uint8Array(random.getRandomBytes(BigInt(length)));
}

export function mathRandom(): number {
  // Numbers that were drawn before the call are in the snapshot.
  if (phase.now !== "call") return new Uint32Array(randomBytes(4).buffer)[0]! / 2 ** 32;
  if (used === pool.length) [pool, used] = [new Uint32Array(randomBytes(512).buffer), 0];
  return ((pool[used++]! >>> 11) * 2 ** 32 + pool[used++]!) / 2 ** 53;
}

export function getRandomValues<T extends ArrayBufferView>(array: T): T {
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(randomBytes(array.byteLength));
  return array;
}

export function randomUUID(): string {
  const bytes: any = randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
