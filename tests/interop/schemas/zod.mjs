// Prints the schemas that zod writes for its common types, each with a value that zod takes and one that it refuses.
import assert from "node:assert/strict";
import { z } from "zod";

const Tree = z.object({ name: z.string(), get children() { return z.array(Tree); } });
const tree = (name) => ({ name: "a", children: [{ name, children: [] }] });
const Point = z.object({ x: z.number() }).meta({ id: "Point" });
const Pet = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("cat"), lives: z.int() }),
  z.object({ kind: z.literal("dog"), tricks: z.array(z.string()) }),
]);

const fields = {
  length: [z.string().min(2).max(3), "ab", "abcd"],
  regex: [z.string().regex(/^[\w-.]+$/), "a-b.c", "a b"],
  password: [z.string().regex(/^(?=.*\d)(?=.*[A-Z]).{8,}$/), "Abcdefg1", "abcdefg1"],
  repeated: [z.string().regex(/^(?<word>\w+) \k<word>$/), "so so", "so no"],
  behind: [z.string().regex(/(?<!\.min)\.js$/), "a.js", "a.min.js"],
  letters: [z.string().regex(/^\p{L}{1,200}$/u), "größe", "a1"],
  affixes: [z.string().startsWith("a-").endsWith(".b").includes("$"), "a-$.b", "a-.b"],
  lowercase: [z.string().lowercase(), "a1", "A"],
  template: [z.templateLiteral([z.number(), "px"]), "1.5px", "px"],
  email: [z.email(), "a.b@example.com", "a..b@example.com"],
  email_rfc: [z.email({ pattern: z.regexes.rfc5322Email }), '"a b"@example.com', "a@b"],
  email_unicode: [z.email({ pattern: z.regexes.unicodeEmail }), "é@example.com", "é"],
  url: [z.url(), "https://example.com/é", 1],
  hostname: [z.hostname(), "a.example.com", "-a.example.com"],
  uuid: [z.uuid(), "123e4567-e89b-42d3-a456-426614174000", "123e4567"],
  emoji: [z.emoji(), "👍🏽", "1"],
  nanoid: [z.nanoid(), "V1StGXR8_Z5jdHi6B-myT", "V1"],
  ulid: [z.ulid(), "01ARZ3NDEKTSV4RRFFQ69G5FAV", "01"],
  base64: [z.base64(), "YQ==", "YQ"],
  base64url: [z.base64url(), "_w", "/w"],
  phone: [z.e164(), "+15555550100", "555"],
  ipv4: [z.ipv4(), "192.0.2.1", "192.0.2.256"],
  ipv6: [z.ipv6(), "2001:db8::1", "2001:::1"],
  cidr: [z.cidrv4(), "192.0.2.0/24", "192.0.2.0/33"],
  mac: [z.mac(), "00:00:5e:00:53:01", "00:00"],
  hash: [z.hash("md5"), "0".repeat(32), "0"],
  date: [z.iso.date(), "2024-02-29", "2023-02-29"],
  time: [z.iso.time(), "09:15", "25:00"],
  datetime: [z.iso.datetime({ offset: true }), "2026-01-01T00:00:00+02:00", "2026-01-01"],
  local_datetime: [z.iso.datetime({ local: true }), "2026-01-01T00:00:00", "noon"],
  duration: [z.iso.duration(), "P1DT2.5S", "P1W2D"],
  int: [z.int(), Number.MAX_SAFE_INTEGER, 1.5],
  uint32: [z.uint32(), 2 ** 32 - 1, 2 ** 32],
  float32: [z.float32(), 0.5, 1e39],
  float64: [z.float64(), 1.5e300, "1"],
  positive: [z.number().positive().lt(1), 0.5, 0],
  step: [z.number().multipleOf(0.01), 19.99, 19.995],
  literal: [z.literal(["a", 1, null]), null, "b"],
  enum: [z.enum(["a", "b"]).default("a"), "b", "c"],
  nullable: [z.boolean().nullish(), null, 0],
  array: [z.array(z.unknown()).nonempty(), [{}], []],
  tuple: [z.tuple([z.string(), z.number()]), ["a", 1], [1, "a"]],
  tuple_rest: [z.tuple([z.string()], z.number()), ["a", 1, 2], ["a", 1, "b"]],
  tuple_nested: [z.tuple([z.tuple([z.int(), z.string()]), z.null()]), [[1, "a"], null], [[1, 1], null]],
  record: [z.record(z.string().regex(/^(?!_)/), z.int()), { a: 1 }, { _a: 1 }],
  record_enum: [z.record(z.enum(["a", "b"]), z.int()), { a: 1, b: 2 }, { a: 1, b: 2, c: 3 }],
  record_loose: [z.looseRecord(z.string().regex(/^(?!x)[\w-.]+$/), z.int()), { a: 1, x: "a" }, { a: "a" }],
  strict: [z.strictObject({ a: z.any(), b: z.never().optional() }), { a: 1 }, { a: 1, b: 1 }],
  catchall: [z.object({}).catchall(z.int()), { a: 1 }, { a: "a" }],
  union: [z.union([z.email(), z.array(z.int())]), [1], "a"],
  exclusive: [z.xor([z.email(), z.uuid()]), "a@example.com", "a"],
  tagged: [Pet, { kind: "cat", lives: 9 }, { kind: "dog", lives: 9 }],
  both: [z.intersection(z.looseObject({ a: z.int() }), z.looseObject({ b: z.int() })), { a: 1, b: 2 }, { a: 1 }],
  recursive: [Tree, tree("b"), tree(1)],
  named: [z.object({ from: Point, to: Point }), { from: { x: 1 }, to: { x: 2 } }, { from: { x: 1 }, to: {} }],
  json: [z.array(z.json()), [{ a: [null] }], {}],
};
const cases = {
  root_recursive: [Tree, tree("b"), tree(1)],
  root_tagged: [Pet, { kind: "cat", lives: 9 }, { kind: "dog", lives: 9 }],
  root_named: [Point, { x: 1 }, {}],
  root_record: [z.record(z.string(), z.int()), { a: 1 }, { a: "a" }],
};
for (const [name, [type, good, bad]] of Object.entries(fields)) {
  cases[name] = [z.object({ value: type }), { value: good }, { value: bad }];
}

const printed = Object.entries(cases).flatMap(([name, [type, good, bad]]) => {
  assert.ok(type.safeParse(good).success && !type.safeParse(bad).success, `zod disagrees on ${name}`);
  return ["draft-2020-12", "draft-07"].map((target) => {
    const [input, output] = ["input", "output"].map((io) => z.toJSONSchema(type, { target, io }));
    return { name: `zod_${name}_${target}`, input, output, good, bad };
  });
});
console.log(JSON.stringify(printed));
