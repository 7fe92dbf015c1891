/** Chooses the tables for `Intl` that a project's code can use. The engine has none of its own. */

import type { Locale, Tables } from "../../guest/intl/tables.js";
import { remembered, say } from "../steps.js";
import { learnCollation } from "./collation.js";
import { learnDates } from "./dates.js";
import { learnNumbers } from "./numbers.js";

const TAG = String.raw`["'\x60]([a-z]{2,3}(?:-\w{2,8})*)["'\x60]`;
const PASSED_TAG = new RegExp(
  String.raw`(?:(?:Format|toLocale\w*String|[Ll]ocale)\(\s*\[?|[Ll]ocale\s*[:=]\s*)${TAG}`,
  "g",
);
const FULL_TAG = /["'`]([a-z]{2,3}(?:-[A-Z][a-z]{3})?-[A-Z]{2})["'`]/g;

/** `own` is the author's code, and `all` has the libraries too. */
export async function intlTables(own: string, all: string): Promise<Tables> {
  const hasDates = /DateTimeFormat|toLocale(Date|Time)?String/.test(all);
  const hasNumbers = /\bNumberFormat|toLocaleString/.test(all);
  const zones = hasDates && /timeZone|timeStyle/.test(all) ? await import("./zones.js") : undefined;
  const hasZoneNames = /timeZoneName|timeStyle/.test(all);
  const learn = <T>(what: string, make: () => T) =>
    remembered(`${what} ${process.versions.icu}`, () => (say(`making the tables for ${what}`), make()));

  const tags = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), (match) => match[1]!);
  // Libraries read a zone's offset from a date in English or Swedish. Their other tags are mostly examples.
  const named = [
    ...tags(own, PASSED_TAG),
    ...tags(own, FULL_TAG),
    ...tags(all, PASSED_TAG).filter((tag) => /^(en|sv)\b/.test(tag)),
  ];
  const locales: Record<string, Locale> = {};
  for (const name of new Set(["en-US", ...named].flatMap(supported))) {
    locales[name.toLowerCase()] = {
      name,
      dates: hasDates ? learn(`dates in ${name}`, () => learnDates(name)) : undefined,
      zoneNames: zones && hasZoneNames ? learn(`time zones in ${name}`, () => zones.learnZoneNames(name)) : undefined,
      numbers: hasNumbers ? learn(`numbers in ${name}`, () => learnNumbers(name)) : undefined,
    };
  }
  return {
    locales,
    zones: zones && learn("time zones", zones.packZones),
    collation: /localeCompare|Collator/.test(all) ? learn("alphabetical order", learnCollation) : undefined,
  };
}

function supported(tag: string): string[] {
  try {
    return Intl.DateTimeFormat.supportedLocalesOf(tag);
  } catch {
    // The text only looked like a tag.
    return [];
  }
}
