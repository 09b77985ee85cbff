// The Node rows. It reads the inputs that `inputs.py` wrote, and prints a line for each row.

import assert from "node:assert/strict";
import console from "node:console";
import { readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import process from "node:process";
import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { Contract } from "outvet";
import { z } from "zod";

/** Microseconds a call: the median of nine rounds, once the compiler has warmed up. */
function measure(job) {
  const round = (calls) => {
    const started = performance.now();
    for (let call = 0; call < calls; call += 1) job();
    return performance.now() - started;
  };
  let calls = 1;
  for (const until = performance.now() + 100; performance.now() < until; ) if (round(calls) < 4) calls *= 2;
  return (Array.from({ length: 9 }, () => round(calls)).sort((a, b) => a - b)[4] * 1000) / calls;
}

const findingHolds = (f) => (f.blocking ? f.severity !== "low" && f.confidence >= 0.5 : f.severity !== "critical");

function budgetHolds(budget) {
  const amounts = Object.values(budget.budget_allocation.targets);
  const names = budget.weighted_categories.map((category) => category.name);
  const total = amounts.reduce((sum, amount) => sum + amount, 0);
  return amounts.every((n) => n === 0 || n >= 100_000) && total >= 300_000 && new Set(names).size === names.length;
}

const Finding = z.strictObject({
  title: z.string().min(1),
  severity: z.enum(["critical", "high", "medium", "low"]),
  confidence: z.number().min(0).max(1),
  blocking: z.boolean(),
  tags: z.array(z.string()).optional(),
});
const Category = z.strictObject({ name: z.string(), weight: z.number().min(0.4).max(1).multipleOf(0.1) });
const Budget = z.strictObject({
  weighted_categories: z.array(Category).min(1),
  budget_allocation: z.strictObject({ targets: z.record(z.enum(["1", "4", "7", "12", "15"]), z.int().min(0)) }),
  budget_and_strategy: z.string(),
});
const peers = {
  findings: { zod: z.array(Finding.refine(findingHolds)), rules: (all) => all.every(findingHolds) },
  budget: { zod: Budget.refine(budgetHolds), rules: budgetHolds },
};

/** A valid reply has to have its value, and an invalid one the text that tells the model where it is at fault. */
function passes(report) {
  assert.ok(report.valid ? report.value : report.feedback.includes(report.errors[0].path));
  return report.valid;
}

const inputs = JSON.parse(readFileSync(process.argv[2], "utf8"));

for (const { name, text, valid, path, schema, contract: kind } of inputs.replies) {
  const [contract, { zod, rules }] = [Contract.load(path), peers[kind]];
  const fromZod = Contract.fromZod(zod);
  const validate = new Ajv2020({ allErrors: true, multipleOfPrecision: 9 }).compile(schema);
  const parse = () => JSON.parse(name === "Fenced" ? text.slice(8, -4) : text);
  const rows = {
    "outvet, Node": () => passes(contract.check(text)),
    "outvet, Node, from Zod": () => passes(fromZod.check(text)),
    zod: () => zod.safeParse(parse()).success,
    "JSON.parse + ajv": (value = parse()) => validate(value) && rules(value),
  };
  for (const [row, job] of Object.entries(rows)) {
    assert.equal(job(), valid, `${row} on ${name}`);
    console.log(JSON.stringify({ row, input: name, time: measure(job) }));
  }
}

const options = { strict: false, logger: false, validateSchema: false, addUsedSchema: false };
const [old, recent] = [addFormats(new Ajv(options)), addFormats(new Ajv2020(options))];
for (const { id, schema, text } of inputs.schemas) {
  let started = performance.now();
  let validate;
  try {
    validate = (schema.includes("draft/2020-12") ? recent : old).compile(JSON.parse(schema));
  } catch {
    continue;
  }
  const compile = (performance.now() - started) * 1000;
  for (let call = 0; call < 200; call += 1) validate(JSON.parse(text));
  if (!validate(JSON.parse(text))) continue;
  started = performance.now();
  for (let call = 0; call < 50; call += 1) validate(JSON.parse(text));
  console.log(JSON.stringify({ row: "JSON.parse + ajv", schema: id, compile, time: (performance.now() - started) * 20 }));
}
