// The official Node SDK's four ways to a value. It prints the values that the gateway at the argument gives.

import console from "node:console";
import process from "node:process";
import OpenAI from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

const Verdict = z.object({ severity: z.enum(["high", "low"]), score: z.int().min(0).max(10) });
const client = new OpenAI({ baseURL: process.argv[2], apiKey: "unused" });
const messages = [{ role: "user", content: "Review the plan." }];
const chat = { model: "m", messages, response_format: zodResponseFormat(Verdict, "verdict") };
const responses = { model: "m", input: messages, text: { format: zodTextFormat(Verdict, "verdict") } };

const values = [
  (await client.chat.completions.parse(chat)).choices[0].message.parsed,
  (await client.chat.completions.stream(chat).finalChatCompletion()).choices[0].message.parsed,
  (await client.responses.parse(responses)).output_parsed,
  (await client.responses.stream(responses).finalResponse()).output_parsed,
];
console.log(JSON.stringify(values));
