// What tools said of their own results, such as that there is more. A model would read that, but a script does not, and
// would pass off a count of the first page as a count of the whole.
// oxlint-disable-next-line no-unused-expressions
() => {
  const MAX_SHOWN = 5;
  const MAX_NOTE_CHARS = 600;
  const MAX_ARGUMENT_CHARS = 80;
  const notes = [];

  // The sentences in brackets that end a text, each on a line of its own.
  function notesIn(value) {
    if (typeof value !== "string") return value?.truncated === true ? ["It is truncated, so there is more."] : [];
    const end = /(\n+\[[^\n]*\.\])+$/.exec(value.slice(-MAX_NOTE_CHARS));
    return Array.from(end?.[0].matchAll(/\[(.*)\]/g) ?? [], (match) => match[1]);
  }

  function add(tool, args, value) {
    // A note that ends in a number says where the next page starts, so a call with that number has heeded it.
    const numbers = args.match(/\d+/g) ?? [];
    const heeded = notes.findIndex((note) => note.tool === tool && numbers.includes(note.next));
    if (heeded >= 0) notes.splice(heeded, 1);
    for (const text of notesIn(value)) notes.push({ tool, args, text, next: /(\d+)\.$/.exec(text)?.[1] });
  }

  function unheeded() {
    const lines = notes.slice(0, MAX_SHOWN).map(({ tool, args, text }) => {
      const shown = args.length > MAX_ARGUMENT_CHARS ? `${args.slice(0, MAX_ARGUMENT_CHARS)}…` : args;
      return `[Note on the result of ${tool}(${shown}): ${text}]\n`;
    });
    if (notes.length > MAX_SHOWN) lines.push(`[There are ${notes.length - MAX_SHOWN} more such notes.]\n`);
    return lines.join("");
  }

  return { add, unheeded };
};
