// Takes the TypeScript client through the reference server, and prints what it saw.
//   node tour.mjs URL, or node tour.mjs COMMAND…
import console from "node:console";
import process from "node:process";
import { URL } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const [target, ...args] = process.argv.slice(2);
const transport = target.startsWith("http://")
  ? new StreamableHTTPClientTransport(new URL(target))
  : new StdioClientTransport({ command: target, args });
const capabilities = { sampling: {}, elicitation: { form: {} }, roots: {} };
const client = new Client({ name: "tour", version: "1" }, { capabilities });
client.setRequestHandler(types.CreateMessageRequestSchema, ({ params }) => ({
  model: "echo",
  role: "assistant",
  content: params.messages[0].content,
}));
client.setRequestHandler(types.ElicitRequestSchema, () => ({ action: "accept", content: { name: "Ada" } }));
client.setRequestHandler(types.ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///shop", name: "shop" }] }));
const logged = new Promise((resolve) => client.setNotificationHandler(types.LoggingMessageNotificationSchema, resolve));
await client.connect(transport);

const call = (name, values = {}, options) => client.callTool({ name, arguments: values }, undefined, options);
const progress = [];
const seen = {
  server: [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()],
  tools: await client.listTools(),
  prompt: await client.getPrompt({ name: "args-prompt", arguments: { city: "Seoul" } }),
  resources: await client.listResources(),
  unknown: await client.request({ method: "no/such" }, types.EmptyResultSchema).catch((error) => error.code),
  image: await call("get-tiny-image"),
  structured: await call("get-structured-content", { location: "Chicago" }),
  sampled: await call("trigger-sampling-request", { prompt: "Hello" }),
  elicited: await call("trigger-elicitation-request"),
  roots: await call("get-roots-list"),
  slow: await call("trigger-long-running-operation", { duration: 0.3, steps: 3 }, { onprogress: (step) => progress.push(step) }),
  // The client may handle the response before the last step.
  progress: progress.slice(0, 1),
  sum: await call("get-sum", { a: 1, b: 2 }),
  refused: await call("get-sum", { a: 1, b: 200 }),
};
await call("toggle-simulated-logging");
seen.log = (await logged).method;
await call("toggle-simulated-logging");
console.log(JSON.stringify(seen));
await transport.terminateSession?.();
await client.close();
