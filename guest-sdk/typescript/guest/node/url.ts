/** `node:url`, without its legacy functions. */

import path from "path-browserify";
import { URL } from "whatwg-url";

export { URL, URLSearchParams } from "whatwg-url";

export function fileURLToPath(given: string | { href: string }): string {
  const url = new URL(typeof given === "string" ? given : given.href);
  if (url.protocol !== "file:" || url.host || /%2f/i.test(url.pathname))
    throw new TypeError(`${url.href} is no URL of a local file`);
  return decodeURIComponent(url.pathname);
}

export function pathToFileURL(file: string): URL {
  const whole = path.resolve("/", file) + (/[^/]\/+$/.test(file) ? "/" : "");
  return new URL(`file://${encodeURI(whole).replace(/[?#]/g, encodeURIComponent)}`);
}
