/** Finds a locale's tables. */

import carried from "toolcell:build/intl";

import { unsupported } from "../unsupported.js";
import type { Locale, Tables } from "./tables.js";

export const tables: Tables = carried;

export function firstTag(locales: unknown): string {
  return String([locales ?? []].flat()[0] ?? "en-US");
}

export function findLocale<Part extends keyof Locale>(
  locales: unknown,
  part: Part,
): [Locale, NonNullable<Locale[Part]>] {
  const tag = firstTag(locales);
  const locale = tables.locales[tag.toLowerCase()] ?? (tag === "en" ? tables.locales["en-us"] : undefined);
  if (!locale) throw unsupported(`the locale ${tag}`, "a build carries en-US, and those that the code names in quotes");
  const table = locale[part];
  if (!table)
    throw unsupported(`formatting ${part} in ${tag}`, "only the Gregorian calendar and the digits 0 to 9 are");
  return [locale, table];
}

export function supportedLocalesOf(locales: unknown): string[] {
  return [locales ?? []]
    .flat()
    .map(String)
    .filter((tag) => Object.hasOwn(tables.locales, tag.toLowerCase()));
}
