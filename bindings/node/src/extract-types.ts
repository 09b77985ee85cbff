// The public types of extraction.

import type { Cost, Json, RunOptions, Span, Usage } from "./types.js";

/** An id, and a text or a file's bytes. For bytes, the id's extension tells the kind of file. */
export type InputDocument = readonly [id: string | number, content: string | Uint8Array];

/** Paths of files and folders, or documents in memory. */
export type Inputs = string | URL | Iterable<string | URL> | Iterable<InputDocument> | AsyncIterable<InputDocument>;

type OfOneRun = "client" | "conversation" | "attachments" | "onAttempt" | "approved" | "sources";

export interface ExtractOptions extends Omit<RunOptions, OfOneRun> {
  /** The folder for the results, and for what a later call needs to go on. */
  out: string | URL;
  /** Models whose agreement raises a field's score. */
  secondModels?: readonly string[];
  /** How many documents are worked on at once. */
  concurrency?: number;
  /** A document goes to review if a field's score is under it. */
  threshold?: number;
  /** The size of the model's context. A document that does not fit is read in parts. */
  contextTokens?: number;
  /** What the new replies may cost in all. A `BudgetError` stops the extraction there. */
  totalCostBudget?: number;
  /** The column of a JSONL or CSV file that holds the text; by default `text`. */
  field?: string;
  /** The column that holds the id; by default `id`. */
  id?: string;
  /** That of text files which are not in UTF-8. */
  encoding?: string;
  /** Sources beside `input`, which is the document. */
  sources?: Readonly<Record<string, string>>;
  /** Called after each document. */
  onProgress?: (progress: Progress) => unknown;
}

/** How many documents have ended with each status. */
export interface Progress {
  accepted: number;
  review: number;
  failed: number;
}

/** An extraction that has ended. Iterating over it reads the records from `out`, one at a time, in input order. */
export interface Extraction<Value = Json> extends Progress, AsyncIterable<ExtractedRecord<Value>> {
  out: string;
  usage: Usage;
  /** That of the new replies. Left out without `prices`. */
  cost?: Cost;
}

/** A document's line of `results.jsonl`. `value` is the checked JSON, before a schema's defaults and transforms. */
export type ExtractedRecord<Value = Json> = {
  id: string;
  /** One for each scalar. The score, from 0 to 1, ranks how likely it is to be right. */
  fields: { path: string; score: number; evidence?: Span }[];
  /** Why a person should look at it. */
  review: { path: string; reason: string }[];
  usage: Usage;
  cost?: Cost;
  /** What a person has decided in `outvet review`. */
  reviewed?: "accepted" | "corrected" | "rejected";
} & ({ status: "accepted" | "review"; value: Value; error?: undefined } | { status: "failed"; value?: undefined; error: string });

export interface CalibrateOptions {
  /** The share of accepted fields that may be wrong; by default 0.02. */
  maxError?: number;
  /** The expected value for each id. Without it, the folder's reviews are the labels. */
  labels?: Readonly<Record<string, unknown>>;
}

/** What `outvet calibrate --json` prints. The first four are `null` if no threshold is shown to be good enough. */
export interface Calibration {
  threshold: number | null;
  accepted: number | null;
  error: number | null;
  error_bound: number | null;
  accepted_documents?: number;
  labelled_documents: number;
  labelled_fields: number;
  labels_needed?: number;
}
