/** `Intl.DateTimeFormat`. */

import { refuseOptions, unsupported } from "../unsupported.js";
import { findLocale } from "./locales.js";
import {
  DATE_FIELDS,
  patternKey,
  TIME,
  TIME_FIELDS,
  ZONE_STYLES,
  type Dates,
  type Locale,
  type Token,
} from "./tables.js";
import { findZone, zoneName, type TimeZone } from "./zones.js";

type Options = Record<string, any>;
type Kind = "date" | "time";

const CHECKED = {
  calendar: ["gregory"],
  dayPeriod: [],
  fractionalSecondDigits: [1, 2, 3],
  numberingSystem: ["latn"],
  timeZoneName: ZONE_STYLES,
};

/** Fills in the fields that are shown when the options name none of the `kinds`. */
export function withDefaults(given: Options = {}, kinds: Kind[], shown: Kind[] = kinds): Options {
  const fields = { date: ["weekday", "year", "month", "day"], time: [...TIME_FIELDS, "fractionalSecondDigits"] };
  for (const kind of ["date", "time"] as const) {
    if (given[`${kind}Style`] && !kinds.includes(kind)) throw new TypeError(`Invalid option : ${kind}Style`);
  }
  if (given.dateStyle || given.timeStyle || kinds.some((kind) => fields[kind].some((name) => given[name])))
    return given;
  const names = shown.flatMap((kind) => (kind === "date" ? ["year", "month", "day"] : TIME_FIELDS));
  return { ...given, ...Object.fromEntries(names.map((name) => [name, "numeric"])) };
}

export class DateTimeFormat {
  readonly #locale: Locale;
  readonly #dates: Dates;
  readonly #options: Options;
  readonly #zone: TimeZone;
  readonly #pattern: Token[];

  constructor(locales?: unknown, given?: Options) {
    const options = (this.#options = withDefaults(given, ["date", "time"], ["date"]));
    refuseOptions(
      "Intl.DateTimeFormat",
      Object.fromEntries(Object.keys(CHECKED).map((name) => [name, options[name]])),
      CHECKED,
    );
    [this.#locale, this.#dates] = findLocale(locales, "dates");
    this.#zone = findZone(options.timeZone);
    const pattern = findPattern(this.#dates, options);
    if (!pattern) throw unsupported(`the date format ${JSON.stringify(given)} in ${this.#locale.name}`);
    this.#pattern = pattern;
  }

  readonly format = (date?: Date | number): string => {
    const text = this.formatToParts(date)
      .map(({ value }) => value)
      .join("");
    return this.#dates.widensSpaces ? text.replaceAll("\u202f", " ") : text;
  };

  formatToParts(date: Date | number = Date.now()): { type: string; value: string }[] {
    const time = new Date(Number(date)).getTime();
    const local = new Date(time + this.#zone.offsetAt(time) * 1000);
    if (Number.isNaN(local.getTime())) throw new RangeError("Invalid time value");
    return this.#pattern.map((token) => {
      if (typeof token === "string") return { type: "literal", value: token };
      const { type, width = 1, names } = token;
      if (type === "timeZoneName") {
        const style = this.#options.timeZoneName ?? (this.#options.timeStyle === "full" ? "long" : "short");
        return { type, value: zoneName(this.#locale, this.#dates, this.#zone, time, style) };
      }
      const number = FIELDS[type]!(local);
      if (type === "fractionalSecond") return { type, value: String(number).padStart(3, "0").slice(0, width) };
      if (names !== undefined) return { type, value: this.#dates.names[names]![number]! };
      return { type, value: String(width === 2 ? number % 100 : number).padStart(width, "0") };
    });
  }

  resolvedOptions(): Options {
    const { hour, timeStyle, hour12, hourCycle } = this.#options;
    const cycle = hour12 === undefined ? (hourCycle ?? this.#dates.hourCycle) : undefined;
    const clock = hour || timeStyle ? { hourCycle: cycle, hour12: hour12 ?? cycle.startsWith("h1") } : {};
    const known = {
      locale: this.#locale.name,
      calendar: "gregory",
      numberingSystem: "latn",
      timeZone: this.#zone.name,
    };
    return { ...this.#options, ...known, ...clock };
  }

  formatRange(): never {
    throw unsupported("formatRange");
  }
}

const FIELDS: Record<string, (date: Date) => number> = {
  era: (date) => Number(date.getUTCFullYear() > 0),
  year: (date) => (date.getUTCFullYear() > 0 ? date.getUTCFullYear() : 1 - date.getUTCFullYear()),
  month: (date) => date.getUTCMonth(),
  day: (date) => date.getUTCDate(),
  weekday: (date) => date.getUTCDay(),
  dayPeriod: (date) => date.getUTCHours(),
  hour: (date) => date.getUTCHours(),
  minute: (date) => date.getUTCMinutes(),
  second: (date) => date.getUTCSeconds(),
  fractionalSecond: (date) => date.getUTCMilliseconds(),
};

function findPattern(dates: Dates, options: Options): Token[] | undefined {
  const find = (key: string): Token[] | undefined => dates.patterns[dates.keys[key] ?? -1];
  const only = (names: readonly string[]) => patternKey(Object.fromEntries(names.map((name) => [name, options[name]])));
  let pattern = find(patternKey(options));
  if (!pattern && !options.dateStyle && !options.timeStyle && TIME_FIELDS.some((name) => options[name])) {
    const time = find(only([...TIME_FIELDS, "hour12", "hourCycle", "timeZoneName"]));
    pattern = time && find(TIME + only(DATE_FIELDS))?.flatMap((token) => (isField(token, TIME) ? time : token));
  }
  const width = options.fractionalSecondDigits;
  if (!width) return pattern;
  if (!options.second) return undefined;
  return pattern?.flatMap((token) =>
    isField(token, "second") ? [token, dates.decimal, { type: "fractionalSecond", width }] : token,
  );
}

function isField(token: Token, type: string): boolean {
  return typeof token !== "string" && token.type === type;
}
