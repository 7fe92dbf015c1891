/** Clears the way for the `Promise` of core-js, which takes these functions as it loads. */

import { clearImmediate, clearTimeout, queueMicrotask, setImmediate, setInterval, setTimeout } from "./loop.js";

Object.assign(globalThis, { queueMicrotask, setImmediate, clearImmediate, setTimeout, setInterval, clearTimeout });
Object.assign(globalThis, {
  clearInterval: clearTimeout,
  onunhandledrejection: ({ reason }: { reason: unknown }) =>
    queueMicrotask(() => {
      throw reason;
    }),
});

// These would make the engine's own promises, which never settle.
Reflect.deleteProperty(globalThis, "Promise");
Reflect.deleteProperty(globalThis, "AsyncDisposableStack");
Reflect.deleteProperty(Array, "fromAsync");
