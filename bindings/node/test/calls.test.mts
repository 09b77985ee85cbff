import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { type CallReport, Contract, type Turn, type Report, RunError, UsageError } from "outvet";
import { z } from "zod";

const REFUNDS = "examples/refunds/refunds.yaml";
const refunds = Contract.load(REFUNDS);
const anyTool = Contract.from({ outvet: 1, tools: "from_request" });
const pay = [{ name: "pay", input_schema: { type: "object", properties: { to: { type: "number" } } } }];

const lookedUp: Turn[] = [
  { role: "user", content: "Take back order B-77." },
  { role: "assistant", content: "", tool_calls: [{ id: "a", name: "get_order", arguments: '{"order_id": "B-77"}' }] },
  { role: "tool", tool_call_id: "a", content: '{"id": "B-77", "paid": 900}' },
];

const codes = ({ errors }: Report<unknown>) => errors.map(({ rule, type }) => (type === "rule" ? rule : type));

test("a call is checked against what came before it", () => {
  const repaired = refunds.checkCall("refund", '{"order_id": "B-77", "amount": 40,}', lookedUp, { repairs: "lenient" });
  assert.deepEqual(repaired.value, { order_id: "B-77", amount: 40 });
  assert.ok(refunds.checkCall("refund", { order_id: "B-77", amount: 40 }, { messages: lookedUp }).valid);
  const early = refunds.checkCall("refund", { order_id: "B-77", amount: 40 }, lookedUp.slice(0, 1));
  assert.deepEqual([codes(early), early.value, early.needsReview], [["refund_within_paid"], undefined, undefined]);
  assert.match(early.feedback ?? "", /^The call was not run/);
  assert.deepEqual(codes(refunds.checkCall("refnud", "{}", lookedUp)), ["unknown_tool"]);
  assert.equal(refunds.checkCall("refund", "forty", lookedUp).stage, "syntax");
  assert.deepEqual(codes(refunds.checkCall("get_order", { order_id: "B-77" }, lookedUp.slice(2))), ["conversation"]);
});

test("a call that needs review has a value only once it is approved", () => {
  const input = { order_id: "B-77", amount: 600 };
  const held = refunds.checkCall("refund", input, lookedUp);
  assert.deepEqual([held.valid, held.value, held.needsReview, held.review?.[0]?.rule], [false, undefined, true, "large_refund"]);
  const approved = refunds.checkCall("refund", input, lookedUp, { approved: true });
  assert.deepEqual([approved.value, approved.review?.length], [input, 1]);
  const tooMuch = { ...input, amount: 901 };
  assert.ok(!refunds.checkCall("refund", tooMuch, lookedUp).needsReview);
  assert.deepEqual(codes(refunds.checkCall("refund", tooMuch, lookedUp, { approved: true })), ["refund_within_paid"]);
});

test("checkCalls checks the last turn, or every turn", () => {
  const file = "examples/refunds/conversation.json";
  const messages = JSON.parse(readFileSync(file, "utf8")) as object[];
  assert.deepEqual(refunds.checkCalls(messages).map(({ id, valid }) => [id, valid]), [["call_2", false]]);
  const all = JSON.parse(JSON.stringify(refunds.checkCalls(messages, { all: true }))) as CallReport[];
  assert.deepEqual(all.map(({ message, name, value }) => [message, name, value]), [
    [1, "get_order", { order_id: "A-1042" }],
    [3, "refund", undefined],
  ]);
});

test("what the program has left out is an exception", () => {
  assert.throws(() => anyTool.checkCall("pay", "{}", []), UsageError);
  assert.throws(() => Contract.from({ type: "object" }).withTools(pay), UsageError);
  assert.throws(() => refunds.checkCalls([{ role: "robot" }]), UsageError);
  assert.throws(() => refunds.checkCall("refund", "{}", undefined as never), TypeError);
  assert.throws(() => refunds.checkCall("refund", "{}", [], { aproved: true } as never), TypeError);
});

test("each list of tools stays its own, past the size of the cache", () => {
  for (const number of [...Array(40).keys(), 39, 30, 0]) {
    const contract = anyTool.withTools([{ name: `tool${number}`, input_schema: { type: "object" } }]);
    const valid = [number, number + 1].map((called) => contract.checkCall(`tool${called}`, "{}", []).valid);
    assert.deepEqual(valid, [true, false]);
  }
});

test("no number of a call comes out as another", () => {
  const contract = anyTool.withTools(pay);
  const check = (input: string | object) => contract.checkCall("pay", input, []);
  assert.deepEqual(check('{"to": 9007199254740993}').value, { to: 9007199254740993n });
  assert.deepEqual(check({ to: 9007199254740993n }).value, { to: 9007199254740993n });
  assert.deepEqual(check('{"to": 0.30000000000000004, "note": "\\"0.99999999999999999999"}').errors, []);
  const parsed = JSON.parse('{"to": 9007199254740993}') as object;
  for (const input of ['{"to": 0.99999999999999999999}', '{"to": 1e-400}', '{"to": 1e400}', parsed]) {
    assert.deepEqual([codes(check(input)), check(input).value], [["number_rounded"], undefined]);
  }
  const turn = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "pay", input: parsed }] };
  assert.deepEqual(contract.checkCalls([turn]).map((report) => [report.id, codes(report)]), [["a", ["number_rounded"]]]);
});

test("a saved contract keeps its tools, and a rule can be added for one", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "outvet-"));
  t.after(() => rmSync(folder, { recursive: true }));
  Contract.load(REFUNDS, { rules: [{ id: "whole", tool: "refund", assert: "self.amount >= 1" }] }).save(join(folder, "saved.json"));
  const saved = Contract.load(join(folder, "saved.json"));
  const reports = [0.5, 40, 901].map((amount) => saved.checkCall("refund", { order_id: "B-77", amount }, lookedUp));
  assert.deepEqual(reports.map(codes), [["whole"], [], ["refund_within_paid"]]);
});

const answer = Contract.fromZod(z.object({ lookups: z.number(), credit: z.number().default(0) }), {
  tools: "from_request",
  rules: [
    { id: "counted", assert: "self.lookups == size(calls)" },
    { id: "large", assert: "self.?credit.orValue(0) <= 100", level: "review" },
  ],
});

test("a final answer's rules read the conversation, also once defaults are filled in", async () => {
  const value = { lookups: 1, credit: 0 };
  assert.deepEqual(answer.check('{"lookups": 1}', { messages: lookedUp }).value, value);
  assert.deepEqual(answer.withTools(pay).check('{"lookups": 1}', { messages: lookedUp }).value, value);
  assert.deepEqual(codes(await answer.checkAsync('{"lookups": 2}', { messages: lookedUp })), ["counted"]);
  assert.deepEqual(codes(answer.check('{"lookups": 1}')), ["conversation"]);
  assert.deepEqual((await answer.run(lookedUp, { client: () => '{"lookups": 1}' })).value, value);
});

test("a run ends at once when its reply needs review", async () => {
  const client = () => '{"lookups": 1, "credit": 500}';
  await assert.rejects(answer.run(lookedUp, { client }), (error) => {
    assert.ok(error instanceof RunError);
    assert.deepEqual([error.outcome, error.attempts.map(({ report }) => report.needsReview)], ["review", [true]]);
    return true;
  });
  assert.equal((await answer.run(lookedUp, { client, approved: true })).value.credit, 500);
});

test("a default cannot slip past review", () => {
  const contract = Contract.fromZod(z.object({ credit: z.number().default(500) }), {
    rules: [{ id: "large", assert: "self.?credit.orValue(0) <= 100", level: "review" }],
  });
  assert.equal(contract.check("{}").valid, false);
  assert.deepEqual(contract.check("{}", { approved: true }).value, { credit: 500 });
});
