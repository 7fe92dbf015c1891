/** `Headers`. */

export type HeadersInit = Iterable<readonly string[]> | Record<string, string>;

export const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

export class Headers {
  #values = new Map<string, string[]>();

  constructor(init: HeadersInit = []) {
    for (const [name, value] of Symbol.iterator in init ? (init as Iterable<string[]>) : Object.entries(init)) {
      this.append(name!, value!);
    }
  }

  append(name: string, value: string): void {
    this.#values.set(key(name), [...(this.#values.get(key(name)) ?? []), checked(name, value)]);
  }

  set(name: string, value: string): void {
    this.#values.set(key(name), [checked(name, value)]);
  }

  get(name: string): string | null {
    return this.#values.get(key(name))?.join(key(name) === "cookie" ? "; " : ", ") ?? null;
  }

  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  has(name: string): boolean {
    return this.#values.has(key(name));
  }

  delete(name: string): void {
    this.#values.delete(key(name));
  }

  *entries(): Generator<[string, string]> {
    for (const name of [...this.#values.keys()].sort()) {
      for (const value of name === "set-cookie" ? this.getSetCookie() : [this.get(name)!]) yield [name, value];
    }
  }

  *keys(): Generator<string> {
    for (const [name] of this) yield name;
  }

  *values(): Generator<string> {
    for (const [, value] of this) yield value;
  }

  forEach(callback: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }
}

function key(name: string): string {
  if (!TOKEN.test(name)) throw new TypeError(`${JSON.stringify(name)} is not a valid name for a header`);
  return String(name).toLowerCase();
}

function checked(name: string, value: unknown): string {
  const text = String(value).replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  if (/[\n\r\u0100-\uffff]/.test(text) || text.includes("\0"))
    throw new TypeError(`the header ${name} has an invalid value`);
  return text;
}
