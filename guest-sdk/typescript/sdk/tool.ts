/** A tool's definition, what the model sees of it, and a call of it. */

import { ToolError } from "./error.js";
import type { WireOutput } from "./host.js";
import { parse } from "./json.js";
import { toOutput, ToolOutput, toWire } from "./output.js";
import { check, toJsonSchema, type JsonSchema, type Schema } from "./schema.js";

/** What a tool claims about itself. */
export interface Hints {
  /** The tool changes nothing. */
  readOnly?: boolean | undefined;
  /** The tool may delete or overwrite things. */
  destructive?: boolean | undefined;
  /** A second call with the same arguments has no further effect. */
  idempotent?: boolean | undefined;
  /** The tool deals with an open set of things, such as the web. */
  openWorld?: boolean | undefined;
}

export interface Tool<Arguments = any, Result = any> extends Hints {
  name: string;
  /** What the tool does and when to use it. */
  description: string;
  /** The arguments, as one object. Without it the tool takes none. */
  input?: Schema<unknown, Arguments> | JsonSchema | undefined;
  /** The value that every successful call gives. */
  output?: Schema<Result, unknown> | JsonSchema | undefined;
  run: (args: Arguments) => Returned<NoInferred<Result>> | Promise<Returned<NoInferred<Result>>>;
}

type Returned<Result> = Result | ToolOutput<Result>;
type NoInferred<T> = [T][T extends unknown ? 0 : never];

/** A tool as the model sees it. */
export interface Spec {
  name: string;
  description: string;
  inputSchema: JsonSchema;
  outputSchema: JsonSchema | undefined;
  hints: Hints;
}

const HINTS = ["readOnly", "destructive", "idempotent", "openWorld"] as const;
const KEYS = ["name", "description", "input", "output", "run", ...HINTS];

/** Defines a tool. The type of `run`'s argument comes from `input`. */
export function tool<Arguments = any, Result = any>(definition: Tool<Arguments, Result>): Tool<Arguments, Result> {
  const refuse = (why: string) => new TypeError(`the tool ${definition?.name} ${why}`);
  const unknown = Object.keys(definition).find((key) => !KEYS.includes(key));
  if (unknown) throw refuse(`has the unknown key \`${unknown}\`; the keys are ${KEYS.join(", ")}`);
  for (const [key, type] of [
    ["name", "string"],
    ["description", "string"],
    ["run", "function"],
  ] as const) {
    if (typeof definition[key] !== type) throw refuse(`needs \`${key}\`, which is a ${type}`);
  }
  return definition;
}

export function specOf(definition: Tool): Spec {
  const { name, description, input, output } = definition;
  const given = HINTS.filter((hint) => definition[hint] !== undefined);
  const hints = Object.fromEntries(given.map((hint) => [hint, Boolean(definition[hint])]));
  try {
    const inputSchema = toJsonSchema(input ?? { type: "object", additionalProperties: false }, "input");
    if (inputSchema.type !== "object") throw new TypeError("its input must be the schema of an object");
    // Some providers insist on it, even for a tool without arguments.
    if (!inputSchema.anyOf && !inputSchema.oneOf) inputSchema.properties ??= {};
    const promised = output && toJsonSchema(output, "output");
    // A schema promises a structured value from every call, and a string goes out as text.
    return { name, description, inputSchema, outputSchema: mayBeText(promised) ? undefined : promised, hints };
  } catch (cause) {
    throw new TypeError(`the tool ${name}: ${cause instanceof Error ? cause.message : cause}`);
  }
}

function mayBeText(schema: any): boolean {
  return !schema || [schema.type].flat().includes("string") || (schema.anyOf ?? schema.oneOf ?? []).some(mayBeText);
}

export async function callTool(definition: Tool, json: string): Promise<WireOutput> {
  const args = await check(definition.input ?? {}, parse(json), (why) => new ToolError(`Invalid arguments: ${why}.`));
  const returned = toOutput(await definition.run(args));
  const fail = (why: string) => new TypeError(`the result does not fit the tool's output schema: ${why}`);
  return toWire(new ToolOutput({ ...returned, value: await check(definition.output ?? {}, returned.value, fail) }));
}
