import assert from "node:assert/strict";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { Contract, type ModelRequest, ProviderError } from "outvet";

import { BAD, FINDINGS, GOOD, send, serve, stall } from "./support.mjs";

const findings = Contract.load(FINDINGS);
const openai = (origin: string) => new OpenAI({ baseURL: `${origin}/v1`, apiKey: "own", maxRetries: 0 });
const anthropic = (origin: string) => new Anthropic({ baseURL: origin, apiKey: "own", maxRetries: 0 });

const sdks = [
  { make: openai, model: "m", path: "/v1/responses", Error: OpenAI.AuthenticationError },
  { make: openai, model: "openai-chat:m", path: "/v1/chat/completions", Error: OpenAI.AuthenticationError },
  { make: anthropic, model: "anthropic:m", path: "/v1/messages", Error: Anthropic.AuthenticationError },
];

for (const sdk of sdks) {
  test(`the SDK drives the loop at ${sdk.path}, fails with its own error, and is aborted`, { timeout: 30_000 }, async (t) => {
    const [stalled, controller] = [stall(), new AbortController()];
    const { origin, requests } = await serve(t, BAD, GOOD, send(401, { error: { message: "no" } }), stalled.action);
    const options = { client: sdk.make(origin), model: sdk.model, extra: { temperature: 0 } };
    assert.deepEqual((await findings.run("x", options)).value, JSON.parse(GOOD));
    const { path, body, headers, text } = requests[1] ?? assert.fail();
    assert.deepEqual([path, body.model, body.temperature], [sdk.path, "m", 0]);
    assert.match(String(headers.authorization ?? headers["x-api-key"]), /own$/);
    assert.ok(text.includes("low but blocking") && text.includes('"json_schema"'));

    await assert.rejects(findings.run("x", options), (e) => e instanceof ProviderError && e.cause instanceof sdk.Error);

    const run = findings.run("x", { ...options, signal: controller.signal });
    await stalled.arrived;
    controller.abort();
    await assert.rejects(run, { name: "AbortError" });
    await stalled.closed;
  });
}

test("a schema that the SDK's server rejects is sent again in a weaker form", async (t) => {
  const message = "Invalid schema for response_format 'findings': 'minLength' is not permitted.";
  const { origin } = await serve(t, send(400, { error: { message } }), GOOD);
  const result = await findings.run("x", { client: openai(origin), model: "m" });
  assert.deepEqual([result.attempts.length, result.warnings?.length], [1, 1]);
});

test("an object that is no SDK is refused", async () => {
  await assert.rejects(findings.run("x", { client: {} as never, model: "m" }), TypeError);
});

test("the SDKs' name for retries leads to attempts", async () => {
  await assert.rejects(findings.run("x", { maxRetries: 3 } as never), /did you mean `attempts`/);
});

test("an SDK is given the timeout", async () => {
  const timeouts: unknown[] = [];
  const create = (_: unknown, options: { timeout?: number }) => timeouts.push(options.timeout) && GOOD;
  await findings.run("x", { client: { responses: { create } }, model: "m", timeoutMs: 1500 });
  assert.deepEqual(timeouts, [1500]);
});

test("any function is a model", async () => {
  const asked: ModelRequest[] = [];
  const usage = { input_tokens: 3, output_tokens: 4 };
  const result = await findings.run("x", {
    instructions: "Be brief.",
    client: (request) => (asked.push(request) === 1 ? BAD : Promise.resolve({ text: GOOD, usage })),
  });
  assert.deepEqual(result.usage, usage);
  assert.deepEqual(asked[1]?.messages.map((message) => message.role), ["user", "assistant", "user"]);
  assert.match(asked[0]?.system ?? "", /^Be brief\./);
});

test("a function's reply counts only if it is known to be whole", async () => {
  for (const finish of ["truncated", "refused", "filtered"] as const) {
    await assert.rejects(findings.run("x", { client: () => ({ text: GOOD, finish }) }), { name: "RunError", outcome: finish });
  }
  await assert.rejects(findings.run("x", { client: () => ({ text: GOOD, finishReason: "length" }) }), ProviderError);
  await assert.rejects(findings.run("x", { client: () => undefined as never }), TypeError);
  const cause = new Error("offline");
  await assert.rejects(findings.run("x", { client: () => Promise.reject(cause) }), { name: "ProviderError", cause });
});
