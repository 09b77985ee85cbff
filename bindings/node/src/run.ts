// Follows a run that the addon drives, and does the steps that need JavaScript.

import { type OwnClient, type Question, type SdkStream, ownClient, requireReply } from "./client.js";
import { type Ending, type Failure, ProviderError, RunError, fromFailure, guarded, reasonOf } from "./errors.js";
import { parse, stringify } from "./json.js";
import type { Compiled, Sources } from "./native.js";
import { RUN, ruleContextOf, settingsOf, transportOf, turnsOf } from "./options.js";
import { toAttempt, toResult } from "./results.js";
import { type HostRule, Round, type Site } from "./rules.js";
import { ANSWER, type Script } from "./script.js";
import { abortable } from "./signal.js";
import { type EndedSpan, Trace } from "./trace.js";
import type { Attempt, Conversation, ItemOf, Json, Prompt, Provisional, RunOptions, RunResult, StreamEvent } from "./types.js";

type Step =
  | { type: "request" | "read" | "close" }
  | { type: "judge"; sites: Site[] }
  | { type: "reset"; attempt: number }
  | { type: "partial"; value: Json }
  | { type: "item"; path: string; value: Json }
  | { type: "warning" }
  | { type: "span"; span: EndedSpan }
  | { type: "attempt"; attempt: Attempt; response: string | null }
  | { type: "done"; result: RunResult | (Ending & { ok: false }); conversation: Conversation; responses: (string | null)[] }
  | { type: "failure"; failure: Failure };

/** Takes a path and the JSON there, and gives a list of its typed value if that passes. */
type CheckItem<T> = (path: string, item: Json, sources: Sources | undefined) => Promise<[ItemOf<T>] | undefined>;

/** Yields what is provisional, if there is a `checkItem`, and returns the result. However it ends, the run ends with it. */
export async function* follow<T, Input>(
  compiled: Compiled,
  rulesWith: (sources: Sources | undefined) => readonly HostRule[],
  prompt: Prompt,
  options: RunOptions,
  script: Script | undefined,
  checkItem?: CheckItem<T>,
): AsyncGenerator<StreamEvent<T, Input>, RunResult<T>> {
  const settings = settingsOf(options, RUN);
  const { signal, onAttempt } = options;
  const context = ruleContextOf(options);
  const client = options.client && ownClient(options.client, options);
  const trace = new Trace();
  const plan = stringify({
    ...(client?.options ?? transportOf(options)),
    ...(script && { client: "scripted" }),
    ...turnsOf(prompt, options),
    ...trace.options(),
    stream: checkItem !== undefined,
    report_attempts: onAttempt !== undefined,
  });
  signal?.throwIfAborted();
  const run = guarded(() => compiled.start(plan, settings));
  const sources = run.takeSources() ?? undefined;
  const rules = rulesWith(sources);
  const answer = (json: string) => guarded(() => run.answer(json));
  // The signal has to stop the request even while nobody is reading the stream.
  const cancel = () => run.cancel();
  let round = new Round<T>(rules, context);
  let thrown: ErrorOptions | undefined;
  let attempts = 0;
  let stream: SdkStream | undefined;
  let events: AsyncIterator<unknown, unknown> | undefined;

  async function ask(own: OwnClient, question: Question): Promise<object> {
    let reply;
    thrown = undefined;
    try {
      reply = await own.ask(question);
    } catch (cause) {
      return failed(own, cause);
    }
    if (!question.sdk?.stream || !(Symbol.asyncIterator in Object(reply))) {
      return { returned: { value: requireReply(reply), secrets: own.secrets() } };
    }
    stream = reply as SdkStream;
    events = stream[Symbol.asyncIterator]();
    return { opened: { secrets: own.secrets() } };
  }

  async function read(own: OwnClient): Promise<object | string> {
    try {
      const next = await events?.next();
      return !next || next.done ? "end" : { event: next.value };
    } catch (cause) {
      return failed(own, cause);
    }
  }

  function failed(own: OwnClient, cause: unknown): object {
    thrown = { cause };
    const status = (cause as { status?: unknown } | undefined)?.status;
    const isHttp = typeof status === "number" && Number.isInteger(status) && status >= 100 && status < 600;
    return { error: { message: reasonOf(cause), status: isHttp ? status : undefined, secrets: own.secrets() } };
  }

  try {
    signal?.addEventListener("abort", cancel);
    for (;;) {
      const text = await guarded(() => run.step());
      signal?.throwIfAborted();
      const step = parse<Step>(text);
      switch (step.type) {
        case "request":
          if (script) answer(stringify(script[ANSWER](parse<Question>(text).request)));
          // Parsed again without BigInt, which no SDK can send. The schema in it is only a hint.
          if (client) answer(stringify(await abortable(ask(client, JSON.parse(text) as Question), signal)));
          break;
        case "read":
          if (client) answer(stringify(await abortable(read(client), signal)));
          break;
        case "close":
          stream?.controller?.abort();
          break;
        case "judge":
          round = new Round(rules, context);
          answer(`{"verdicts":${await abortable(round.judgeAsync(step.sites), signal)}}`);
          break;
        case "attempt":
          await abortable(onAttempt?.(toAttempt(step.attempt, step.response), ++attempts), signal);
          break;
        case "partial":
          yield { type: "partial", provisional: step.value as Provisional<Input> };
          break;
        case "item": {
          const event = { type: "item", path: step.path, provisional: step.value } as const;
          const items = await checkItem?.(step.path, step.value, sources);
          yield items ? { ...event, valid: true, item: items[0] } : event;
          break;
        }
        case "reset":
          yield step;
          break;
        case "span":
          trace.record(step.span);
          break;
        case "warning":
          // The result lists it.
          break;
        case "failure":
          throw fromFailure(step.failure);
        case "done": {
          const { result, conversation, responses } = step;
          result.attempts = result.attempts.map((attempt, place) => toAttempt(attempt, responses[place]));
          if (result.ok) return toResult(result, conversation, round.finish);
          if (result.outcome === "provider_error") throw new ProviderError(result, conversation, thrown);
          throw new RunError(result, conversation);
        }
      }
    }
  } finally {
    cancel();
    sources?.release();
    stream?.controller?.abort();
    signal?.removeEventListener("abort", cancel);
  }
}
