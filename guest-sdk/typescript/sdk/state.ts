/** Remembers values between calls, as JSON. It needs the `state` grant. Keys are private to the component and the caller. */

import { ask, text, unsigned } from "./host.js";
import { parse, stringify } from "./json.js";

export interface Options {
  /** The value expires after this many milliseconds. */
  ttlMs?: number;
}

/** The value under a key, unless it is missing or has expired. */
export function get<T = any>(key: string): T | undefined {
  return decode(ask("state", (state) => state.get(text(key))));
}

/** Stores a value. */
export function set(key: string, value: unknown, options: Options = {}): void {
  ask("state", (state) => state.set(text(key), encode(value), ttl(options)));
}

/** Removes a key, and says whether it was there. */
function remove(key: string): boolean {
  return ask("state", (state) => state.delete(text(key)));
}
export { remove as delete };

/** The keys that start with `prefix`, sorted. */
export function keys(prefix = ""): string[] {
  return ask("state", (state) => state.keys(text(prefix)));
}

/**
 * Replaces a value with what `change` makes of it, in one atomic step, and returns the new value.
 *
 * `change` runs again if another call writes the key in the meantime.
 */
export function update<T = any>(key: string, change: (value: T | undefined) => T, options: Options = {}): T {
  for (;;) {
    const stored = ask("state", (state) => state.get(text(key)));
    const value = change(decode(stored));
    if (ask("state", (state) => state.swap(key, stored, encode(value), ttl(options)))) return value;
  }
}

function encode(value: unknown): Uint8Array {
  if (value === undefined) throw new TypeError("undefined cannot be stored; state.delete removes a key");
  return new TextEncoder().encode(stringify(value));
}

function decode(stored: Uint8Array | null): any {
  return stored ? parse(new TextDecoder().decode(stored)) : undefined;
}

function ttl(options: Options): bigint | undefined {
  if (typeof options !== "object" || Object.keys(options).some((key) => key !== "ttlMs")) {
    throw new TypeError("the only option is { ttlMs }");
  }
  return options.ttlMs === undefined ? undefined : BigInt(unsigned(Math.ceil(options.ttlMs)));
}
