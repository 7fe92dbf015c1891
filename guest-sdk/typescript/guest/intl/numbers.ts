/** `Intl.NumberFormat`, for decimals, percentages and currencies. */

import { refuseOptions, unsupported } from "../unsupported.js";
import { findLocale } from "./locales.js";
import type { Locale, NumberPattern, Numbers } from "./tables.js";

type Options = Record<string, any>;
type Part = { type: string; value: string };

const CHECKED = {
  currencySign: ["standard"],
  notation: ["standard"],
  numberingSystem: ["latn"],
  roundingIncrement: [1],
  roundingMode: ["halfExpand"],
  roundingPriority: ["auto"],
  signDisplay: ["auto", "always", "exceptZero", "negative", "never"],
  style: ["decimal", "percent", "currency"],
  trailingZeroDisplay: ["auto"],
  useGrouping: [true, false, "auto", "always"],
};

export class NumberFormat {
  readonly #locale: Locale;
  readonly #numbers: Numbers;
  readonly #pattern: NumberPattern;
  readonly #options: Options;

  constructor(locales?: unknown, given: Options = {}) {
    refuseOptions(
      "Intl.NumberFormat",
      Object.fromEntries(Object.keys(CHECKED).map((name) => [name, given[name]])),
      CHECKED,
    );
    [this.#locale, this.#numbers] = findLocale(locales, "numbers");
    const { style = "decimal", currency, currencyDisplay = "symbol" } = given;
    if (style === "currency" && !currency) throw new TypeError("Currency code is required with currency style.");
    const key = style === "currency" ? `${currency.toUpperCase()} ${currencyDisplay}` : style;
    this.#pattern = this.#numbers.patterns[this.#numbers.keys[key] ?? -1]!;
    if (!this.#pattern) throw unsupported(`the currency ${currency} by its ${currencyDisplay}`);

    const [least, most] = this.#pattern.fractionDigits;
    const [givenMin, givenMax] = [
      digits(given, "minimumFractionDigits", 0, 100),
      digits(given, "maximumFractionDigits", 0, 100),
    ];
    const minimumFractionDigits = givenMin ?? Math.min(least, givenMax ?? least);
    const maximumFractionDigits = givenMax ?? Math.max(most, minimumFractionDigits);
    if (minimumFractionDigits > maximumFractionDigits)
      throw new RangeError("maximumFractionDigits value is out of range.");
    const minimumSignificantDigits = digits(given, "minimumSignificantDigits", 1, 21);
    const maximumSignificantDigits = digits(given, "maximumSignificantDigits", minimumSignificantDigits ?? 1, 21);
    const minimumIntegerDigits = digits(given, "minimumIntegerDigits", 1, 21) ?? 1;
    const widths = {
      minimumIntegerDigits,
      minimumFractionDigits,
      maximumFractionDigits,
      minimumSignificantDigits,
      maximumSignificantDigits,
    };
    this.#options = { ...given, style, ...widths };
  }

  readonly format = (value: unknown): string =>
    this.formatToParts(value)
      .map((part) => part.value)
      .join("");

  formatToParts(given: unknown): Part[] {
    const isExact = typeof given === "bigint" || (typeof given === "string" && /^-?\d+(\.\d+)?$/.test(given));
    const number = Number(given);
    const isNegative = number < 0 || Object.is(number, -0);
    let body: Part[] = [
      Number.isNaN(number) ? { type: "nan", value: this.#numbers.nan } : { type: "infinity", value: "∞" },
    ];
    let isZero = Number.isNaN(number);
    const hasDigits = isExact || Number.isFinite(number);
    if (hasDigits) {
      const [whole, fraction] = round(String(isExact ? given : number).replace(/^-/, ""), this.#options);
      const decimals = [
        { type: "decimal", value: this.#pattern.decimal },
        { type: "fraction", value: fraction },
      ];
      body = [...this.#group(whole), ...(fraction ? decimals : [])];
      isZero = !/[1-9]/.test(whole + fraction);
    }
    const { signDisplay = "auto" } = this.#options;
    const hasNoSign = signDisplay === "never" || (isZero && ["exceptZero", "negative"].includes(signDisplay));
    const sign = hasNoSign ? 0 : isNegative ? 1 : ["always", "exceptZero"].includes(signDisplay) ? 2 : 0;
    return this.#pattern[hasDigits ? "signs" : "symbolSigns"][sign]!.flatMap((part) => (part ? { ...part } : body));
  }

  resolvedOptions(): Options {
    return { ...this.#options, locale: this.#locale.name, numberingSystem: "latn" };
  }

  #group(whole: string): Part[] {
    const { useGrouping = "auto" } = this.#options;
    const [last, others, fewest] = this.#pattern.grouping;
    const parts: Part[] = [];
    let end = whole.length;
    if (useGrouping && (useGrouping !== "auto" || end >= fewest)) {
      for (let size = last; end > size; end -= size, size = others) {
        parts.push(
          { type: "integer", value: whole.slice(end - size, end) },
          { type: "group", value: this.#pattern.group },
        );
      }
    }
    return [{ type: "integer", value: whole.slice(0, end) }, ...parts.reverse()];
  }
}

function digits(options: Options, name: string, min: number, max: number): number | undefined {
  if (options[name] === undefined) return undefined;
  if (!(options[name] >= min && options[name] <= max)) throw new RangeError(`${name} value is out of range.`);
  return Math.floor(options[name]);
}

/** Rounds decimal text half away from zero, as ICU does, and gives the digits before and after the point. */
function round(text: string, options: Options): [string, string] {
  const [, before, after = "", exponent = "0"] = /^(\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(text)!;
  let units = BigInt(before! + after);
  let scale = units ? after.length - Number(exponent) - (options.style === "percent" ? 2 : 0) : 0;
  const { minimumSignificantDigits: least, maximumSignificantDigits: most } = options;
  const wholeDigits = () => (units ? String(units).length - scale : 1);
  const places = least || most ? (most ?? 21) - wholeDigits() : options.maximumFractionDigits;
  if (scale > places) {
    const divisor = 10n ** BigInt(scale - places);
    [units, scale] = [(units + divisor / 2n) / divisor, places];
  }
  const fewestPlaces = least || most ? (least ?? 1) - wholeDigits() : options.minimumFractionDigits;
  const all = (String(units) + "0".repeat(Math.max(-scale, 0))).padStart(scale + 1, "0");
  const point = all.length - Math.max(scale, 0);
  return [
    all.slice(0, point).padStart(options.minimumIntegerDigits, "0"),
    all.slice(point).replace(/0+$/, "").padEnd(fewestPlaces, "0"),
  ];
}
