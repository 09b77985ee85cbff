// The official Node SDKs' six ways to a value. The arguments are the gateway's address and one or more keys.
// For each key, it prints the six values, or in the place of one the class and the code of its error.

import Anthropic from "@anthropic-ai/sdk";
import { zodOutputFormat } from "@anthropic-ai/sdk/helpers/zod";
import console from "node:console";
import process from "node:process";
import OpenAI from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

const Verdict = z.object({ severity: z.enum(["high", "low"]), score: z.int().min(0).max(10) });
const [url, ...keys] = process.argv.slice(2);
const messages = [{ role: "user", content: "Review the plan." }];
const chat = { model: "m", messages, response_format: zodResponseFormat(Verdict, "verdict") };
const responses = { model: "m", input: messages, text: { format: zodTextFormat(Verdict, "verdict") } };
const claude = { model: "m", max_tokens: 200, messages, output_config: { format: zodOutputFormat(Verdict) } };

function ways(apiKey) {
  const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey });
  const anthropic = new Anthropic({ baseURL: url, apiKey });
  return [
    async () => (await openai.chat.completions.parse(chat)).choices[0].message.parsed,
    async () => (await openai.chat.completions.stream(chat).finalChatCompletion()).choices[0].message.parsed,
    async () => (await openai.responses.parse(responses)).output_parsed,
    async () => (await openai.responses.stream(responses).finalResponse()).output_parsed,
    async () => (await anthropic.messages.parse(claude)).parsed_output,
    async () => (await anthropic.messages.stream(claude).finalMessage()).parsed_output,
  ];
}

// Anthropic's error holds the whole body, and OpenAI's only its `error`.
const describe = (error) => ({ error: error.constructor.name, code: (error.error?.error ?? error.error)?.code });
const outcomes = [];
for (const key of keys) {
  outcomes.push([]);
  for (const way of ways(key)) outcomes.at(-1).push(await way().catch(describe));
}
console.log(JSON.stringify(outcomes));
