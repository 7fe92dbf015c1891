/** Tells whoever is waiting how a call is going. It needs no grant, and the model does not see it. */

import { findHost, prose } from "./host.js";

const LEVELS = ["debug", "info", "warning", "error"] as const;

/** Sends a piece of output early. */
export function chunk(piece: string): void {
  findHost()?.events.chunk(prose(piece));
}

/** Reports how much is done. `done` should rise with each report. */
export function progress(done: number, total?: number, message?: string): void {
  findHost()?.events.progress(
    Number(done),
    total == null ? undefined : Number(total),
    message == null ? undefined : prose(message),
  );
}

/** Writes a line to the reader and to the operator's log. */
export function log(level: (typeof LEVELS)[number], message: string): void {
  if (!LEVELS.includes(level)) throw new RangeError(`the level ${level} is not one of ${LEVELS.join(", ")}`);
  findHost()?.events.log(level, prose(message));
}
