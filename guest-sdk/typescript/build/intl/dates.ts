/** Learns how a locale writes dates, by formatting some with each choice of options. */

import { patternKey, TIME, ZONE_STYLES, type Dates, type Token } from "../../guest/intl/tables.js";
import { Interner } from "./interner.js";

type Options = Record<string, unknown>;

const WIDTHS = [undefined, "numeric", "2-digit"];
const NAMES = [undefined, "narrow", "short", "long"];
const STYLES = [undefined, "short", "medium", "long", "full"];
const CLOCKS = [
  {},
  { hour12: true },
  { hour12: false },
  ...["h11", "h12", "h23", "h24"].map((hourCycle) => ({ hourCycle })),
];
/** Between them they have each month, weekday and hour. Their other fields have one digit, which shows the padding. */
const PROBES = Array.from({ length: 24 }, (_, index) => {
  const first = new Date(Date.UTC(2006, index % 12, 1));
  return Date.UTC(2006, index % 12, 1 + ((index - first.getUTCDay() + 7) % 7), index, 4, 5);
});
const BEFORE_CHRIST = Date.UTC(-5, 0, 1);
const NAME_COUNTS: Record<string, number> = { month: 12, weekday: 7, dayPeriod: 24, hour: 24 };

function product(choices: Record<string, unknown[]>): Options[] {
  const extend = (all: Options[], [name, values]: [string, unknown[]]) =>
    all.flatMap((options) => values.map((value) => ({ ...options, [name]: value })));
  return Object.entries(choices).reduce(extend, [{}]);
}

export function learnDates(locale: string): Dates | undefined {
  const formatter = (options: Options) => new Intl.DateTimeFormat(locale, { timeZone: "UTC", ...options });
  const clock = formatter({ hour: "numeric", hour12: true });
  const { calendar, numberingSystem } = clock.resolvedOptions();
  if (calendar !== "gregory" || numberingSystem !== "latn") return undefined;

  const [patterns, names, keys] = [new Interner<Token[]>(), new Interner<string[]>(), {} as Record<string, number>];
  const learn = (options: Options) => learnPattern(formatter(options), names);
  const keep = (key: string, pattern: Token[] | undefined) => pattern && (keys[key] = patterns.add(pattern));
  const timeZoneName = [undefined, ...ZONE_STYLES];
  const withClocks = (options: Options) =>
    (options.hour || options.timeStyle ? CLOCKS : [{}]).map((clock) => ({ ...options, ...clock }));
  const dates = {
    weekday: NAMES,
    era: [undefined, "short"],
    year: WIDTHS,
    month: [...WIDTHS, ...NAMES.slice(1)],
    day: WIDTHS,
  };
  const times = product({ weekday: NAMES, hour: WIDTHS, minute: WIDTHS, second: WIDTHS, timeZoneName });
  const styles = product({ dateStyle: STYLES, timeStyle: STYLES });
  for (const options of [...product({ ...dates, timeZoneName }), ...times, ...styles].flatMap(withClocks)) {
    keep(patternKey(options), learn(options));
  }

  // There are too many pairs of a date and a time to try each, but a date is joined to every time in the same way.
  const time = { hour: "numeric", minute: "numeric", second: "numeric" };
  const alone = JSON.stringify(learn(time))?.slice(1, -1);
  for (const date of product(dates).filter(({ year, month, day }) => year || month || day)) {
    const both = JSON.stringify(learn({ ...date, ...time }));
    if (both?.includes(alone))
      keep(TIME + patternKey(date), JSON.parse(both.replace(alone, JSON.stringify({ type: TIME }))));
  }

  const offsets = (style: string) =>
    ["Asia/Kolkata", "America/St_Johns", "UTC"].map(
      (timeZone) =>
        formatter({ timeZone, timeZoneName: style })
          .formatToParts(PROBES[0])
          .find(({ type }) => type === "timeZoneName")!.value,
    );
  return {
    hourCycle: formatter({ hour: "numeric" }).resolvedOptions().hourCycle!,
    keys,
    patterns: patterns.values,
    names: names.values,
    decimal: formatter({ second: "numeric", fractionalSecondDigits: 1 }).formatToParts(0)[1]!.value,
    widensSpaces: !new Intl.DateTimeFormat("en-US", { hour: "numeric" }).format(0).includes("\u202f"),
    offsets: { shortOffset: offsets("shortOffset"), longOffset: offsets("longOffset") },
  };
}

/** Gives nothing where the words between the fields depend on the date. */
function learnPattern(formatter: Intl.DateTimeFormat, names: Interner<string[]>): Token[] | undefined {
  // A few patterns have the year of the week by mistake, and V8 crashes when asked for their parts.
  if (formatter.format(Date.UTC(2007, 11, 31)).includes("08")) return undefined;
  const first = formatter.formatToParts(PROBES[0]);
  const count = Math.max(1, ...first.map(({ type }) => NAME_COUNTS[type] ?? 1));
  const all = PROBES.slice(0, count).map((probe) => formatter.formatToParts(probe));
  const frame = (parts: Intl.DateTimeFormatPart[]) =>
    parts.map(({ type, value }) => (type === "literal" ? value : type)).join();
  if (all.some((parts) => frame(parts) !== frame(first))) return undefined;
  return first.map(({ type, value }, place) => {
    if (type === "literal") return value;
    if (type === "era")
      return { type, names: names.add([formatter.formatToParts(BEFORE_CHRIST)[place]!.value, value]) };
    if (type in NAME_COUNTS)
      return { type, names: names.add(all.slice(0, NAME_COUNTS[type]).map((parts) => parts[place]!.value)) };
    return value.length === 2 ? { type, width: 2 } : { type };
  });
}
