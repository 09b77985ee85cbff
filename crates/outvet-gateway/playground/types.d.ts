// What the gateway's playground routes send, and what an editor can do.

export interface Problem {
  message: string;
  suggestion?: string;
  line?: number;
  column?: number;
}

export interface Issue {
  stage: string;
  path: string;
  message: string;
  suggestions: string[];
}

/** It counts code points. */
export interface Span {
  path: string;
  start: number;
  end: number;
  text: string;
}

export interface Count {
  found: number;
  /** The check itself stopped listing them. */
  may_be_more: boolean;
}

export interface Checked {
  report: {
    valid: boolean;
    stage: string;
    errors: Issue[];
    warnings: Issue[];
    repairs: { type: string; path: string; written?: string; value?: string }[];
    evidence?: Span[];
    feedback?: string;
  };
  value: string | null;
  /** In bytes of UTF-8, for the errors and then the warnings. */
  spans: [number, number][];
  /** Of the whole report, of which `report` may hold only the start. A stage counts its errors. */
  counts: Record<"errors" | "warnings" | "evidence" | "syntax" | "schema" | "semantic", Count>;
}

export interface Enforcement {
  providers: string[];
  rows: { path: string; constraint: string; status: Record<string, string> }[];
  left_out: number;
}

export type Prompt = { text: string; is_sent: boolean } | { error: string };

export interface Inspection {
  problems: Problem[];
  warnings: Problem[];
  /** What is wrong with the files of the served contract that was opened. */
  error_on_disk?: string | null;
  has_evidence?: boolean;
  unbound?: string | null;
  enforcement?: Enforcement;
  checked?: Checked;
  schema?: string;
  prompt?: Prompt;
}

export interface Attempt {
  reply: string;
  usage: { input_tokens: number; output_tokens: number };
  seconds: number;
  checked: Checked;
}

export interface Example {
  name: string;
  served?: string;
  contract: string;
  reply: string;
  params: string;
  source: string;
  prompt: string;
}

/** Places count UTF-16 units. */
export interface Mark {
  from: number;
  to: number;
  severity: "error" | "warning";
  message: string;
}

export interface Editor {
  text(): string;
  /** Starts another document, which undo cannot leave. */
  set(text: string): void;
  mark(marks: Mark[]): void;
  select(mark: Mark): void;
}

export type CreateEditor = (parent: HTMLElement, label: string, onChange: () => void) => Editor;
