import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

import { Contract } from "outvet";

import { send, serve } from "./support.mjs";

const contract = Contract.from({ type: "object", properties: { size: { type: "integer" } }, required: ["size"] });
const SIZE = '{"size": 2}';

test("runs share a function's token until it is refused", async (t) => {
  const { options, requests } = await serve(t, SIZE, SIZE, SIZE, send(401, { error: { message: "No." } }), SIZE);
  let calls = 0;
  const tokenSource = () => setTimeout(20, `token-${++calls}`);
  await Promise.all([1, 2, 3].map(() => contract.run("Go.", { ...options, tokenSource })));
  assert.deepEqual((await contract.run("Go.", { ...options, tokenSource })).value, { size: 2 });
  assert.deepEqual(requests.map(({ headers }) => headers.authorization?.at(-1)).join(""), "11112");
});

test("a token is renewed by its expiry", async (t) => {
  const { options } = await serve(t, SIZE);
  for (const [left, wanted] of [[999_000, 1], [-1000, 2]] as const) {
    let calls = 0;
    const tokenSource = () => ({ token: `token-${++calls}`, expiresOnTimestamp: Date.now() + left });
    await contract.run("Go.", { ...options, tokenSource });
    await contract.run("Go.", { ...options, tokenSource });
    assert.equal(calls, wanted);
  }
});

test("a function that fails is named, and its token is not", async (t) => {
  const { options } = await serve(t, send(401, { error: { message: "a-secret is wrong" } }));
  const run = (tokenSource: unknown) => contract.run("Go.", { ...options, tokenSource: tokenSource as never });
  await assert.rejects(run(() => Promise.reject(new Error("the vault is closed"))), /token source failed: the vault is closed/);
  await assert.rejects(run(() => undefined), /neither a string/);
  await assert.rejects(run(() => "a-secret"), /\[hidden\] is wrong; the token came from the token source/);
  await assert.rejects(run("a-secret"), /must be of type function, not string$/);
});

test("Vertex AI is asked at the project and the location, and the process then ends", async (t) => {
  const candidates = [{ content: { parts: [{ text: SIZE }] }, finishReason: "STOP" }];
  const { origin, requests } = await serve(t, send(200, { candidates }));
  const options = JSON.stringify({ model: "vertex:m", baseUrl: origin, project: "p", region: "eu", apiVersion: "v1" });
  const program = `require("outvet").Contract.from({type: "object"}).run("Go.", {...${options}, tokenSource: () => "mine"})`;
  await promisify(execFile)(process.execPath, ["-e", program], { timeout: 20_000 });
  assert.equal(requests[0]?.path, "/v1/projects/p/locations/eu/publishers/google/models/m:generateContent");
  assert.equal(requests[0].headers.authorization, "Bearer mine");
});
