// `localeCompare` in English order: letters first, then accents, and then case.
// oxlint-disable-next-line no-unused-expressions
() => {
  // In Unicode's default order, all of these come before digits and letters.
  const SIGNS = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
  const LIGATURES = { ß: "ss", æ: "ae", œ: "oe", ø: "o\u0338", ł: "l\u0338", đ: "d\u0335" };
  const known = new Map();

  function keysOf(text) {
    if (!known.has(text)) {
      const accented = text
        .toLowerCase()
        .normalize("NFD")
        .replace(/[ßæœøłđ]/g, (letter) => LIGATURES[letter]);
      const letters = accented
        .replace(/\p{M}/gu, "")
        .replace(/[^0-9a-z\u0080-\uffff]/g, (sign) => String.fromCharCode(SIGNS.indexOf(sign) + 1));
      const capitals = Array.from(text.normalize("NFC"), (letter) => Number(letter !== letter.toLowerCase())).join("");
      known.set(text, [letters, accented, capitals]);
    }
    return known.get(text);
  }

  return (first, second, locale, options) => {
    if (options !== undefined || !/^(undefined|en\b.*)$/.test(locale)) {
      throw new TypeError("localeCompare knows only English, and takes no options.");
    }
    const [left, right] = [keysOf(first), keysOf(String(second))];
    const level = left.findIndex((key, index) => key !== right[index]);
    return level < 0 ? 0 : left[level] < right[level] ? -1 : 1;
  };
};
