// The AI SDK's own mock model with a script, and each way to run one.

import { type ModelMessage, ToolLoopAgent, generateText, simulateReadableStream, streamText } from "ai";
import { MockLanguageModelV4 } from "ai/test";

type StreamPart = Awaited<ReturnType<MockLanguageModelV4["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;
export type Settings = Omit<Parameters<typeof generateText>[0], "prompt" | "messages">;

/** A tool's name and its arguments as the model writes them. */
export type Call = [string, string];

/** Text, or calls, or both. */
type Turn = string | Call[] | { text: string; calls?: Call[]; finish?: "stop" | "length" };

const usage = {
  inputTokens: { total: 10, noCache: 10, cacheRead: undefined, cacheWrite: undefined },
  outputTokens: { total: 1, text: 1, reasoning: undefined },
};

/** Plays the turns in order, repeating the last. `prompts` has what it was asked, as JSON. */
export function scripted(...turns: Turn[]) {
  const prompts: string[] = [];
  function next(prompt: unknown) {
    const turn = turns[prompts.push(JSON.stringify(prompt)) - 1] ?? turns.at(-1) ?? "";
    const { text, calls = [], finish } = typeof turn === "string" ? { text: turn } : Array.isArray(turn) ? { text: "", calls: turn } : turn;
    const parts = calls.map(
      ([toolName, input], place) => ({ type: "tool-call", toolCallId: `${prompts.length}.${place}`, toolName, input }) as const,
    );
    const unified = finish ?? (calls.length > 0 ? "tool-calls" : "stop");
    return { text, parts, end: { usage, finishReason: { unified, raw: undefined } } as const };
  }
  const model = new MockLanguageModelV4({
    doGenerate({ prompt }) {
      const { text, parts, end } = next(prompt);
      return Promise.resolve({ content: [{ type: "text", text }, ...parts], ...end, warnings: [] });
    },
    doStream({ prompt }) {
      const { text, parts, end } = next(prompt);
      const deltas = [...text].map((delta) => ({ type: "text-delta", id: "t", delta }) as const);
      const chunks: StreamPart[] = [{ type: "text-start", id: "t" }, ...deltas, { type: "text-end", id: "t" }, ...parts];
      chunks.push({ type: "finish", ...end });
      return Promise.resolve({ stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }) });
    },
  });
  return { model, prompts };
}

export interface Ended {
  text: string;
  responseMessages: ModelMessage[];
  totalUsage: { inputTokens: number | undefined };
}

async function read(result: Pick<ReturnType<typeof streamText>, "fullStream" | "responseMessages" | "totalUsage">): Promise<Ended> {
  let text = "";
  for await (const part of result.fullStream) {
    if (part.type === "error") throw part.error;
    if (part.type === "text-delta") text += part.text;
  }
  return { text, responseMessages: await result.responseMessages, totalUsage: await result.totalUsage };
}

const agent = (settings: Settings) => new ToolLoopAgent({ ...settings, onError() {} } as never);

export const WAYS: Record<string, (settings: Settings, messages: ModelMessage[]) => Promise<Ended>> = {
  generateText: (settings, messages) => generateText({ ...settings, messages }),
  streamText: (settings, messages) => read(streamText({ ...settings, messages, onError() {} } as never)),
  "an agent": (settings, messages) => agent(settings).generate({ messages }),
  "an agent's stream": async (settings, messages) => read((await agent(settings).stream({ messages })) as never),
};
