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

export interface Checked {
  report: {
    valid: boolean;
    stage: string;
    errors: Issue[];
    warnings: Issue[];
    repairs: { type: string; path: string; written?: string; value?: string }[];
    feedback?: string;
  };
  value: string | null;
  /** In bytes of UTF-8, for the errors and then the warnings. */
  spans: [number, number][];
}

export interface Enforcement {
  providers: string[];
  rows: { path: string; constraint: string; status: Record<string, string> }[];
}

export interface Inspection {
  problems: Problem[];
  warnings: Problem[];
  unbound?: string | null;
  enforcement?: Enforcement;
  checked?: Checked;
  schema?: string;
  prompt?: string;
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
  set(text: string): void;
  mark(marks: Mark[]): void;
  select(mark: Mark): void;
}

export type CreateEditor = (parent: HTMLElement, label: string, onChange: () => void) => Editor;
