/** One request and its response, over `wasi:http`. */

import handler from "wasi:http/outgoing-handler@0.2.2";
import http from "wasi:http/types@0.2.2";
import type { URL } from "whatwg-url";

import { whenReady } from "../loop.js";
import { withFrames } from "../stack.js";
import { fromLatin1, toLatin1 } from "../text.js";
import { unsupported } from "../unsupported.js";
import type { AbortSignal } from "./events.js";
import { Headers } from "./headers.js";

const READ_BYTES = 1n << 18n;
const METHODS = ["get", "head", "post", "put", "delete", "connect", "options", "trace", "patch"];
// These are about one connection, which is the host's. Without `Accept-Encoding`, it also decompresses the reply.
const HOST_HEADERS = ["accept-encoding", "connection", "content-length", "host", "keep-alive", "transfer-encoding"];
const REASONS: Record<string, string> = {
  "http request denied": "it is not allowed",
  "destination ip prohibited": "it is not allowed",
  "http request body size": "its body is too large",
  "http response body size": "the response is too large",
  "dns error": "the host was not found",
};

// WASI ends the call if a resource is dropped before its child, and the garbage collector keeps to no order.
const unclosed = new Set<Exchange>();

export class Exchange {
  #resources: any[] = [];
  #stream: any;
  #interrupt: (() => void) | undefined;
  readonly #stack: string | undefined;

  constructor(
    readonly method: string,
    readonly url: URL,
    readonly signal: AbortSignal,
    stack: string | undefined,
  ) {
    this.#stack = stack;
    unclosed.add(this);
    signal.addEventListener("abort", () => this.close());
  }

  async send(headers: Headers, body: Uint8Array): Promise<{ status: number; headers: Headers }> {
    try {
      this.signal.throwIfAborted();
      const request = this.#request(headers, body.length);
      const outgoing = this.#keep(request.body());
      const pending = this.#keep(handler.handle(request, null));
      const isWritten = await this.#write(outgoing, body);
      this.#resources = [pending];
      // A body that was not written means a refusal or an early answer, and the response tells which.
      if (isWritten) http.OutgoingBody.finish(outgoing, null);
      else outgoing[Symbol.dispose]();
      let answer;
      while (!(answer = pending.get())) await this.#ready(pending);
      if (answer.val.tag === "err") throw this.#failure(answer.val.val);
      const response = this.#keep(answer.val.val);
      using fields = response.headers();
      const entries = fields.entries().map(([name, value]: [string, Uint8Array]) => [name, toLatin1(value)]);
      this.#stream = this.#keep(this.#keep(response.consume()).stream());
      return { status: response.status(), headers: new Headers(entries) };
    } catch (error: any) {
      this.close();
      throw error?.payload?.tag ? this.#failure(error.payload) : error;
    }
  }

  /** The next piece of the response's body, or nothing at its end. */
  async read(): Promise<Uint8Array | undefined> {
    for (this.signal.throwIfAborted(); this.#stream; await this.#ready(this.#stream)) {
      try {
        const piece = this.#stream.read(READ_BYTES);
        if (piece.length) return piece;
      } catch ({ payload }: any) {
        const code =
          payload.tag !== "closed" && (http.httpErrorCode(payload.val) ?? { tag: "the response was cut short" });
        this.close();
        if (code) throw this.#failure(code);
        break;
      }
    }
    return undefined;
  }

  close(): void {
    this.#interrupt?.();
    this.#stream = undefined;
    while (this.#resources.length) this.#resources.pop()[Symbol.dispose]();
    unclosed.delete(this);
  }

  #keep(resource: any): any {
    this.#resources.push(resource);
    return resource;
  }

  async #ready(resource: any): Promise<void> {
    await new Promise<void>((resolve) => {
      const stop = whenReady(resource, resolve);
      this.#interrupt = () => (stop(), resolve());
    });
    this.signal.throwIfAborted();
  }

  #request(headers: Headers, length: number): any {
    const { method, url } = this;
    if (headers.has("host") && headers.get("host") !== url.host)
      throw unsupported("a Host header that differs from the URL's");
    const fields = new http.Fields();
    for (const [name, value] of headers) {
      try {
        if (!HOST_HEADERS.includes(name)) fields.append(name, fromLatin1(value));
      } catch {
        throw new TypeError(`the header ${name} is invalid or reserved`);
      }
    }
    if (length || /^(POST|PUT|PATCH)$/.test(method)) fields.append("content-length", fromLatin1(String(length)));
    const request = new http.OutgoingRequest(fields);
    try {
      request.setMethod(
        METHODS.includes(method.toLowerCase()) ? { tag: method.toLowerCase() } : { tag: "other", val: method },
      );
      request.setScheme({ tag: url.protocol === "https:" ? "HTTPS" : "HTTP" });
      request.setAuthority(url.host);
      request.setPathWithQuery(url.pathname + url.search);
    } catch {
      throw new TypeError(`${method} to ${url.origin} is not a valid request`);
    }
    return request;
  }

  async #write(outgoing: any, body: Uint8Array): Promise<boolean> {
    this.signal.throwIfAborted();
    const stream = this.#keep(outgoing.write());
    let isWritten = true;
    try {
      for (let sent = 0; sent < body.length;) {
        const room = Number(stream.checkWrite());
        if (room) stream.write(body.slice(sent, (sent += room)));
        else await this.#ready(stream);
      }
      stream.flush();
      if (body.length) while (!stream.checkWrite()) await this.#ready(stream);
    } catch {
      this.signal.throwIfAborted();
      isWritten = false;
    }
    this.#resources.pop()[Symbol.dispose]();
    return isWritten;
  }

  #failure({ tag }: { tag: string }): TypeError {
    const words = tag.toLowerCase().replaceAll("-", " ");
    const message = `the ${this.method} request to ${this.url.origin} failed: ${REASONS[words] ?? words}`;
    return withFrames(new TypeError(message), this.#stack);
  }
}
