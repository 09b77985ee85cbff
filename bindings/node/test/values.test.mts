// A value crosses from the addon in one of several forms. Each has to give what `JSON.parse` gives.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Contract, type Json } from "outvet";
import { z } from "zod";

import { execute } from "./support.mjs";

const STRINGS = ['""', '"a"', '"low"', '"\\u006cow"', '"é🌱"', '"\\ud83c\\udf31"', '"\ufffd"', '"\\"\\\\\\n\\u0000"', '"\u2028"'];
const LONG_STRINGS = ['"The period is not stated anywhere"', '"請求書の保存期間が定められていません\\t。"'];
const NUMBERS = ["0", "-0.0", "7", "-12", "0.1", "1.10", "2147483648", "999999999999999", "0.0000001234567"];
const SCALARS = ["null", "true", "false", ...STRINGS, ...LONG_STRINGS, ...NUMBERS];
const KEYS = ["", "id", "title", "low", "名前", 'a"b', "length", "a key that is longer than most", "-1"];
const RARE_KEYS = ["__proto__", "constructor", "toString", "0", "1000", "1st"];
const RARE_NUMBERS = ["1e3", "0.30000000000000004"];

let state = 1;

function below(limit: number): number {
  state = (state * 48271) % 2147483647;
  return state % limit;
}

function pick(common: string[], rare: string[]): string {
  const choices = below(40) === 0 ? rare : common;
  return choices[below(choices.length)] as string;
}

function writeList(length: number, write: () => string): string {
  return `[${Array.from({ length }, write).join(", ")}]`;
}

function writeObject(depth: number): string {
  const isWide = below(12) === 0;
  const keys = Array.from({ length: isWide ? 15 + below(4) : below(5) }, (_, place) =>
    isWide ? `key${place}` : pick(KEYS, RARE_KEYS),
  );
  return `{${Array.from(new Set(keys), (key) => `${JSON.stringify(key)}: ${writeValue(depth - 1)}`).join(",\n")}}`;
}

function writeValue(depth: number): string {
  const kind = depth > 0 ? below(8) : 0;
  if (kind < 5) return pick(SCALARS, below(4) === 0 ? RARE_NUMBERS : SCALARS);
  return kind === 5 ? writeList(below(4), () => writeValue(depth - 1)) : writeObject(depth);
}

function assertSame(found: unknown, text: string): void {
  const expected: unknown = JSON.parse(text);
  assert.deepEqual(found, expected, text);
  assert.equal(JSON.stringify(found), JSON.stringify(expected), "the order of the keys");
}

const list = Contract.from<Json[]>({ type: "array" });
const rows = (row: string, length = 5) => writeList(length, () => row);
const fenced = (text: string) => `\`\`\`json\n${text}\n\`\`\``;

test("generated replies have the value that `JSON.parse` gives", () => {
  const seen: unknown[] = [];
  const ruled = Contract.from({ type: "array" }, { rules: [{ id: "see", at: "$[*]", check: (item) => void seen.push(item) }] });
  const typed = Contract.fromZod(z.array(z.unknown()));
  for (let round = 0; round < 200; round += 1) {
    const text = writeList(below(9), () => writeObject(3));
    for (const reply of [text, fenced(text)]) {
      const reports = [list.check(reply), ...list.checkMany([reply]), ruled.check(reply), typed.check(reply)];
      assertSame(seen.splice(0), text);
      for (const { value, json, repairs } of reports) {
        assertSame(value, text);
        assertSame(json, text);
        assert.deepEqual(repairs, reply === text ? [] : [{ type: "code_fence", path: "$" }]);
      }
    }
  }
});

test("a list of objects has its repairs, its warnings and its wide integers", () => {
  const contract = Contract.from({ type: "array", items: { properties: { n: { type: "integer" } } } });
  const converted = contract.check(rows('{"n": "7", "text": "\\frac"}'));
  assertSame(converted.value, rows('{"n": 7, "text": "\\frac"}'));
  assert.deepEqual([converted.repairs.length, converted.warnings.length], [5, 5]);
  assertSame(contract.check(rows("{n: 1, text: 'a\"\tb',}"), { repairs: "lenient" }).value, rows('{"n": 1, "text": "a\\"\\tb"}'));
  const wide = rows('{"n": 9007199254740993}');
  for (const reply of [wide, fenced(wide)]) {
    assert.deepEqual(contract.check(reply).value, Array(5).fill({ n: 9007199254740993n }));
  }
});

test("a long or a deep list of objects is built whole", () => {
  const deep = `${'{"a":['.repeat(250)}${"]}".repeat(250)}`;
  for (const text of [rows('{"a":1}', 20_000), rows('{"title": "The period is not stated"}', 20_000), rows(deep)]) {
    assert.equal(JSON.stringify(list.check(text, { maxDepth: 512 }).value), JSON.stringify(JSON.parse(text)));
  }
});

test("equal parts of a value are not one object", () => {
  const [first, second] = Contract.from<{ tags: Json[] }[]>({ type: "array" }).check(rows('{"tags": []}')).value ?? [];
  assert.ok(first && second && first !== second && first.tags !== second.tags);
});

test("a rule that checks another reply leaves this one as it is", () => {
  const other = rows('{"b": [2, "other"]}');
  const contract = Contract.from({ type: "array" }, { rules: [{ id: "nested", at: "$[*]", check: () => list.check(other).valid }] });
  assertSame(contract.check(rows('{"a": 1}')).value, rows('{"a": 1}'));
});

test("a lone surrogate is refused in a reply of any length", () => {
  for (const contract of [list, Contract.fromZod(z.array(z.string()))]) {
    for (const text of ["", "あ", "a".repeat(100_000)]) assert.throws(() => contract.check(`["${text}\udc00"]`), TypeError);
  }
});

test("a frozen prototype, or a setter on it, changes no value", async () => {
  const text = rows('{"toString": 1, "trap": 2}');
  const program = `
    const contract = require("outvet").Contract.from({ type: "array" });
    Object.defineProperty(Object.prototype, "trap", { set() {} });
    Object.freeze(Object.prototype);
    console.log(JSON.stringify(contract.check(process.argv[1]).value));`;
  assertSame(JSON.parse((await execute(process.execPath, ["-e", program, text])).stdout), text);
});

test("an approved reply lists what was approved, with or without a fence", () => {
  const contract = Contract.from({ outvet: 1, schema: { type: "array" }, rules: [{ id: "few", level: "review", assert: "size(self) < 1" }] });
  for (const reply of ["[1]", fenced("[1]"), rows("{}")]) {
    assert.deepEqual(contract.check(reply, { approved: true }).review?.map(({ rule }) => rule), ["few"]);
  }
});
