// The JSON Schema of a Zod schema refuses nothing that Zod takes, and a fault is told in plain words.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Contract, ContractError, type ModelRequest } from "outvet";
import { z } from "zod";

import { accepts, refuses } from "./methods.mjs";
import { FORMATS, PATTERNS } from "./zod-samples.mjs";

/** The schema of the field `a` as OpenAI would get it. */
async function onTheWire(schema: z.ZodType): Promise<Record<string, unknown>> {
  const requests: ModelRequest[] = [];
  const client = (request: ModelRequest) => String(requests.push(request));
  await assert.rejects(Contract.fromZod(z.object({ a: schema })).run("x", { client, profile: "openai", attempts: 1 }));
  return (requests[0]?.schema?.properties as { a: Record<string, unknown> }).a;
}

function errorsOf(schema: z.ZodType, value: unknown): string[] {
  const { errors } = Contract.fromZod(z.object({ a: schema })).check(JSON.stringify({ a: value }));
  return errors.map(({ type, message, suggestions }) => [type, message, ...suggestions].join(" | "));
}

test("each pattern and format takes what Zod takes, and has one error for the rest", () => {
  for (const [schema, good, bad] of [...PATTERNS, ...FORMATS]) {
    for (const text of good) {
      assert.ok(schema.safeParse(text).success, text);
      assert.deepEqual(errorsOf(schema, text), [], text);
      assert.deepEqual(errorsOf(schema.nullable().describe("A text"), text), [], text);
      assert.deepEqual(errorsOf(z.record(schema, z.int()), { [text]: 1 }), [], text);
    }
    assert.equal(errorsOf(schema, bad).length, 1, `${good[0]}: ${errorsOf(schema, bad).join()}`);
  }
});

test("a format's error has no long pattern", () => {
  for (const [schema, , bad] of FORMATS) assert.doesNotMatch(errorsOf(schema, bad).join(), /\^\S{60}|regular expression/);
  assert.match(errorsOf(z.email(), "kim").join(), /Invalid email address \| Write an email address/);
  assert.match(errorsOf(z.iso.date(), "2026-02-30").join(), /^format \| "2026-02-30" is not a valid date/);
  assert.match(errorsOf(z.union([z.email(), z.url()]), "kim").join(), /Invalid email address \| Invalid URL/);
});

test("an offset that is missing or not allowed is named", () => {
  for (const text of ["2026-04-01T09:00:00", "2026-04-01T09:00:00+09:00"]) {
    assert.match(errorsOf(z.iso.datetime(), text).join(), /^[^^]*in UTC.*Convert a local time by its UTC offset/);
  }
  assert.match(errorsOf(z.iso.datetime({ offset: true }), "2026-04-01T09:00:00").join(), /UTC offset/);
  assert.match(errorsOf(z.coerce.date(), "2026-04-01T09:00:00").join(), /offset/);
});

test("a provider enforces an exact pattern, and is only told of any other", async () => {
  for (const exact of [/^[A-Z]{3}$/, /^[^@]+@[^@]+$/, /^\d{3}-\d{4}$/g, /^.{1,9}$/]) {
    assert.equal((await onTheWire(z.string().regex(exact))).pattern, exact.source);
  }
  const told = await onTheWire(z.string().regex(/^[a-f]+$/i).nullable().describe("A colour"));
  for (const words of ["A colour", "It must match /^[a-f]+$/i."]) assert.ok(JSON.stringify(told).includes(words), words);
  assert.doesNotMatch(JSON.stringify(told), /"pattern"|x-outvet/);
  const Code = z.string().trim().max(3).describe("A code");
  assert.deepEqual(await onTheWire(Code), { type: "string", description: "A code\nmaxLength: 3" });
  assert.deepEqual(await onTheWire(z.iso.date()), { type: "string", format: "date" });
  assert.equal((await onTheWire(z.string().meta({ format: "email" }))).format, "email");
});

test("a bound that follows an overwrite is held against the changed value", async () => {
  await accepts(Contract.fromZod(z.string().trim().max(3)), '" abc "', "abc");
  await refuses(Contract.fromZod(z.string().trim().max(3)), '"abcd"', ["$ schema"]);
  await refuses(Contract.fromZod(z.string().max(3).trim()), '" abc "', ["$ string_too_long"]);
  await accepts(Contract.fromZod(z.string().toUpperCase().regex(/^[A-Z]+$/)), '"usd"', "USD");
  await accepts(Contract.fromZod(z.string().trim().check(z.iso.date())), '" 2026-04-01"', "2026-04-01");
  await accepts(Contract.fromZod(z.number().overwrite(Math.round).int().max(3)), "3.2", 3);
  await accepts(Contract.fromZod(z.array(z.int()).overwrite((all) => [...new Set(all)]).max(1)), "[1, 1]", [1]);
  await accepts(Contract.fromZod(z.preprocess((n) => Number(n) * 100, z.number().min(50))), "0.5", 50);
  await accepts(Contract.fromZod(z.preprocess((text) => text || null, z.string().min(1).nullable())), '""', null);
  await accepts(Contract.fromZod(z.number().multipleOf(0.1).max(Infinity)), "0.30000000000000004", 0.1 + 0.2);
});

test("unions, intersections and records take what Zod takes", async () => {
  const parity = z.xor([z.int().refine((n) => n % 2 === 0), z.int().refine((n) => n % 3 === 0)]);
  await accepts(Contract.fromZod(parity), "2", 2);
  await refuses(Contract.fromZod(parity), "6", ["$ schema"]);
  const both = z.strictObject({ a: z.int() }).describe("First").and(z.strictObject({ b: z.int() }));
  await accepts(Contract.fromZod(both), '{"a": 1, "b": 2}', { a: 1, b: 2 });
  await refuses(Contract.fromZod(both), '{"a": 1, "b": 2, "c": 3}', ["$ schema"]);
  await accepts(Contract.fromZod(z.record(z.enum({ Low: 1 }), z.number())), '{"1": 0.5}', { 1: 0.5 });
  await accepts(Contract.fromZod(z.looseRecord(z.enum(["a"]), z.int())), '{"a": 1, "b": 2}', { a: 1, b: 2 });
  const cities = z.looseRecord(z.string().regex(/^to/i), z.string().meta({ "x-vocabulary": "cities" }));
  const vocabularies = { cities: ["Seoul"] };
  await refuses(Contract.fromZod(cities, { vocabularies }), '{"TO": "Atlantis"}', ["$.TO vocabulary"]);
});

test("a tag that two members default is required", async () => {
  const pet = (kind: string) => z.object({ kind: z.literal(kind).default(kind), name: z.string() });
  const Pet = z.discriminatedUnion("kind", [pet("cat"), pet("dog")]);
  assert.doesNotMatch(JSON.stringify(await onTheWire(Pet)), /null/);
  assert.deepEqual(errorsOf(Pet, { name: "Rex" }).map((error) => error.split(" ", 1)), [["missing"]]);
  assert.deepEqual(errorsOf(Pet, { kind: "dog", name: "Rex" }), []);
});

test("a field whose default is null is plainly nullable on the wire", async () => {
  assert.doesNotMatch(JSON.stringify(await onTheWire(z.string().nullable().default(null))), /leave this out/);
});

test("a coerced date is written as ISO text, and the rules see that text", async () => {
  const Task = z.object({ due: z.coerce.date().min(new Date("2026-01-01")), id: z.coerce.bigint().default(1n) });
  const contract = Contract.fromZod(Task, { rules: [{ id: "soon", at: "$.due", assert: "self <= '2026-04-01'" }] });
  await accepts(contract, '{"due": "2026-04-01"}', { due: new Date("2026-04-01"), id: 1n });
  await accepts(contract, '{"due": "2026-03-01T09:00:00+09:00", "id": 7}', { due: new Date("2026-03-01"), id: 7n });
  await refuses(contract, '{"due": "2025-04-01"}', ["$.due schema"]);
  const Day = z.preprocess((text) => new Date(text as string), z.date());
  await accepts(Contract.fromZod(Day), '"2026-04-01"', new Date("2026-04-01"));
});

test("a type that JSON cannot fill is refused with its path and a way out", () => {
  const ways: [z.ZodType, RegExp][] = [
    [z.date(), /z\.coerce\.date\(\)/],
    [z.int64(), /z\.coerce\.bigint\(\)/],
    [z.set(z.string()), /z\.array/],
    [z.literal(1n), /a number/],
    [z.instanceof(URL), /transform/],
  ];
  for (const [due, way] of ways) {
    const isHelpful = (error: unknown) =>
      error instanceof ContractError && error.message.includes("$.tasks[*].due") && way.test(error.message);
    assert.throws(() => Contract.fromZod(z.object({ tasks: z.array(z.object({ due: due.optional() })) })), isHelpful);
  }
  assert.ok(Contract.fromZod(z.url().transform((text) => new URL(text)).pipe(z.instanceof(URL))).check('"a:b"').valid);
});

test("the author's own message takes the place of the stock one", () => {
  const cases: [z.ZodType, unknown, string][] = [
    [z.string().regex(/^[A-Z]{3}$/, "Mine."), "dollars", "string_pattern_mismatch"],
    [z.string().regex(/^[a-z]{3}$/i, "Mine."), "dollars", "rule"],
    [z.email("Mine."), "kim", "string_pattern_mismatch"],
    [z.iso.date("Mine."), "soon", "format"],
    [z.string().min(3, "Mine."), "a", "string_too_short"],
    [z.number().lt(3, { error: () => "Mine." }), 3, "less_than"],
    [z.array(z.int()).max(0, "Mine."), [1], "too_long"],
    [z.enum(["x", "y"], "Mine."), "z", "enum"],
    [z.string("Mine."), undefined, "missing"],
    [z.number("Mine."), true, "float_type"],
  ];
  for (const [schema, value, type] of cases) {
    assert.deepEqual(errorsOf(schema, value).map((error) => error.split(" | ", 2)), [[type, "Mine."]]);
  }
  assert.equal(Contract.fromZod(z.array(z.int()).min(1, "Mine.")).check("[]").errors[0]?.message, "Mine.");
  assert.match(errorsOf(z.number().max(1), 92).join(), /92 is above the maximum of 1/);
});
