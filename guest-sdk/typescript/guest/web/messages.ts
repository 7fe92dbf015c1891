/** `Request` and `Response`. */

import { ReadableStream } from "web-streams-polyfill";
import { URL, URLSearchParams } from "whatwg-url";

import { parse } from "../../sdk/json.js";
import { withFrames } from "../stack.js";
import { TextDecoder } from "../text.js";
import { refuseOptions, unsupported } from "../unsupported.js";
import { Blob, concat, FormData, isBytes, streamOf, toMultipart } from "./blob.js";
import { AbortSignal } from "./events.js";
import { Headers, TOKEN, type HeadersInit } from "./headers.js";

type Content = Uint8Array | ReadableStream<Uint8Array> | null;

function extract(body: any): [Content, (string | undefined)?] {
  if (body == null || body instanceof ReadableStream) return [body ?? null];
  if (body instanceof FormData) return toMultipart(body);
  if (body[Symbol.asyncIterator]) return [ReadableStream.from(body)];
  if (body instanceof URLSearchParams) return [concat([body]), "application/x-www-form-urlencoded;charset=UTF-8"];
  return [concat([body]), body instanceof Blob ? body.type : isBytes(body) ? undefined : "text/plain;charset=UTF-8"];
}

class Body {
  readonly headers: Headers;
  #content: Content;
  #isUsed = false;

  constructor(body: unknown, headers: HeadersInit | undefined) {
    const [content, type] = extract(body);
    this.#content = content;
    this.headers = new Headers(headers);
    if (type && !this.headers.has("content-type")) this.headers.set("content-type", type);
  }

  get body(): ReadableStream<Uint8Array> | null {
    return (this.#content = this.#content instanceof Uint8Array ? streamOf(this.#content) : this.#content);
  }

  get bodyUsed(): boolean {
    return this.#isUsed || (this.#content instanceof ReadableStream && this.#content.locked);
  }

  /** The content, for a second message. */
  protected copy(): Content {
    if (this.bodyUsed) throw new TypeError("the body has already been read");
    if (!(this.#content instanceof ReadableStream)) return this.#content;
    const [kept, given] = this.#content.tee();
    this.#content = kept;
    return given;
  }

  async bytes(): Promise<Uint8Array> {
    if (this.bodyUsed) throw new TypeError("the body has already been read");
    this.#isUsed = this.#content !== null;
    if (!(this.#content instanceof ReadableStream)) return this.#content ?? new Uint8Array();
    const pieces = [];
    for await (const piece of this.#content) pieces.push(piece);
    return concat(pieces);
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer;
  }

  async blob(): Promise<Blob> {
    return new Blob([await this.bytes()], { type: this.headers.get("content-type") ?? "" });
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.bytes());
  }

  async json(): Promise<unknown> {
    const { stack } = new Error();
    const text = await this.text();
    try {
      return parse(text);
    } catch (error) {
      throw withFrames(new SyntaxError(`the body is not JSON: ${(error as Error).message}`), stack);
    }
  }

  async formData(): Promise<never> {
    throw unsupported("formData()");
  }
}

export interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  redirect?: string;
  signal?: AbortSignal | null;
  dispatcher?: unknown;
  integrity?: string;
}

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly redirect: string;
  readonly signal: AbortSignal;

  constructor(input: Request | URL | string, init: RequestInit = {}) {
    const base = input instanceof Request ? input : undefined;
    const body = init.body ?? base?.copy();
    super(body, init.headers ?? base?.headers);
    refuseOptions("a request", { dispatcher: init.dispatcher, integrity: init.integrity }, { integrity: [""] });
    this.url = base?.url ?? new URL(String(input)).href;
    const method = init.method ?? base?.method ?? "GET";
    if (!TOKEN.test(method)) throw new TypeError(`${JSON.stringify(method)} is not a valid method`);
    this.method = method.toUpperCase();
    if (body != null && /^(GET|HEAD)$/.test(this.method))
      throw new TypeError(`a ${this.method} request cannot have a body`);
    this.redirect = init.redirect ?? base?.redirect ?? "follow";
    this.signal = init.signal ?? base?.signal ?? new AbortSignal();
  }

  clone(): Request {
    return new Request(this);
  }
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit | undefined;
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly ok: boolean;
  type = "default";
  url = "";
  redirected = false;

  constructor(body: unknown = null, init: ResponseInit = {}) {
    super(body, init.headers);
    this.status = init.status ?? 200;
    this.statusText = init.statusText ?? "";
    this.ok = this.status >= 200 && this.status < 300;
  }

  static json(value: unknown, init?: ResponseInit): Response {
    return new Response(new Blob([JSON.stringify(value)], { type: "application/json" }), init);
  }

  clone(): Response {
    return Object.assign(new Response(this.copy(), this), {
      type: this.type,
      url: this.url,
      redirected: this.redirected,
    });
  }
}
