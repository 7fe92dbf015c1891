/** `Intl`, and the methods that depend on a locale, whose own versions in the engine ignore their arguments. */

import { placeholder, unsupported } from "../unsupported.js";
import { Collator } from "./collator.js";
import { DateTimeFormat, withDefaults } from "./dates.js";
import { firstTag, supportedLocalesOf } from "./locales.js";
import { NumberFormat } from "./numbers.js";
import { ABSENT } from "./tables.js";

/** These may also be called without `new`. */
function callable<T extends new (...args: any[]) => unknown>(type: T): T {
  return new Proxy(Object.assign(type, { supportedLocalesOf }), { apply: (_, __, args) => new type(...args) });
}

export const Intl = {
  ...Object.fromEntries(ABSENT.map((name) => [name, placeholder(`Intl.${name}`)])),
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
};

function define(owner: object, name: string, value: (this: any, ...args: any[]) => unknown): void {
  Object.defineProperty(owner, name, { value, configurable: true, writable: true });
}

const DATE_METHODS = {
  toLocaleString: ["date", "time"],
  toLocaleDateString: ["date"],
  toLocaleTimeString: ["time"],
} as const;
for (const [name, kinds] of Object.entries(DATE_METHODS)) {
  define(Date.prototype, name, function (locales, options) {
    if (Number.isNaN(this.getTime())) return "Invalid Date";
    return new DateTimeFormat(locales, withDefaults(options, [...kinds])).format(this);
  });
}

for (const { prototype } of [Number, BigInt]) {
  define(prototype, "toLocaleString", function (locales, options) {
    return new NumberFormat(locales, options).format(this.valueOf());
  });
}

for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array).prototype]) {
  define(prototype, "toLocaleString", function (locales, options) {
    return Array.from(this, (item: any) => item?.toLocaleString(locales, options) ?? "").join();
  });
}

// A sort calls this for each pair, and a collator remembers the keys of what it has compared.
const collators = new Map<string, Collator>();
define(String.prototype, "localeCompare", function (other, locales, options) {
  const key = locales === undefined && options === undefined ? "" : JSON.stringify([locales, options]);
  if (!collators.has(key)) collators.set(key, new Collator(locales, options));
  return collators.get(key)!.compare(this, other);
});

for (const [name, plain] of [
  ["toLocaleLowerCase", "toLowerCase"],
  ["toLocaleUpperCase", "toUpperCase"],
] as const) {
  define(String.prototype, name, function (locales) {
    if (/^(az|el|hy|lt|tr)(-|$)/i.test(firstTag(locales))) throw unsupported(`${name} in ${firstTag(locales)}`);
    return String(this)[plain]();
  });
}
