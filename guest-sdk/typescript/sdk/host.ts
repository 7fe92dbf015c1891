/** The imports of the contract, which exist only inside a component. */

import { ToolError } from "./error.js";

export interface WireValue {
  tag: string;
  val?: any;
}

export interface WireOutput {
  content: WireValue[];
  structured?: string | null | undefined;
  tokens?: bigint | null | undefined;
  cost?: number | null | undefined;
}

export interface Host {
  calls: { invoke(call: { name: string; arguments: string }): WireOutput };
  events: {
    chunk(text: string): void;
    progress(done: number, total: number | undefined, message: string | undefined): void;
    log(level: string, message: string): void;
  };
  parallel: {
    start(call: { name: string; arguments: string }): number | null;
    next(waitMs: null): { id: number; outcome: WireValue } | null;
    tools(): string[];
  };
  sql: {
    databases(): { name: string; dialect: string; writable: boolean }[];
    query(
      database: string,
      statement: string,
      parameters: WireValue[],
      limit: number | undefined,
    ): { columns: { name: string }[]; rows: WireValue[][]; truncated: boolean; changed: bigint };
  };
  state: {
    get(key: string): Uint8Array | null;
    set(key: string, value: Uint8Array, ttlMs: bigint | undefined): void;
    delete(key: string): boolean;
    keys(prefix: string): string[];
    swap(key: string, expected: Uint8Array | null, value: Uint8Array, ttlMs: bigint | undefined): boolean;
  };
}

/** Gives the host. Natively there is none. */
export let findHost: () => Host | undefined = () => undefined;

export function connect(find: () => Host): void {
  findHost = find;
}

/** Calls a function of an interface. A failure is thrown as a `ToolError`. */
export function ask<Name extends keyof Host, T>(name: Name, use: (imported: Host[Name]) => T): T {
  const host = findHost();
  if (!host) {
    const suggestion = "Cover this path with `toolcell test`.";
    throw Object.assign(new ToolError(`\`${name}\` works only inside toolcell.`, { suggestion }), {
      kind: "unavailable",
    });
  }
  try {
    return use(host[name]);
  } catch (thrown: any) {
    throw thrown?.payload ? fromFailure(thrown.payload) : thrown;
  }
}

export function fromFailure({ kind, error }: any): ToolError {
  const options = { suggestion: error.suggestion ?? undefined, retryable: error.retryable };
  return Object.assign(new ToolError(error.message, options), { kind });
}

// The bindings end the whole call at a value that WIT cannot hold, so these throw an ordinary error first.

export function text(value: string): string {
  if (typeof value !== "string") throw new TypeError(`expected a string, not ${typeof value}`);
  if (!(value as any).isWellFormed()) throw new TypeError("the text has half of a surrogate pair");
  return value;
}

/** For text that is only read, where `slice` may have cut a character in two. */
export function prose(value: unknown): string {
  return (String(value) as any).toWellFormed();
}

export function unsigned(value: number, max: number = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= 0 && value <= max) return value;
  throw new RangeError(`expected a whole number from 0 to ${max}, not ${value}`);
}
