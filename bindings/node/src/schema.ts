// Standard Schemas: the JSON Schema of their input, and their own validation.

import { ContractError, reasonOf } from "./errors.js";
import type { JsonSchema } from "./keywords.js";
import type { Read } from "./reads.js";
import type { Json, StandardSchema } from "./types.js";
import { unknownKeyFinder } from "./unknown-keys.js";
import { type Eventually, whenReady } from "./waiting.js";
import { isZod, zodType } from "./zod/index.js";

/** One thing that is wrong, as the addon takes it. */
export interface Fault {
  message: string;
  suggestions?: readonly string[];
  path?: readonly (string | number)[];
  /** The path as a report has it, in place of `path`. */
  at?: string;
  warning?: boolean;
  /** The type of a JSON Schema error at the same path, whose wording this replaces. */
  rewords?: string;
  /** The id to report it under, if that is not the id of the rule that found it. */
  rule?: string;
  /** It is reported only if nothing else is wrong, since it might repeat that. */
  last_resort?: boolean;
}

/** The value counts only if there is no fault. */
export interface Validation {
  value?: unknown;
  faults: Fault[];
}

/** The caller's own schema, which gives the contract its JSON Schema and builds its values. */
export interface HostType {
  jsonSchema: JsonSchema;
  /** What it checks that the JSON Schema does not, in words. */
  unsaved(): string[];
  /** The type of a plain list of the items that `keys` lead to, if that can be told. */
  ofItems?(keys: string[]): HostType | undefined;
  unknownKeys(json: Json): Fault[];
  validate(json: Json, canWait: boolean): Eventually<Validation>;
  /** The JSON after the type's defaults and clean-up, given its `output`. With no change, it is `json` itself. */
  settle?(json: Json, output: unknown, reads: readonly Read[], canWait: boolean): Eventually<Json>;
}

interface StandardResult {
  value?: unknown;
  issues?: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[];
}

export function hostTypeOf(schema: StandardSchema): HostType {
  const standard = (schema as Partial<StandardSchema> | undefined)?.["~standard"];
  if (typeof standard?.validate !== "function" || typeof standard.jsonSchema?.input !== "function") {
    throw new TypeError("the schema must be a Standard Schema that can give JSON Schema, as in Zod 4.2 and later");
  }
  const convert = (libraryOptions?: Record<string, unknown>) => {
    try {
      return standard.jsonSchema.input({ target: "draft-2020-12", libraryOptions }) as JsonSchema;
    } catch (cause) {
      const message = `the schema has no JSON Schema form: ${reasonOf(cause)}`;
      throw new ContractError(message, [{ message }], { cause });
    }
  };
  if (standard.vendor === "zod" && isZod(schema)) return zodType(schema, convert, hostTypeOf);
  // Valibot would refuse a schema with a refinement. It loses nothing by leaving it out, since `validate` runs it.
  const jsonSchema = convert(standard.vendor === "valibot" ? { errorMode: "ignore" } : undefined);
  return {
    jsonSchema,
    unsaved: () => ["any check that the schema leaves out of its JSON Schema"],
    unknownKeys: unknownKeyFinder(jsonSchema),
    validate: (json) => whenReady(standard.validate(json) as Eventually<StandardResult>, validationOf),
  };
}

function validationOf(result: StandardResult): Validation {
  if (!result.issues) {
    if (!("value" in result)) throw new TypeError("it gave neither a value nor issues");
    return { value: result.value, faults: [] };
  }
  const faults = Array.from(result.issues, ({ message, path = [] }) => {
    const keys = Array.from(path, (step) => (typeof step === "object" ? step.key : step));
    return { message, path: keys.map((key) => (typeof key === "number" ? key : String(key))) };
  });
  return { faults: faults.length > 0 ? faults : [{ message: "This value breaks the rule `schema`." }] };
}
