// A value that Zod builds holds only what was checked.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { Contract, RuleError, UsageError } from "outvet";
import * as v from "valibot";
import { z } from "zod";

import { accepts, refuses } from "./methods.mjs";
import { execute } from "./support.mjs";

const CAPS = [
  { id: "cap", at: "$.amount", assert: "self <= 100" },
  { id: "cap", at: "$.amount", check: (amount: number) => amount <= 100 },
];
const City = z.string().meta({ "x-vocabulary": "cities" });
const vocabularies = { cities: [{ name: "New York", aliases: ["NYC"] }] };

function renaming(from: string, to: string) {
  return (raw: unknown) => {
    const members = raw as Record<string, unknown>;
    if (from in members) members[to] = members[from];
    delete members[from];
    return members;
  };
}

test("a key that a preprocess function renames cannot get past a rule or a vocabulary", async () => {
  const shape = { id: z.int(), amount: z.int().default(0) };
  for (const cap of CAPS) {
    const plain = Contract.fromZod(z.preprocess(renaming("refund", "amount"), z.object(shape)), { rules: [cap] });
    await refuses(plain, '{"id": 1, "refund": 5000}', ["$.refund schema"]);
    await accepts(plain, '{"id": 1, "amount": 50}', { id: 1, amount: 50 });
    const loose = Contract.fromZod(z.preprocess(renaming("refund", "amount"), z.looseObject(shape)), { rules: [cap] });
    await refuses(loose, '{"id": 1, "refund": 5000}', ["$.amount cap"]);
    await accepts(loose, '{"id": 1, "refund": 50}', { id: 1, amount: 50 });
  }
  const Trip = z.preprocess(renaming("town", "city"), z.looseObject({ city: City.optional() }));
  await refuses(Contract.fromZod(Trip, { vocabularies }), '{"town": "Atlantis"}', ["$.city schema"]);
  await refuses(Contract.fromZod(Trip, { vocabularies }), '{"town": "NYC"}', ["$.city schema"]);
});

test("an unknown key is dropped, unless a preprocess function would see it", async () => {
  const Line = z.object({ n: z.int() }).meta({ id: "Line" });
  const contract = Contract.fromZod(z.object({ plain: Line, seen: z.preprocess((raw) => raw, z.array(Line)) }));
  await accepts(contract, '{"plain": {"n": 1, "x": 1}, "seen": [], "x": 1}', { plain: { n: 1 }, seen: [] });
  await refuses(contract, '{"plain": {"n": 1}, "seen": [{"n": 1, "x": 1}]}', ["$.seen[0].x schema"]);
});

test("an answer of which every key would be dropped is refused", async () => {
  const Note = z.object({ tags: z.array(z.string()).default([]) });
  await refuses(Contract.fromZod(Note), '{"Note": {"tags": ["a"]}}', ["$.Note schema"]);
  await refuses(Contract.fromZod(Note.transform((note) => note.tags)), '{"error": "cannot read"}', ["$.error schema"]);
  await refuses(Contract.fromZod(z.record(z.string(), Note.nullable())), '{"a": {"tag": "b"}}', ["$.a.tag schema"]);
  await accepts(Contract.fromZod(Note), "{}", { tags: [] });
  await accepts(Contract.fromZod(Note), '{"tags": ["a"], "why": 1}', { tags: ["a"] });
  await accepts(Contract.fromZod(Note.loose()), '{"why": 1}', { tags: [], why: 1 });
  await accepts(Contract.fromZod(Note.describe("A note").and(z.object({ n: z.int() }))), '{"n": 1}', { tags: [], n: 1 });
  const valibot = Contract.fromSchema(toStandardJsonSchema(v.object({ tag: v.optional(v.string()) })));
  await refuses(valibot, '{"Note": {"tag": "a"}}', ["$.Note schema"]);
  assert.match(Contract.fromZod(Note).check('{"x": 1}').feedback ?? "", /Use only the keys "tags"/);
});

test("a member of a union does not take an answer of which it would drop every key", async () => {
  const Note = z.object({ tags: z.array(z.string()).default([]) });
  const Failure = z.object({ error: z.string() });
  const rules = [{ id: "any", assert: "true" }];
  for (const note of [Note, z.lazy(() => Note).transform((same) => same)]) {
    const contract = Contract.fromZod(z.union([note, Failure]), { rules });
    await accepts(contract, '{"error": "cannot read"}', { error: "cannot read" });
    await accepts(contract, "{}", { tags: [] });
    await refuses(contract, '{"error": 1}', ["$ schema"]);
  }
});

test("a keyword that only `.meta()` states is still checked", async () => {
  const Code = z.string().meta({ pattern: "^a" });
  await refuses(Contract.fromZod(z.preprocess(String, Code)), '"b"', ["$ string_pattern_mismatch"]);
  assert.equal(Contract.fromZod(z.looseRecord(Code, z.int())).check('{"b": 1}').valid, false);
});

test("a default has to satisfy the rules, wherever it stands", async () => {
  const amounts = [z.int().default(500), z.int().prefault(500), z.lazy(() => z.int().default(() => 500))];
  for (const cap of CAPS) {
    for (const amount of amounts) {
      const Refund = z.object({ amount });
      await refuses(Contract.fromZod(Refund, { rules: [cap] }), "{}", ["$.amount cap"]);
      await refuses(Contract.fromZod(Refund, { rules: [cap] }), '{"amount": 200}', ["$.amount cap"]);
      const renamed = Contract.fromZod(Refund.transform(({ amount }) => ({ cents: amount * 100 })), { rules: [cap] });
      await refuses(renamed, "{}", ["$.amount cap"]);
      await accepts(renamed, '{"amount": 50}', { cents: 5000 });
    }
  }
  await refuses(Contract.fromZod(z.object({ city: City.default("Atlantis") }), { vocabularies }), "{}", ["$.city schema"]);
});

test("a default is checked in the member of a union that Zod takes", async () => {
  const Dated = z.object({ day: z.string().transform((day) => new Date(day)) }).refine(({ day }) => !isNaN(+day));
  const Open = z.object({ day: z.string(), amount: z.int().default(500) });
  for (const union of [z.union([Dated, Open]), z.xor([Dated, Open])]) {
    await refuses(Contract.fromZod(union, { rules: CAPS.slice(0, 1) }), '{"day": "soon"}', ["$.amount cap"]);
  }
  const contract = Contract.fromZod(z.union([Dated, Open]), { rules: CAPS });
  await accepts(contract, '{"day": "2026-04-01"}', { day: new Date("2026-04-01") });
});

test("a default meets the rules with the call's parameters, and a fault is told once", async () => {
  const Range = z.object({ "low end": z.int().default(5), high: z.int(), note: z.string().min(1).default("") });
  const contract = Contract.fromZod(Range, {
    params: { most: { type: "integer" } },
    rules: [
      { id: "low", at: "$['low end']", assert: "self <= params.most" },
      { id: "high", assert: "self.high <= params.most" },
    ],
  });
  await accepts(contract, '{"high": 1}', { "low end": 5, high: 1, note: "" }, { params: { most: 9 } });
  await refuses(contract, '{"high": 1}', ["$['low end'] low"], { params: { most: 2 } });
  await refuses(contract, '{"high": 10}', ["$ high"], { params: { most: 9 } });
});

test("a function rule sees a value again only if the type changed it", () => {
  const seen: unknown[] = [];
  const rules = [{ id: "note", at: "$[*]", check: (name: unknown) => void seen.push(name) }];
  const report = Contract.fromZod(z.array(z.string().trim()), { rules }).check('["a", " b"]');
  assert.deepEqual([report.value, report.json, seen], [["a", "b"], ["a", " b"], ["a", " b", "b"]]);
});

test("the rules hold for a value that is trimmed, rounded or stripped of a key", async () => {
  const named = { rules: [{ id: "name", assert: "self != 'admin'" }] };
  await refuses(Contract.fromZod(z.string().trim(), named), '" admin "', ["$ name"]);
  await refuses(Contract.fromZod(z.string().pipe(z.string().toLowerCase()), named), '"ADMIN"', ["$ name"]);
  const open = { id: "open", at: "$[*]", assert: "self > 0 && self < 1" };
  const share = Contract.fromZod(z.array(z.number()), { rules: [open] });
  await refuses(share, "[0.99999999999999999999]", ["$[0] open"]);
  await refuses(share, "[1e-400]", ["$[0] open"]);
  await accepts(share, "[0.33333333333333333333]", [1 / 3]);
  const Order = z.union([z.object({ n: z.int() }), z.object({ n: z.int(), signer: z.string() })]);
  const signed = Contract.fromZod(Order, { rules: [{ id: "signed", assert: "self.n < 10 || has(self.signer)" }] });
  await accepts(signed, '{"n": 99, "signer": "Kim"}', { n: 99, signer: "Kim" });
  const unlisted = Contract.fromZod(z.object({ n: z.int() }), { rules: [(order) => "signer" in order] });
  assert.equal(unlisted.check('{"n": 99, "signer": "Kim"}').valid, false);
});

test("a member of a union does not drop a key that another member lists", async () => {
  const Dog = z.object({ name: z.string() });
  const Cat = z.object({ name: z.string(), lives: z.int().positive() });
  for (const union of [z.union([Dog, Cat]), z.union([Cat, Dog]), Dog.or(Cat.or(z.null()))]) {
    const contract = Contract.fromZod(union);
    await accepts(contract, '{"name": "Tom", "lives": 3}', { name: "Tom", lives: 3 });
    await accepts(contract, '{"name": "Rex", "why": 3}', { name: "Rex" });
    assert.equal(contract.check('{"name": "Tom", "lives": -3}').valid, false);
  }
});

test("a member of a union does not coerce another member's value", async () => {
  for (const coerced of [z.coerce.number(), z.coerce.date(), z.coerce.boolean(), z.coerce.bigint()]) {
    const contract = Contract.fromZod(z.array(z.union([coerced, z.null(), z.string()])));
    await accepts(contract, '[null, "", "May 5", "007"]', [null, "", "May 5", "007"]);
  }
  const Due = z.object({ on: z.coerce.date() }).or(z.object({ on: z.null() }));
  await accepts(Contract.fromZod(z.array(Due)), '[{"on": null}, {"on": "2031-04-17"}]', [
    { on: null },
    { on: new Date("2031-04-17") },
  ]);
  const Piped = z.string().pipe(z.coerce.number<string>()).or(z.null());
  await accepts(Contract.fromZod(z.array(Piped)), '["5", null]', [5, null]);
});

test("the vocabulary of a nullable string lets null pass", async () => {
  for (const text of [z.string().nullable(), z.string().min(1).nullish()]) {
    const contract = Contract.fromZod(z.array(text.meta({ "x-vocabulary": "cities" })), { vocabularies });
    await accepts(contract, '[null, "NYC"]', [null, "New York"]);
    assert.equal(contract.check('["Atlantis"]').valid, false);
  }
});

test("a fallback is never used", async () => {
  const fields: [z.ZodType, string][] = [
    [z.enum(["x", "y"]).catch("x"), "$.a enum"],
    [z.string().refine((text) => text.startsWith("y")).catch("x"), "$.a schema"],
    [z.string().regex(/^Y$/i).catch(({ input }) => String(input)), "$.a schema"],
    [z.string().pipe(z.enum(["x", "y"]).catch("x")), "$.a schema"],
    [z.string().catch("x").refine((text) => text === "y"), "$.a schema"],
  ];
  for (const [a, error] of fields) {
    await refuses(Contract.fromZod(z.object({ a })), '{"a": "zzz"}', [error]);
    await refuses(Contract.fromZod(z.object({ a })), "{}", ["$.a missing"]);
    await accepts(Contract.fromZod(z.object({ a })), '{"a": "y"}', { a: "y" });
  }
});

test("no number changes on its way into the type", async () => {
  for (const schema of [z.number(), z.coerce.number()]) {
    const contract = Contract.fromZod(schema);
    for (const reply of ["9007199254740993", "9007199254740993.0", "1e400"]) await refuses(contract, reply, ["$ schema"]);
    for (const float of [1e20, 2 ** 53, 2 ** 64, 1e23]) await accepts(contract, JSON.stringify(float), float);
  }
  const big = Contract.fromZod(z.coerce.bigint().min(0n).max(10n ** 30n));
  await accepts(big, "9007199254740993", 9007199254740993n);
  await accepts(big, "1e23", 10n ** 23n);
  await refuses(big, "-1", ["$ greater_than_equal"]);
  await refuses(big, "1e31", ["$ schema"]);
  const counts = Contract.fromZod(z.record(z.number(), z.int()));
  await refuses(counts, '{"9007199254740993": 1}', ["$['9007199254740993'] schema"]);
});

test("a coercion makes no guess", async () => {
  await accepts(Contract.fromZod(z.coerce.boolean()), '"false"', false);
  await refuses(Contract.fromZod(z.coerce.boolean()), '"no"', ["$ bool_type"]);
  await refuses(Contract.fromZod(z.coerce.number()), "null", ["$ float_type"]);
  for (const text of ["04/05/2026", "2026-02-30", "2026-04-01T09:00:00"]) {
    await refuses(Contract.fromZod(z.coerce.date()), JSON.stringify(text), ["$ format"]);
  }
});

test("no entry is lost, and none comes from a prototype", async () => {
  for (const schema of [z.record(z.string(), z.unknown()), z.looseObject({})]) {
    await refuses(Contract.fromZod(schema), '{"__proto__": {"approved": true}}', ["$.__proto__ schema"]);
  }
  const counts = Contract.fromZod(z.record(z.string().toLowerCase(), z.int()));
  await refuses(counts, '{"A": 1, "a": 2}', ["$ schema"]);
  await accepts(counts, '{"A": 1, "b": 2}', { a: 1, b: 2 });
  const Car = z.object({ constructor: z.string().optional(), valueOf: z.unknown().optional() });
  await accepts(Contract.fromZod(Car), "{}", {});
  assert.throws(() => Contract.fromZod(z.object({ ["__proto__"]: z.string() })), /__proto__/);
});

test("a reply is not valid until every async part has finished", async () => {
  const query = <T,>(answer: T) => ({ then: (resolve: (value: T) => void) => resolve(answer) }) as unknown as Promise<T>;
  const never = z.string().refine(() => false);
  const fields = [
    z.string().refine(() => query(false)),
    z.string().transform((text) => query(text)).pipe(never),
    z.promise(never),
    z.preprocess((raw) => setImmediate(raw), never),
    z.codec(z.string(), never, { decode: (text) => setImmediate(text), encode: String }),
  ];
  for (const a of fields) {
    const contract = Contract.fromZod(z.object({ list: z.array(z.object({ a })) }));
    assert.throws(() => contract.check('{"list": [{"a": "x"}]}'), UsageError);
    assert.equal((await contract.checkAsync('{"list": [{"a": "x"}]}')).errors[0]?.path, "$.list[0].a");
  }
  const unawaited = [
    z.stringFormat("sku", () => setImmediate(false)),
    z.string().overwrite(() => setImmediate("") as never),
  ];
  for (const schema of unawaited) await assert.rejects(Contract.fromZod(schema).checkAsync('"x"'), RuleError);
  const rejecting = Contract.fromZod(z.string().refine(() => Promise.reject(new Error("the database is down"))));
  assert.throws(() => rejecting.check('"x"'), UsageError);
  await setImmediate();
});

test("a vocabulary that could not be checked is refused at load", () => {
  assert.throws(() => Contract.fromZod(z.object({ to: z.string().pipe(City) }), { vocabularies }), /\$\.to follows a pipe/);
});

test("the caller's schema stays as it is, and a computed default is computed each time", () => {
  let calls = 0;
  const schema = z.object({ n: z.int().default(() => ++calls), a: z.string().catch("x") });
  const contract = Contract.fromZod(schema);
  assert.notEqual(contract.check('{"a": ""}').value?.n, contract.check('{"a": ""}').value?.n);
  assert.equal(schema.parse({ a: 1 }).a, "x");
});

test("Zod's compiler skips no guard", async () => {
  const program = `require("zod/compile");
    const { z } = require("zod");
    const contract = require("outvet").Contract.fromZod(z.object({ n: z.coerce.number(), a: z.url().catch("") }));
    const replies = ['{"n": 1, "a": "a:b"}', '{"n": 9007199254740993, "a": "a:b"}', '{"n": 1, "a": "b"}'];
    console.log(replies.map((reply) => contract.check(reply).valid).join());`;
  const { stdout, stderr } = await execute(process.execPath, ["-e", program]);
  assert.equal(stdout, "true,false,false\n", stderr);
});

test("a default after a transform or in a pipe is held to the rules", async () => {
  const optional = z.object({ amount: z.number().optional() });
  const same = z.number().transform((amount) => amount);
  const cents = z.codec(z.number(), z.number(), { decode: (whole) => whole * 100, encode: (part) => part / 100 });
  const schemasWith = (amount: number): z.ZodType[] => [
    z.object({ amount: same.default(amount) }),
    z.object({ amount: cents.default(amount * 100) }),
    z.object({ amount: z.number().optional().pipe(z.number().default(amount)) }),
    optional.pipe(z.object({ amount: z.number().default(amount) })),
    optional.transform((all) => Promise.resolve(all)).pipe(z.object({ amount: z.number().default(amount) })),
  ];
  for (const cap of CAPS) {
    for (const schema of [...schemasWith(500), z.object({ amount: z.number().default(Infinity) })]) {
      const contract = Contract.fromZod(schema, { rules: [cap] });
      assert.equal((await contract.checkAsync("{}")).errors[0]?.rule, "cap");
      assert.ok((await contract.checkAsync('{"amount": 7}')).valid);
    }
    for (const schema of schemasWith(50)) {
      assert.ok((await Contract.fromZod(schema, { rules: [cap] }).checkAsync("{}")).valid);
    }
  }
});

test("a default that a transform falls back on, or that has another type, does not pass unchecked", () => {
  const blank = City.transform(() => undefined as string | undefined).default("Paris");
  assert.ok(!Contract.fromZod(blank, { vocabularies }).check('"NYC"').valid);
  const listed = z.object({ to: City.transform((city) => new Set([city])).default(new Set(["Paris"])) });
  assert.ok(!Contract.fromZod(listed, { vocabularies }).check("{}").valid);
  assert.ok(Contract.fromZod(listed, { vocabularies }).check('{"to": "NYC"}').valid);
});

test("rules see what the second object of a pipe trims, and the text that it coerces", async () => {
  const written = z.object({ name: z.string(), age: z.string() });
  const schema = written.pipe(z.object({ name: z.string().trim(), age: z.coerce.number<string>() }));
  const contract = Contract.fromZod(schema, { rules: [{ id: "named", at: "$.name", assert: "size(self) > 1" }] });
  await refuses(contract, '{"name": "A  ", "age": "5"}', ["$.name named"]);
  await accepts(contract, '{"name": "Al ", "age": "5"}', { name: "Al", age: 5 });
  await refuses(contract, '{"name": "Al", "age": "9007199254740993"}', ["$.age schema"]);
});

test("a pipe does not coerce a text into what it does not say", async () => {
  const flag = Contract.fromZod(z.string().pipe(z.coerce.boolean<string>()));
  await refuses(flag, '"false"', ["$ schema"]);
  await accepts(flag, '"true"', true);
  await refuses(Contract.fromZod(z.string().pipe(z.coerce.number<string>())), '" "', ["$ schema"]);
  await refuses(Contract.fromZod(z.string().pipe(z.coerce.bigint<string>())), '""', ["$ schema"]);
});

test("a default of another type is refused only where a rule or a vocabulary could read it", async () => {
  const tags = z.string().transform((text) => text.split(",")).default([]);
  const Lines = z.array(z.object({ n: z.int().default(500), tags, city: City.optional() }));
  const small = { id: "small", at: "$[*]", assert: "self.n / 2 <= 50" };
  const unreading = [
    small,
    { id: "small", at: "$[*].n", assert: "self <= 100" },
    { id: "small", at: "$[0]['n']", check: (n: number) => n <= 100 },
  ];
  for (const rule of unreading) {
    const contract = Contract.fromZod(Lines, { rules: [rule], vocabularies });
    await accepts(contract, '[{"n": 1}]', [{ n: 1, tags: [] }]);
    assert.deepEqual(contract.check("[{}]").errors.map((error) => error.rule), ["small"]);
  }
  const reading = [
    { id: "reads", at: "$[*].tags", assert: "true" },
    { id: "reads", at: "$[*].*", check: () => true },
    { id: "reads", at: "$[*]", check: () => true },
    { id: "reads", at: "$[*]", assert: "self.?tags.orValue('') != 'x'" },
    { id: "reads", at: "$[*]", assert: "self.size() < 9" },
    { id: "reads", at: "$[*].n", assert: "root.all(line, !has(line.tags))" },
  ];
  for (const rule of reading) {
    const contract = Contract.fromZod(Lines, { rules: [small, rule], vocabularies });
    assert.deepEqual(contract.check('[{"n": 1}]').errors.map(({ path }) => path), ["$[0].tags"]);
  }
});

test("a date in a pipe or a union is not guessed at", async () => {
  const piped = Contract.fromZod(z.string().pipe(z.coerce.date<string>()));
  for (const text of ["03/04/2031", "2031-02-30", "2031-13-01", "2031-04-17T09:30:00"]) {
    await refuses(piped, JSON.stringify(text), ["$ schema"]);
  }
  await accepts(piped, '"2031-04-17T23:30:00-05:00"', new Date("2031-04-18T04:30:00Z"));
  await accepts(Contract.fromZod(z.coerce.date().or(z.string())), '"2031-02-30"', "2031-02-30");
});

test("another member of a union does not hide a vocabulary", async () => {
  for (const other of [z.string().refine((text) => text.startsWith("#")), z.url(), z.string().trim().max(2)]) {
    assert.throws(() => Contract.fromZod(other.or(z.null()).or(City), { vocabularies }), /would not be checked/);
  }
  const either = Contract.fromZod(z.string().regex(/^#/).or(City), { vocabularies });
  await accepts(either, '"#1"', "#1");
  assert.ok(!either.check('"Atlantis"').valid);
  for (const Stay of [z.object({ from: z.string() }), z.object({ from: City })]) {
    const contract = Contract.fromZod(z.union([Stay, Stay.extend({ to: City })]), { vocabularies });
    assert.ok(!contract.check('{"from": "New York", "to": "Atlantis"}').valid);
    await accepts(contract, '{"from": "New York", "to": "NYC"}', { from: "New York", to: "New York" });
    await accepts(contract, '{"from": "New York"}', { from: "New York" });
  }
});

test("a tag with a default is required", () => {
  const members = [z.object({ k: z.literal("a").default("a"), p: z.int() }), z.object({ k: z.literal("b"), q: z.int() })] as const;
  const contract = Contract.fromZod(z.discriminatedUnion("k", members));
  assert.equal(contract.check('{"p": 1, "q": 5}').errors[0]?.path, "$.k");
  assert.deepEqual(contract.check('{"k": "a", "p": 1}').value, { k: "a", p: 1 });
});

test("a piped number is refused if its point may group thousands", () => {
  const contract = Contract.fromZod(z.array(z.string().pipe(z.coerce.number())));
  assert.equal(contract.check('["25.000"]').errors[0]?.path, "$[0]");
  assert.deepEqual(contract.check('["25.0000", "0.125", "1234.567"]').value, [25, 0.125, 1234.567]);
});

test("a default after a transform is checked if only a rule's `let` or `when` reads it", () => {
  const schema = z.object({ id: z.int(), fee: z.int().transform((fee) => fee).default(500) });
  for (const rule of [{ let: { fee: "self.?fee.orValue(0)" }, assert: "fee < 100" }, { when: "has(self.fee)", assert: "false" }]) {
    assert.equal(Contract.fromZod(schema, { rules: [{ id: "cap", ...rule }] }).check('{"id": 1}').errors[0]?.rule, "cap");
  }
});
