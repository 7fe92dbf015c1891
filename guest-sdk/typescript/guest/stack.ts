/** Turns places in the bundle into the author's files and lines. */

/** For each line of the bundle, its file's index and its line there, as JSON that only a failure parses. */
export interface Lines {
  files: string[];
  places: string;
}

let lines: Lines = { files: [], places: "[]" };

export function useLines(given: Lines): void {
  lines = given;
}

/** Rewrites the frames in `text`, and drops those of the platform and the bundler. */
export function withSourcePlaces(text: string): string {
  if (!text.includes("toolcell-")) return text;
  const places: number[] = JSON.parse(lines.places);
  return text.replace(/\n +at (.*?) ?\((?:native|[^()\n]*toolcell-(\w+)\.js:(\d+):\d+)\)/g, (_, name, script, line) => {
    const file = script === "project" && lines.files[places[2 * line - 2]!];
    if (!file) return "";
    const place = `${file}:${places[2 * line - 1]}`;
    return name === "<anonymous>" || name === file ? `\n    at ${place}` : `\n    at ${name} (${place})`;
  });
}

/** Starts a stack with the error's name and message, as V8 does. Code that logs an error counts on that. */
export function prepareStackTrace(error: Error, sites: NodeJS.CallSite[]): string {
  const frames = sites.map((site) => {
    const place = site.isNative()
      ? "native"
      : `${site.getFileName()}:${site.getLineNumber()}:${site.getColumnNumber()}`;
    return `\n    at ${site.getFunctionName() || "<anonymous>"} (${place})`;
  });
  return Error.prototype.toString.call(error) + frames.join("");
}

/** Gives an error that is made after a wait the frames of one that was made before it, which has the caller's. */
export function withFrames<T extends Error>(error: T, stack = ""): T {
  return Object.assign(error, { stack: stack.replace(/.*/, () => String(error)) });
}
