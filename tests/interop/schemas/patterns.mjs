// Prints seeded random patterns, each with the texts that Node's own engine finds it in and those that it does not.
let seed = 1;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const pick = (choices) => choices[below(choices.length)];
const several = (most, make) => Array.from({ length: 1 + below(most) }, make);

const ATOMS = String.raw`a a b b 1 - . \d \w \W \s \- \x61 \1 \2 \k<n> [ab] [^a] [\w-.] [a-] [^] [] [\b\D] { ] é`.split(" ");
const ASSERTIONS = String.raw`^ $ \b \B`.split(" ");
const GROUPS = "( ( (?: (?<n> (?= (?! (?<= (?<!".split(" ");
const QUANTIFIERS = ["", "", "", "", "*", "+", "?", "*?", "+?", "{2}", "{0,2}", "{1,2}?"];

const term = (depth) => {
  if (below(6) === 0) return pick(ASSERTIONS);
  return (depth > 0 && below(2) === 0 ? `${pick(GROUPS)}${pattern(depth - 1)})` : pick(ATOMS)) + pick(QUANTIFIERS);
};
const pattern = (depth) => several(2, () => several(3, () => term(depth)).join("")).join("|");

const printed = new Map();
while (printed.size < 600) {
  const source = below(2) ? `^(?:${pattern(2)})$` : pattern(2);
  // With no such group, JavaScript reads the reference as letters, and toolcell refuses it.
  if (source.includes("\\k") && !source.includes("(?<n>")) continue;
  let regex;
  try {
    regex = new RegExp(source);
  } catch {
    continue;
  }
  const texts = Array.from({ length: 24 }, () => several(6, () => pick(["", ..."aaabb1-. \né"])).join(""));
  const [found, missed] = [true, false].map((wanted) => texts.filter((text) => regex.test(text) === wanted));
  if (found.length && missed.length) printed.set(source, { source, found, missed });
}
console.log(JSON.stringify([...printed.values()]));
