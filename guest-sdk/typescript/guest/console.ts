/** Printed text, which reaches the host's log and never the model. */

import { format, inspect } from "node-inspect-extracted";
import stderr from "wasi:cli/stderr@0.2.2";
import stdout from "wasi:cli/stdout@0.2.2";

import { milliseconds } from "./loop.js";
import { touchOutside } from "./phase.js";
import { withSourcePlaces } from "./stack.js";
import { encode } from "./text.js";

/** The most that WASI takes in one blocking write. */
const WRITE_BYTES = 4096;

function stream(open: () => any) {
  return {
    isTTY: false,
    write(data: string | Uint8Array): boolean {
      touchOutside();
      const bytes = typeof data === "string" ? encode(withSourcePlaces(data)) : data;
      using output = open();
      for (let at = 0; at < bytes.length; at += WRITE_BYTES)
        output.blockingWriteAndFlush(bytes.slice(at, at + WRITE_BYTES));
      return true;
    },
  };
}

export const streams = { stdout: stream(() => stdout.getStdout()), stderr: stream(() => stderr.getStderr()) };

const log = (...values: unknown[]): void => void streams.stdout.write(`${format(...values)}\n`);
const error = (...values: unknown[]): void => void streams.stderr.write(`${format(...values)}\n`);
const started = new Map<string, number>();
const counts = new Map<string, number>();
const timeLog = (label = "default"): void =>
  log(`${label}: ${(milliseconds() - (started.get(label) ?? NaN)).toFixed(3)}ms`);

export const console = {
  log,
  info: log,
  debug: log,
  table: log,
  group: log,
  groupEnd: (): void => {},
  error,
  warn: error,
  dir: (value: unknown, options?: any): void => log(inspect(value, options)),
  trace: (...values: unknown[]): void => error(`Trace: ${format(...values)}\n${new Error().stack}`),
  assert: (holds: unknown, ...values: unknown[]): void => (holds ? undefined : error("Assertion failed:", ...values)),
  count: (label = "default"): void => log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
  time: (label = "default"): void => void started.set(label, milliseconds()),
  timeLog,
  timeEnd: timeLog,
};
