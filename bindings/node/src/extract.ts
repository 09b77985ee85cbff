// Follows an extraction that the addon drives, and does the steps that need JavaScript.

import { createReadStream } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { type Failure, UsageError, fromFailure, guarded } from "./errors.js";
import type { ExtractOptions, ExtractedRecord, Extraction, Inputs, Progress } from "./extract-types.js";
import { parse, requireText, stringify } from "./json.js";
import type { Compiled, Sources } from "./native.js";
import { EXTRACT, kindOf, repairsOf, ruleContextOf, settingsOf, transportOf } from "./options.js";
import { type HostRule, Round, type Site } from "./rules.js";
import { abortable } from "./signal.js";
import { type EndedSpan, Trace } from "./trace.js";
import type { Cost, Usage } from "./types.js";

type Step =
  | { type: "document" }
  | { type: "judge"; sites: Site[]; text: string }
  | { type: "progress"; counts: Progress }
  | { type: "span"; span: EndedSpan }
  | { type: "extracted"; counts: Progress; usage: Usage; cost?: Cost }
  | { type: "failure"; failure: Failure };

const WRONG_INPUTS = "the inputs must all be paths, or all be pairs of an id and a text or bytes";

/** However it ends, the requests have stopped and the folder is free. */
export async function extract<Value>(
  compiled: Compiled,
  rulesWith: ((sources: Sources) => readonly HostRule[]) | undefined,
  inputs: Inputs,
  options: ExtractOptions,
): Promise<Extraction<Value>> {
  const settings = settingsOf(options, EXTRACT);
  const { signal, onProgress } = options;
  // The working directory may change before the records are read.
  const out = resolve(pathOf(options.out, "the option `out`"));
  const sources = options.sources && stringify(options.sources);
  const items = itemsOf(inputs);

  async function judge(sites: Site[], text: string): Promise<string> {
    const held = guarded(() => compiled.holdSources(sources, stringify([{ role: "user", content: text }])));
    try {
      return await abortable(new Round(rulesWith?.(held) ?? [], ruleContextOf(options)).judgeAsync(sites), signal);
    } finally {
      held.release();
    }
  }

  signal?.throwIfAborted();
  const first = await abortable(items.next(), signal);
  if (first.done) throw new UsageError("there is no document to extract from");
  const paths = isPath(first.value) ? await abortable(pathsOf(first.value, items), signal) : undefined;
  const trace = new Trace();
  const plan = stringify({ ...planOf(options, trace), out, paths, has_rules: rulesWith !== undefined });
  const job = guarded(() => compiled.extract(plan, settings, sources));
  const answer = (json: string) => guarded(() => job.answer(json));
  const cancel = () => job.cancel();
  let unread: typeof first | undefined = first;
  try {
    signal?.addEventListener("abort", cancel);
    for (;;) {
      const step = parse<Step>(await guarded(() => job.step()));
      signal?.throwIfAborted();
      switch (step.type) {
        case "document": {
          const next = unread ?? (await abortable(items.next(), signal));
          unread = undefined;
          answer(stringify({ document: next.done ? null : documentOf(next.value) }));
          break;
        }
        case "judge":
          answer(`{"verdicts":${await judge(step.sites, step.text)}}`);
          break;
        case "progress":
          await abortable(onProgress?.(step.counts), signal);
          break;
        case "span":
          trace.record(step.span);
          break;
        case "extracted": {
          const spent = step.cost === undefined ? { usage: step.usage } : { usage: step.usage, cost: step.cost };
          return { out, ...step.counts, ...spent, [Symbol.asyncIterator]: () => recordsIn<Value>(out) };
        }
        case "failure":
          throw fromFailure(step.failure);
      }
    }
  } finally {
    cancel();
    signal?.removeEventListener("abort", cancel);
    // It is not awaited, since the caller's generator may be waiting for ever.
    items.return().catch(() => undefined);
    // A job that has ended gives this step for ever.
    while (parse<Step>(await job.step()).type !== "failure");
  }
}

function planOf(options: ExtractOptions, trace: Trace): object {
  const { concurrency, threshold, field, id, encoding } = options;
  return {
    ...{ concurrency, threshold, field, id, encoding },
    second_models: options.secondModels,
    context_tokens: options.contextTokens,
    total_cost_budget: options.totalCostBudget,
    params: options.params,
    repairs: repairsOf(options.repairs),
    report_progress: options.onProgress !== undefined,
    run: { ...transportOf(options), ...trace.options() },
  };
}

async function* itemsOf(inputs: Inputs): AsyncGenerator<unknown, void> {
  if (isPath(inputs)) yield inputs;
  else if (Symbol.iterator in Object(inputs) || Symbol.asyncIterator in Object(inputs)) yield* inputs;
  else throw new TypeError(WRONG_INPUTS);
}

function isPath(input: unknown): input is string | URL {
  return typeof input === "string" || input instanceof URL;
}

export function pathOf(path: unknown, what: string): string {
  return requireText(path instanceof URL ? fileURLToPath(path) : path, what);
}

async function pathsOf(first: unknown, rest: AsyncIterable<unknown>): Promise<string[]> {
  const paths = [first];
  for await (const path of rest) paths.push(path);
  if (!paths.every(isPath)) throw new TypeError(WRONG_INPUTS);
  return paths.map((path) => pathOf(path, "a path"));
}

function documentOf(pair: unknown): object {
  const [name, content] = Array.isArray(pair) && pair.length === 2 ? (pair as unknown[]) : [];
  if (typeof name !== "string" && typeof name !== "number") throw new TypeError(WRONG_INPUTS);
  const id = String(name);
  if (content instanceof Uint8Array) return { id, data: Buffer.from(content).toString("base64") };
  if (typeof content !== "string") return { id, error: `the document is of type ${kindOf(content)}, and not a text or bytes` };
  return content.isWellFormed() ? { id, text: content } : { id, error: "the text has a lone surrogate" };
}

/** `readline` would end a line at U+2028 too, which a JSON string may hold. */
async function* recordsIn<Value>(folder: string): AsyncGenerator<ExtractedRecord<Value>, void> {
  let unfinished = "";
  for await (const chunk of createReadStream(join(folder, "results.jsonl"), "utf8") as AsyncIterable<string>) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) yield parse<ExtractedRecord<Value>>(line);
  }
}
