import assert from "node:assert/strict";
import { test } from "node:test";

import functions from "@azure/functions";

import { send, serve } from "./support.mjs";

function allocation(amount: number): string {
  const targets = Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15].map((id) => [id, id === 1 ? amount : 0]));
  return JSON.stringify({
    weighted_categories: [{ name: "労務", weight: 0.7 }],
    budget_allocation: { targets },
    budget_and_strategy: `検索広告に${amount / 10000}万円を配分します。`,
  });
}

test("the Azure handler answers with a valid allocation, or says whose fault it is", async (t) => {
  const [low, enough] = [allocation(400000), allocation(600000)];
  const { origin, requests } = await serve(t, low, enough, low, low, low, send(401, { error: { message: "no" } }));
  Object.assign(process.env, { OUTVET_MODEL: "azure:m", AZURE_OPENAI_ENDPOINT: origin, AZURE_OPENAI_API_KEY: "k" });
  process.chdir("examples/azure-function");
  const { allocate } = await import("../../../examples/azure-function/src/allocate.mjs");
  const log: unknown[] = [];
  const context = new functions.InvocationContext({ logHandler: (_, line) => log.push(line) });
  const post = (string: string) =>
    allocate(new functions.HttpRequest({ method: "POST", url: "http://127.0.0.1/api/allocate", body: { string } }), context);
  const body = JSON.stringify({ brief: "勤怠クラウド", start_date: "2026-04-01", end_date: "2026-05-01", budget_limit: 1500000 });

  const response = await post(body);
  assert.deepEqual([response.status, response.body], [200, enough.replace("労務", "人事労務管理")]);
  assert.deepEqual(log, ["attempt 1: semantic", "attempt 2: completed"]);
  assert.match(requests[1]?.text ?? "", /最低額の600,000円/);
  const statuses = [];
  for (const one of [body, body, "{", '{"brief": "x"}', '{"brief": "\\ud800", "budget_limit": 1}']) {
    statuses.push((await post(one)).status);
  }
  assert.deepEqual(statuses, [422, 502, 400, 400, 400]);
});
