/** Results that are more than a value. */

import { prose, text, unsigned, type WireOutput, type WireValue } from "./host.js";
import { parse, stringify } from "./json.js";

/** An image, a sound, a file or a link in a result. */
export class Block {
  /** Its case of `content` in the contract. */
  readonly tag: string;
  readonly val: any;

  constructor(tag: string, val: unknown) {
    this.tag = tag;
    this.val = val;
  }

  toJSON(): never {
    throw new TypeError("an image, a file or a link cannot be inside a value; return it alone or in a list");
  }
}

type Bytes = ArrayBufferView | ArrayBuffer;

/** A picture for the model to see. */
export function image(data: Bytes, mimeType = "image/png"): Block {
  return new Block("image", { mimeType: text(mimeType), data: toBytes(data) });
}

/** A sound. */
export function audio(data: Bytes, mimeType = "audio/wav"): Block {
  return new Block("audio", { mimeType: text(mimeType), data: toBytes(data) });
}

/** A document, included whole. `name` is a file's name or a URI. */
export function file(name: string, data: Bytes | string, mimeType?: string): Block {
  const uri = /^[a-z][a-z\d+.-]*:/i.test(text(name)) ? name : `file:///${encodeURIComponent(name)}`;
  const body = typeof data === "string" ? { tag: "text", val: text(data) } : { tag: "blob", val: toBytes(data) };
  return new Block("embedded", { uri, mimeType: optional(mimeType), body });
}

/** A pointer to a document. */
export function link(uri: string, name: string, about: { description?: string; mimeType?: string } = {}): Block {
  const [description, mimeType] = [optional(about.description), optional(about.mimeType)];
  return new Block("link", { uri: text(uri), name: text(name), description, mimeType });
}

function optional(value: string | undefined): string | undefined {
  return value == null ? undefined : text(value);
}

export function toBytes(data: Bytes): Uint8Array {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw new TypeError(`expected bytes, such as a Uint8Array, not ${typeof data}`);
}

/** A value with content blocks, or with the tokens and cost that it took. */
export class ToolOutput<T = any> {
  /** The structured value, or else the text. */
  readonly value: T;
  /** What the model reads in place of a structured value's JSON. */
  readonly content: (Block | string)[];
  readonly tokens: number | undefined;
  readonly cost: number | undefined;

  constructor(parts: {
    value?: T;
    content?: (Block | string)[];
    tokens?: number | undefined;
    cost?: number | undefined;
  }) {
    this.value = parts.value as T;
    this.content = parts.content ?? [];
    this.tokens = parts.tokens;
    this.cost = parts.cost;
  }

  /** The text that a model would read. */
  get text(): string {
    const texts = [this.value, ...this.content].filter((block) => typeof block === "string");
    return texts.length || this.content.length ? texts.join("\n") : stringify(this.value);
  }
}

export function toOutput(returned: unknown): ToolOutput {
  if (returned instanceof ToolOutput) return returned;
  const items = Array.isArray(returned) ? returned : [returned];
  return new ToolOutput(items.some((item) => item instanceof Block) ? { content: items } : { value: returned });
}

export function toWire({ value, content, tokens, cost }: ToolOutput): WireOutput {
  const json = value === undefined || typeof value === "string" ? undefined : stringify(value);
  const isText = json === undefined || json.startsWith('"');
  const blocks = isText && value !== undefined ? [value, ...content] : content;
  if (cost !== undefined && !Number.isFinite(cost))
    throw new TypeError(`the cost is ${cost}, which is no finite number`);
  return {
    content: (isText && !blocks.length ? ["ok"] : blocks).map(blockToWire),
    structured: isText ? undefined : json,
    tokens: tokens === undefined ? undefined : BigInt(unsigned(tokens)),
    cost,
  };
}

function blockToWire(block: unknown): WireValue {
  if (block instanceof Block) return block;
  if (typeof block === "string") return { tag: "text", val: prose(block) };
  const json = stringify(block);
  return { tag: "text", val: json.startsWith('"') ? prose(JSON.parse(json)) : json };
}

export function fromWire({ content, structured, tokens, cost }: WireOutput): ToolOutput {
  const blocks = content.map(({ tag, val }) => (tag === "text" ? (val as string) : new Block(tag, val)));
  const usage = { tokens: tokens == null ? undefined : Number(tokens), cost: cost ?? undefined };
  if (structured != null) return new ToolOutput({ value: parse(structured), content: blocks, ...usage });
  const texts = blocks.filter((block) => typeof block === "string");
  const others = blocks.filter((block) => block instanceof Block);
  return new ToolOutput({ value: texts.length ? texts.join("\n") : undefined, content: others, ...usage });
}
