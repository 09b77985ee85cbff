import assert, { AssertionError } from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { Contract, ProviderError, type ScriptableOptions } from "outvet";
import { ScriptedModel, cutOff, failure, refusal } from "outvet/testing";
import ts from "typescript";

import { BAD, FINDINGS, GOOD, serve } from "./support.mjs";

const findings = Contract.load(FINDINGS);

async function eventsOf(options: ScriptableOptions) {
  const events = [];
  for await (const event of findings.stream("Review.", options)) events.push(event);
  return events;
}

const ways = {
  run: (options: ScriptableOptions) => findings.run("Review.", options),
  stream: async (options: ScriptableOptions) => (await eventsOf(options)).find((event) => event.type === "done")?.result,
};

for (const [way, run] of Object.entries(ways)) {
  test(`${way}: a bad reply gets feedback, and no provider is called`, async (t) => {
    const { options, requests } = await serve(t, GOOD);
    for (const option of ["model", "client"]) {
      const model = new ScriptedModel([BAD, JSON.parse(GOOD), GOOD]);
      const result = await run({ ...options, temperature: 0, [option]: model });
      assert.deepEqual(result?.value, JSON.parse(GOOD));
      const [prompt, reply, feedback] = model.requests[1]?.messages.map(({ content }) => content) ?? [];
      assert.deepEqual([prompt, reply, model.requests.length, model.remaining], ["Review.", BAD, 2, 1]);
      assert.ok(feedback?.includes(findings.check(BAD).errors[0]!.message));
    }
    assert.deepEqual(requests, []);
  });

  test(`${way}: each way to fail has its error`, async () => {
    const ending = (...replies: unknown[]) => run({ model: new ScriptedModel(replies) });
    await assert.rejects(ending(cutOff(GOOD)), { outcome: "truncated" });
    await assert.rejects(ending(refusal("Not today.")), { outcome: "refused", message: /Not today/ });
    await assert.rejects(ending(failure("overloaded")), (error) => error instanceof ProviderError && /overloaded/.test(error.message));
    await assert.rejects(ending(BAD, BAD, BAD), { outcome: "exhausted" });
    await assert.rejects(ending(BAD), (error) => error instanceof AssertionError && /no reply left for request 2/.test(error.message));
  });
}

test("a stream shows each reply as it grows", async () => {
  const kinds = (await eventsOf({ model: new ScriptedModel([BAD, GOOD]) })).map(({ type }) => type);
  assert.match(kinds.join(" "), /partial.*item.*reset.*partial.*item.*done$/);
});

test("a value is never taken for anything else", async () => {
  const values = [{ text: "a", finish: "refused" }, null, 10n ** 30n];
  const model = new ScriptedModel(values);
  for (const value of values) assert.deepEqual((await Contract.from({}).run("Say.", { model })).value, value);
  assert.throws(() => new ScriptedModel(GOOD as never), /must be an array/);
});

test("the guide passes", () => {
  // Inside the package, where `outvet/testing` resolves as it does for a user.
  const cwd = "bindings/node/build/testing-guide";
  const [, code = ""] = /^```ts\n(.*?)^```$/ms.exec(readFileSync("docs/testing.md", "utf8")) ?? [];
  mkdirSync(cwd, { recursive: true });
  copyFileSync("crates/outvet-cli/src/commands/starter.yaml", `${cwd}/contract.yaml`);
  writeFileSync(`${cwd}/guide.mjs`, ts.transpile(code, { module: ts.ModuleKind.ESNext, target: ts.ScriptTarget.ES2023 }));
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  assert.match(execFileSync(process.execPath, ["--test-reporter=tap", "guide.mjs"], { cwd, env, encoding: "utf8" }), /^# pass 2$/m);
});
