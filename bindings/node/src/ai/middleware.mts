// Checks what the model gives in one step, before the SDK reads it.

import type { LanguageModelMiddleware } from "ai";

import { stringify } from "../json.js";
import type { Turn, ToolCall } from "../types.js";
import { type Draft, type Generated, type Prompt, type StreamPart, settle } from "./answer.mjs";
import type { Checker } from "./checker.mjs";
import { withPending } from "./history.mjs";

type Content = Generated["content"][number];

export function checking(checker: Checker, history: readonly Turn[]): LanguageModelMiddleware {
  return {
    async wrapGenerate({ model, params }) {
      async function ask(prompt: Prompt): Promise<Draft & { result: Generated }> {
        const result = await model.doGenerate({ ...params, prompt });
        const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("");
        return { result, text, hasCalls: result.content.some(isOwnCall), end: result };
      }

      async function askForAnswer(): Promise<Generated> {
        const { draft, text, usage } = await settle(checker, history, params, ask);
        const others = draft.result.content.filter(({ type }) => type !== "text");
        return { ...draft.result, usage, content: text === undefined ? others : [...others, { type: "text", text }] };
      }

      const result = await (checker.hasSchema ? askForAnswer() : model.doGenerate(params));
      const check = checkingCalls(checker, history);
      const content: Content[] = [];
      for (const part of result.content) content.push(await check(part));
      return { ...result, content };
    },

    async wrapStream({ model, params }) {
      async function ask(prompt: Prompt) {
        const result = await model.doStream({ ...params, prompt });
        const parts: StreamPart[] = [];
        for await (const part of result.stream) parts.push(part);
        const text = parts.map((part) => (part.type === "text-delta" ? part.delta : "")).join("");
        const end = parts.some(({ type }) => type === "error") ? undefined : parts.find((part) => part.type === "finish");
        return { result, parts, text, hasCalls: parts.some(isOwnCall), end };
      }

      async function askForAnswer() {
        const { draft, text, usage } = await settle(checker, history, params, ask);
        const parts = draft.parts.flatMap((part): StreamPart[] => {
          if (part.type === "finish") return [...partsOfText(text), { ...part, usage }];
          return part.type.startsWith("text-") ? [] : [part];
        });
        return { ...draft.result, stream: streamOf(parts) };
      }

      const result = await (checker.hasSchema ? askForAnswer() : model.doStream(params));
      const check = checkingCalls(checker, history);
      const checked = new TransformStream<StreamPart, StreamPart>({
        transform: async (part, out) => out.enqueue(await check(part)),
      });
      return { ...result, stream: result.stream.pipeThrough(checked) };
    },
  };
}

/** Takes the parts of one turn in order, and gives each call that passes its repaired arguments. */
function checkingCalls(checker: Checker, history: readonly Turn[]) {
  const pending: ToolCall[] = [];
  return async <Part extends Content | StreamPart>(part: Part): Promise<Part> => {
    if (!isOwnCall(part)) return part;
    // The SDK, too, reads no arguments as an empty object.
    const call = { id: part.toolCallId, name: part.toolName, arguments: part.input.trim() === "" ? "{}" : part.input };
    if (!checker.covers(call.name)) {
      pending.push(call);
      return part;
    }
    const report = await checker.checkCall(call, withPending(history, pending), { approved: true });
    if (!report.valid) return checker.remember(part, report);
    const input = stringify(report.value);
    pending.push({ ...call, arguments: input });
    return checker.remember({ ...part, input }, report);
  };
}

/** A call that the provider has not run itself. */
function isOwnCall(part: Content | StreamPart): part is Extract<Content, { type: "tool-call" }> {
  return part.type === "tool-call" && !part.providerExecuted;
}

function partsOfText(text: string | undefined): StreamPart[] {
  if (text === undefined) return [];
  const id = "answer";
  return [
    { type: "text-start", id },
    { type: "text-delta", id, delta: text },
    { type: "text-end", id },
  ];
}

function streamOf(parts: readonly StreamPart[]): ReadableStream<StreamPart> {
  return new ReadableStream({
    start(out) {
      for (const part of parts) out.enqueue(part);
      out.close();
    },
  });
}
