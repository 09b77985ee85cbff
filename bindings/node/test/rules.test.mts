import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { Contract, ContractError, RuleError, UsageError, type Verdict } from "outvet";
import * as v from "valibot";
import { z } from "zod";

import { sameType } from "./support.mjs";

const boom = new Error("the database is down");
const isBoom = (error: unknown) => error instanceof RuleError && error.cause === boom;
const fail = (): never => {
  throw boom;
};
const later = async <T,>(work: () => T) => setImmediate().then(work);

test("each form of verdict, sync and async", async () => {
  const forms: [Verdict, string[]][] = [
    [undefined, []],
    [null, []],
    [true, []],
    [[undefined], []],
    [false, ["$ This value breaks the rule `r`. "]],
    ["", ["$ This value breaks the rule `r`. "]],
    ["No.", ["$ No. "]],
    [{ message: "No.", suggestions: ["x", "y"], field: "a" }, ["$.a No. x,y"]],
    [["One.", { message: "Two.", suggestions: "x", field: ["a", 0] }], ["$ One. ", "$.a[0] Two. x"]],
  ];
  for (const [verdict, expected] of forms) {
    const making = (check: () => Verdict | Promise<Verdict>) => Contract.from({}, { rules: [{ id: "r", check }] });
    const reply = '{"a": [1]}';
    for (const report of [making(() => verdict).check(reply), await making(() => later(() => verdict)).checkAsync(reply)]) {
      assert.deepEqual(report.errors.map((issue) => `${issue.path} ${issue.message} ${issue.suggestions.join()}`), expected);
      assert.equal(report.valid, expected.length === 0);
    }
  }
});

test("one round has the schema's errors and the rules', which see only sound values", () => {
  const seen: unknown[] = [];
  const contract = Contract.from(
    { items: { type: "integer" } },
    {
      rules: [
        { id: "small", at: "$[*]", assert: "self < 5" },
        { id: "even", at: "$[*]", check: (item: number, { params }) => seen.push([item, params]) > 0 && item % 2 === 0 },
        { id: "note", at: "$[0]", level: "warning", check: () => "Noted." },
      ],
    },
  );
  const report = contract.check("[6, null, 3]", { params: { who: "me" } });
  assert.deepEqual(report.errors.map((issue) => issue.rule ?? issue.type), ["int_type", "small", "even"]);
  assert.deepEqual(seen, [[6, { who: "me" }], [3, { who: "me" }]]);
  const noted = contract.check("[2]");
  assert.deepEqual([noted.valid, noted.warnings[0]?.message], [true, "Noted."]);
});

test("a rule cannot change the value", () => {
  const contract = Contract.from<number[]>({ maxItems: 1 }, { rules: [(all) => void all.push(2)] });
  assert.deepEqual(contract.check("[1]").value, [1]);
});

test("a rule that throws or returns nonsense is an exception, never a pass", async () => {
  assert.throws(() => Contract.from({}, { rules: [fail] }).check("1"), isBoom);
  const rejecting = Contract.from({}, { rules: [() => later(fail), () => later(fail)] });
  await assert.rejects(rejecting.checkAsync("1"), isBoom);
  await assert.rejects(rejecting.run("x", { client: () => "1" }), isBoom);
  assert.throws(() => rejecting.check("1"), UsageError);
  for (const nonsense of [0, {}, { message: "a", sugestions: [] }, [[]], [Promise.resolve("No.")]]) {
    assert.throws(() => Contract.from({}, { rules: [() => nonsense as never] }).check("1"), RuleError);
  }
});

test("a signal stops the wait for a rule", async () => {
  const controller = new AbortController();
  const contract = Contract.from({}, { rules: [() => new Promise(() => controller.abort(boom))] });
  await assert.rejects(contract.checkAsync("1", { signal: controller.signal }), boom);
});

test("a Zod contract checks the input, and gives the typed output beside the JSON", async () => {
  const schema = z.object({ day: z.iso.date().transform((day) => new Date(day)), count: z.int().default(1) });
  const contract = Contract.fromZod(schema, { rules: [({ day }) => day.startsWith("2026")] });
  const json = { day: "2026-04-01" };
  const [report, result] = [contract.check(JSON.stringify(json)), await contract.run("x", { client: () => JSON.stringify(json) })];
  assert.ok(report.valid);
  sameType<typeof report.value, { day: Date; count: number }>();
  sameType<typeof result.value, { day: Date; count: number }>();
  for (const one of [report, result]) {
    assert.deepEqual([one.value, one.json], [{ day: new Date(json.day), count: 1 }, json]);
    assert.deepEqual((JSON.parse(JSON.stringify(one)) as { value: unknown }).value, json);
  }
});

test("refinements join the report, and repeat nothing that the JSON Schema has said", () => {
  const contract = Contract.fromZod(z.object({ n: z.number().max(1), code: z.string().refine((s) => s === "a", "Use a.") }));
  const report = contract.check('{"n": 2, "code": "b"}');
  assert.deepEqual(report.errors.map((issue) => [issue.path, issue.type]), [["$.n", "less_than_equal"], ["$.code", "rule"]]);
  assert.match(report.feedback ?? "", /\$\.code: Use a\./);
});

test("a refinement's exception counts only if the value is sound", async () => {
  const contract = Contract.fromZod(z.object({ n: z.number().max(1), code: z.string().refine(fail) }));
  assert.equal(contract.check('{"n": 2, "code": "b"}').stage, "schema");
  assert.throws(() => contract.check('{"n": 1, "code": "b"}'), isBoom);
  await assert.rejects(Contract.fromZod(z.number().refine(() => later(fail))).checkAsync("1"), isBoom);
});

test("an async refinement runs once, and needs checkAsync", async () => {
  let calls = 0;
  const contract = Contract.fromZod(z.number().refine((n) => later(() => ++calls > 0 && n > 0)));
  assert.deepEqual([(await contract.checkAsync("1")).value, (await contract.checkAsync("0")).valid, calls], [1, false, 2]);
  assert.throws(() => contract.check("1"), { name: "UsageError", message: /checkAsync/ });
});

test("Zod's formats, unions, recursion and metadata load", () => {
  const Tree = z.object({
    get children() {
      return z.array(Tree);
    },
  });
  const pairs: [z.ZodType, unknown, unknown][] = [
    [z.email(), "a@example.com", "a"],
    [z.uuid(), "123e4567-e89b-42d3-a456-426614174000", "a"],
    [z.url(), "https://example.com/a", "a"],
    [z.iso.datetime(), "2026-04-01T00:00:00Z", "2026"],
    [z.iso.datetime({ local: true }), "2026-04-01T00:00:00", "2026"],
    [z.iso.time(), "10:15", "25:00"],
    [z.string().startsWith("a").endsWith("z"), "az", "za"],
    [z.string().includes("a"), "ba", "b"],
    [z.base64(), "YQ==", "!"],
    [z.nanoid(), "a".repeat(21), "a"],
    [z.tuple([z.string(), z.int()]), ["a", 1], ["a"]],
    [z.record(z.enum(["a"]), z.number()), { a: 1 }, { b: 1 }],
    [z.discriminatedUnion("k", [z.object({ k: z.literal("a") }), z.object({ k: z.literal("b") })]), { k: "b" }, { k: "c" }],
    [z.string().meta({ id: "Name", title: "A name", examples: ["a"] }).nullable(), null, 1],
    [Tree, { children: [{ children: [] }] }, { children: [{}] }],
  ];
  for (const [schema, good, bad] of pairs) {
    const contract = Contract.fromZod(schema);
    assert.deepEqual(contract.check(JSON.stringify(good)).value, good);
    assert.equal(contract.check(JSON.stringify(bad)).valid, false);
  }
  assert.equal(Contract.fromZod(z.number()).check("9007199254740993").valid, false);
  assert.throws(() => Contract.fromZod(z.date()), ContractError);
  assert.throws(() => Contract.fromZod(z.string(), { instruction: "" } as never), ContractError);
  assert.throws(() => Contract.from(z.string()), /fromSchema/);
});

test("any Standard Schema will do", () => {
  const odd = v.pipe(v.number(), v.check((n) => n % 2 === 1, "Make it odd."), v.transform(String));
  const contract = Contract.fromSchema(toStandardJsonSchema(v.object({ n: odd })));
  const report = contract.check('{"n": 1}');
  assert.ok(report.valid);
  sameType<typeof report.value, { n: string }>();
  assert.deepEqual(report.value, { n: "1" });
  assert.match(contract.check('{"n": 2}').feedback ?? "", /\$\.n: Make it odd\./);
  const mute = { vendor: "mute", validate: () => ({ issues: [] }), jsonSchema: { input: () => ({}) } };
  assert.equal(Contract.fromSchema({ "~standard": mute }).check("1").valid, false);
});
