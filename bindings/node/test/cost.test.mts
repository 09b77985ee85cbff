import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { BudgetError, Contract, type InputDocument } from "outvet";

import { BAD, FINDINGS, GOOD, serve } from "./support.mjs";

const findings = Contract.load(FINDINGS);
// A reply has 5 tokens out, and costs 0.01.
const prices = { m: { input: 0, output: 2000 } };

test("a result and an error have a cost", async (t) => {
  const { options } = await serve(t, BAD, GOOD, GOOD, GOOD, BAD);
  const result = await findings.run("Go.", { ...options, prices });
  assert.deepEqual([result.cost, result.attempts[0]?.cost], [0.02, 0.01]);
  assert.equal((await findings.run("Go.", options)).cost, undefined);
  assert.equal((await findings.run("Go.", { ...options, prices: {} })).cost, "unknown");
  const short = findings.run("Go.", { ...options, prices, costBudget: 0.04 });
  await assert.rejects(short, { outcome: "exhausted", cost: 0.01, message: /cost budget of 0.04/ });
});

test("calls share a limit", async (t) => {
  const { options, requests } = await serve(t, GOOD);
  await findings.run("Go.", { ...options, requestsPerMinute: 1 });
  await assert.rejects(findings.run("Go.", { ...options, requestsPerMinute: 1, timeBudgetMs: 200 }), /is spent/);
  assert.equal(requests.length, 1);
});

test("an extraction stops at its budget and goes on", async (t) => {
  const { options, requests } = await serve(t, GOOD);
  const out = mkdtempSync(join(tmpdir(), "outvet-"));
  t.after(() => rmSync(out, { recursive: true }));
  const documents = [1, 2, 3].map((id): InputDocument => [id, `No owner for plan ${id}.`]);
  const extract = () => findings.extract(documents, { ...options, out, prices, totalCostBudget: 0.025 });
  await assert.rejects(extract(), BudgetError);
  assert.deepEqual([(await extract()).cost, requests.length], [0.01, 3]);
});
