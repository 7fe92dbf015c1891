/** `Intl.Collator`, for the languages that sort as Unicode does by default. */

import { refuseOptions, unsupported } from "../unsupported.js";
import { firstTag, tables } from "./locales.js";

const DEFAULT_ORDER = /^(?!fr-ca|.*-u-)(de|en|fr|ga|id|it|ms|nl|pt|sw|und)(-|$)/i;
const LEVELS: Record<string, number> = { base: 1, accent: 2, variant: 3 };
const CHECKED = {
  caseFirst: ["false"],
  collation: ["default"],
  ignorePunctuation: [false],
  localeMatcher: true as const,
  numeric: true as const,
  sensitivity: Object.keys(LEVELS),
  usage: ["sort"],
};

/** What decides a comparison, level by level: letters, then accents, then case. Each is text that `<` orders. */
type Key = [string, string, string];

const weights = new Map<string, Key>();

function weigh(character: string): Key {
  const { order, differences } = tables.collation!;
  const place = order.indexOf(character);
  if (place < 0) throw unsupported(`comparing ${JSON.stringify(character)} by a locale`, "compare with < and >");
  const first = differences.lastIndexOf("1", place);
  const accent = Math.max(first, differences.lastIndexOf("2", place));
  const variant = Math.max(accent, differences.lastIndexOf("3", place));
  // Case is counted within the accent, which is enough, as it decides only between equal accents.
  return [unit(first >> 15) + unit(first & 0x7fff), unit(accent - first), unit(variant - accent)];
}

const unit = (weight: number): string => String.fromCharCode(weight + 1);

function keyOf(text: string, isNumeric: boolean): Key {
  const key: Key = ["", "", ""];
  for (const [piece] of text.normalize().matchAll(isNumeric ? /\d+|./gsu : /./gsu)) {
    const isNumber = isNumeric && /\d/.test(piece);
    for (const character of isNumber ? "0" : (tables.collation!.expansions[piece] ?? piece)) {
      if (!weights.has(character)) weights.set(character, weigh(character));
      weights.get(character)!.forEach((weight, level) => (key[level] += weight));
    }
    if (isNumber) key[0] += unit(piece.replace(/^0+/, "").length) + piece.replace(/^0+/, "");
  }
  return key;
}

export class Collator {
  readonly #options: Record<string, any>;
  readonly #keys = new Map<string, Key>();

  constructor(locales?: unknown, options: Record<string, any> = {}) {
    const locale = firstTag(locales);
    if (!DEFAULT_ORDER.test(locale) || !tables.collation) throw unsupported(`the alphabetical order of ${locale}`);
    refuseOptions("Intl.Collator", options, CHECKED);
    this.#options = {
      locale,
      usage: "sort",
      sensitivity: options.sensitivity ?? "variant",
      numeric: Boolean(options.numeric),
    };
  }

  readonly compare = (left: unknown, right: unknown): number => {
    const [a, b] = [String(left), String(right)];
    if (a === b) return 0;
    const [first, second] = [this.#key(a), this.#key(b)];
    if (first[0] !== second[0]) return first[0] < second[0] ? -1 : 1;
    const levels = LEVELS[this.#options.sensitivity]!;
    if (levels > 1 && Array.from((a + b).normalize()).some((character) => character in tables.collation!.expansions)) {
      throw unsupported(
        `telling ${JSON.stringify(a)} from ${JSON.stringify(b)} by a locale`,
        'use sensitivity: "base"',
      );
    }
    for (let level = 1; level < levels; level++) {
      if (first[level] !== second[level]) return first[level]! < second[level]! ? -1 : 1;
    }
    return 0;
  };

  resolvedOptions(): object {
    return { ...this.#options };
  }

  #key(text: string): Key {
    if (!this.#keys.has(text)) this.#keys.set(text, keyOf(text, this.#options.numeric));
    return this.#keys.get(text)!;
  }
}
