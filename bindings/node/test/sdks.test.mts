// Messages, streams and responses, with the real SDKs.

import assert from "node:assert/strict";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { Contract, UsageError } from "outvet";
import { z } from "zod";

import { delta, send, serve, stall } from "./support.mjs";

const Line = z.object({ sku: z.string().refine((sku) => sku !== "none"), count: z.int().transform(BigInt) });
const contract = Contract.fromZod(z.object({ lines: z.array(Line) }));
const GOOD = '{"lines": [{"sku": "a", "count": 2}]}';

const openai = (origin: string) => new OpenAI({ baseURL: `${origin}/v1`, apiKey: "k" });
const anthropic = (origin: string) => new Anthropic({ baseURL: origin, apiKey: "k" });

for (const [make, model] of [[openai, "openai:m"], [openai, "openai-chat:m"], [anthropic, "anthropic:m"]] as const) {
  test(`an SDK streams typed items from ${model}`, async (t) => {
    const { origin } = await serve(t, GOOD.replace('"a"', '"none"'), GOOD);
    const shown = [];
    for await (const event of contract.stream("Go.", { client: make(origin), model })) {
      if (event.type === "item") shown.push(event.item);
      if (event.type === "reset") shown.push(event.attempt);
      if (event.type === "done") shown.push(event.result.attempts.every(({ response }) => response));
    }
    assert.deepEqual(shown, [undefined, 2, { sku: "a", count: 2n }, true]);
  });
}

test("leaving an SDK's stream closes its request", { timeout: 30_000 }, async (t) => {
  const { action, closed } = stall(delta(GOOD.replace("]}", ', {"sku": "b')));
  const { origin } = await serve(t, action);
  for await (const event of contract.stream("Go.", { client: openai(origin), model: "m" })) {
    if (event.type === "item") break;
  }
  await closed;
});

test("Chat's messages are passed on", async (t) => {
  const { origin, requests } = await serve(t, GOOD);
  const picture = { type: "image_url", image_url: { url: "data:image/png;base64,iVBORw0KGgo=" } } as const;
  const call = { id: "c1", type: "function", function: { name: "fetch", arguments: "{}" } } as const;
  const messages: OpenAI.ChatCompletionMessageParam[] = [
    { role: "developer", content: "Be brief." },
    { role: "user", content: [{ type: "text", text: "Order." }, picture] },
    { role: "assistant", content: null, refusal: null, tool_calls: [call] },
    { role: "tool", tool_call_id: "c1", content: "In stock." },
  ];
  await contract.run(messages, { client: openai(origin), model: "openai-chat:m" });
  const [user, assistant, tool] = (requests[0]?.body.messages as Record<string, unknown>[]).slice(-3);
  assert.deepEqual([user, assistant?.tool_calls, tool], [messages[1], [call], messages[3]]);
  assert.match(requests[0]?.text ?? "", /Be brief/);
});

test("Anthropic's cache marks are passed on", async (t) => {
  const { origin, requests } = await serve(t, GOOD);
  const content = [{ type: "text", text: "Order.", cache_control: { type: "ephemeral" } } as const];
  const messages: Anthropic.MessageParam[] = [{ role: "user", content }];
  await contract.run(messages, { client: anthropic(origin), model: "m" });
  assert.deepEqual(requests[0]?.body.messages, messages);
});

test("a result has the response, the model and every kind of token", async (t) => {
  const details = { input_tokens_details: { cached_tokens: 4 }, output_tokens_details: { reasoning_tokens: 2 } };
  const output = [{ type: "message", role: "assistant", content: [{ type: "output_text", text: GOOD }] }];
  const body = { id: "r", model: "served", status: "completed", output, usage: { input_tokens: 9, output_tokens: 5, ...details } };
  const { origin, options } = await serve(t, send(200, body));
  for (const way of [options, { client: openai(origin), model: "m" }]) {
    const { attempts, model, usage } = await contract.run("Go.", way);
    assert.deepEqual([attempts[0]?.response, model, usage.cached_tokens, usage.reasoning_tokens], [body, "served", 4, 2]);
  }
});

test("a message that cannot be read is named", async () => {
  const run = contract.run([{ role: "user", content: "a" }, { role: "wizard", content: "b" }], { client: () => GOOD });
  await assert.rejects(run, (error) => error instanceof UsageError && error.message.includes("messages[1]"));
});
