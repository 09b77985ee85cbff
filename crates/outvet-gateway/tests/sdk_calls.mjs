// An agent on each of the official Node SDKs. The arguments are the gateway's address, the API, and a request as JSON.
// It prints the calls that it ran with the final text, or else the error's status and message.

import Anthropic from "@anthropic-ai/sdk";
import console from "node:console";
import process from "node:process";
import OpenAI from "openai";

const [url, api, written] = process.argv.slice(2);
const { stream, ...request } = JSON.parse(written);
const options = { apiKey: "unused", defaultHeaders: { "x-outvet-contract": "shop" } };
const ran = [];

async function chat() {
  const { completions } = new OpenAI({ ...options, baseURL: `${url}/v1` }).chat;
  for (;;) {
    const whole = await (stream ? completions.stream(request).finalChatCompletion() : completions.create(request));
    const { message } = whole.choices[0];
    if (!message.tool_calls?.length) return message.content;
    request.messages.push(message);
    for (const call of message.tool_calls) {
      ran.push([call.id, JSON.parse(call.function.arguments).amount]);
      request.messages.push({ role: "tool", tool_call_id: call.id, content: "done" });
    }
  }
}

async function messages() {
  const { messages } = new Anthropic({ ...options, baseURL: url });
  for (;;) {
    const { content } = await (stream ? messages.stream(request).finalMessage() : messages.create(request));
    const calls = content.filter((block) => block.type === "tool_use");
    if (calls.length === 0) return content[0].text;
    ran.push(...calls.map((call) => [call.id, call.input.amount]));
    const results = calls.map((call) => ({ type: "tool_result", tool_use_id: call.id, content: "done" }));
    request.messages.push({ role: "assistant", content }, { role: "user", content: results });
  }
}

const outcome = await { chat, messages }[api]().then(
  (text) => ({ ran, text }),
  (error) => ({ status: error.status, message: error.message }),
);
console.log(JSON.stringify(outcome));
