/** `node:os`. */

export const EOL = "\n";
export const platform = (): string => "wasi";
