/** `node:timers/promises`. */

export function setTimeout<T>(
  delay?: number,
  value?: T,
  { signal }: { signal?: AbortSignal } = {},
): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(new DOMException("The operation was aborted", "AbortError"));
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    globalThis.setTimeout(() => resolve(value), delay);
  });
}
