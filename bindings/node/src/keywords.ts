// The keywords of JSON Schema that this package reads in a schema that a library wrote.

export interface JsonSchema {
  [keyword: string]: unknown;
  $ref?: string;
  description?: string;
  type?: string | string[];
  properties?: Record<string, JsonSchema>;
  patternProperties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  required?: string[];
  prefixItems?: JsonSchema[];
  items?: JsonSchema | boolean;
  allOf?: JsonSchema[];
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
}

/** Tells evidence that a string is a date or a time, whether or not it has a `format`. */
export const READS_AS = "x-reads-as";

/** The keywords that narrow a string, a number or a list, and say nothing of its shape. */
export const BOUNDS = [
  "minLength",
  "maxLength",
  "pattern",
  "format",
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "minItems",
  "maxItems",
];
