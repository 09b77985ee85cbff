// A type drops the keys that it does not know. This finds those that it must not be given.

import type { JsonSchema } from "./keywords.js";
import type { Fault } from "./schema.js";
import type { Json } from "./types.js";

type Path = (string | number)[];

/**
 * Unknown keys are refused in two places. In an object with no known key they are the whole answer, which would come
 * out empty. Below a `preprocessed` part they reach a function, which could put them where no rule has looked.
 */
export function unknownKeyFinder(root: JsonSchema, preprocessed = new Set<JsonSchema>()): (json: Json) => Fault[] {
  if (preprocessed.size === 0 && !canComeOutEmpty(root)) return () => [];

  /** The schemas, and all that they refer to or combine. */
  function expand(schemas: (JsonSchema | boolean | undefined)[]): JsonSchema[] {
    const found = new Set(schemas.filter((schema) => typeof schema === "object"));
    for (const { $ref, allOf = [], anyOf = [], oneOf = [] } of found) {
      if ($ref !== undefined) found.add(resolve(root, $ref));
      for (const member of [...allOf, ...anyOf, ...oneOf]) found.add(member);
    }
    return [...found];
  }

  // A place is made when a reply first reaches it, and is shared by all paths that lead to the same schemas.
  const numbers = new Map<JsonSchema, number>();
  const places = new Map<string, Place>();
  function placeOf(schemas: (JsonSchema | boolean | undefined)[]): Place {
    const all = expand(schemas);
    for (const schema of all) numbers.set(schema, numbers.get(schema) ?? numbers.size);
    const name = all.map((schema) => numbers.get(schema)).join();
    const place = places.get(name) ?? new Place(all, all.some((schema) => preprocessed.has(schema)), placeOf);
    places.set(name, place);
    return place;
  }

  const start = placeOf([root]);
  return (json) => {
    const faults: Fault[] = [];
    search(json, start, [], false, faults);
    return faults;
  };
}

/** All the schemas that may apply to one value. */
class Place {
  readonly known: Set<string>;
  /** Whether the type keeps unknown keys, or the JSON Schema refuses them by itself. */
  readonly dropsNoKey: boolean;
  /** Whether the type takes any value as it is. */
  readonly isFree: boolean;
  readonly #tupleLength: number;
  readonly #children = new Map<string | number | undefined, Place>();

  constructor(
    private readonly schemas: JsonSchema[],
    readonly isPreprocessed: boolean,
    private readonly placeOf: (schemas: (JsonSchema | boolean | undefined)[]) => Place,
  ) {
    const objects = schemas.filter((schema) => [schema.type].flat().includes("object"));
    this.known = new Set(objects.flatMap((schema) => Object.keys(schema.properties ?? {})));
    this.dropsNoKey =
      objects.some((schema) => schema.additionalProperties || !schema.properties) ||
      objects.every((schema) => schema.additionalProperties === false);
    this.isFree = schemas.length === 0 || schemas.some((schema) => !TYPING.some((keyword) => keyword in schema));
    this.#tupleLength = Math.max(0, ...schemas.map((schema) => schema.prefixItems?.length ?? 0));
  }

  child(step: string | number): Place {
    // All unknown keys share one place, and so do all the items of a list.
    const name = typeof step === "number" ? Math.min(step, this.#tupleLength) : this.known.has(step) ? step : undefined;
    const child = this.#children.get(name) ?? this.placeOf(this.schemas.flatMap((schema) => schemasAt(schema, step)));
    this.#children.set(name, child);
    return child;
  }
}

const TYPING = ["type", "enum", "const", "not", "$ref", "allOf", "anyOf", "oneOf"];

function schemasAt(schema: JsonSchema, step: string | number): (JsonSchema | boolean | undefined)[] {
  const { prefixItems, items, properties = {}, patternProperties = {}, additionalProperties } = schema;
  if (typeof step === "number") return [prefixItems?.[step] ?? items];
  return Object.hasOwn(properties, step) ? [properties[step]] : [additionalProperties, ...Object.values(patternProperties)];
}

function search(json: Json, place: Place, path: Path, isPreprocessed: boolean, faults: Fault[]): void {
  if (typeof json !== "object" || json === null || place.isFree) return;
  const reachesFunction = isPreprocessed || place.isPreprocessed;
  const steps: Path = Array.isArray(json) ? [...json.keys()] : Object.keys(json);
  if (!Array.isArray(json) && !place.dropsNoKey) {
    const unknown = steps.filter((key) => !place.known.has(key as string));
    const isAllLost = unknown.length === steps.length && place.known.size > 0;
    for (const key of reachesFunction || isAllLost ? unknown : []) faults.push(unknownKey([...path, key], place));
  }
  for (const step of steps) {
    const member = (json as Record<string | number, Json>)[step];
    if (typeof member === "object") search(member, place.child(step), [...path, step], reachesFunction, faults);
  }
}

function unknownKey(path: Path, { known }: Place): Fault {
  const names = Array.from(known, (key) => JSON.stringify(key)).join(", ");
  return { message: "This key is not known.", suggestions: [names ? `Use only the keys ${names}.` : "Remove it."], path };
}

/** Whether some object in the schema drops unknown keys and requires none. */
function canComeOutEmpty(part: unknown): boolean {
  if (typeof part !== "object" || part === null) return false;
  const { properties, required, additionalProperties } = part as JsonSchema;
  if (properties && !required?.length && additionalProperties === undefined) return true;
  return Object.values(part).some(canComeOutEmpty);
}

/** Follows a JSON Pointer. What it cannot find is taken to allow anything. */
function resolve(root: JsonSchema, reference: string): JsonSchema {
  let schema = reference.startsWith("#") ? root : undefined;
  for (const step of reference.split("/").slice(1)) {
    schema = schema?.[step.replaceAll("~1", "/").replaceAll("~0", "~")] as JsonSchema | undefined;
  }
  return schema ?? {};
}
