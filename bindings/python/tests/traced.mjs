// One run or extraction under a span of the caller's, for test_traces.py. It prints the spans that its own SDK got.

import process from "node:process";

import { trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";

import { Contract } from "../../node/dist/index.js";

const [path, prompt, out] = process.argv.slice(2);
const memory = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(memory)] }).register();

const contract = Contract.load(path);
const model = "openai-chat:m";
await trace.getTracer("app").startActiveSpan("caller", async (span) => {
  await (out ? contract.extract([["a", prompt]], { model, out }) : contract.run(prompt, { model }));
  span.end();
});

const spans = memory.getFinishedSpans().map((span) => ({
  name: span.name,
  trace: span.spanContext().traceId,
  id: span.spanContext().spanId,
  parent: span.parentSpanContext?.spanId ?? null,
  ...span.attributes,
}));
process.stdout.write(JSON.stringify(spans));
process.exit(0);
