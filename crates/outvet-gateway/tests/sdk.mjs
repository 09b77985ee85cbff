// The official Node SDKs' six ways to a value. It prints the values that the gateway at the argument gives.

import Anthropic from "@anthropic-ai/sdk";
import { zodOutputFormat } from "@anthropic-ai/sdk/helpers/zod";
import console from "node:console";
import process from "node:process";
import OpenAI from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

const Verdict = z.object({ severity: z.enum(["high", "low"]), score: z.int().min(0).max(10) });
const client = new OpenAI({ baseURL: `${process.argv[2]}/v1`, apiKey: "unused" });
const anthropic = new Anthropic({ baseURL: process.argv[2], apiKey: "unused" });
const messages = [{ role: "user", content: "Review the plan." }];
const chat = { model: "m", messages, response_format: zodResponseFormat(Verdict, "verdict") };
const responses = { model: "m", input: messages, text: { format: zodTextFormat(Verdict, "verdict") } };
const claude = { model: "m", max_tokens: 200, messages, output_config: { format: zodOutputFormat(Verdict) } };

const values = [
  (await client.chat.completions.parse(chat)).choices[0].message.parsed,
  (await client.chat.completions.stream(chat).finalChatCompletion()).choices[0].message.parsed,
  (await client.responses.parse(responses)).output_parsed,
  (await client.responses.stream(responses).finalResponse()).output_parsed,
  (await anthropic.messages.parse(claude)).parsed_output,
  (await anthropic.messages.stream(claude).finalMessage()).parsed_output,
];
console.log(JSON.stringify(values));
