/** Time zones: their offsets from a pinned copy of the IANA database, and their names from Node's ICU. */

import moment from "moment-timezone";

import type { Tables, Zone, ZoneNames } from "../../guest/intl/tables.js";
import { Interner } from "./interner.js";

const [FIRST_YEAR, LAST_YEAR] = [1990, 2030];

export function packZones(): Tables["zones"] {
  const list = new Interner<string>();
  const names = moment.tz.names().map((name) => [name.toLowerCase(), [name, list.add(JSON.stringify(pack(name)))]]);
  return { names: Object.fromEntries(names), list: list.values };
}

function pack(name: string): Zone {
  const zone = moment.tz.zone(name)!;
  const offsets = zone.offsets.map((minutesWest) => Math.round(-minutesWest * 60));
  const untils = zone.untils.map((time) => Math.round(time / 1000));
  const kinds = new Interner<Zone["kinds"][number]>();
  const steps = offsets.slice(1).map((offset, index) => 35 + kinds.add([offset, untils[index + 1]! - untils[index]!]));
  return {
    firstOffset: offsets[0]!,
    firstUntil: untils[0]!,
    steps: String.fromCharCode(...steps),
    kinds: kinds.values,
  };
}

export function learnZoneNames(locale: string): Record<string, ZoneNames> {
  const learned: Record<string, ZoneNames> = {};
  for (const timeZone of moment.tz.names()) {
    try {
      learned[timeZone] = learnNames(locale, timeZone);
    } catch (error) {
      // This Node.js is older than the zone.
      if (!(error instanceof RangeError)) throw error;
    }
  }
  return learned;
}

/** Goes back in time for as long as each offset keeps its names. */
function learnNames(locale: string, timeZone: string): ZoneNames {
  const nameIn = (tag: string, timeZoneName: "short" | "long" | "longOffset") => {
    const formatter = new Intl.DateTimeFormat(tag, { timeZone, timeZoneName, second: "numeric" });
    return (time: number) => formatter.formatToParts(time).find(({ type }) => type === "timeZoneName")!.value;
  };
  const [short, long, offsetAt] = [nameIn(locale, "short"), nameIn(locale, "long"), nameIn("en-US", "longOffset")];
  const names: ZoneNames[1] = {};
  let since = Infinity;
  for (let month = (LAST_YEAR - FIRST_YEAR) * 12; month >= 0; month -= 6) {
    const time = Date.UTC(FIRST_YEAR, month, 15);
    const [, sign = "+", hours = 0, minutes = 0] = /([+-])(\d+):(\d+)/.exec(offsetAt(time)) ?? [];
    const offset = Number(`${sign}1`) * (Number(hours) * 3600 + Number(minutes) * 60);
    const name = long(time);
    if ((names[offset] ??= [short(time), name])[1] !== name) break;
    since = time;
  }
  return [/^(UTC|Etc\/)/.test(timeZone) ? Number.MIN_SAFE_INTEGER : since, names];
}
