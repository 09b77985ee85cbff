// A Zod schema as a contract's type.

import type { HostType, Validation } from "../schema.js";
import type { Json, StandardSchema } from "../types.js";
import { unknownKeyFinder } from "../unknown-keys.js";
import { whenReady } from "../waiting.js";
import { withGuards } from "./guards.js";
import { type ZodIssue, faultsOf, noteStockWording } from "./issues.js";
import { CONVERSION, finish } from "./json-schema.js";
import { asJson, isTransform, withoutTransforms } from "./settled.js";
import { requireSupported } from "./supported.js";
import { type ZodNode, checksOf, childrenOf, contains, isPreprocess } from "./tree.js";
import { withoutUnread } from "./unread.js";

type ZodResult = { success: true; data: unknown } | { success: false; error: { issues: ZodIssue[] } };

interface Parser {
  safeParse(value: unknown, context: object): ZodResult;
  safeParseAsync(value: unknown, context: object): Promise<ZodResult>;
}

const CONTEXT = { error: noteStockWording };

export function isZod(schema: object): schema is ZodNode {
  return "_zod" in schema && "safeParseAsync" in schema;
}

/** `convert` asks Zod for the JSON Schema, with the given options. */
export function zodType(
  schema: ZodNode,
  convert: (options: Record<string, unknown>) => object,
  typeOf: (other: StandardSchema) => HostType,
): HostType {
  requireSupported(schema);
  const { jsonSchema, preprocessed, leavesChecksToZod } = finish(convert(CONVERSION));
  const judge = withGuards(schema);
  const settler = contains(schema, isTransform) ? withoutTransforms(judge) : undefined;
  // A `preprocess` function may change its argument, which is still needed to tell what has changed.
  const inputFor = contains(schema, isPreprocess) ? structuredClone : (json: Json) => json;
  return {
    jsonSchema,
    unsaved: () => [
      ...(contains(schema, runsAuthorsCode) ? ["the schema's refinements and transforms"] : []),
      ...(leavesChecksToZod ? ["the checks that JSON Schema cannot state"] : []),
    ],
    ofItems(keys) {
      const item = itemAt(schema, keys) as { array?(): StandardSchema } | undefined;
      return item?.array && typeOf(item.array());
    },
    unknownKeys: unknownKeyFinder(jsonSchema, preprocessed),
    validate(json, canWait) {
      // Zod's `validate` starts an async refinement twice, and leaves the first one's rejection unhandled.
      const parser = judge as unknown as Parser;
      const input = inputFor(json);
      return whenReady(canWait ? parser.safeParseAsync(input, CONTEXT) : parser.safeParse(input, CONTEXT), validationOf);
    },
    settle(json, output, reads, canWait) {
      const settled = settler?._zod.run({ value: inputFor(json), issues: [] }, { async: canWait });
      return whenReady<{ value: unknown }, Json>(settled ?? { value: output }, ({ value }) => {
        const whole = value === undefined ? json : (asJson(value, json) as Json);
        return settler ? (asJson(withoutUnread(whole, json, [schema], reads), json) as Json) : whole;
      });
    },
  };
}

function runsAuthorsCode(node: ZodNode): boolean {
  return node._zod.def.type === "pipe" || checksOf(node).some(({ check, fn }) => check === "custom" || fn);
}

/** The element of the list that `keys` lead to. Below a pipe or a union, it may not be what makes the value's items. */
function itemAt(node: ZodNode | undefined, keys: string[]): ZodNode | undefined {
  if (!node) return undefined;
  const { type, element, shape = {} } = node._zod.def;
  const [key, ...rest] = keys;
  if (["optional", "nullable", "default", "readonly", "lazy"].includes(type)) return itemAt(childrenOf(node)[0]?.[1], keys);
  if (key === undefined) return type === "array" ? element : undefined;
  return Object.hasOwn(shape, key) ? itemAt(shape[key], rest) : undefined;
}

function validationOf(result: ZodResult): Validation {
  return result.success ? { value: result.data, faults: [] } : { faults: result.error.issues.flatMap(faultsOf) };
}
