/** Tells the model what was thrown, and the author where. */

import { inspect } from "node-inspect-extracted";

import { ToolError } from "../sdk/error.js";
import { prose } from "../sdk/host.js";
import { streams } from "./console.js";

const MAX_CAUSES = 5;

/** The contract's `error`. */
export function forTheModel(thrown: unknown): { message: string; suggestion?: string | undefined; retryable: boolean } {
  if (!(thrown instanceof ToolError)) return { message: prose(summary(thrown)), retryable: false };
  const suggestion = thrown.suggestion == null ? undefined : prose(thrown.suggestion);
  return { message: prose(thrown.message), suggestion, retryable: Boolean(thrown.retryable) };
}

function summary(thrown: any): string {
  if (!(thrown instanceof Error)) return typeof thrown === "string" ? thrown : inspect(thrown);
  // A subclass seldom sets its name.
  const type = thrown.name === "Error" ? thrown.constructor.name || "Error" : thrown.name;
  return thrown.message ? `${type}: ${thrown.message}` : type;
}

export function show(thrown: any): void {
  const reports = [];
  for (let error = thrown; error !== undefined && reports.length < MAX_CAUSES; error = error?.cause) {
    const frames = String(error?.stack ?? "").match(/^ +at .*/gm) ?? [];
    reports.push([summary(error), ...frames].join("\n"));
  }
  streams.stderr.write(`${reports.join("\nCaused by: ")}\n`);
}
