// The structure of a Zod schema. The package does not import Zod, so these types name the parts that it reads.

export interface Payload {
  value: unknown;
  issues: object[];
}

export type Parse = (payload: Payload, context: { async?: boolean; direction?: "backward" }) => Payload | Promise<Payload>;

export interface CheckDef {
  check?: string;
  format?: string;
  pattern?: RegExp;
  position?: number;
  value?: number | bigint | Date;
  inclusive?: boolean;
  /** The function of a refinement or a custom format. */
  fn?: (value: unknown) => unknown;
  /** The function of an overwrite, such as `trim`. */
  tx?: (value: unknown) => unknown;
}

export interface Check {
  _zod: { def: CheckDef; constr: new (def: CheckDef) => Check; check(payload: Payload): unknown };
}

export interface Def extends CheckDef {
  type: string;
  checks?: Check[];
  coerce?: boolean;
  values?: unknown[];
  defaultValue?: unknown;
  transform?: (...parameters: unknown[]) => unknown;
  discriminator?: string;
  unionFallback?: boolean;
  mode?: string;
  shape?: Record<string, ZodNode>;
  getter?: () => ZodNode;
  options?: ZodNode[];
  items?: ZodNode[];
  catchall?: ZodNode;
  element?: ZodNode;
  rest?: ZodNode;
  keyType?: ZodNode;
  valueType?: ZodNode;
  innerType?: ZodNode;
  left?: ZodNode;
  right?: ZodNode;
  in?: ZodNode;
  out?: ZodNode;
}

export interface ZodNode {
  _zod: {
    def: Def;
    constr: new (def: Def) => ZodNode;
    parse: Parse;
    run: Parse & { __originalRun?: Parse };
    pattern?: RegExp;
    /** Present if its key may be left out. */
    optin?: string;
    innerType?: ZodNode;
    propValues?: Record<string, Set<unknown>>;
    toJSONSchema?: () => unknown;
  };
  meta?(): Record<string, unknown> | undefined;
}

/** The keys of a definition that hold one schema, with the step that each adds to a path. */
const LINKS = [
  ["catchall", ".*"],
  ["element", "[*]"],
  ["rest", "[*]"],
  ["keyType", ".*"],
  ["valueType", ".*"],
  ["innerType", ""],
  ["left", ""],
  ["right", ""],
  ["in", ""],
  ["out", ""],
] as const;

export function childrenOf(node: ZodNode): [step: string, child: ZodNode][] {
  const { def, innerType } = node._zod;
  const children: [string, ZodNode][] = [];
  if (def.type === "lazy" && innerType) children.push(["", innerType]);
  for (const [key, field] of Object.entries(def.shape ?? {})) children.push([`.${key}`, field]);
  for (const [place, item] of def.items?.entries() ?? []) children.push([`[${place}]`, item]);
  for (const option of def.options ?? []) children.push(["", option]);
  for (const [link, step] of LINKS) {
    const child = def[link];
    if (child) children.push([step, child]);
  }
  return children;
}

/** Whether the schema or any part of it passes the test. */
export function contains(root: ZodNode, test: (node: ZodNode) => boolean): boolean {
  const found = new Set([root]);
  for (const node of found) {
    if (test(node)) return true;
    for (const [, child] of childrenOf(node)) found.add(child);
  }
  return false;
}

/** The checks in the order in which they run. A format such as `z.email()` is its own first check. */
export function checksOf({ _zod: { def } }: ZodNode): CheckDef[] {
  const attached = def.checks?.map((check) => check._zod.def) ?? [];
  return def.check ? [def, ...attached] : attached;
}

/** Whether the author wrote any of these keywords on the node, with `.meta()`. */
export function hasMeta(node: ZodNode, ...keywords: string[]): boolean {
  const meta = node.meta?.() ?? {};
  return keywords.some((keyword) => keyword in meta);
}

export function hasVocabulary(node: ZodNode): boolean {
  return hasMeta(node, "x-vocabulary", "x-keys");
}

export function hasEvidence(node: ZodNode): boolean {
  return Boolean(node.meta?.()?.["x-evidence"]);
}

export function isPreprocess({ _zod: { def } }: ZodNode): boolean {
  return def.in?._zod.def.type === "transform";
}

/** Gives what takes a node's place. `copy` makes a new node whose parts are rebuilt, and `rebuilt` rebuilds any other. */
export type Edit = (
  node: ZodNode,
  copy: (changes?: Partial<Def>) => ZodNode,
  rebuilt: (other: ZodNode) => ZodNode,
) => ZodNode;

/** A schema like `root`, with each node edited. The caller's own nodes are never changed. */
export function rebuild(root: ZodNode, edit: Edit): ZodNode {
  const done = new Map<ZodNode, ZodNode>();

  function rebuilt(node: ZodNode): ZodNode {
    const made = done.get(node) ?? edit(node, (changes) => copyOf(node, { ...partsOf(node), ...changes }), rebuilt);
    done.set(node, made);
    return made;
  }

  function partsOf(node: ZodNode): Partial<Def> {
    const { def, innerType } = node._zod;
    const parts: Partial<Def> = {};
    if (def.type === "lazy" && innerType) parts.getter = () => rebuilt(innerType);
    if (def.shape) parts.shape = shapeOf(node, def.shape);
    if (def.items) parts.items = def.items.map(rebuilt);
    if (def.options) parts.options = def.options.map(rebuilt);
    for (const [link] of LINKS) {
      const child = def[link];
      if (child) parts[link] = rebuilt(child);
    }
    return parts;
  }

  function shapeOf(owner: ZodNode, shape: Record<string, ZodNode>): Record<string, ZodNode> {
    const fields = {};
    for (const [key, field] of Object.entries(shape)) {
      // A getter ends the recursion, but it makes Zod parse more slowly, so only a recursive field gets one.
      const isRecursive = contains(field, (node) => node === owner);
      const member = isRecursive ? { get: () => rebuilt(field) } : { value: rebuilt(field) };
      Object.defineProperty(fields, key, { ...member, enumerable: true, configurable: true });
    }
    return fields;
  }

  return rebuilt(root);
}

function copyOf(node: ZodNode, changes: Partial<Def>): ZodNode {
  // Copied as descriptors, because a default that is computed for each value is a getter.
  const members = { ...Object.getOwnPropertyDescriptors(node._zod.def), ...Object.getOwnPropertyDescriptors(changes) };
  Reflect.deleteProperty(members, "_cachedInner");
  const copy = new node._zod.constr(Object.defineProperties({}, members) as Def);
  // `zod/compile` generates a parser from the definitions alone, which would skip what an edit adds to `parse`.
  copy._zod.run = copy._zod.run.__originalRun ?? copy._zod.run;
  return copy;
}
