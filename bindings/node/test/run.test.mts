import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Contract, ProviderError, RunError, UsageError } from "outvet";
import { z } from "zod";

import { BAD, FINDINGS, GOOD, commandLine, delta, sameType, send, serve, stall } from "./support.mjs";

const findings = Contract.load<{ title: string; severity: "high" | "low" }[]>(FINDINGS);
const timeout = 30_000;

test("a run feeds back, reports each attempt, and gives the command line's result", async (t) => {
  const { options, requests } = await serve(t, BAD, GOOD, BAD, GOOD);
  const [seen, { signal }] = [[] as unknown[], new AbortController()];
  const result = await findings.run("Review.", {
    ...options,
    ...{ signal, apiKey: "key", temperature: 0.5, headers: { "x-team": "a" }, extra: { user: "me" } },
    onAttempt: ({ report }, number) => seen.push([number, report.valid]),
  });
  assert.deepEqual(seen, [[1, false], [2, true]]);
  assert.match(requests[1]?.text ?? "", /low but blocking/);
  const { headers, body } = requests[0] ?? assert.fail();
  assert.deepEqual([headers.authorization, headers["x-team"], body.temperature, body.user], ["Bearer key", "a", 0.5, "me"]);
  assert.deepEqual(getEventListeners(signal, "abort"), []);
  const flags = ["--json", "--model", options.model, "--base-url", options.baseUrl];
  const { stdout } = await commandLine(["run", FINDINGS, "Review.", ...flags]);
  assert.deepEqual(JSON.parse(JSON.stringify(result)), JSON.parse(stdout));
});

test("an async refinement's message reaches the model, and the value is the last reply's", async (t) => {
  const { options, requests } = await serve(t, '{"n": 1}', '{"n": 2}', '{"n": 3}');
  const n = z.int().refine((n) => setTimeout(1, n !== 2), "Two is taken.").transform(String);
  const result = await Contract.fromZod(z.object({ n }), { rules: [({ n }) => n > 1] }).run("Pick.", options);
  assert.deepEqual([result.value, result.json], [{ n: "3" }, { n: 3 }]);
  assert.match(requests[2]?.text ?? "", /Two is taken/);
});

test("a run without a value throws, with its attempts", async (t) => {
  const { options } = await serve(t, BAD, BAD, BAD, send(401, { error: { message: "bad key" } }));
  const exhausted: unknown = await findings.run("x", { ...options, attempts: 2 }).catch((error: unknown) => error);
  assert.ok(exhausted instanceof RunError && !(exhausted instanceof ProviderError));
  assert.deepEqual([exhausted.outcome, exhausted.attempts.length, exhausted.usage.output_tokens], ["exhausted", 2, 10]);
  assert.match(exhausted.message, /after 2 attempts; \$\[0\]\.blocking/);
  const failed: unknown = await findings.run("x", options).catch((error: unknown) => error);
  assert.ok(failed instanceof ProviderError);
  assert.deepEqual([failed.attempts[0]?.reply, /bad key/.test(failed.message)], [BAD, true]);
  await assert.rejects(findings.run("x"), UsageError);
  await assert.rejects(findings.run([], options), UsageError);
  await assert.rejects(findings.run("x", { client: () => GOOD, onAttempt: () => assert.fail("mine") }), /mine/);
});

test("a run continues a conversation, with attachments", async (t) => {
  const { options, requests } = await serve(t, GOOD);
  const attachments = [{ media_type: "image/png", data: new Uint8Array([0, 1, 2, 3]).subarray(1) }];
  const { conversation } = await findings.run("First.", { ...options, attachments });
  await findings.run("Second.", { ...options, conversation });
  assert.match(requests[1]?.text ?? "", /First\.[^]*No owner[^]*Second\./);
  assert.match(requests[1]?.text ?? "", /data:image\/png;base64,AQID"/);
  await findings.run("Third.", { ...options, conversation: { messages: [], previous_response_id: "resp_0" } });
  assert.equal(requests[2]?.body.previous_response_id, "resp_0");
});

test("a signal closes the request", { timeout }, async (t) => {
  const [request, controller, reason] = [stall(), new AbortController(), new Error("enough")];
  const { options, requests } = await serve(t, request.action);
  const run = findings.run("x", { ...options, signal: controller.signal });
  await request.arrived;
  controller.abort(reason);
  await assert.rejects(run, reason);
  await request.closed;
  await assert.rejects(findings.run("x", { ...options, signal: controller.signal }), reason);
  assert.equal(requests.length, 1);
  await assert.rejects(findings.run("x", { ...options, timeoutMs: 50 }), ProviderError);
});

test("waiting runs hold up neither the event loop nor libuv's pool", { timeout }, async (t) => {
  const [stalls, controller] = [Array.from({ length: 9 }, () => stall()), new AbortController()];
  const { options } = await serve(t, ...stalls.map((one) => one.action));
  const runs = Promise.allSettled(stalls.map(() => findings.run("x", { ...options, signal: controller.signal })));
  await Promise.all(stalls.map((one) => one.arrived));
  assert.match(await readFile(FINDINGS, "utf8"), /findings/);
  controller.abort();
  assert.ok((await runs).every((run) => run.status === "rejected"));
});

test("a stream shows provisional values, voids them, and ends on the result", async (t) => {
  const { options } = await serve(t, BAD, GOOD);
  const types: string[] = [];
  for await (const event of findings.stream("x", { ...options, earlyAbort: false })) {
    types.push(event.type);
    if (event.type === "partial") sameType<typeof event.provisional, { title?: string; severity?: string }[]>();
    if (event.type === "item") assert.match(JSON.stringify(event.provisional), /^\{"title":"No owner"/);
    if (event.type === "done") assert.deepEqual(event.result.value, JSON.parse(GOOD));
  }
  assert.match(types.join(" "), /^partial .*item .*reset partial .*item .*done$/);
});

test("leaving a stream closes the request, and so does a signal while nobody reads", { timeout }, async (t) => {
  const [left, aborted] = [stall(delta('[{"title": "No')), stall(delta('[{"title": "No'))];
  const { options } = await serve(t, left.action, aborted.action);
  for await (const event of findings.stream("x", options)) if (event.type === "partial") break;
  await left.closed;
  const controller = new AbortController();
  const events = findings.stream("x", { ...options, signal: controller.signal });
  await events.next();
  controller.abort();
  await aborted.closed;
  await assert.rejects(events.next(), { name: "AbortError" });
});
