// What whole programs need: a context, a file beside a schema, saved contracts and typed items.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";

import { Contract, ContractError, type Rule, RunError } from "outvet";
import { z } from "zod";

import { FINDINGS, GOOD, commandLine, sameType, serve } from "./support.mjs";

function fileFor(t: TestContext, contract?: object): string {
  const folder = mkdtempSync(join(tmpdir(), "outvet-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "contract.json");
  if (contract) writeFileSync(path, JSON.stringify(contract));
  return path;
}

test("any object reaches a function rule as its context", async () => {
  const context = new Map([["a", 1]]);
  const contract = Contract.from({ type: "string" }, { rules: [(_, given) => given.context === context] });
  assert.ok(contract.check('"a"', { context }).valid);
  assert.ok(!contract.check('"a"').valid);
  assert.ok((await contract.checkAsync('"a"', { context })).valid);
  assert.ok((await contract.run("Go.", { context, client: () => '"a"' })).ok);
});

const Refund = z.object({
  total: z.int().min(10).default(500),
  urgent: z.coerce.boolean().default(false),
  note: z.string().trim().refine((note) => note !== "no").default("none"),
});

test("a file and a schema both hold", (t) => {
  const properties = { total: { type: "integer", maximum: 100 }, urgent: {}, note: { minLength: 2 } };
  const rules = [{ id: "even", at: "$.total", assert: "self % 2 == 0" }];
  const contract = Contract.load(fileFor(t, { outvet: 1, schema: { type: "object", properties }, rules }), { schema: Refund });
  const { value } = contract.check('{"total": "50"}');
  sameType<typeof value, z.output<typeof Refund> | undefined>();
  assert.deepEqual(value, { total: 50, urgent: false, note: "none" });
  const refused = [
    '{"total": 102}', // The file's schema,
    '{"total": 51}', // its rule,
    '{"total": 8}', // Zod's bound,
    '{"total": 50, "note": "no"}', // its refinement,
    '{"total": 50, "urgent": "no"}', // a coercion,
    '{"urgent": true}', // a default that the file rules out,
    '{"total": 50, "note": " a "}', // and a string that is too short once it is trimmed.
  ];
  assert.deepEqual(refused.filter((reply) => contract.check(reply).valid), []);
});

test("a schema may add a default to a file, but not read other keys", (t) => {
  const closed = (properties: object) => fileFor(t, { type: "object", properties, additionalProperties: false });
  assert.equal(Contract.load(closed({ total: {} }), { schema: Refund }).check('{"total": 50}').value?.note, "none");
  const names = (error: unknown) => error instanceof ContractError && /`\$.total`.*such as `amount`/.test(error.message);
  assert.throws(() => Contract.load(closed({ amount: {} }), { schema: Refund }), names);
});

test("the command loads a saved contract", async (t) => {
  const Trip = z.object({ city: z.string().meta({ "x-vocabulary": "cities" }), nights: z.int() });
  const vocabularies = { cities: [{ name: "New York", aliases: ["NYC"] }] };
  const path = fileFor(t);
  const warn = t.mock.method(process, "emitWarning");
  Contract.fromZod(Trip, { vocabularies, rules: [{ id: "short", assert: "self.nights < 9" }] }).save(path);
  assert.equal(warn.mock.callCount(), 0);
  const replies = [{}, { nights: 9 }, { city: "Oslo" }].map((change) => JSON.stringify({ city: "nyc", nights: 2, ...change }));
  const checks = await Promise.all(replies.map((reply) => commandLine(["check", path], reply)));
  assert.deepEqual(checks.map(({ status }) => status), [0, 1, 1]);
});

test("saving names what is lost", async (t) => {
  const warned = once(process, "warning");
  Contract.fromZod(Refund.extend({ site: z.url() }), { rules: [{ id: "mine", check: () => true }] }).save(fileFor(t));
  assert.match(String((await warned)[0]), /refinements.*JSON Schema cannot state.*the rule `mine`/);
});

async function itemsOf<T, Input>(t: TestContext, contract: Contract<T, Input>, reply: unknown) {
  const { options } = await serve(t, JSON.stringify(reply));
  const items = [];
  try {
    for await (const event of contract.stream("Go.", { ...options, earlyAbort: false, attempts: 1, context: "taken" })) {
      if (event.type === "item") items.push(event.valid ? event.item : null);
    }
  } catch (error) {
    if (!(error instanceof RunError)) throw error;
  }
  return items;
}

const Line = z.object({
  sku: z.string().refine(async (sku) => Promise.resolve(sku !== "none")),
  count: z.int().min(1).default(1),
  due: z.coerce.date().optional(),
});

test("an item is typed only if it passes", async (t) => {
  const rules: Rule<unknown>[] = [
    { id: "few", at: "$.lines[*].count", assert: "self < 5" },
    { id: "whole", assert: "size(root.lines) > 2" },
    { id: "free", at: "$.lines[*].sku", check: (sku, { context }) => sku !== context },
  ];
  const contract = Contract.fromZod(z.object({ lines: z.array(Line).min(2), owner: z.string() }), { rules });
  const lines = [{ sku: "a" }, { sku: "none" }, { sku: "b", count: 0 }, { sku: "c", count: 7 }, { sku: "taken" }];
  const items = await itemsOf(t, contract, { lines: [...lines, { sku: "d", count: "2", due: "2031-04-17" }], owner: "me" });
  sameType<typeof items, (z.output<typeof Line> | null)[]>();
  assert.deepEqual(items, [{ sku: "a", count: 1 }, null, null, null, null, { sku: "d", count: 2, due: new Date("2031-04-17") }]);
});

test("an item is not typed if its rule needs the others", async (t) => {
  const contract = Contract.fromZod(z.array(Line), { rules: [{ id: "first", at: "$[*]", assert: "key == 0" }] });
  assert.deepEqual(await itemsOf(t, contract, [{ sku: "a" }, { sku: "b" }]), [null, null]);
});

test("the items of a file are checked without a schema too", async (t) => {
  const [good] = JSON.parse(GOOD) as object[];
  assert.deepEqual(await itemsOf(t, Contract.load(FINDINGS), [good, { ...good, severity: "low" }]), [good, null]);
});
