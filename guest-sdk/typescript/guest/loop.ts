/** The event loop. The engine's own job queue runs only under the async ABI, so promises queue their work here. */

import clock from "wasi:clocks/monotonic-clock@0.2.2";
import io from "wasi:io/poll@0.2.2";

import { touchOutside } from "./phase.js";

type Callback = (...args: any[]) => void;

let microtasks: Callback[] = [];
const immediates = new Map<number, Callback>();
const timers = new Map<number, Timer>();
const waiting = new Map<unknown, Callback>();
let lastId = 0;

/** Work that a call finishes even though nothing awaits it. */
export const unfinished = new Set<unknown>();

export function milliseconds(): number {
  touchOutside();
  return Number(clock.now()) / 1e6;
}

export function queueMicrotask(callback: Callback): void {
  microtasks.push(callback);
}

export function setImmediate(callback: Callback, ...args: unknown[]): number {
  immediates.set(++lastId, () => callback(...args));
  return lastId;
}

export function clearImmediate(id: number): void {
  immediates.delete(id);
}

/** Has the methods of Node's `Timeout`. None keeps a call from ending. */
class Timer {
  readonly id = ++lastId;
  due = 0;

  constructor(
    readonly callback: Callback,
    readonly delay: number,
    readonly repeats: boolean,
  ) {
    this.refresh();
  }

  refresh(): this {
    this.due = milliseconds() + (this.delay >= 1 ? this.delay : 1);
    timers.set(this.id, this);
    return this;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  [Symbol.toPrimitive](): number {
    return this.id;
  }
}

export function setTimeout(callback: Callback, delay?: number, ...args: unknown[]): Timer {
  return new Timer(() => callback(...args), Number(delay), false);
}

export function setInterval(callback: Callback, delay?: number, ...args: unknown[]): Timer {
  return new Timer(() => callback(...args), Number(delay), true);
}

export function clearTimeout(timer?: Timer | number): void {
  timers.delete(Number(timer));
}

/** Calls back when a WASI resource is ready. The function that it returns stops the wait. */
export function whenReady(resource: any, callback: Callback): () => void {
  const pollable = resource.subscribe();
  const stop = () => void (waiting.delete(pollable) && pollable[Symbol.dispose]());
  waiting.set(pollable, () => (stop(), callback()));
  return stop;
}

/** Runs until `promise` has settled. What a callback throws ends the call, as it would end Node. */
export function runUntil<T>(promise: Promise<T>): T {
  let outcome: { value: T } | { error: unknown } | undefined;
  promise.then(
    (value) => (outcome = { value }),
    (error) => (outcome = { error }),
  );
  for (;;) {
    runMicrotasks();
    if (outcome && "error" in outcome) throw outcome.error;
    for (const [id, callback] of Array.from(immediates)) {
      if (immediates.delete(id)) run(callback);
    }
    if (outcome && "value" in outcome && !unfinished.size) return outcome.value;
    if (timers.size || waiting.size) wait(Boolean(immediates.size || (outcome && !unfinished.size)));
    else if (!outcome && !immediates.size) throw new Error("the tool awaits a promise that nothing will settle");
  }
}

/** Drops the work that an abandoned attempt has left. */
export function reset(): void {
  microtasks = [];
  immediates.clear();
}

function run(callback: Callback): void {
  callback();
  runMicrotasks();
}

function runMicrotasks(): void {
  while (microtasks.length) {
    const batch = microtasks;
    microtasks = [];
    for (const task of batch) task();
  }
}

function wait(isBusy: boolean): void {
  let next = isBusy ? 0 : Infinity;
  for (const { due } of timers.values()) next = Math.min(next, due);
  const left = Math.min(Math.max(next - milliseconds(), 0), 2 ** 31);
  const alarm = clock.subscribeDuration(BigInt(Math.ceil(left * 1e6)));
  const pollables = [...waiting.keys(), alarm];
  const ready: number[] = Array.from(io.poll(pollables));
  alarm[Symbol.dispose]();
  for (const index of ready) run(() => waiting.get(pollables[index])?.());

  const now = milliseconds();
  for (const timer of [...timers.values()].filter(({ due }) => due <= now).sort((a, b) => a.due - b.due)) {
    if (!timers.delete(timer.id)) continue;
    if (timer.repeats) timer.refresh();
    run(timer.callback);
  }
}
