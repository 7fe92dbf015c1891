/** JSON that keeps every value exact, where the built-in functions round or drop some. */

const LONG_NUMBER = /[[:,\s-]\d{16}|^\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** An integer whose digits a `number` would change becomes a `bigint`. */
export function parse(json: string): any {
  const value = JSON.parse(json);
  if (!LONG_NUMBER.test(json)) return value;
  const mark = unusedMark(json);
  const isRounded = (token: string) => /^-?\d{16,}$/.test(token) && String(Number(token)) !== token;
  const marked = json.replace(STRING_OR_NUMBER, (token) => (isRounded(token) ? `"${mark}${token}"` : token));
  if (marked === json) return value;
  return JSON.parse(marked, (_, item) =>
    typeof item === "string" && item.startsWith(mark) ? BigInt(item.slice(mark.length)) : item,
  );
}

/** A `bigint` keeps its digits, a `Set` is an array and a `Map` is an object. What JSON cannot hold is an error. */
export function stringify(value: unknown): string {
  let hasBigInt = false;
  const json = JSON.stringify(value ?? null, function (this: any, key, item) {
    if (item === null && this[key] instanceof Date) throw new RangeError(`${nameOf(key)} is an invalid Date`);
    if (typeof item !== "bigint") return typeof item === "string" ? item : toPlain(key, item);
    hasBigInt = true;
    return 0;
  });
  if (!hasBigInt) return json;
  const mark = unusedMark(json);
  const marked = JSON.stringify(value, (key, item) => (typeof item === "bigint" ? mark + item : toPlain(key, item)));
  return marked.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
}

function toPlain(key: string, item: unknown): unknown {
  const refuse = (what: string) => new TypeError(`${nameOf(key)} is ${what}, which JSON cannot hold`);
  if (typeof item === "number" && !Number.isFinite(item)) throw refuse(String(item));
  if (typeof item === "function" && !key) throw refuse("a function");
  if (typeof item !== "object" || item === null || Array.isArray(item)) return item;
  if (Object.getPrototypeOf(item) === Object.prototype) return item;
  if (item instanceof Set) return [...item];
  if (item instanceof Map) {
    if ([...item.keys()].some((name) => typeof name === "object")) throw refuse("a Map with objects as keys");
    return Object.fromEntries(item);
  }
  if (item instanceof Promise) throw refuse("a promise that was not awaited");
  if (item instanceof Error) return { ...item, name: item.name, message: item.message };
  // These keep their content out of reach, and would come out as `{}` or as an object of bytes.
  const kind = Object.prototype.toString.call(item).slice(8, -1);
  if (/Array$|Buffer$|Iterator|Generator|^(Blob|File|FormData|Headers|RegExp|Response|URLSearchParams)$/.test(kind)) {
    throw refuse(`of the type ${kind}`);
  }
  return item;
}

function nameOf(key: string): string {
  return key ? `\`${key}\`` : "the value";
}

function unusedMark(json: string): string {
  let count = 0;
  while (json.includes(`bigint${count}:`)) count++;
  return `bigint${count}:`;
}
