import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { Contract, ContractError, type Json, ParamsError, stringify } from "outvet";

import { BAD, FINDINGS, GOOD, commandLine, sameType } from "./support.mjs";

const findings = Contract.load(FINDINGS);
const list = Contract.from<Json[]>({ type: "array" });

test("a report narrows on `valid`", () => {
  const [good, bad] = [findings.check(GOOD), findings.check(BAD)];
  assert.ok(good.valid && !bad.valid);
  sameType<typeof good.value, Json>();
  sameType<[typeof bad.value, typeof bad.feedback], [undefined, string]>();
  assert.deepEqual([good.value, good.json], [JSON.parse(GOOD), JSON.parse(GOOD)]);
  assert.match(bad.feedback, /low but blocking/);
  assert.ok(!("value" in bad));
});

test("a reply that looks bare still gets its repairs and warnings", () => {
  assert.deepEqual(findings.check(GOOD.replace("0.9", '"0.9"')).value, JSON.parse(GOOD));
  assert.equal(list.check('["\\frac"]').warnings[0]?.type, "suspect_escape");
  assert.deepEqual(list.check("[1,]", { repairs: ["trailing_comma"] }).value, [1]);
  assert.equal(list.check("```\n[1]\n```", { repairs: [] }).valid, false);
});

test("a reply is read whole, whatever its size and whatever came before", () => {
  for (const text of ["あ".repeat(87_000), "あ".repeat(88_000), "é🌱", ""]) {
    assert.deepEqual(list.check(JSON.stringify([text])).value, [text]);
  }
  assert.equal(list.check("").errors[0]?.type, "empty_reply");
});

test("limits are options", () => {
  assert.equal(list.check("[[[1]]]", { maxDepth: 2 }).errors[0]?.type, "limit_exceeded");
  assert.equal(list.check("[1, 2]", { maxReplyBytes: 3 }).errors[0]?.type, "limit_exceeded");
});

test("checkMany keeps the order, with and without function rules", () => {
  const replies = Array.from({ length: 300 }, (_, place) => (place % 3 ? `[${place}]` : "no"));
  const expected = replies.map((_, place) => (place % 3 ? [place] : undefined));
  for (const contract of [list, Contract.from({ type: "array" }, { rules: [() => true] })]) {
    assert.deepEqual(contract.checkMany(replies).map((report) => report.value), expected);
  }
});

test("integers past 2^53 are never rounded", () => {
  const numbers: [string, Json][] = [
    ["9007199254740991", 9007199254740991],
    ["9007199254740992", 9007199254740992n],
    ["-9007199254740993", -9007199254740993n],
    ["9007199254740993.0", 9007199254740993n],
    ["9.007199254740993e15", 9007199254740993n],
    ["1e21", 1e21],
    ["1.5E+300", 1.5e300],
    ["1e400", 10n ** 400n],
    ["0.30000000000000004", 0.1 + 0.2],
    ['"\\" 9007199254740993\\\\"', '" 9007199254740993\\'],
  ];
  for (const [written, value] of numbers) {
    assert.deepEqual(list.check(`[${written}]`).value, [value]);
    assert.deepEqual(list.check(`["\\ud800\\udc00", ${written}, 1e999]`).value, ["𐀀", value, 10n ** 999n]);
  }
  assert.throws(() => list.check(`[${"9".repeat(400)}.5]`), RangeError);
  assert.throws(() => list.check(`[${Array(1100).fill("1e9999").join()}]`), RangeError);
});

test("a BigInt goes in exactly", () => {
  const rules = [{ id: "same", assert: "self == params.id" }];
  const contract = Contract.from({ outvet: 1, params: { id: { type: "integer" } }, schema: { type: "integer" }, rules });
  const params = { id: 9007199254740993n };
  assert.equal(contract.check("9007199254740993", { params }).value, params.id);
  assert.equal(contract.check("9007199254740992", { params }).valid, false);
  assert.equal(stringify([params.id, '"\\ud8001"']), '[9007199254740993,"\\"\\\\ud8001\\""]');
});

test("`__proto__` is a key like any other", () => {
  for (const number of ["1", "12345678901234567890"]) {
    const { value } = Contract.from<object>({ type: "object" }).check(`{"__proto__": {"a": ${number}}}`);
    assert.deepEqual([Object.keys(value ?? {}), Object.getPrototypeOf(value)], [["__proto__"], Object.prototype]);
  }
});

test("a missing parameter throws everywhere", async () => {
  const contract = Contract.load(pathToFileURL("examples/budget/allocation.yaml"));
  const missing = { name: "ParamsError", message: /budget_limit/ };
  assert.throws(() => contract.check("{}"), missing);
  assert.throws(() => contract.checkMany([]), missing);
  assert.throws(() => contract.prompt(), ParamsError);
  await assert.rejects(contract.checkAsync("{}"), missing);
  await assert.rejects(contract.run("x", { client: () => assert.fail() }), missing);
  const { stdout } = await commandLine(["prompt", "examples/budget/allocation.yaml", "-p", "budget_limit=700000"]);
  assert.equal(contract.prompt({ params: { budget_limit: 700000 } }), stdout.trimEnd());
});

test("vocabularies from memory take the place of files", () => {
  const vocabularies = { targets: [{ id: "x", name: "新聞広告" }] };
  const rules = [{ id: "more", assert: "true", hint: "追加の条件" }];
  const contract = Contract.load("examples/budget/allocation.yaml", { vocabularies, rules });
  const options = { params: { budget_limit: 500000 } };
  const reply = JSON.stringify({
    weighted_categories: [{ name: "労務", weight: 0.7 }],
    budget_allocation: { targets: { x: 300000 } },
    budget_and_strategy: "新聞広告に30万円を配分します。",
  });
  assert.match(stringify(contract.check(reply, options).value), /人事労務管理/);
  assert.match(contract.prompt(options), /500,000円以下[^]*追加の条件/);
  assert.equal(contract.name, "allocation");
});

test("a contract's mistakes are listed", () => {
  assert.throws(() => Contract.load("no-such-file.yaml"), ContractError);
  assert.throws(
    () => Contract.from({ outvet: 1, schema: { minimun: 1 } }),
    (error) => error instanceof ContractError && /minimum/.test(error.problems[0]?.suggestion ?? ""),
  );
  assert.match(Contract.from({ type: "number", minimun: 1 }).warnings[0]?.message ?? "", /minimun/);
});

test("a wrong argument is a TypeError", async () => {
  const calls = [
    () => list.check(Buffer.from("[]") as never),
    () => list.check(undefined as never),
    () => list.check('["\ud800"]'),
    () => list.checkMany(['["\udc00"]']),
    () => list.checkMany("[]"),
    () => list.check("[]", null as never),
    () => list.check("[]", { repair: "off" } as never),
    () => list.check("[]", { maxDepth: "2" as never }),
    () => list.check("[]", { params: { a: NaN } }),
    () => list.check("[]", { params: new Map([["a", 1]]) }),
    () => list.check("[]", { params: { "\ud800": 1 } }),
    () => Contract.load(7 as never),
    () => Contract.from("type: array" as never),
    () => Contract.from({ const: "\ud800" }),
    () => Contract.from({}, { rules: ["self > 0" as never] }),
    () => Contract.from({}, { rules: [{ id: "a", check: undefined as never }] }),
    () => Contract.fromSchema({} as never),
  ];
  for (const call of calls) assert.throws(call, TypeError, String(call));
  const client = () => "[]";
  await assert.rejects(list.checkAsync('["\ud800"]'), TypeError);
  await assert.rejects(list.run("\ud800", { client }), TypeError);
  await assert.rejects(list.run(7 as never, { client }), TypeError);
  await assert.rejects(list.run("x", { client: () => '["\ud800"]' }), TypeError);
  await assert.rejects(list.run("x", { client, signal: {} as never }), TypeError);
});
