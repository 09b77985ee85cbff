import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";

import { type ModelMessage, Output, ToolLoopAgent, dynamicTool, generateText, isStepCount, jsonSchema, tool } from "ai";
import { Contract, UsageError } from "outvet";
import { guard } from "outvet/ai";
import { z } from "zod";

import { type Call, type Ended, type Settings, WAYS, scripted } from "./ai-model.mjs";

const refunds = Contract.load("examples/refunds/refunds.yaml");
const anyTool = Contract.from({ outvet: 1, tools: "from_request" });
const answers = Contract.from({
  outvet: 1,
  tools: "from_request",
  schema: { type: "object", properties: { paid: { type: "number" }, id: { type: "number" } }, required: ["paid"] },
  rules: [
    { id: "looked_up", assert: "calls.exists(c, c.result.?paid.orValue(-1) == self.paid)", message: "No order says so." },
    { id: "marked", assert: "self.?id.orValue(0) != 7", level: "review" },
  ],
});

const asked: ModelMessage[] = [{ role: "user", content: "Take back order B-77." }];
const lookUp: Call = ["get_order", '{"order_id": "B-77"}'];
const refund = (amount: number | string): Call => ["refund", `{"order_id": "B-77", "amount": ${amount}}`];

/** `paid` has the amount of each refund that ran. */
function shop(...turns: Parameters<typeof scripted>) {
  const paid: unknown[] = [];
  const { model, prompts } = scripted(...turns);
  const tools = {
    get_order: tool({ inputSchema: z.object({ order_id: z.string() }), execute: ({ order_id }) => ({ id: order_id, paid: 900 }) }),
    refund: tool({ inputSchema: z.object({ order_id: z.string(), amount: z.number() }), execute: ({ amount }) => paid.push(amount) }),
  };
  return { paid, prompts, tools, settings: { model, tools, stopWhen: isStepCount(10) } as Settings };
}

function requestsOf({ responseMessages }: Ended) {
  const parts = responseMessages.flatMap((message) => (message.role === "assistant" && Array.isArray(message.content) ? message.content : []));
  return parts.filter((part) => part.type === "tool-approval-request").filter(({ isAutomatic }) => !isAutomatic);
}

/** The history with a person's answer, as a client would send it back. */
function answered(ended: Ended, approved: boolean, edit = (json: string) => json): ModelMessage[] {
  const content = requestsOf(ended).map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved }));
  return JSON.parse(edit(JSON.stringify([...asked, ...ended.responseMessages, { role: "tool", content }]))) as ModelMessage[];
}

for (const [way, run] of Object.entries(WAYS)) {
  test(`${way}: a bad call never runs, the model is told why, and the corrected call runs once`, async () => {
    const { settings, paid, prompts } = shop([lookUp], [refund(901)], [refund('"all"')], [["refund", "forty"]], [refund(40)], "Done.");
    assert.equal((await run(guard(refunds, settings), asked)).text, "Done.");
    assert.deepEqual(paid, [40]);
    assert.match(prompts[2] ?? "", /No order that was looked up covers 901/);
    assert.deepEqual(prompts.map((prompt) => prompt.split("The call was not run").length - 1), [0, 0, 1, 2, 3, 3]);
  });

  test(`${way}: the tool runs with the repaired value`, async () => {
    const { settings, paid } = shop([lookUp], [["refund", "{'order_id': 'B-77', 'amount': 40,}"]], "Done.");
    await run(guard(refunds, settings, { repairs: "lenient" }), asked);
    assert.deepEqual(paid, [40]);
  });

  test(`${way}: parallel calls are pending for each other`, async () => {
    const { settings, paid, prompts } = shop([lookUp], [refund(901), refund(40), refund(41)], "Done.");
    await run(guard(refunds, settings), asked);
    assert.deepEqual(paid, [40]);
    assert.match(prompts[2] ?? "", /has a refund already/);
  });

  test(`${way}: calls that were pruned from the prompt still count`, async () => {
    const { settings, paid, prompts } = shop([lookUp], [refund(40)], [refund(41)], "Done.");
    await run(guard(refunds, { ...settings, prepareStep: () => ({ messages: asked }) }), asked);
    assert.deepEqual([paid, new Set(prompts).size], [[40], 1]);
  });

  test(`${way}: review pauses; an approved call runs once, and a denied or altered one never`, async () => {
    const { settings, paid } = shop([lookUp], [refund(600)], [refund(10)], "Done.");
    const guarded = guard(refunds, { ...settings, toolApproval: { refund: "approved" as const } });
    const paused = await run(guarded, asked);
    assert.deepEqual([paid, requestsOf(paused).length], [[], 1]);
    await run(guarded, answered(paused, true));
    assert.deepEqual(paid, [600]);
    await run(guarded, answered(paused, false));
    await run(guarded, answered(paused, true, (json) => json.replace('"amount":600', '"amount":6000')));
    assert.deepEqual(paid, [600]);
  });

  test(`${way}: the caller's own approval still holds`, async () => {
    const own: ((tools: ReturnType<typeof shop>["tools"]) => object)[] = [
      () => ({ toolApproval: { refund: ({ amount }: { amount: number }) => (amount > 5 ? "user-approval" : undefined) } }),
      () => ({ toolApproval: ({ toolCall }: { toolCall: { toolName: string } }) => (toolCall.toolName === "refund" ? "user-approval" : undefined) }),
      (tools) => ({ tools: { ...tools, refund: { ...tools.refund, needsApproval: true } } }),
    ];
    for (const more of own) {
      const { settings, tools, paid } = shop([lookUp], [refund(40)], "Done.");
      const guarded = guard(refunds, { ...settings, ...more(tools) });
      const paused = await run(guarded, asked);
      assert.deepEqual(paid, []);
      await run(guarded, answered(paused, true));
      assert.deepEqual(paid, [40]);
    }
  });

  test(`${way}: from_request takes the SDK's definitions, and no number is rounded`, async () => {
    const seen: unknown[] = [];
    const inputSchema = jsonSchema({ type: "object", properties: { to: { type: "number", minimum: 1 } } });
    const tools = { pay: dynamicTool({ inputSchema, execute: (input) => seen.push(input) }) };
    const calls = ["0", "9007199254740993", "1.00000000000000000001", "2.5"].map((to): Call => ["pay", `{"to": ${to}}`]);
    const { model, prompts } = scripted(calls, "Done.");
    await run(guard(anyTool, { model, tools, stopWhen: isStepCount(2) }), asked);
    assert.deepEqual(seen, [{ to: 2.5 }]);
    assert.match(prompts[1] ?? "", /The number 9007199254740993/);
  });

  test(`${way}: only a final answer that has passed comes out`, async () => {
    const turns = ['{"paid": 5}', '{"paid": 900, "id": 9007199254740993}', '```json\n{"paid": 900}\n```'];
    const { settings, prompts } = shop({ text: '{"paid": 1}', calls: [lookUp] }, ...turns);
    const { text, totalUsage } = await run(guard(answers, settings), asked);
    assert.deepEqual([text, totalUsage.inputTokens], ['{"paid":900}', 40]);
    assert.match(prompts[2] ?? "", /No order says so/);
  });

  test(`${way}: without such an answer, it fails`, async () => {
    const endings = { exhausted: '{"paid": 5}', review: '{"paid": 900, "id": 7}', truncated: { text: '{"paid": 900}', finish: "length" } } as const;
    for (const [outcome, turn] of Object.entries(endings)) {
      const { settings, prompts } = shop([lookUp], turn);
      await assert.rejects(run(guard(answers, settings, { attempts: 2 }), asked), { name: "RunError", outcome });
      assert.equal(prompts.length, outcome === "exhausted" ? 3 : 2);
    }
  });

  test(`${way}: no tool runs if a part of the guard is replaced`, async () => {
    for (const replaced of ["toolApproval", "prepareStep"]) {
      const { settings, paid, prompts } = shop([refund(901)], "Done.");
      const error = await run({ ...guard(refunds, settings), [replaced]: undefined }, asked).then(() => prompts[1], String);
      assert.deepEqual(paid, []);
      assert.match(error ?? "", /this call was not checked/);
    }
  });
}

test("the types of the tools and of the output stay", async () => {
  const { model } = scripted([lookUp], '{"paid": 900}');
  const output = Output.object({ schema: z.object({ paid: z.number() }) });
  const result = await generateText(
    guard(answers, { model, tools: shop().tools, output, prompt: "B-77?", stopWhen: ({ steps }) => steps.length > 3 }),
  );
  const paid: number = result.output.paid;
  const ids: string[] = result.staticToolCalls.map(({ input }) => input.order_id);
  assert.deepEqual([paid, ids], [900, ["B-77"]]);
});

test("tools that an agent's prepareCall adds are guarded", async () => {
  const { settings, tools, paid } = shop([lookUp], [refund(901)], [refund(40)], "Done.");
  const agent = new ToolLoopAgent(guard(refunds, { model: settings.model, prepareCall: (call) => ({ ...call, tools }) }));
  await agent.generate({ messages: asked });
  assert.deepEqual(paid, [40]);
});

test("what cannot be checked is refused, unless it is named", async () => {
  const { settings, tools, paid } = shop([refund(901)], "Done.");
  const inputSchema = z.object({});
  const search = { type: "provider", id: "mock.search", args: {}, isProviderExecuted: true, inputSchema };
  for (const other of [{ inputSchema }, search]) {
    const more = { ...settings, tools: { ...tools, other } };
    assert.throws(() => guard(refunds, more), /`other` cannot be checked/);
    guard(refunds, more, { unchecked: ["other"] });
  }
  assert.throws(() => guard(Contract.from({ type: "object" }), settings), /the contract has no `tools`/);
  for (const name of ["repairToolCall", "experimental_refineToolInput", "experimental_toolCallers"]) {
    assert.throws(() => guard(refunds, { ...settings, [name]: {} }), UsageError);
  }
  assert.throws(() => guard(refunds, settings, { approved: true } as never), TypeError);
  await generateText({ ...guard(refunds, settings, { unchecked: ["refund"] }), messages: asked });
  assert.deepEqual(paid, [901]);
});

test("nothing but the adapter names the SDK, in code or in types", () => {
  const files = readdirSync("bindings/node/dist", { recursive: true, encoding: "utf8" }).filter((file) => /\.m?[jt]s$/.test(file));
  const naming = files.filter((file) => /["'](ai|@ai-sdk\/.*|\.\/ai\/.*)["']/.test(readFileSync(`bindings/node/dist/${file}`, "utf8")));
  assert.deepEqual([...new Set(naming.map((file) => file.split(/[\\/]/)[0]))], ["ai"]);
});
