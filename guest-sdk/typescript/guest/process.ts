/** The parts of Node's `process` that mean something in a component. */

import environment from "wasi:cli/environment@0.2.2";

import { streams } from "./console.js";
import { milliseconds, queueMicrotask } from "./loop.js";
import { phase, touchOutside } from "./phase.js";
import { placeholder } from "./unsupported.js";

const variables: Record<string, string> = {};
let isRead = false;

function read(): Record<string, string> {
  touchOutside();
  if (phase.now === "call" && !isRead) {
    isRead = true;
    Object.assign(variables, Object.fromEntries(environment.getEnvironment()));
  }
  return variables;
}

const env = new Proxy(variables, {
  get: (_, name) => Reflect.get(read(), name),
  set: (_, name, value) => Reflect.set(read(), name, String(value)),
  has: (_, name) => name in read(),
  ownKeys: () => Reflect.ownKeys(read()),
  deleteProperty: (_, name) => Reflect.deleteProperty(read(), name),
  getOwnPropertyDescriptor: (_, name) => Reflect.getOwnPropertyDescriptor(read(), name),
});

function hrtime([seconds, nanoseconds] = [0, 0]): [number, number] {
  const passed = Math.round(milliseconds() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(passed / 1e9), passed % 1e9];
}

export const process = {
  env,
  ...streams,
  argv: [],
  platform: "wasi",
  arch: "wasm32",
  // Libraries take a version for Node's.
  version: "",
  versions: {},
  cwd: (): string => "/",
  nextTick: (callback: (...args: unknown[]) => void, ...args: unknown[]): void =>
    queueMicrotask(() => callback(...args)),
  hrtime: Object.assign(hrtime, { bigint: (): bigint => BigInt(Math.round(milliseconds() * 1e6)) }),
  emitWarning: (warning: unknown): void => void streams.stderr.write(`${warning}\n`),
  // No signal reaches a component, and an uncaught error ends the call.
  on: (): unknown => process,
  once: (): unknown => process,
  off: (): unknown => process,
  exit: placeholder("process.exit", "throw a ToolError"),
};
