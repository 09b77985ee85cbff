// Written against the first release. It runs in the repository's root.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { test } from "node:test";

import OpenAI from "openai";
import * as outvet from "outvet";
import { Contract, stringify } from "outvet";
import { z } from "zod";

const REPLY = readFileSync("compat/frozen/reply.txt", "utf8");
const PLAN = { goal: "Retention", priority: "high", amounts: { 1: 400, 2: 0 }, summary: "Search ads get $400." };
const plan = Contract.load<typeof PLAN>("compat/frozen/contracts/plan.yaml");
const params = { limit: 1000 };

test("released: contracts and checks", () => {
  assert.equal(createRequire(import.meta.url)("outvet").Contract, Contract);
  assert.equal(plan.name, "plan");
  assert.match(plan.prompt({ params, instructions: "Plan." }), /^Plan\..*Spend at most 1,000\./s);
  const limits: outvet.CheckOptions = { repairs: "safe", maxReplyBytes: 1000, maxDepth: 10, maxCost: 100_000 };
  const report: outvet.Report<typeof PLAN> = plan.check(REPLY, { params, ...limits });
  assert.ok(report.valid);
  const { value, json, stage, errors, warnings, repairs }: outvet.ValidReport<typeof PLAN> = report;
  assert.deepEqual([value, json, stage, errors, warnings[0]?.rule], [PLAN, PLAN, "completed", [], "half_used"]);
  const repair: outvet.Repair = repairs.find(({ type }) => type === "vocabulary") ?? assert.fail();
  assert.deepEqual([repair.path, repair.step, repair.written, repair.value], ["$.goal", "alias", "loyalty", "Retention"]);
  assert.deepEqual(plan.checkMany([REPLY, "{}"], { params }).map(({ valid }) => valid), [true, false]);

  const large: outvet.VocabularyEntry = { name: "Large", id: 2, aliases: ["L"], description: "Big" };
  const some: outvet.ExpressionRule = { id: "some", assert: "size(self) > 0", at: "$", hint: "Give one.", level: "error" };
  const options: outvet.ContractOptions = { vocabularies: { sizes: ["Small", large] }, rules: [some] };
  const sizes = Contract.from({ outvet: 1, schema: { type: "array", items: { type: "string", "x-vocabulary": "sizes" } } }, options);
  assert.deepEqual([sizes.check('["L"]').value, sizes.check("[]").valid], [["Large"], false]);
  const exact: outvet.Json | undefined = Contract.from({ type: "array" }).check("[9007199254740993]").value;
  assert.equal(stringify(exact), "[9007199254740993]");
});

test("released: schemas and rules", async () => {
  const Order = z.array(z.object({ count: z.int().min(1), unit: z.string().default("box") }));
  const tooMany: outvet.Violation = { message: "Too many.", suggestions: ["Order fewer."], field: "count" };
  const inStock: outvet.FunctionRule = {
    id: "in_stock",
    at: "$[*]",
    level: "error",
    check: async (line: { count: number }, context: outvet.RuleContext): Promise<outvet.Verdict> =>
      line.count > Number(context.params.stock) && !context.signal?.aborted ? tooMany : undefined,
  };
  const isShort: outvet.Rule<z.input<typeof Order>> = (lines) => lines.length < 3;
  const options: outvet.SchemaOptions<z.input<typeof Order>> = {
    name: "order",
    language: "en",
    instructions: "Order.",
    params: { stock: { type: "integer" } },
    let: { twice: "params.stock * 2" },
    rules: [inStock, isShort],
    prose: [],
    repairs: ["code_fence"],
    attempts: 2,
  };
  const standard: outvet.StandardSchema<z.input<typeof Order>, z.output<typeof Order>> = Order;
  for (const order of [Contract.fromZod(Order, options), Contract.fromSchema(standard, options)]) {
    const stock = { params: { stock: 3 }, signal: new AbortController().signal };
    const { value, json } = await order.checkAsync('[{"count": 2}]', stock);
    const unit: string | undefined = value?.[0]?.unit;
    assert.deepEqual([unit, json], ["box", [{ count: 2 }]]);
    const report = await order.checkAsync('[{"count": 5}]', stock);
    assert.ok(!report.valid);
    const { errors, feedback }: outvet.InvalidReport = report;
    const { stage, path, type, rule, message, suggestions, line, column, position }: outvet.Issue = errors[0] ?? assert.fail();
    assert.deepEqual([stage satisfies outvet.Stage, path, type, rule], ["semantic", "$[0].count", "rule", "in_stock"]);
    assert.deepEqual([message, suggestions, line, column, position], ["Too many.", ["Order fewer."], 1, 12, 11]);
    assert.match(feedback, /Too many\./);
  }
});

test("released: runs", async (t) => {
  const choices = [{ index: 0, finish_reason: "stop", message: { role: "assistant", content: REPLY } }];
  const body = JSON.stringify({ choices, usage: { prompt_tokens: 10, completion_tokens: 5 } });
  const server = createServer((request, response) => {
    request.resume().on("end", () => response.writeHead(200, { "content-type": "application/json" }).end(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;

  const seen: [outvet.Attempt, number][] = [];
  const notes: outvet.Attachment = { media_type: "text/plain", data: Buffer.from("Notes."), name: "notes.txt" };
  const conversation: outvet.Conversation = JSON.parse(readFileSync("compat/frozen/conversation.json", "utf8"));
  const options: outvet.RunOptions = {
    ...{ model: "openai-chat:m", params, attempts: 3, instructions: "Plan.", conversation, attachments: [notes] },
    onAttempt: (attempt, number) => seen.push([attempt, number]),
    signal: t.signal,
    profile: "openai",
    extra: { user: "u" },
    baseUrl,
    apiKey: "unused",
    bearerToken: undefined,
    apiVersion: undefined,
    headers: { "x-trace": "1" },
    temperature: 0,
    seed: 1n,
    maxOutputTokens: 100,
    outputTokenBound: 200,
    earlyAbort: false,
    timeoutMs: 60_000,
    retries: 0,
    fallbackModel: "openai-chat:other",
    tokenBudget: 10_000,
    timeBudgetMs: 600_000,
  };
  const result: outvet.RunResult<typeof PLAN> = await plan.run("Again.", options);
  const usage: outvet.Usage = result.usage;
  assert.deepEqual([result.ok, result.outcome, result.value, result.json], [true, "completed", PLAN, PLAN]);
  assert.deepEqual([usage.input_tokens, usage.output_tokens, result.response_id], [10, 5, undefined]);
  assert.ok(Array.isArray(result.warnings ?? []));
  assert.deepEqual([result.attempts.length, result.conversation.messages.at(-1)?.content], [1, REPLY]);
  const [attempt, number] = seen[0] ?? assert.fail();
  assert.deepEqual([attempt.reply, attempt.parts, attempt.report.valid, attempt.usage, number], [REPLY, undefined, true, usage, 1]);

  const sdk: outvet.Client = new OpenAI({ baseURL: baseUrl, apiKey: "unused" });
  assert.deepEqual((await plan.run("?", { client: sdk, model: "openai-chat:m", params, extra: { seed: 1 } })).value, PLAN);

  function ask(request: outvet.ModelRequest): outvet.ModelReply {
    assert.deepEqual([request.name, request.json_mode, request.previous_response_id], ["plan", false, null]);
    assert.deepEqual([request.schema?.type, request.messages[0]?.content], ["object", "?"]);
    assert.match(request.system, /^Plan the advertising/);
    return { text: request.attempt === 1 ? "{}" : REPLY, finish: "complete", usage: { output_tokens: 1 } };
  }
  const turns: outvet.Message[] = [{ role: "user", content: "?" }];
  const shown: unknown[] = [];
  for await (const event of plan.stream(turns, { client: ask, params })) shown.push(show(event));
  assert.deepEqual(shown.at(-1), PLAN);
});

function show(event: outvet.StreamEvent<typeof PLAN>): unknown {
  if (event.type === "partial") return event.provisional satisfies outvet.Provisional<typeof PLAN>;
  if (event.type === "item") return [event.path, event.provisional];
  if (event.type === "reset") return event.attempt;
  if (event.type === "done") return event.result.value;
}

test("released: errors", async () => {
  const thrown = (call: () => unknown) => Promise.resolve().then(call).then(() => assert.fail(), (error: unknown) => error);
  const cause = new Error("offline");

  const exhausted = await thrown(() => plan.run("?", { client: () => "{}", params }));
  assert.ok(exhausted instanceof outvet.RunError && exhausted instanceof outvet.OutvetError);
  assert.deepEqual([exhausted.outcome, exhausted.attempts.length, exhausted.usage.input_tokens], ["exhausted", 2, 0]);
  assert.equal(exhausted.conversation.messages[0]?.content, "?");
  const failed = await thrown(() => plan.run("?", { client: () => Promise.reject(cause), params }));
  assert.ok(failed instanceof outvet.ProviderError && failed instanceof outvet.RunError && failed.cause === cause);
  const broken = await thrown(() => Contract.from({}, { rules: [{ id: "r", check: () => Promise.reject(cause) }] }).checkAsync("1"));
  assert.ok(broken instanceof outvet.RuleError && broken.rule === "r" && broken.cause === cause);
  const mistaken = await thrown(() => Contract.from({ outvet: 1, shcema: {} }));
  assert.ok(mistaken instanceof outvet.ContractError && (mistaken.problems[0] satisfies outvet.Problem | undefined)?.message);
  const unset = await thrown(() => plan.check(REPLY, { params: { limit: "much" } }));
  assert.ok(unset instanceof outvet.ParamsError && unset.problems.length > 0);
  assert.ok((await thrown(() => plan.run("?", { model: "nobody:m", params }))) instanceof outvet.UsageError);
});
