/** JSON Schemas and checks, from any library that follows https://standardschema.dev. */

export type JsonSchema = { type?: unknown; "~standard"?: never; [keyword: string]: unknown };

interface Issue {
  readonly message: string;
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined;
}

type Checked = { readonly value?: unknown; readonly issues?: ReadonlyArray<Issue> | undefined };
type Side = "input" | "output";

/** A Standard Schema that also gives JSON Schema, as those of zod 4.2 and later and of ArkType do. */
export interface Schema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly vendor: string;
    readonly validate: (value: unknown) => Checked | Promise<Checked>;
    readonly jsonSchema: Record<Side, (options: { target: "draft-2020-12" }) => Record<string, unknown>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

export function isStandard(schema: unknown): schema is Schema {
  return "~standard" in Object(schema);
}

export function toJsonSchema(schema: Schema | JsonSchema, side: Side): JsonSchema {
  if (!isStandard(schema)) {
    if (Object.values(schema).some(isStandard))
      throw new TypeError(`its ${side} must be one schema, such as z.object({…})`);
    return JSON.parse(JSON.stringify(schema));
  }
  const { vendor, jsonSchema } = schema["~standard"];
  if (!jsonSchema) {
    const advice = vendor === "valibot" ? "wrap it in toStandardJsonSchema" : "use zod 4.2 or later, and not zod/mini";
    throw new TypeError(`its ${side} schema, from ${vendor}, gives no JSON Schema; ${advice}`);
  }
  const { $schema: _, ...made } = jsonSchema[side]({ target: "draft-2020-12" });
  if (side === "input" && vendor === "zod") closeObjects(made);
  return made;
}

/** zod drops unknown keys, so a misspelt optional one would be lost without a word. */
function closeObjects(schema: any): void {
  // An intersection spreads one object's keys over several schemas, none of which may refuse the others'.
  if (typeof schema !== "object" || schema === null || schema.allOf) return;
  if (schema.properties) schema.additionalProperties ??= false;
  const named = [schema.properties, schema.$defs].flatMap((schemas) => Object.values(schemas ?? {}));
  const others = [schema.items, schema.prefixItems, schema.additionalProperties, schema.anyOf, schema.oneOf].flat();
  [...named, ...others].forEach(closeObjects);
}

/** Gives the value as the schema makes it, with its defaults and transforms. The host checks a plain JSON Schema. */
export async function check(
  schema: Schema | JsonSchema,
  value: unknown,
  fail: (why: string) => Error,
): Promise<unknown> {
  if (!isStandard(schema)) return value;
  const checked = await schema["~standard"].validate(value);
  if (checked.issues) throw fail(Array.from(checked.issues, describe).join("; "));
  return checked.value;
}

function describe({ message, path = [] }: Issue): string {
  const keys = Array.from(path, (step) => String(typeof step === "object" ? step.key : step));
  return keys.length ? `${keys.join(".")}: ${message}` : message;
}

/** The schema of an object that has these fields, as `z.object` would make it. */
export function objectOf(shape: Record<string, Schema>): Schema {
  const fields = Object.entries(shape);
  const describeAs = (side: Side) => () => ({
    type: "object",
    properties: Object.fromEntries(fields.map(([name, field]) => [name, nest(toJsonSchema(field, side), name)])),
    required: fields.filter(([, field]) => isRequired(field, side)).map(([name]) => name),
    additionalProperties: false,
  });
  async function validate(given: any): Promise<Checked> {
    const [entries, issues]: [[string, unknown][], Issue[]] = [[], []];
    for (const [name, field] of fields) {
      const checked = await field["~standard"].validate(Object.hasOwn(given, name) ? given[name] : undefined);
      for (const { message, path = [] } of checked.issues ?? []) issues.push({ message, path: [name, ...path] });
      if (checked.value !== undefined) entries.push([name, checked.value]);
    }
    return issues.length ? { issues } : { value: Object.fromEntries(entries) };
  }
  const jsonSchema = { input: describeAs("input"), output: describeAs("output") };
  return { "~standard": { vendor: "toolcell", validate, jsonSchema } };
}

function isRequired(field: Schema, side: Side): boolean {
  // zod says so itself, which also covers a field whose check is asynchronous.
  const zod = (field as any)._zod;
  if (zod) return (side === "input" ? zod.optin : zod.optout) === undefined;
  return Boolean((field["~standard"].validate(undefined) as Checked).issues);
}

/** Points a field's references at its new place. */
function nest(schema: JsonSchema, name: string): JsonSchema {
  const place = `#/properties/${encodeURIComponent(name.replaceAll("~", "~0").replaceAll("/", "~1"))}`;
  return JSON.parse(JSON.stringify(schema).replaceAll('"$ref":"#', () => `"$ref":"${place}`));
}
