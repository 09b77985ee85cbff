// What the gateway's playground routes send, what the page stores, and what an editor can do.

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

export type IssueList = "errors" | "review" | "warnings";

export interface Checked {
  report: {
    valid: boolean;
    stage: string;
    errors: Issue[];
    review?: Issue[];
    warnings: Issue[];
    repairs: { type: string; path: string }[];
    evidence?: Span[];
    feedback?: string;
  };
  value: string | null;
  /** What to underline for each issue of a list, in bytes of UTF-8. */
  marks: Record<IssueList, [number, number][]>;
  /** What each repair changed. */
  changes: string[];
  /** Of the whole report, of which `report` may hold only the start. A stage counts its errors. */
  counts: Record<IssueList | "evidence" | "syntax" | "schema" | "semantic", Count>;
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

/** A warning has a `wait`, in seconds, if the request is sent again after it. */
export type RunEvent = Attempt | { warning: string; wait?: number } | { done: true; error: string | null };

/** All that can be typed or chosen for one contract. */
export interface Work {
  contract: string;
  reply: string;
  params: string;
  source: string;
  prompt: string;
  provider: string;
}

export interface Example extends Partial<Work> {
  name: string;
  /** The contract's name at the gateway, if it is served. */
  served?: string;
}

export interface Catalogue {
  model: string;
  providers: string[];
  examples: Example[];
}

/** Browsers hold drafts in this form, so it may only gain optional fields. */
export interface Draft {
  name: string;
  served?: string;
  /** What the edits began from. */
  original: Work;
  work: Work;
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
  /** Starts another document, which undo cannot leave. It is not reported as a change. */
  set(text: string): void;
  mark(marks: Mark[]): void;
  select(mark: Mark): void;
}

export type CreateEditor = (parent: HTMLElement, label: string, onChange: () => void) => Editor;
