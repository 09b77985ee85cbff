// Joins a job to the caller's OpenTelemetry trace.

import type * as Api from "@opentelemetry/api";

import { native } from "./native.js";

/** A span that has ended, with those under it. */
export interface EndedSpan {
  name: string;
  is_client: boolean;
  start_micros: number;
  end_micros: number;
  attributes: Api.Attributes;
  is_error: boolean;
  children: EndedSpan[];
}

/** Where every copy of the API keeps what a program has registered. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");

let loaded: typeof Api | null | undefined;
let flushesAtExit = false;

/** The span that is active when it is made. */
export class Trace {
  readonly #api = loadApi();
  readonly #context = this.#api?.context.active();

  constructor() {
    if (!flushesAtExit) process.on("exit", () => native.flushTraces());
    flushesAtExit = true;
  }

  /** What the addon is told. */
  options(): object {
    if (!this.#api || !this.#context) return {};
    const ids = this.#api.trace.getSpanContext(this.#context);
    const traceparent = ids ? `00-${ids.traceId}-${ids.spanId}-${ids.traceFlags.toString(16).padStart(2, "0")}` : "";
    return { trace: { traceparent, tracestate: ids?.traceState?.serialize() ?? "", has_sdk: registered()?.trace !== undefined } };
  }

  /** Gives the caller's SDK a span that has ended, and those under it. */
  record(ended: EndedSpan, context = this.#context): void {
    if (!this.#api || !context) return;
    const { trace, SpanKind, SpanStatusCode } = this.#api;
    const kind = ended.is_client ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const options = { kind, attributes: ended.attributes, startTime: toHrTime(ended.start_micros) };
    const span = trace.getTracer("outvet").startSpan(ended.name, options, context);
    if (ended.is_error) span.setStatus({ code: SpanStatusCode.ERROR });
    for (const child of ended.children) this.record(child, trace.setSpan(context, span));
    span.end(toHrTime(ended.end_micros));
  }
}

function registered(): { trace?: unknown } | undefined {
  return (globalThis as Record<symbol, { trace?: unknown } | undefined>)[REGISTRY];
}

/** A program that has registered nothing has no span, so the API is not loaded for it. */
function loadApi(): typeof Api | undefined {
  if (loaded === undefined && registered()) {
    try {
      // eslint-disable-next-line @typescript-eslint/no-require-imports -- it is optional, and needed at once
      loaded = require("@opentelemetry/api") as typeof Api;
    } catch {
      loaded = null;
    }
  }
  return loaded ?? undefined;
}

function toHrTime(micros: number): Api.HrTime {
  return [Math.floor(micros / 1e6), (micros % 1e6) * 1000];
}
