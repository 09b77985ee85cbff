// Standard Schemas: the JSON Schema of their input, and their own validation.

import { ContractError, reasonOf } from "./errors.js";
import type { StandardSchema } from "./types.js";

export interface SchemaIssue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

export interface Validation {
  value?: unknown;
  issues?: readonly SchemaIssue[];
}

export type Validate = (value: unknown, canWait: boolean) => Validation | PromiseLike<Validation>;

type ZodResult = { success: true; data: unknown } | { success: false; error: { issues: SchemaIssue[] } };

interface Zod {
  safeParse(value: unknown): ZodResult;
  safeParseAsync(value: unknown): Promise<ZodResult>;
}

export function jsonSchemaOf(schema: StandardSchema): object {
  const standard = (schema as Partial<StandardSchema> | undefined)?.["~standard"];
  if (typeof standard?.validate !== "function" || typeof standard.jsonSchema?.input !== "function") {
    throw new TypeError("the schema must be a Standard Schema that can give JSON Schema, as in Zod 4.2 and later");
  }
  // Valibot would refuse a schema with a refinement. It loses nothing by leaving it out, since `validate` runs it.
  const libraryOptions = standard.vendor === "valibot" ? { errorMode: "ignore" } : undefined;
  try {
    return standard.jsonSchema.input({ target: "draft-2020-12", libraryOptions });
  } catch (cause) {
    const message = `the schema has no JSON Schema form: ${reasonOf(cause)}`;
    throw new ContractError(message, [{ message }], { cause });
  }
}

export function validatorOf(schema: StandardSchema): Validate {
  const standard = schema["~standard"];
  if (standard.vendor !== "zod" || !("safeParseAsync" in schema)) {
    return (value) => standard.validate(value) as Validation | PromiseLike<Validation>;
  }
  // Zod's `validate` starts an async refinement twice, and leaves the first one's rejection unhandled.
  const zod = schema as unknown as Zod;
  const read = (result: ZodResult) => (result.success ? { value: result.data } : { issues: result.error.issues });
  return (value, canWait) => (canWait ? zod.safeParseAsync(value).then(read) : read(zod.safeParse(value)));
}

/** Whether Zod threw because it met a promise in a synchronous parse. */
export function isZodWaiting(thrown: unknown): boolean {
  return thrown instanceof Error && thrown.constructor.name === "$ZodAsyncError";
}
