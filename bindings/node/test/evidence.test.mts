// Sources, spans, and the marks on a schema's fields.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { Contract, ContractError, type Report, RunError, UsageError } from "outvet";
import { z } from "zod";

import { serve } from "./support.mjs";

const sources = "😀 Kedai Buku\n25/12/2018 4:15 pm\nPen 2.50\nInk 6.50\nTotal RM9.00";
const MARK = { "x-evidence": true };
const Said = z.string().meta(MARK);
const Name = z.object({ name: z.string() });
const Receipt = z.object({ shop: Said, total: z.number().meta({ "x-evidence": { near: ["total"] } }) });
const GOOD = '{"shop": "Kedai Buku", "total": 9}';

const faults = ({ errors }: Report<unknown>) => errors.map(({ path, type }) => `${path} ${type}`);

test("every check takes sources and gives spans", async () => {
  const schema = { type: "object", properties: { shop: { type: "string" } } };
  const plain = Contract.from({ outvet: 1, schema, evidence: [{ at: "$.shop" }] });
  for (const contract of [plain, Contract.fromZod(Receipt)] as Contract<unknown>[]) {
    const reports = [
      contract.check(GOOD, { sources }),
      await contract.checkAsync(GOOD, { sources: { input: sources } }),
      ...contract.checkMany([GOOD], { sources }),
      await contract.run(sources, { client: () => GOOD }),
      await contract.run("Read it.", { sources, client: () => GOOD }),
    ];
    const span = { path: "$.shop", source: "input", start: 2, end: 12, text: "Kedai Buku" };
    for (const report of reports) assert.deepEqual(report.evidence?.[0], span);
    assert.deepEqual(faults(contract.check(GOOD.replace("Buku", "Kopi"), { sources })), ["$.shop no_evidence"]);
    assert.throws(() => contract.check(GOOD), UsageError);
    assert.throws(() => contract.checkMany([GOOD]), UsageError);
    await assert.rejects(contract.checkAsync(GOOD, { sources: {} }), UsageError);
    assert.throws(() => contract.check(GOOD, { sources: { input: sources, inptu: sources } }), /inptu/);
    assert.throws(() => contract.check(GOOD, { sources: { input: Buffer.from(sources) as never } }), UsageError);
  }
});

test("a mark holds wherever it stands", () => {
  const Marked = z.object({
    name: Said,
    get parts() {
      return z.array(Marked).optional();
    },
  });
  const cases: [z.ZodType, string][] = [
    [Said.nullable(), "TEXT"],
    [z.string().nullish().meta(MARK), "TEXT"],
    [Said.min(1).trim().describe("A name"), "TEXT"],
    [Said.refine(Boolean).transform((text) => text.length), "TEXT"],
    [z.string().transform(Number).meta(MARK), "TEXT"],
    [z.preprocess((text) => text, Said), "TEXT"],
    [z.union([z.number(), Said]), "TEXT"],
    [z.union([Said, z.string()]), "TEXT"],
    [z.union([z.email(), Said]), "TEXT"],
    [z.array(Said), "[TEXT]"],
    [z.array(z.string()).meta(MARK).min(1), "[TEXT]"],
    [z.tuple([z.number(), Said]), "[77, TEXT]"],
    [z.record(z.string(), Said), '{"k": TEXT}'],
    [Name.meta({ id: "name", ...MARK }).optional(), '{"name": TEXT}'],
    [z.union([Marked, Name]), '{"name": TEXT}'],
    [z.union([Name, Marked]), '{"name": TEXT, "parts": []}'],
    [z.intersection(Name.meta(MARK), z.object({})), '{"name": TEXT}'],
    [z.intersection(Marked, Name), '{"name": TEXT}'],
    [Marked, '{"name": "Ink", "parts": [{"name": "Ink", "parts": [{"name": TEXT}]}]}'],
  ];
  for (const [place, [field, written]] of cases.entries()) {
    const contract = Contract.fromZod(z.object({ field }));
    const check = (text: string) => contract.check(`{"field": ${written.replace("TEXT", `"${text}"`)}}`, { sources });
    assert.ok(check("Pen").valid && check("Pen").evidence?.some(({ text }) => text === "Pen"), `case ${place}`);
    assert.ok(!check("Kopi").valid, `case ${place}`);
  }
  for (const lost of [z.record(Said, z.number()), z.string().pipe(Said)]) {
    assert.throws(() => Contract.fromZod(lost as z.ZodType), /would not be checked/);
  }
});

test("a default needs evidence too", async () => {
  const moment = z.iso.datetime({ local: true });
  const Sale = z.object({ day: z.iso.date(), due: z.coerce.date(), time: z.iso.time(), moment, price: z.number().default(2.5) });
  const reply = '{"day": "2018-12-25", "due": "2018-12-25", "time": "16:15", "moment": "2018-12-25T16:15:00"}';
  const without = sources.replace("2.50", "3.50");
  for (const contract of [Contract.fromZod(Sale.meta(MARK)), Contract.fromZod(Sale, { evidence: [{ at: "$" }] })]) {
    assert.deepEqual(faults(contract.check(reply, { sources })), []);
    assert.equal((await contract.run(sources, { client: () => reply })).value.price, 2.5);
    assert.deepEqual(faults(contract.check(reply, { sources: without })), ["$.price rule"]);
    await assert.rejects(contract.run(without, { client: () => reply }), RunError);
  }
  const Note = z.object({ shop: z.string(), unit: z.string().default("kg") });
  const lenient = Contract.fromZod(Note, { evidence: [{ at: "$", level: "warning" }] });
  const { valid, warnings } = lenient.check('{"shop": "Kopi"}', { sources });
  assert.deepEqual([valid, ...warnings.map(({ path }) => path)], [true, "$.shop", "$.unit"]);
});

test("a saved file keeps the marks, and a schema beside it adds none", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "outvet-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "receipt.json");
  Contract.fromZod(Receipt).save(path);
  for (const contract of [Contract.load(path), Contract.load(path, { schema: Receipt })]) {
    assert.equal(contract.check(GOOD, { sources }).evidence?.length, 2);
    assert.deepEqual(faults(contract.check(GOOD.replace("9", "2.5"), { sources })), ["$.total no_evidence"]);
  }
  assert.throws(() => Contract.load(path, { schema: Receipt.meta(MARK) }), ContractError);
});

test("a streamed item is valid only with evidence", async (t) => {
  for (const names of [z.array(Name.meta(MARK)), z.array(Name).meta(MARK)]) {
    const { options } = await serve(t, '{"names": [{"name": "Kopi"}, {"name": "Pen"}]}', '{"names": []}');
    const items = [];
    for await (const event of Contract.fromZod(z.object({ names })).stream(sources, { ...options, earlyAbort: false })) {
      if (event.type === "item") items.push(event.item);
    }
    assert.deepEqual(items, [undefined, { name: "Pen" }]);
  }
});

test("feedback repeats only a short pattern", () => {
  for (const length of [60, 61]) {
    const contract = Contract.fromZod(z.string().regex(new RegExp("x".repeat(length), "i")));
    assert.equal(contract.check('"a"').feedback?.includes("x".repeat(length)), length === 60);
    assert.ok(contract.prompt().includes("x".repeat(length)));
  }
});
