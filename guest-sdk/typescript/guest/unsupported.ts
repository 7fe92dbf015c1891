/** What a component cannot do fails by its name, and never gives another value in its place. */

export function unsupported(what: string, advice?: string): Error {
  const error = new Error(`${what} is not available in a toolcell component${advice ? `; ${advice}` : ""}`);
  return Object.assign(error, { name: "NotSupportedError" });
}

/** Stands in for a function or a class, which code may import or extend but not use. */
export function placeholder(what: string, advice?: string): () => never {
  return function () {
    throw unsupported(what, advice);
  };
}

/** Refuses each option that is set, unless `allowed` has its value, or `true` for any value. */
export function refuseOptions(owner: string, options: object, allowed: Record<string, true | unknown[]>): void {
  for (const [name, value] of Object.entries(options)) {
    const values = allowed[name];
    if (value !== undefined && values !== true && !values?.includes(value))
      throw unsupported(`${owner} with ${name}: ${value}`);
  }
}
