/** A list in which equal values share a place. */
export class Interner<T> {
  readonly values: T[] = [];
  readonly #places = new Map<string, number>();

  add(value: T): number {
    const key = JSON.stringify(value);
    if (!this.#places.has(key)) this.#places.set(key, this.values.push(value) - 1);
    return this.#places.get(key)!;
  }
}
