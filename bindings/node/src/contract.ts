import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { checkCall, checkCalls } from "./calls.js";
import { ContractError, RuleError, guarded } from "./errors.js";
import type { ExtractOptions, Extraction, Inputs } from "./extract-types.js";
import { extract } from "./extract.js";
import { parse, requireText, stringify } from "./json.js";
import { type Compiled, type Sources, native } from "./native.js";
import { CHECK, RUN, kindOf, messagesOf, ruleContextOf, settingsOf, verify } from "./options.js";
import { NO_PLAN, encode, planFor } from "./parcel.js";
import { Pending } from "./pending.js";
import { readsOf } from "./reads.js";
import { conform, recheck, withoutBounds } from "./recheck.js";
import { toReport } from "./results.js";
import { type HostRule, Round, type TypeRule, isTypeRule, sortRules } from "./rules.js";
import { follow } from "./run.js";
import { type HostType, hostTypeOf } from "./schema.js";
import { type ScriptableOptions, takeScript } from "./script.js";
import { abortable } from "./signal.js";
import type {
  CallReport,
  CheckOptions,
  ContractOptions,
  ItemOf,
  Json,
  Messages,
  Problem,
  Prompt,
  ReplyOptions,
  Report,
  RunOptions,
  RunResult,
  SchemaOptions,
  StandardSchema,
  StreamEvent,
} from "./types.js";

const LOADING = { rules: "array", vocabularies: "object" };
const REPLY = { ...CHECK, messages: "array or object" };
const CHECK_ASYNC = { ...REPLY, signal: "object" };

/** So many of a contract's lists keep the contract for their items. */
const MOST_LISTS = 32;

/** For the adapters of this package. */
export let compiledOf: (contract: Contract<unknown>) => Compiled;

/**
 * Everything that a reply has to satisfy. It never changes, so one serves every request.
 *
 * `T` is the type of the value that comes out, and `Input` that of the JSON before a schema's transforms.
 */
export class Contract<T = Json, Input = T> {
  readonly name: string;
  /** What looked wrong when the contract loaded, without being sure enough to refuse it. */
  readonly warnings: readonly Problem[];
  readonly #compiled: Compiled;
  readonly #rules: readonly HostRule[];
  /** Gives what checks a value after the schema's defaults and clean-up have changed it. */
  #forSettled: (() => Compiled) | undefined;
  /** The type's JSON Schema, if the contract has a schema of its own. */
  #ofType: Compiled | undefined;
  readonly #forItems = new Map<string, Contract<unknown> | undefined>();
  #hasGivenTools = false;

  static {
    compiledOf = (contract) => contract.#compiled;
  }

  private constructor(compiled: Compiled, rules: readonly HostRule[]) {
    this.#compiled = compiled;
    this.#rules = rules;
    this.name = compiled.name();
    this.warnings = parse(compiled.warnings());
  }

  static #open<T, Input = T>(
    origin: object | string,
    options: ContractOptions<Input>,
    ownRules: TypeRule[] = [],
  ): Contract<T, Input> {
    verify(options, LOADING);
    const [expressions, functions] = sortRules(options.rules);
    const source = typeof origin === "string" ? origin : stringify({ ...origin, vocabularies: options.vocabularies });
    const added = stringify(expressions);
    const compiled = guarded(() => new native.Compiled(source));
    if (expressions.length > 0) guarded(() => compiled.addExpressions(added));
    const rules = [...ownRules, ...functions];
    for (const rule of rules) {
      const [id, at] = [requireText(rule.id, "a rule's id"), requireText(rule.at ?? "$", "a rule's path")];
      guarded(() => compiled.addFunction(id, at, isTypeRule(rule)));
    }
    return new Contract(compiled, rules);
  }

  /** Loads a contract, or a bare JSON Schema, from a YAML or JSON file. `T` is taken on trust. */
  static load<T = Json>(path: string | URL, options?: ContractOptions<T>): Contract<T>;
  /** A reply has to satisfy both the file and `schema`, and values are the output of that, as in {@link fromSchema}. */
  static load<Input, Output>(
    path: string | URL,
    options: ContractOptions<NoInfer<Input>> & { schema: StandardSchema<Input, Output> },
  ): Contract<Output, Input>;
  static load(path: string | URL, options: ContractOptions<unknown> & { schema?: StandardSchema } = {}): Contract<unknown> {
    const origin = { path: requireText(path instanceof URL ? fileURLToPath(path) : path, "the path") };
    verify(options, { ...LOADING, schema: "object or function" });
    const { schema, ...rest } = options;
    return schema ? Contract.#besideType(origin, rest, hostTypeOf(schema)) : Contract.#open(origin, rest);
  }

  static #besideType(origin: object | string, options: ContractOptions<unknown>, type: HostType): Contract<unknown> {
    const contract = Contract.#open<unknown>(origin, options, [{ id: "schema", at: "$", type, reads: [[]] }]);
    const forSettled = Contract.#open(origin, options).#compiled;
    contract.#forSettled = () => forSettled;
    contract.#ofType = Contract.#open(contract.#derive<string>({ for_type: type.jsonSchema }), {}).#compiled;
    return contract;
  }

  /** Compiles a contract, or a bare JSON Schema, that is already an object. It can read no file. */
  static from<T = Json>(contract: object, options: ContractOptions<T> = {}): Contract<T> {
    if (kindOf(contract) !== "object") throw new TypeError("the contract must be an object");
    if ("~standard" in contract && !Object.hasOwn(contract, "$schema")) {
      throw new TypeError("use Contract.fromSchema for a schema of Zod or another library");
    }
    return Contract.#open({ text: stringify(contract) }, options);
  }

  /** A contract whose values are the output of a Standard Schema, and whose feedback has its refinements too. */
  static fromSchema<Input, Output>(
    schema: StandardSchema<Input, Output>,
    options: SchemaOptions<NoInfer<Input>> = {},
  ): Contract<Output, Input> {
    if (kindOf(options) !== "object") throw new TypeError("the options must be an object");
    const { rules, vocabularies = {}, ...keys } = options;
    if ("schema" in keys) throw new TypeError("the schema is the first argument, not an option");
    const tables = Object.entries(vocabularies).map(
      ([name, table]) => [name, Array.isArray(table) ? { entries: table } : table] as const,
    );
    const type = hostTypeOf(schema);
    const textWith = (jsonSchema: object) =>
      stringify({ outvet: 1, ...keys, vocabularies: Object.fromEntries(tables), schema: jsonSchema });
    verify({ rules }, LOADING);
    const hasEvidence = Boolean(keys.evidence) || JSON.stringify(type.jsonSchema).includes('"x-evidence"');
    const reads = keys.prose || hasEvidence ? [[]] : sortRules(rules).flat().flatMap(readsOf);
    const typeRule = { id: "schema", at: "$", type, reads } as const;
    const contract = Contract.#open<Output, Input>({ text: textWith(type.jsonSchema) }, { rules }, [typeRule]);
    if (type.settle && (rules?.length || tables.length > 0 || keys.prose || hasEvidence)) {
      // Many schemas never change a value, so this is compiled on first use.
      const origin = { text: textWith(withoutBounds(type.jsonSchema, hasEvidence)) };
      const sameRules = rules?.slice();
      let compiled: Compiled | undefined;
      contract.#forSettled = () => (compiled ??= Contract.#open(origin, { rules: sameRules }).#compiled);
    }
    return contract;
  }

  /** As {@link Contract.fromSchema}, for Zod 4.2 and later. */
  static fromZod<Input, Output>(
    schema: StandardSchema<Input, Output>,
    options?: SchemaOptions<NoInfer<Input>>,
  ): Contract<Output, Input> {
    return Contract.fromSchema(schema, options);
  }

  /** Checks a reply's syntax, schema and meaning. A bad reply is a report, not an exception. */
  check(reply: string, options?: ReplyOptions): Report<T> {
    if (typeof reply !== "string") throw new TypeError("the reply must be a string");
    const settings = settingsOf(options, REPLY);
    const sources = this.#sourcesOf(options);
    try {
      return this.#check(reply, settings, sources, options);
    } finally {
      sources?.release();
    }
  }

  /** As {@link check}, for a contract with async rules or refinements. */
  async checkAsync(reply: string, options?: ReplyOptions & { signal?: AbortSignal }): Promise<Report<T>> {
    requireText(reply, "the reply");
    const settings = settingsOf(options, CHECK_ASYNC);
    const sources = this.#sourcesOf(options);
    try {
      return await this.#checkAsync(reply, settings, sources, options);
    } finally {
      sources?.release();
    }
  }

  async #checkAsync(reply: string, settings: string | undefined, sources?: Sources, options?: RunOptions): Promise<Report<T>> {
    const signal = options?.signal;
    signal?.throwIfAborted();
    if (this.#rules.length === 0) return this.#check(reply, settings, sources, options);
    const round = new Round<T>(this.#rulesFor(options, sources), ruleContextOf(options));
    const pending = new Pending(this.#compiled, reply, settings, sources);
    try {
      const verdicts = await abortable(round.judgeAsync(pending.sites), signal);
      return pending.resume(verdicts, round.fromType());
    } finally {
      pending.abandon();
    }
  }

  /** A report for each reply, in order. It uses every core, unless JavaScript has to judge the replies too. */
  checkMany(replies: Iterable<string>, options?: ReplyOptions): Report<T>[] {
    if (typeof replies !== "object") throw new TypeError("the replies must be a list of strings");
    const texts = [...replies].map((reply) => requireText(reply, "a reply"));
    const settings = settingsOf(options, REPLY);
    const sources = this.#sourcesOf(options);
    try {
      if (this.#rules.length > 0) return texts.map((reply) => this.#check(reply, settings, sources, options));
      const reports = guarded(() => this.#compiled.checkMany(texts, settings, sources));
      return reports.map((report, place) => toReport(texts[place] as string, report, NO_PLAN));
    } finally {
      sources?.release();
    }
  }

  /** The same contract with these tools: a list of definitions in any provider's form, or an object that has `tools`. */
  withTools(definitions: readonly object[] | object): Contract<T, Input> {
    const json = stringify(definitions);
    const contract = new Contract<T, Input>(guarded(() => this.#compiled.withTools(json)), this.#rules);
    contract.#forSettled = this.#forSettled;
    contract.#ofType = this.#ofType;
    contract.#hasGivenTools = true;
    return contract;
  }

  /**
   * Checks a tool's call against the `messages` that came before it. Run the tool only if the report is valid, and
   * with the report's `value`.
   */
  checkCall(name: string, input: string | object, messages: Messages, options?: CheckOptions): Report {
    return checkCall(this.#compiled, { name, input }, messages, options, true);
  }

  /** Checks the calls of the assistant's last turn, or with `all` every call, each against what came before it. */
  checkCalls(messages: Messages, options?: CheckOptions & { all?: boolean }): CallReport[] {
    return checkCalls(this.#compiled, messages, options);
  }

  /** Writes a contract's file, in JSON, that needs no other. A warning of the process names what it cannot hold. */
  save(path: string | URL): void {
    const lost = this.#rules.flatMap((rule) => (isTypeRule(rule) ? rule.type.unsaved() : `the rule \`${rule.id}\``));
    if (this.#ofType) lost.push("the `schema` that it was loaded with");
    if (this.#hasGivenTools) lost.push("the definitions that `withTools` gave it");
    writeFileSync(path, this.#derive<string>({ saved: {} }));
    if (lost.length > 0) {
      process.emitWarning(`the file may accept what this contract refuses: it lacks ${lost.join(", ")}`, "OutvetWarning");
    }
  }

  /** The system prompt. */
  prompt(options?: Pick<RunOptions, "params" | "instructions">): string {
    const settings = settingsOf(options, { params: "object", instructions: "string" });
    return guarded(() => this.#compiled.prompt(settings));
  }

  /** Asks a model until its reply satisfies the contract. Without such a reply it throws a `RunError`. */
  async run(prompt: Prompt, options: ScriptableOptions = {}): Promise<RunResult<T>> {
    const [script, rest] = takeScript(options);
    const events = follow<T, Input>(this.#compiled, (sources) => this.#rulesFor(rest, sources), prompt, rest, script);
    for (;;) {
      const event = await events.next();
      if (event.done) return event.value;
    }
  }

  /** As {@link run}, with the reply as it arrives. The last event is `done`; leaving the loop ends the run. */
  async *stream(prompt: Prompt, options: ScriptableOptions = {}): AsyncGenerator<StreamEvent<T, Input>, void> {
    const [script, rest] = takeScript(options);
    const checkItem = (path: string, item: Json, sources?: Sources) => this.#checkItem(path, item, sources, rest);
    const rulesWith = (sources?: Sources) => this.#rulesFor(rest, sources);
    const result = yield* follow<T, Input>(this.#compiled, rulesWith, prompt, rest, script, checkItem);
    yield { type: "done", result };
  }

  /**
   * Runs the contract over many documents, and writes the results to the folder `out`. A second call does only what is
   * missing or has changed.
   */
  extract(inputs: Inputs, options: ExtractOptions): Promise<Extraction<Input>> {
    const rulesWith = (sources: Sources) => this.#rulesFor(options, sources);
    return extract<Input>(this.#compiled, this.#rules.length > 0 ? rulesWith : undefined, inputs, options);
  }

  async #checkItem(path: string, item: Json, sources: Sources | undefined, options: RunOptions): Promise<[ItemOf<T>] | undefined> {
    const list = path.slice(0, path.lastIndexOf("["));
    if (this.#forItems.size > MOST_LISTS) this.#forItems.clear();
    if (!this.#forItems.has(list)) this.#forItems.set(list, this.#ofItems(list));
    const contract = this.#forItems.get(list);
    if (!contract) return undefined;
    try {
      const report = await contract.#checkAsync(stringify([item]), settingsOf(options, RUN), sources, options);
      return report.value as [ItemOf<T>] | undefined;
    } catch (error) {
      // The check of the whole reply throws it, unless the reply fails anyway.
      if (error instanceof RuleError) return undefined;
      throw error;
    }
  }

  /** The contract for a list of one item of the list at `path`, if such an item can be checked by itself. */
  #ofItems(path: string): Contract<unknown> | undefined {
    const functions = this.#rules.flatMap((rule) => (isTypeRule(rule) ? [] : rule));
    const wanted = { items: { path, functions: functions.map(({ at = "$" }) => at) } };
    const found = this.#derive<{ origin: string; keys: string[]; functions: (string | null)[] } | null>(wanted);
    if (!found) return undefined;
    const rules = functions.flatMap((rule, place) => {
      const at = found.functions[place];
      return at ? { id: rule.id, level: rule.level, check: rule.check.bind(rule), at } : [];
    });
    const whole = this.#rules.find(isTypeRule)?.type;
    try {
      if (!whole) return Contract.#open(found.origin, { rules });
      const type = whole.ofItems?.(found.keys);
      return type && Contract.#besideType(found.origin, { rules }, type);
    } catch (error) {
      if (error instanceof ContractError) return undefined;
      throw error;
    }
  }

  #derive<Derived>(wanted: object): Derived {
    const text = stringify(wanted);
    return parse<Derived>(guarded(() => this.#compiled.derive(text)));
  }

  #sourcesOf(options: ReplyOptions | undefined): Sources | undefined {
    const sources = options?.sources === undefined ? undefined : stringify(options.sources);
    const messages = options?.messages === undefined ? undefined : messagesOf(options.messages);
    if (sources === undefined && messages === undefined) return undefined;
    return guarded(() => this.#compiled.holdSources(sources, messages));
  }

  #check(reply: string, settings: string | undefined, sources?: Sources, options?: CheckOptions): Report<T> {
    if (this.#rules.length > 0) {
      const round = new Round<T>(this.#rulesFor(options, sources), ruleContextOf(options));
      const pending = new Pending(this.#compiled, reply, settings, sources);
      try {
        return pending.resume(round.judge(pending.sites), round.fromType());
      } finally {
        pending.abandon();
      }
    }
    const [buffer, length] = encode(reply);
    const plan = planFor(reply);
    return toReport(reply, guarded(() => this.#compiled.check(buffer, length, plan, settings, sources)), plan);
  }

  #rulesFor(options: CheckOptions | undefined, sources: Sources | undefined): readonly HostRule[] {
    const forSettled = this.#forSettled;
    if (!forSettled) return this.#rules;
    const start = (settled: Json) => recheck(forSettled(), settled, sources, options);
    const ofType = this.#ofType;
    const added = { recheck: start, conform: ofType && ((json: Json) => conform(ofType, json, options)) };
    return this.#rules.map((rule) => (isTypeRule(rule) ? { ...rule, ...added } : rule));
  }
}
