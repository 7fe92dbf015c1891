/** Learns Unicode's default order of characters, by sorting them. */

import type { Collation } from "../../guest/intl/tables.js";

// In these scripts a character's weight depends on its neighbours. So does that of a mark, and of the dot after an l.
const UNORDERED =
  /[\p{Cn}\p{Co}\p{Cs}\p{M}\p{sc=Thai}\p{sc=Lao}\p{sc=Tibetan}\p{sc=Tai_Viet}\p{sc=New_Tai_Lue}\p{sc=Hangul}\u00b7\u0387]/u;
const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const PAIRS = Array.from(LETTERS).flatMap((first) => Array.from(LETTERS, (second) => first + second));

export function learnCollation(): Collation {
  const [letter, accent, variant] = (["base", "accent", "variant"] as const).map(
    (sensitivity) => new Intl.Collator("en", { sensitivity }).compare,
  );
  const characters = Array.from({ length: 0x1fb00 }, (_, code) => String.fromCodePoint(code)).filter(
    (character) =>
      (character.length === 1 || /\p{So}/u.test(character)) &&
      character === character.normalize() &&
      !UNORDERED.test(character),
  );
  const learned: Collation = { order: "", differences: "", expansions: { "\ufe0f": "" } };
  let previous = "";
  for (const character of characters.sort(variant)) {
    const isNewLetter = letter!(character, previous) !== 0;
    // U+FFFF sorts last, so only a character that stands for several comes before this.
    if (!letter!(character, "") || (isNewLetter && previous && letter!(character, `${previous}\uffff`) < 0)) {
      const candidates = ["", character.normalize("NFKC"), ...(/\p{sc=Latin}/u.test(character) ? PAIRS : [])];
      const expansion = candidates.find((text) => text !== character && !letter!(character, text));
      if (expansion !== undefined) learned.expansions[character] = expansion;
      continue;
    }
    const difference = isNewLetter
      ? "1"
      : accent!(character, previous)
        ? "2"
        : variant!(character, previous)
          ? "3"
          : "0";
    learned.order += character;
    learned.differences += difference.padEnd(character.length, "0");
    previous = character;
  }
  return learned;
}
