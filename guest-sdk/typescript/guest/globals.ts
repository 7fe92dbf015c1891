/** Gives the bare engine the globals that it shares with Node.js. The order of the imports matters. */

import "./scheduling.js";
import "core-js/modules/es.promise.js";
import "core-js/modules/es.promise.all-settled.js";
import "core-js/modules/es.promise.any.js";
import "core-js/modules/es.promise.finally.js";
import "core-js/modules/es.promise.try.js";
import "core-js/modules/es.promise.with-resolvers.js";
import "core-js/modules/es.array.from-async.js";
import "core-js/modules/web.structured-clone.js";
import "./text.js";

import * as webStreams from "web-streams-polyfill";
import { URL, URLSearchParams } from "whatwg-url";

import { performance } from "./clock.js";
import { console } from "./console.js";
import { Intl } from "./intl/index.js";
import { process } from "./process.js";
import { mathRandom } from "./random.js";
import { prepareStackTrace } from "./stack.js";
import { Blob, File, FormData } from "./web/blob.js";
import { crypto, CryptoKey } from "./web/crypto.js";
import { AbortController, AbortSignal, Event, EventTarget } from "./web/events.js";
import { fetch } from "./web/fetch.js";
import { Headers } from "./web/headers.js";
import { Request, Response } from "./web/messages.js";

const TAGGED = {
  AbortController,
  AbortSignal,
  Blob,
  CryptoKey,
  Event,
  EventTarget,
  File,
  FormData,
  Headers,
  Request,
  Response,
};
for (const [name, { prototype }] of Object.entries(TAGGED)) {
  Object.defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
}

Object.assign(globalThis, webStreams, TAGGED);
Object.assign(globalThis, { console, crypto, fetch, Intl, performance, process, URL, URLSearchParams });
Object.assign(globalThis, { global: globalThis, self: globalThis });
Reflect.deleteProperty(globalThis, "Atomics");
Math.random = mathRandom;
Object.assign(Error, { prepareStackTrace, stackTraceLimit: 40 });
