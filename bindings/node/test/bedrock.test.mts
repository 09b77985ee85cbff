import assert from "node:assert/strict";
import { test } from "node:test";

import { Contract } from "outvet";

import { send, serve } from "./support.mjs";

test("Bedrock is asked with a signature, or with a key", async (t) => {
  const say = (text: string) => send(200, { output: { message: { content: [{ text }] } }, stopReason: "end_turn" });
  const { origin, requests } = await serve(t, say('{"size": 200}'), say('{"size": 2}'));
  for (const name of Object.keys(process.env).filter((name) => name.startsWith("AWS_"))) delete process.env[name];
  Object.assign(process.env, {
    AWS_ACCESS_KEY_ID: "AKIATEST",
    AWS_SECRET_ACCESS_KEY: "not a secret",
    AWS_CONFIG_FILE: "none",
    AWS_SHARED_CREDENTIALS_FILE: "none",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ENDPOINT_URL: origin,
  });
  const contract = Contract.from({ type: "object", properties: { size: { type: "integer", maximum: 9 } }, required: ["size"] });
  const options = { model: "bedrock:m-v1:0", baseUrl: origin, region: "eu-west-3" };

  assert.deepEqual((await contract.run("Go.", options)).value, { size: 2 });
  assert.equal(requests[1]?.path, "/model/m-v1%3A0/converse");
  assert.match(requests[1].headers.authorization ?? "", /^AWS4-HMAC-SHA256 Credential=AKIATEST\/\d{8}\/eu-west-3\/bedrock\//);
  await contract.run("Go.", { ...options, apiKey: "a-key" });
  assert.equal(requests[2]?.headers.authorization, "Bearer a-key");
});
