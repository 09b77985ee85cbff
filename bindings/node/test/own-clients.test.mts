// The cases of `cases/own-clients.jsonl`, which the Python package passes too.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI, { AzureOpenAI } from "openai";
import { type Client, Contract, type ModelRequest } from "outvet";

import { type Received, send, serve } from "./support.mjs";

type Step = string | { status?: number; message?: string };

interface Case {
  name: string;
  client: { sdk: string | null; only?: "chat"; claims_address?: string; headers?: Record<string, string> };
  options?: { max_output_tokens?: number };
  script?: Step[];
  sent?: Record<string, unknown>[];
  schema_in_prompt?: boolean;
  error?: { class: string; says: string };
  warning?: string;
  response_id?: string;
}

process.env.OTHER_API_KEY = "environment-key";

const lines = readFileSync("cases/own-clients.jsonl", "utf8").trim().split("\n");
const contract = Contract.from({ type: "object", properties: { count: { type: "integer", minimum: 1 } }, required: ["count"] });

function makeClient(described: Case["client"], script: Step[], origin: string): Client {
  if (!described.sdk) {
    return ({ attempt }: ModelRequest) => {
      const step = script[attempt - 1] ?? assert.fail();
      if (typeof step === "object" && step.status) throw new Error(step.message);
      return step;
    };
  }
  // With `claims_address` the requests still go to the scripted server.
  const baseURL = described.claims_address;
  const options = { apiKey: "own-key-0123456789", maxRetries: 0, defaultHeaders: described.headers };
  if (described.sdk === "anthropic") {
    const sdk = new Anthropic({ baseURL: origin, ...options });
    return baseURL ? ({ baseURL, messages: sdk.messages } as Client) : sdk;
  }
  if (described.sdk === "azure") return new AzureOpenAI({ baseURL: `${origin}/v1`, apiVersion: "preview", ...options });
  const sdk = new OpenAI({ baseURL: `${origin}/v1`, ...options });
  if (described.only) return { chat: sdk.chat };
  return baseURL ? ({ baseURL, responses: sdk.responses } as Client) : sdk;
}

function member({ path, headers, body }: Received, names: string): unknown {
  let found: unknown = { ...body, path, headers };
  for (const name of names.split(".")) found = (found as Record<string, unknown> | undefined)?.[name];
  assert.notEqual(found, null, `${names} was sent as null`);
  return found ?? null;
}

for (const expected of lines.map((line) => JSON.parse(line) as Case)) {
  test(`own client: ${expected.name}`, async (t) => {
    const { script = ['{"count": 1}'], error, sent } = expected;
    const actions = script.map((step) =>
      typeof step === "string" ? step : send(step.status ?? 500, { error: { message: step.message } }),
    );
    const { origin, requests } = await serve(t, ...actions);
    const { max_output_tokens: maxOutputTokens, ...options } = expected.options ?? {};
    const run = contract.run("Count.", { client: makeClient(expected.client, script, origin), maxOutputTokens, ...options });
    if (error) {
      await assert.rejects(run, (thrown: Error) => thrown.name === error.class && thrown.message.includes(error.says));
    } else {
      const result = await run;
      assert.deepEqual(result.value, { count: 1 });
      assert.ok((result.warnings ?? []).join().includes(expected.warning ?? ""));
      assert.equal(result.response_id, expected.response_id ?? result.response_id);
    }
    if (sent) {
      const found = requests.map((request, place) =>
        Object.fromEntries(Object.keys(sent[place] ?? {}).map((names) => [names, member(request, names)])),
      );
      assert.deepEqual(found, sent);
    }
    if (expected.schema_in_prompt !== undefined) {
      const { body } = requests[0] ?? assert.fail();
      assert.equal(JSON.stringify(body.instructions ?? body.system).includes("count"), expected.schema_in_prompt);
    }
  });
}
