/** Time zones: their offsets, and what a locale calls them. */

import { unsupported } from "../unsupported.js";
import { tables } from "./locales.js";
import type { Dates, Locale, Zone } from "./tables.js";

/** The data ends here. */
const LAST_SECOND = Date.UTC(2499, 0) / 1000;

export interface TimeZone {
  name: string;
  /** Seconds east of UTC. */
  offsetAt(time: number): number;
}

const opened = new Map<number, TimeZone["offsetAt"]>();

export function findZone(name = "UTC"): TimeZone {
  if (/^utc$/i.test(name)) return { name: "UTC", offsetAt: () => 0 };
  if (!tables.zones) throw unsupported("a time zone that the code does not pass as `timeZone`");
  const { names, list } = tables.zones;
  const key = String(name).toLowerCase();
  if (!Object.hasOwn(names, key)) throw new RangeError(`Invalid time zone specified: ${name}`);
  const [written, index] = names[key]!;
  if (!opened.has(index)) opened.set(index, open(JSON.parse(list[index]!)));
  return { name: written, offsetAt: opened.get(index)! };
}

function open({ firstOffset, firstUntil, steps, kinds }: Zone): TimeZone["offsetAt"] {
  // Dates that are formatted together tend to be near each other.
  let [from, until, offset] = [0, 0, 0];
  return (time) => {
    const second = Math.floor(time / 1000);
    if (second >= LAST_SECOND && steps) throw unsupported("a date in a time zone after the year 2498");
    if (second >= from && second < until) return offset;
    [from, until, offset] = [-Infinity, steps ? firstUntil : Infinity, firstOffset];
    for (let step = 0; second >= until; step++) {
      const [next, seconds] = kinds[steps.charCodeAt(step) - 35]!;
      [from, until, offset] = [until, until + (seconds ?? Infinity), next];
    }
    return offset;
  };
}

export function zoneName(locale: Locale, dates: Dates, zone: TimeZone, time: number, style: string): string {
  const offset = zone.offsetAt(time);
  const examples = dates.offsets[style];
  if (examples) return offsetName(examples, offset, style === "longOffset");
  const [since = Infinity, names] = locale.zoneNames?.[zone.name] ?? [];
  const name = time >= since && names?.[offset]?.[style === "long" ? 1 : 0];
  if (!name) throw unsupported(`the name of ${zone.name} at that date`, 'use timeZoneName: "shortOffset"');
  return name;
}

function offsetName([east, west, utc]: string[], offset: number, isLong: boolean): string {
  if (!offset) return utc!;
  const [, before, separator, after] = /^(\D*)\d+(\D*)30(\D*)$/.exec(offset > 0 ? east! : west!)!;
  const size = Math.abs(offset);
  const fields = [Math.floor(size / 3600), Math.floor(size / 60) % 60, size % 60];
  const shown = fields.slice(0, fields[2] ? 3 : fields[1] || isLong ? 2 : 1);
  return (
    before + shown.map((field, index) => String(field).padStart(index || isLong ? 2 : 1, "0")).join(separator) + after
  );
}
