// The addon. Structures cross as JSON text. What a check gives is described in `report.rs`.

import { existsSync } from "node:fs";
import { join } from "node:path";

import { OutvetError } from "./errors.js";

export interface Compiled {
  addExpressions(rules: string): void;
  addFunction(id: string, at: string, isType: boolean): void;
  withTools(definitions: string): Compiled;
  traits(): { hasSchema: boolean; hasTools: boolean; lacksTools: boolean; attempts: number };
  derive(wanted: string): string;
  name(): string;
  warnings(): string;
  prompt(settings?: string): string;
  holdSources(sources?: string, messages?: string): Sources;
  check(buffer: Uint8Array, length: number, plan: Float64Array, settings?: string, sources?: Sources): string | null;
  checkMany(replies: string[], settings?: string, sources?: Sources): (string | null)[];
  checkCall(name: string, input: string, earlier: string, settings?: string, sources?: string): string;
  checkCalls(messages: string, all: boolean, settings?: string, sources?: string): string[];
  refuseNumber(written: string, isCall: boolean): string;
  beginCheck(buffer: Uint8Array, length: number, plan: Float64Array, settings?: string, sources?: Sources): string;
  resumeCheck(ticket: number, verdicts: string, plan: Float64Array, needsJson: boolean): string | null;
  abandonCheck(ticket: number): void;
  start(options: string, settings?: string): Run;
  extract(plan: string, settings?: string, sources?: string): Run;
}

/** The sources and the conversation of one call, indexed once for all its checks. The call has to release them. */
export interface Sources {
  release(): void;
}

export interface Run {
  takeSources(): Sources | null;
  step(): Promise<string>;
  answer(answer: string): void;
  cancel(): void;
}

export interface Tokens {
  id(): number;
}

interface Addon {
  Compiled: new (origin: string) => Compiled;
  Tokens: new (ask: (reply: { send(answer: string): void }) => void) => Tokens;
  calibrate(request: string): string;
  flushTraces(): void;
  command(argv: string[]): number;
}

const platform = `${process.platform}-${process.arch}`;
const file = join(__dirname, "..", "addons", `${platform}.node`);
if (!existsSync(file)) {
  throw new OutvetError(`this copy of outvet has no addon for ${platform}; install it from source, and do not bundle it`);
}

// eslint-disable-next-line @typescript-eslint/no-require-imports -- an addon cannot be imported
export const native = require(file) as Addon;
