/** The tables behind `Intl`, which the build learns from the ICU of the Node.js that runs it. */

/** A literal, or a field with its least width, or with the index of its names in `names`. */
export type Token = string | { type: string; width?: number; names?: number };

export interface Dates {
  hourCycle: string;
  /** Indexes into `patterns`, by `patternKey`. A pattern that could not be learned is missing. */
  keys: Record<string, number>;
  patterns: Token[][];
  names: string[][];
  decimal: string;
  /** Whether `format` gives a plain space where `formatToParts` gives U+202F. */
  widensSpaces: boolean;
  /** How UTC+05:30, UTC-03:30 and UTC are written, as `shortOffset` and as `longOffset`. */
  offsets: Record<string, string[]>;
}

/** For a zone, the time from which its names are known, and its short and long name at each offset in seconds. */
export type ZoneNames = [since: number, names: Record<number, string[]>];

export interface NumberPattern {
  /** The parts for a positive number, a negative one and one with a plus sign. `null` stands for the digits. */
  signs: ({ type: string; value: string } | null)[][];
  /** The same round ∞ and NaN, which a currency's code stands closer to. */
  symbolSigns: NumberPattern["signs"];
  fractionDigits: [min: number, max: number];
  decimal: string;
  group: string;
  /** The size of the last group of digits, that of the others, and the fewest digits that are grouped. */
  grouping: [number, number, number];
}

export interface Numbers {
  /** Indexes into `patterns`, by a style or by a currency and its display. */
  keys: Record<string, number>;
  patterns: NumberPattern[];
  nan: string;
}

export interface Locale {
  name: string;
  dates?: Dates | undefined;
  zoneNames?: Record<string, ZoneNames> | undefined;
  numbers?: Numbers | undefined;
}

/** A zone's offsets in seconds. Each character of `steps` is an index into `kinds`: an offset, and how long it lasts. */
export interface Zone {
  firstOffset: number;
  firstUntil: number;
  steps: string;
  kinds: [offset: number, seconds: number | null][];
}

export interface Collation {
  /** The characters, in order. */
  order: string;
  /** How each differs from the one before it: 1 as a letter, 2 by an accent, 3 by case and 0 not at all. */
  differences: string;
  /** The characters that sort as several others, or as none. */
  expansions: Record<string, string>;
}

export interface Tables {
  /** By tag, in lower case. */
  locales: Record<string, Locale>;
  /** By name, in lower case: the name as it is written, and the zone as JSON. */
  zones?: { names: Record<string, [name: string, index: number]>; list: string[] } | undefined;
  collation?: Collation | undefined;
}

export const DATE_FIELDS = ["weekday", "era", "year", "month", "day"] as const;
export const TIME_FIELDS = ["hour", "minute", "second"] as const;
export const ZONE_STYLES = ["short", "long", "shortOffset", "longOffset"];
/** Stands for the time in the pattern that joins a date and a time. */
export const TIME = "time";

const VALUES = [
  undefined,
  "numeric",
  "2-digit",
  "narrow",
  "medium",
  "full",
  "true",
  "false",
  "h11",
  "h12",
  "h23",
  "h24",
  ...ZONE_STYLES,
];

export function patternKey(options: Record<string, unknown>): string {
  const names = [...DATE_FIELDS, ...TIME_FIELDS, "dateStyle", "timeStyle"];
  const hasHour = options.hour || options.timeStyle;
  const cycle = hasHour && (options.hour12 === undefined ? options.hourCycle : String(Boolean(options.hour12)));
  const values = [...names.map((name) => options[name]), cycle || undefined, options.timeZoneName];
  // A locale has thousands of keys, so each value is one character.
  return String.fromCharCode(...values.map((value) => 65 + VALUES.indexOf(value as string)));
}

/** The members of `Intl` that have no tables. */
export const ABSENT = [
  "DisplayNames",
  "DurationFormat",
  "getCanonicalLocales",
  "ListFormat",
  "Locale",
  "PluralRules",
  "RelativeTimeFormat",
  "Segmenter",
  "supportedValuesOf",
];
