/** The time, which is always that of the call. */

import { milliseconds } from "./loop.js";
import { phase, touchOutside } from "./phase.js";

const now = Date.now;
let origin: number | undefined;

Date.now = () => (touchOutside(), now());
globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
  apply: (native) => (touchOutside(), native()),
  construct(native, args, target) {
    if (!args.length) touchOutside();
    return Reflect.construct(native, args, target);
  },
});

export const performance = {
  now(): number {
    if (phase.now === "platform") return 0;
    origin ??= milliseconds();
    return milliseconds() - origin;
  },
  get timeOrigin(): number {
    return Date.now() - performance.now();
  },
};
