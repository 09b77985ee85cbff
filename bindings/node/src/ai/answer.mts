// Asks the model again until its final answer satisfies the contract.

import type { wrapLanguageModel } from "ai";

import { type Ending, RunError } from "../errors.js";
import { stringify } from "../json.js";
import type { Attempt, Message, Turn, Usage } from "../types.js";
import type { Checker } from "./checker.mjs";

type Model = ReturnType<typeof wrapLanguageModel>;
type Request = Parameters<Model["doGenerate"]>[0];
export type Prompt = Request["prompt"];
export type Generated = Awaited<ReturnType<Model["doGenerate"]>>;
export type StreamPart = Awaited<ReturnType<Model["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;
type Tokens = Generated["usage"];

/** One reply of the model's. */
export interface Draft {
  text: string;
  hasCalls: boolean;
  /** Missing if the stream broke. */
  end: Pick<Generated, "finishReason" | "usage"> | undefined;
}

/** The last reply, with the tokens of all. It has `text` only if it is a final answer, which is then the checked JSON. */
export async function settle<Reply extends Draft>(
  checker: Checker,
  history: readonly Turn[],
  request: Request,
  ask: (prompt: Prompt) => Promise<Reply>,
): Promise<{ draft: Reply; text?: string; usage: Tokens }> {
  const attempts: Attempt[] = [];
  const spent: Tokens[] = [];
  const ended = (outcome: Ending["outcome"]) =>
    new RunError({ outcome, attempts, usage: toUsage(sum(spent)) }, { messages: history as readonly Message[] });
  let { prompt } = request;
  while (attempts.length < checker.attempts) {
    const draft = await ask(prompt);
    if (draft.end) spent.push(draft.end.usage);
    const finish = draft.end?.finishReason.unified;
    if (!draft.end || draft.hasCalls || finish === "error" || finish === "interrupted") return { draft, usage: sum(spent) };
    if (finish === "length") throw ended("truncated");
    if (finish === "content-filter") throw ended("filtered");
    const reply = draft.text.toWellFormed();
    const report = await checker.checkAnswer(reply, history, request.abortSignal);
    if (report.valid) return { draft, text: stringify(report.json), usage: sum(spent) };
    attempts.push({ reply, report, usage: toUsage(draft.end.usage) });
    if (report.needsReview) throw ended("review");
    // Providers refuse an empty turn.
    const written: Prompt = reply.trim() === "" ? [] : [{ role: "assistant", content: [{ type: "text", text: reply }] }];
    prompt = [...prompt, ...written, { role: "user", content: [{ type: "text", text: report.feedback }] }];
  }
  throw ended("exhausted");
}

function sum(all: readonly Tokens[]): Tokens {
  const [first] = all;
  if (first && all.length === 1) return first;
  const total = (count: (tokens: Tokens) => number | undefined) => {
    const known = all.flatMap((tokens) => count(tokens) ?? []);
    return known.length > 0 ? known.reduce((left, right) => left + right) : undefined;
  };
  const input = (key: keyof Tokens["inputTokens"]) => total(({ inputTokens }) => inputTokens[key]);
  const output = (key: keyof Tokens["outputTokens"]) => total(({ outputTokens }) => outputTokens[key]);
  return {
    inputTokens: {
      total: input("total"),
      noCache: input("noCache"),
      cacheRead: input("cacheRead"),
      cacheWrite: input("cacheWrite"),
    },
    outputTokens: { total: output("total"), text: output("text"), reasoning: output("reasoning") },
  };
}

function toUsage({ inputTokens, outputTokens }: Tokens): Usage {
  return { input_tokens: inputTokens.total ?? 0, output_tokens: outputTokens.total ?? 0 };
}
