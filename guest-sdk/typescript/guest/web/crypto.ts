/** The `crypto` global: random values, digests and HMAC. */

import { hmac } from "@noble/hashes/hmac.js";
import { md5, sha1 } from "@noble/hashes/legacy.js";
import { sha224, sha256, sha384, sha512 } from "@noble/hashes/sha2.js";
import type { CHash } from "@noble/hashes/utils.js";

import { getRandomValues, randomUUID } from "../random.js";
import { placeholder, unsupported } from "../unsupported.js";
import { concat } from "./blob.js";

type Algorithm = string | { name: string; hash?: Algorithm };

const HASHES: Record<string, CHash> = { md5, sha1, sha224, sha256, sha384, sha512 };
const nameOf = (algorithm: Algorithm): string => (typeof algorithm === "string" ? algorithm : algorithm.name);

export function findHash(algorithm: Algorithm): CHash {
  const hash = HASHES[nameOf(algorithm).toLowerCase().replace("-", "")];
  if (!hash) throw unsupported(`the hash ${nameOf(algorithm)}`, `there are ${Object.keys(HASHES).join(", ")}`);
  return hash;
}

export function isSame(left: Uint8Array, right: Uint8Array): boolean {
  return (
    left.length === right.length && left.reduce((differing, byte, index) => differing | (byte ^ right[index]!), 0) === 0
  );
}

const secrets = new WeakMap<CryptoKey, Uint8Array>();

export class CryptoKey {
  readonly type = "secret";

  constructor(
    readonly algorithm: { name: "HMAC"; hash: { name: string } },
    readonly extractable: boolean,
    readonly usages: string[],
  ) {}
}

const sign = (key: CryptoKey, data: unknown) => hmac(findHash(key.algorithm.hash), secrets.get(key)!, concat([data]));
const ABSENT = ["decrypt", "deriveBits", "deriveKey", "encrypt", "exportKey", "generateKey", "unwrapKey", "wrapKey"];

const subtle = {
  ...Object.fromEntries(ABSENT.map((name) => [name, placeholder(`crypto.subtle.${name}`)])),
  digest: async (algorithm: Algorithm, data: unknown) => findHash(algorithm)(concat([data])).buffer,
  sign: async (_: Algorithm, key: CryptoKey, data: unknown) => sign(key, data).buffer,
  verify: async (_: Algorithm, key: CryptoKey, signature: unknown, data: unknown) =>
    isSame(sign(key, data), concat([signature])),
  async importKey(
    format: string,
    data: unknown,
    algorithm: any,
    extractable: boolean,
    usages: string[],
  ): Promise<CryptoKey> {
    if (format !== "raw" || nameOf(algorithm) !== "HMAC") throw unsupported(`a ${format} key for ${nameOf(algorithm)}`);
    const key = new CryptoKey({ name: "HMAC", hash: { name: nameOf(algorithm.hash) } }, extractable, usages);
    secrets.set(key, concat([data]));
    return key;
  },
};

export const crypto = { getRandomValues, randomUUID, subtle };
