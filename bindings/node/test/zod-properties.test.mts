// Generated Zod schemas. Each number in them is an amount, and the rules allow no amount over 100.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Contract, type Rule } from "outvet";
import { z } from "zod";

import { METHODS } from "./methods.mjs";
import { FORMATS, PATTERNS } from "./zod-samples.mjs";

class Dice {
  /** Set once a reply holds something that may be refused although Zod would take it. */
  isDoubtful = false;

  constructor(private state: number) {}

  below(limit: number): number {
    this.state = (this.state * 48271) % 2147483647;
    return this.state % limit;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  /** Now and then, `doubtful` in place of `plain`. */
  spoil<T>(plain: T, doubtful: T): T {
    if (this.below(6) > 0) return plain;
    this.isDoubtful = true;
    return doubtful;
  }
}

interface Generated {
  schema: z.ZodType;
  write: () => unknown;
  /** The paths of its amounts. */
  amounts: string[];
}

type Members = Record<string, unknown>;

const below = (step: string, { amounts }: Generated) => amounts.map((path) => step + path);

function text(dice: Dice): Generated {
  const [schema, good, bad] = dice.pick(dice.pick([PATTERNS, FORMATS]));
  const write = () => dice.spoil(dice.pick(good), bad);
  return { schema: dice.pick([schema, schema, schema.catch("fallback")]), write, amounts: [] };
}

function amount(dice: Dice): Generated {
  const schema = dice.pick([z.int(), z.coerce.number(), z.number().overwrite((n) => n * 2)]);
  return { schema, write: () => dice.pick([1, 20, 30, 60, 500]), amounts: [""] };
}

function object(dice: Dice, depth: number): Generated {
  const child = generate(dice, depth - 1);
  const fallback = dice.pick([0, 7, 500]);
  const price = dice.pick([z.int().default(fallback), z.int().prefault(fallback), z.int().optional()]);
  const shape = { price, child: child.schema };
  const plain = z.object(shape);
  const outward = ({ price, child }: Members) => ({ cost: price, part: child });
  const inward = ({ unit_price, ...rest }: Members = {}) => (unit_price ? { ...rest, price: unit_price } : rest);
  const schema = dice.pick<z.ZodType>([
    plain,
    plain.readonly(),
    plain.transform(outward),
    z.codec(plain, z.any(), { decode: outward, encode: () => assert.fail() }),
    z.preprocess(inward, plain),
    z.preprocess(inward, plain.loose()),
    z.object({ price }).and(z.object({ child: child.schema })),
  ]);
  const write = () => {
    const written = dice.pick([{}, { price: 5 }, { price: 5 }, { price: 101 }]);
    return { child: child.write(), ...dice.spoil<Members>(written, { unit_price: dice.pick([5, 5000]) }) };
  };
  return { schema, write, amounts: [".price", ...below(".child", child)] };
}

function collection(dice: Dice, depth: number): Generated {
  const item = generate(dice, depth - 1);
  return dice.pick([
    { schema: z.array(item.schema), write: () => [item.write(), item.write()], amounts: below("[*]", item) },
    { schema: z.tuple([item.schema]), write: () => [item.write()], amounts: below("[0]", item) },
    { schema: z.record(z.string(), item.schema), write: () => ({ é: item.write() }), amounts: below(".*", item) },
    { ...item, schema: z.lazy(() => item.schema).nullable() },
  ]);
}

function tagged(dice: Dice, depth: number): Generated {
  const [cat, dog] = [generate(dice, depth - 1), generate(dice, depth - 1)];
  const members = [
    z.object({ kind: z.literal("cat"), cat: cat.schema }),
    z.object({ kind: z.literal("dog"), dog: dog.schema }),
  ] as const;
  return {
    schema: dice.pick([z.union(members), z.xor(members), z.discriminatedUnion("kind", members)]),
    write: () => (dice.below(2) ? { kind: "cat", cat: cat.write() } : { kind: "dog", dog: dog.write() }),
    amounts: [...below(".cat", cat), ...below(".dog", dog)],
  };
}

function chain(dice: Dice, depth: number): Generated {
  const link = generate(dice, depth - 1);
  const byLazy: z.ZodType = z.lazy(() => z.object({ link: link.schema, next: byLazy.optional() }));
  const byGetter: z.ZodType = z.object({
    link: link.schema,
    get next() {
      return byGetter.optional();
    },
  });
  return {
    schema: dice.pick([byLazy, byGetter]),
    write: () => ({ link: link.write(), next: { link: link.write() } }),
    amounts: [...below(".link", link), ...below(".next.link", link)],
  };
}

function generate(dice: Dice, depth: number): Generated {
  if (depth === 0) return dice.pick([text, text, amount])(dice);
  return dice.pick([object, object, object, collection, tagged, chain])(dice, depth);
}

function leavesOf(value: unknown): unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leavesOf) : [value];
}

const isWithinCap = (value: unknown) => leavesOf(value).every((leaf) => typeof leaf !== "number" || leaf <= 100);

test("a value satisfies the rules and the type, and what satisfies both is accepted", async () => {
  const dice = new Dice(20_260_401);
  const counts = { valid: 0, refused: 0 };
  for (let round = 0; round < 150; round += 1) {
    const { schema, write, amounts } = generate(dice, 1 + dice.below(3));
    const rules = amounts.map((path, place): Rule<unknown> => {
      const rule = { id: `cap_${place}`, at: `$${path}` };
      return dice.below(2) ? { ...rule, assert: "self <= 100" } : { ...rule, check: isWithinCap };
    });
    const contract = Contract.fromZod(schema, { rules });
    for (let attempt = 0; attempt < 8; attempt += 1) {
      dice.isDoubtful = false;
      const written = write();
      const reply = JSON.stringify(written);
      const zod = schema.safeParse(written);
      const { valid, value, errors } = await dice.pick(METHODS)(contract, reply);
      const story = `round ${round}: ${reply} gave ${JSON.stringify(value ?? errors)}`;
      if (valid) {
        assert.ok(zod.success && isWithinCap(value) && !leavesOf(value).includes("fallback"), story);
        assert.deepEqual(value, zod.data, story);
      } else {
        assert.ok(dice.isDoubtful || !isWithinCap(written) || !isWithinCap(zod.data), story);
      }
      counts[valid ? "valid" : "refused"] += 1;
    }
  }
  assert.ok(counts.valid > 300 && counts.refused > 300, JSON.stringify(counts));
});
