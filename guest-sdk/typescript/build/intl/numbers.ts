/** Learns how a locale writes numbers, percentages and sums of money. */

import type { NumberPattern, Numbers } from "../../guest/intl/tables.js";
import { Interner } from "./interner.js";

const DIGITS = ["integer", "group", "decimal", "fraction"];

export function learnNumbers(locale: string): Numbers | undefined {
  const plain = new Intl.NumberFormat(locale);
  if (plain.resolvedOptions().numberingSystem !== "latn") return undefined;
  const patterns = new Interner<NumberPattern>();
  const keys: Numbers["keys"] = {};
  for (const style of ["decimal", "percent"] as const) keys[style] = patterns.add(learnPattern(locale, { style }));
  for (const currency of Intl.supportedValuesOf("currency")) {
    for (const currencyDisplay of ["symbol", "narrowSymbol", "code"] as const) {
      keys[`${currency} ${currencyDisplay}`] = patterns.add(
        learnPattern(locale, { style: "currency", currency, currencyDisplay }),
      );
    }
  }
  return { keys, patterns: patterns.values, nan: plain.formatToParts(NaN).find(({ type }) => type === "nan")!.value };
}

function learnPattern(locale: string, options: Intl.NumberFormatOptions): NumberPattern {
  const usual = new Intl.NumberFormat(locale, options);
  const signed = new Intl.NumberFormat(locale, { ...options, signDisplay: "always", minimumFractionDigits: 1 });
  const frame = (parts: Intl.NumberFormatPart[]) =>
    parts
      .filter(({ type }) => !DIGITS.slice(1).includes(type))
      .map((part) => (["integer", "infinity"].includes(part.type) ? null : part));
  const frames = (value: number) =>
    [usual.formatToParts(value), usual.formatToParts(-value), signed.formatToParts(value)].map(frame);
  const large = signed.formatToParts(1e12);
  const values = (wanted: string) => large.filter(({ type }) => type === wanted).map(({ value }) => value);
  const [others, last] = values("integer")
    .slice(-2)
    .map(({ length }) => length);
  const fourDigits = usual.formatToParts(options.style === "percent" ? 10 : 1000);
  const { minimumFractionDigits, maximumFractionDigits } = usual.resolvedOptions();
  return {
    signs: frames(1),
    symbolSigns: frames(Infinity),
    fractionDigits: [minimumFractionDigits!, maximumFractionDigits!],
    decimal: values("decimal")[0]!,
    group: values("group")[0]!,
    grouping: [last!, others!, fourDigits.some(({ type }) => type === "group") ? 4 : 5],
  };
}
