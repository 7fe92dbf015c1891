// Values as text and as JSON.
// oxlint-disable-next-line no-unused-expressions
() => {
  const MAX_DEPTH = 32;

  // What JSON.stringify should see of an object that is neither plain nor an array.
  function plain(value) {
    if (value instanceof Promise) throw new TypeError("A promise is not a value that JSON can hold. Await it.");
    if (value instanceof Error) return { ...value, name: value.name, message: value.message };
    if (value instanceof RegExp || value instanceof String) return String(value);
    if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
    if (value instanceof Map && value.keys().every((key) => typeof key === "string")) return Object.fromEntries(value);
    return Symbol.iterator in value ? [...value] : value;
  }

  function show(value, parents) {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "function") return "[function]";
    if (typeof value !== "object" || value === null) return String(value);
    if (value instanceof Promise) return "[a promise, not awaited]";
    if (value instanceof Error) return headline(value);
    // Reading it would use it up.
    if (value instanceof Iterator) return "[an iterator]";
    if (parents.includes(value)) return "[circular]";
    if (parents.length > MAX_DEPTH) return "[too deep]";
    const inner = (member) => show(member, [...parents, value]);
    const shown = typeof value.toJSON === "function" ? value.toJSON() : plain(value);
    if (typeof shown !== "object" || shown === null) return inner(shown);
    if (Array.isArray(shown)) return `[${Array.from(shown, inner)}]`;
    return `{${Object.entries(shown).map(([key, member]) => `${JSON.stringify(key)}:${inner(member)}`)}}`;
  }

  const text = (value) => (typeof value === "string" ? value : show(value, []));

  function headline({ name, message, tool, kind }) {
    return name === "ToolError" && tool ? `tools.${tool} failed (${kind}): ${message}` : `${name}: ${message}`;
  }

  function line([first = "", ...others]) {
    const filled =
      typeof first === "string"
        ? first.replace(/%[sdifoO]/g, (mark) => (others.length ? text(others.shift()) : mark))
        : first;
    return [filled, ...others].map(text).join(" ");
  }

  function failure(error) {
    if (!(error instanceof Error)) return { error: `The script threw ${show(error, [])}`.toWellFormed() };
    const causes = [error.cause, ...(error instanceof AggregateError ? error.errors : [])].filter(Boolean);
    return {
      error: [error, ...causes].map(text).join("\nCaused by ").toWellFormed(),
      stack: String(error.stack).toWellFormed(),
    };
  }

  return { plain, line: (values) => (values.length === 1 ? text(values[0]) : line(values)), failure };
};
