// What the server sends. Values travel as text, so that JavaScript never rounds a number.

export interface Row {
  path: string;
  kind: "string" | "number" | "boolean" | "null";
  text: string;
  /** The model's value as JSON, where this one differs. */
  was?: string;
  score?: number;
  /** Code points of the source. */
  span?: [start: number, end: number];
  doubts: string[];
  errors: string[];
}

/** A value, with what the contract says of it. */
export interface Sheet {
  json: string;
  rows: Row[];
  /** The errors and doubts that belong to no one row. */
  errors: string[];
  doubts: string[];
  valid: boolean;
  /** Whether it is another value than the model's. */
  changed: boolean;
}

export interface Progress {
  total: number;
  decided: number;
  /** The place of the next document that has no decision, or `total`. */
  next: number;
  /** Why the table could not be written. */
  trouble?: string;
}

export interface Shown {
  place: number;
  id: string;
  /** Changes with the id, the source and the model's value. */
  version: string;
  sampled: boolean;
  status: "accepted" | "review" | "failed";
  verdict?: "accepted" | "corrected" | "rejected";
  text: string;
  attachment?: Attachment;
  sheet: Sheet;
}

export interface Attachment {
  media_type: string;
  data?: string;
  url?: string;
}

/** What is being typed: into a row, or without one into the whole JSON. */
export interface Typing {
  row?: number;
  text: string;
}

/** The work on a document that is not yet a decision. */
export interface Draft {
  json?: string;
  typing?: Typing;
}
