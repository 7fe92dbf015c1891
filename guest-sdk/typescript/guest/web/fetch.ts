/** `fetch`, under the component's `http` grant. */

import STATUS_TEXTS from "toolcell:build/status-texts";
import { ReadableStream } from "web-streams-polyfill";
import { URL } from "whatwg-url";

import { unfinished } from "../loop.js";
import { touchOutside } from "../phase.js";
import { unsupported } from "../unsupported.js";
import { Exchange } from "./exchange.js";
import { Request, Response, type RequestInit } from "./messages.js";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];

export async function fetch(input: Request | URL | string, init?: RequestInit | null): Promise<Response> {
  touchOutside();
  const request = new Request(input, init ?? {});
  // A request that may change something is sent even if the tool returns without awaiting it.
  if (!/^(GET|HEAD)$/.test(request.method)) unfinished.add(request);
  try {
    return await follow(request, new Error().stack);
  } finally {
    unfinished.delete(request);
  }
}

async function follow(request: Request, stack: string | undefined): Promise<Response> {
  const { headers, signal } = request;
  let [method, url, body] = [request.method, new URL(request.url), await request.bytes()];
  if (!headers.has("accept")) headers.set("accept", "*/*");
  if (!headers.has("user-agent")) headers.set("user-agent", "toolcell");

  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    if (!/^https?:$/.test(url.protocol)) throw unsupported(`fetch of a ${url.protocol} URL`);
    if (url.username || url.password) throw new TypeError("a URL for fetch cannot hold credentials");
    const exchange = new Exchange(method, url, signal, stack);
    const head = await exchange.send(headers, body);
    const location = REDIRECTS.includes(head.status) && request.redirect !== "manual" && head.headers.get("location");
    if (!location) {
      url.hash = "";
      const response = new Response(bodyOf(exchange, head), { ...head, statusText: STATUS_TEXTS[head.status] });
      return Object.assign(response, { type: "basic", url: url.href, redirected: hops > 0 });
    }
    exchange.close();
    if (request.redirect === "error") throw new TypeError(`the request to ${url.origin} was redirected`);
    const next = new URL(location, url.href);
    if (next.origin !== url.origin) ["authorization", "cookie", "host"].forEach((name) => headers.delete(name));
    if (head.status === 303 ? method !== "HEAD" : head.status < 303 && method === "POST") {
      [method, body] = ["GET", new Uint8Array()];
      ["type", "encoding", "language", "location"].forEach((name) => headers.delete(`content-${name}`));
    }
    url = next;
  }
  throw new TypeError(`the request to ${new URL(request.url).origin} was redirected over ${MAX_REDIRECTS} times`);
}

function bodyOf(exchange: Exchange, { status, headers }: Pick<Response, "status" | "headers">): ReadableStream | null {
  if (exchange.method === "HEAD" || [204, 205, 304].includes(status)) {
    exchange.close();
    return null;
  }
  async function pull(controller: { enqueue(piece: Uint8Array): void; close(): void }): Promise<void> {
    const coding = headers.get("content-encoding") ?? "";
    if (/^(br|deflate|zstd)$/i.test(coding)) throw unsupported(`a response in the encoding ${coding}`);
    const piece = await exchange.read();
    if (piece) controller.enqueue(piece);
    else controller.close();
  }
  return new ReadableStream({ pull, cancel: () => exchange.close() }, { highWaterMark: 0 });
}
