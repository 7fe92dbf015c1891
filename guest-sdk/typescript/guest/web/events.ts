/** `EventTarget` and `AbortController`. */

import { setTimeout } from "../loop.js";

type Listener = ((event: Event) => void) | { handleEvent(event: Event): void };

export class Event {
  target: EventTarget | null = null;
  defaultPrevented = false;
  readonly cancelable: boolean;

  constructor(
    readonly type: string,
    options: { cancelable?: boolean } = {},
  ) {
    this.cancelable = Boolean(options.cancelable);
  }

  preventDefault(): void {
    this.defaultPrevented = this.cancelable;
  }
}

export class EventTarget {
  #listeners = new Map<string, Map<Listener, { once: boolean }>>();

  addEventListener(type: string, listener: Listener, options?: { once?: boolean; signal?: AbortSignal }): void {
    if (options?.signal?.aborted) return;
    options?.signal?.addEventListener("abort", () => this.removeEventListener(type, listener));
    this.#listeners.set(type, (this.#listeners.get(type) ?? new Map()).set(listener, { once: Boolean(options?.once) }));
  }

  removeEventListener(type: string, listener: Listener): void {
    this.#listeners.get(type)?.delete(listener);
  }

  dispatchEvent(event: Event): boolean {
    event.target = this;
    for (const [listener, { once }] of Array.from(this.#listeners.get(event.type) ?? [])) {
      if (once) this.removeEventListener(event.type, listener);
      if (typeof listener === "function") listener.call(this, event);
      else listener.handleEvent(event);
    }
    return !event.defaultPrevented;
  }
}

export class AbortSignal extends EventTarget {
  aborted = false;
  reason: unknown;
  onabort: ((event: Event) => void) | null = null;

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal();
    const reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");
    setTimeout(() => abort(signal, reason), delay);
    return signal;
  }

  static any(sources: AbortSignal[]): AbortSignal {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }
}

export class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}

function abort(
  signal: AbortSignal,
  reason: unknown = new DOMException("This operation was aborted", "AbortError"),
): void {
  if (signal.aborted) return;
  Object.assign(signal, { aborted: true, reason });
  const event = new Event("abort");
  signal.dispatchEvent(event);
  signal.onabort?.(event);
}
