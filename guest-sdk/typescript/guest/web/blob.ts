/** `Blob`, `File` and `FormData`. */

import { ReadableStream } from "web-streams-polyfill";

import { toBytes } from "../../sdk/output.js";
import { randomUUID } from "../random.js";
import { encode, TextDecoder } from "../text.js";

const CONTENT = Symbol("content");

export function isBytes(value: unknown): value is ArrayBuffer | ArrayBufferView {
  return value instanceof ArrayBuffer || ArrayBuffer.isView(value);
}

/** Joins bytes, blobs and text into a new array. */
export function concat(parts: Iterable<unknown>): Uint8Array {
  const pieces = Array.from(parts, (part) =>
    part instanceof Blob ? part[CONTENT] : isBytes(part) ? toBytes(part) : encode(String(part)),
  );
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  pieces.reduce((at, piece) => (whole.set(piece, at), at + piece.length), 0);
  return whole;
}

export function streamOf(bytes: Uint8Array): ReadableStream<Uint8Array> {
  return ReadableStream.from(bytes.length ? [bytes] : []);
}

export class Blob {
  readonly [CONTENT]: Uint8Array;
  readonly size: number;
  readonly type: string;

  constructor(parts: Iterable<unknown> = [], options: { type?: string | undefined } = {}) {
    this[CONTENT] = concat(parts);
    this.size = this[CONTENT].length;
    this.type = (options.type ?? "").toLowerCase();
  }

  async bytes(): Promise<Uint8Array> {
    return this[CONTENT].slice();
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return this[CONTENT].slice().buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this[CONTENT]);
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this[CONTENT].subarray(start, end)], { type });
  }

  stream(): ReadableStream<Uint8Array> {
    return streamOf(this[CONTENT].slice());
  }
}

export class File extends Blob {
  readonly lastModified: number;

  constructor(
    parts: Iterable<unknown>,
    readonly name: string,
    options: { type?: string; lastModified?: number } = {},
  ) {
    super(parts, options);
    this.lastModified = options.lastModified ?? Date.now();
  }
}

type Field = [name: string, value: string | File];

export class FormData {
  #fields: Field[] = [];

  append(name: string, value: unknown, filename?: string): void {
    const own = value instanceof File ? value.name : "blob";
    this.#fields.push([
      String(name),
      value instanceof Blob ? new File([value], filename ?? own, value) : String(value),
    ]);
  }

  set(name: string, value: unknown, filename?: string): void {
    const place = this.#fields.findIndex(([other]) => other === name);
    this.delete(name);
    this.append(name, value, filename);
    if (place >= 0) this.#fields.splice(place, 0, this.#fields.pop()!);
  }

  delete(name: string): void {
    this.#fields = this.#fields.filter(([other]) => other !== name);
  }

  getAll(name: string): Field[1][] {
    return this.#fields.filter(([other]) => other === name).map(([, value]) => value);
  }

  get(name: string): Field[1] | null {
    return this.getAll(name)[0] ?? null;
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  entries(): Iterator<Field> {
    return this.#fields.values();
  }

  keys(): Iterator<string> {
    return this.#fields.map(([name]) => name).values();
  }

  values(): Iterator<Field[1]> {
    return this.#fields.map(([, value]) => value).values();
  }

  forEach(callback: (value: Field[1], name: string, form: FormData) => void): void {
    for (const [name, value] of this.#fields) callback(value, name, this);
  }

  [Symbol.iterator](): Iterator<Field> {
    return this.entries();
  }
}

export function toMultipart(form: FormData): [body: Uint8Array, type: string] {
  const boundary = `----${randomUUID()}`;
  const quote = (name: string) => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = Array.from(form, ([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quote(name)}`;
    if (typeof value === "string") return [head, "\r\n\r\n", value.replace(/\r\n?|\n/g, "\r\n"), "\r\n"];
    const type = value.type || "application/octet-stream";
    return [head, `; filename=${quote(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n"];
  });
  return [concat([...parts.flat(), `--${boundary}--\r\n`]), `multipart/form-data; boundary=${boundary}`];
}
