import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";

import { Contract, type ExtractedRecord, type Extraction, type InputDocument, RuleError, UsageError, calibrate } from "outvet";
import { z } from "zod";

import { sameType, serve, stall } from "./support.mjs";

const Receipt = z.object({ shop: z.string(), total: z.number() });
const receipts = Contract.from(z.toJSONSchema(Receipt));
const RECEIPT = "Shop: Kiosk\nTotal: 5\n";
const REPLY = '{"shop": "Kiosk", "total": 5}';

function folder(t: TestContext): string {
  const path = mkdtempSync(join(tmpdir(), "outvet-"));
  t.after(() => rmSync(path, { recursive: true }));
  return path;
}

async function recordsOf<Value>(extraction: Extraction<Value>): Promise<ExtractedRecord<Value>[]> {
  const records = [];
  for await (const record of extraction) records.push(record);
  return records;
}

const statusesOf = async (extraction: Extraction<unknown>) => (await recordsOf(extraction)).map(({ status }) => status);

test("a folder becomes records, and is paid for once", async (t) => {
  const { options, requests } = await serve(t, REPLY);
  const input = folder(t);
  const out = folder(t);
  writeFileSync(join(input, "a.txt"), RECEIPT);
  writeFileSync(join(input, "b.txt"), "");
  const seen: object[] = [];
  const extraction = await receipts.extract(input, { ...options, out, onProgress: (counts) => seen.push(counts) });
  assert.deepEqual(seen.at(-1), { accepted: 1, review: 0, failed: 1 });
  assert.deepEqual([extraction.accepted, extraction.failed, extraction.usage.input_tokens], [1, 1, 10]);
  const records = await recordsOf(extraction);
  assert.deepEqual([records[0]?.id, records[0]?.value], ["a.txt", { shop: "Kiosk", total: 5 }]);
  assert.match(records[1]?.error ?? "", /empty/);
  assert.deepEqual(await recordsOf(await receipts.extract([input], { ...options, out })), records);
  assert.equal(requests.length, 1);
});

test("documents come from memory, and a bad one fails alone", async (t) => {
  const { options } = await serve(t, REPLY);
  // The second record is longer than a chunk of the file.
  const longId = "\u2028語".repeat(20_000);
  async function* documents(): AsyncGenerator<InputDocument> {
    yield await Promise.resolve(["page.html", Buffer.from(`<p>${RECEIPT}</p>`)] as const);
    yield [longId, RECEIPT];
    yield [3, "\ud800"];
    yield [4, null as never];
  }
  const extraction = await receipts.extract(documents(), { ...options, out: folder(t) });
  assert.deepEqual(await statusesOf(extraction), ["accepted", "accepted", "failed", "failed"]);
  assert.equal((await recordsOf(extraction))[1]?.id, longId);
});

test("a second model that disagrees sends the field to review", async (t) => {
  const { options } = await serve(t, REPLY, REPLY.replace("5", "6"));
  const extraction = await receipts.extract([["a", `${RECEIPT}Cash: 6`]], { ...options, out: folder(t), secondModels: ["openai:n"] });
  assert.deepEqual((await recordsOf(extraction))[0]?.review.map(({ path }) => path), ["$.total"]);
});

test("a refinement judges each reply, and the stored ones again", async (t) => {
  const { options, requests } = await serve(t, REPLY);
  let most = 5;
  const contract = Contract.fromZod(Receipt.refine(({ total }) => Promise.resolve(total <= most), "It is too much."));
  const all = { ...options, out: folder(t), attempts: 2 };
  const extraction = await contract.extract([["a", RECEIPT]], all);
  sameType<typeof extraction, Extraction<{ shop: string; total: number }>>();
  assert.deepEqual(await statusesOf(extraction), ["accepted"]);
  most = 4;
  assert.deepEqual(await statusesOf(await contract.extract([["a", RECEIPT]], all)), ["failed"]);
  assert.deepEqual(requests.map(({ text }) => text.includes("It is too much.")), [false, true]);
});

test("a default needs evidence in its own document", async (t) => {
  const { options } = await serve(t, '{"total": 5}');
  const contract = Contract.fromZod(Receipt.extend({ shop: z.string().default("Kiosk") }), { evidence: [{ at: "$.shop" }] });
  const documents = Object.entries({ named: RECEIPT, unnamed: "Total: 5" });
  const extraction = await contract.extract(documents, { ...options, out: folder(t), attempts: 1 });
  assert.deepEqual(await statusesOf(extraction), ["accepted", "failed"]);
});

test("calibrating gives a threshold, or the labels needed", async (t) => {
  const { options } = await serve(t, REPLY);
  const ids = Array.from({ length: 60 }, (_, place) => String(place));
  const { out } = await receipts.extract(ids.map((id) => [id, RECEIPT + id] as const), { ...options, out: folder(t) });
  const labels = Object.fromEntries(ids.map((id) => [id, { shop: "Kiosk", total: 5 }]));
  const tooFew = calibrate(out, { labels });
  assert.ok(tooFew.threshold === null && Number(tooFew.labels_needed) > 0);
  const found = calibrate(out, { labels, maxError: 0.2 });
  assert.deepEqual([found.accepted, found.error, found.labelled_fields], [1, 0, 120]);
  assert.throws(() => calibrate(out, { maxError: 2 }), UsageError);
});

test("a signal closes the request and frees the folder", async (t) => {
  const { action, arrived, closed } = stall();
  const { options, requests } = await serve(t, REPLY, action, REPLY);
  const documents = Object.entries({ a: RECEIPT, b: `${RECEIPT}Thanks` });
  const all = { ...options, out: folder(t), concurrency: 1 };
  const controller = new AbortController();
  void arrived.then(() => controller.abort(new Error("enough")));
  await assert.rejects(receipts.extract(documents, { ...all, signal: controller.signal }), /enough/);
  assert.equal((await receipts.extract(documents, all)).accepted, 2);
  await closed;
  assert.equal(requests.length, 3);
});

test("a mistake or an exception rejects, and leaves the last results", async (t) => {
  const { options } = await serve(t, REPLY);
  const all = { ...options, out: folder(t) };
  await receipts.extract(Object.entries({ a: RECEIPT, b: RECEIPT }), all);
  const results = () => readFileSync(join(all.out, "results.jsonl"), "utf8");
  const before = results();
  function* broken(): Generator<InputDocument> {
    yield ["a", RECEIPT];
    throw new Error("gone");
  }
  const throwing = Contract.fromZod(Receipt, { rules: [() => assert.fail()] });
  await assert.rejects(receipts.extract(broken(), all), /gone/);
  await assert.rejects(throwing.extract([["a", RECEIPT]], all), RuleError);
  await assert.rejects(receipts.extract([], all), UsageError);
  await assert.rejects(receipts.extract(join(all.out, "absent"), all), UsageError);
  await assert.rejects(receipts.extract({ a: RECEIPT } as never, all), /pairs/);
  await assert.rejects(receipts.extract([["a", RECEIPT]], options as never), /`out`/);
  await assert.rejects(receipts.extract([["a", RECEIPT]], { ...all, secondModel: "x" } as never), /secondModels/);
  assert.equal(results(), before);
});
