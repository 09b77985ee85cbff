// String schemas, each with texts that Zod takes and one that it refuses.

import { z } from "zod";

export type Sample = [schema: z.ZodType<string, string>, good: string[], bad: string];

const matching = (pattern: RegExp) => z.string().regex(pattern);

export const PATTERNS: Sample[] = [
  [matching(/^[a-f]+$/i), ["ABC", "abc"], "xyz"],
  [matching(/^b$/m), ["a\nb"], "ab"],
  [matching(/^a.b$/s), ["a\nb"], "ab"],
  [matching(/^[A-Z]{3}$/g), ["USD", "USD"], "usd"],
  [matching(/^\p{L}+$/u), ["Müller", "東京"], "1"],
  [matching(new RegExp("^[\\p{L}--[a-z]]$", "v")), ["É"], "e"],
  [matching(new RegExp("^\\p{L}$")), ["p{L}"], "é"],
  [matching(new RegExp("^\\d\\-\\A]{$")), ["1-A]{"], "1"],
  [matching(/^.{2}$/), ["🌱", "ab"], "abc"],
  [matching(/^\S+\S+$/), ["🌱"], "a"],
  [matching(/^[ -\uffff]+$/), ["a🌱"], "\n"],
  [matching(/^[^@]+@[^@]+$/), ["🌱@🌱"], "@"],
  [matching(/^(?=.*\d)(a)\1.*$/), ["aa1"], "aa"],
  [z.string().startsWith("🌱").endsWith("z"), ["🌱\nz"], "az"],
  [z.string().includes("b", { position: 1 }), ["\nb"], "b"],
  [z.string().trim().length(2), [" ab "], "abc"],
  [z.templateLiteral(["id-", z.string().length(2)]), ["id-🌱"], "id"],
];

export const FORMATS: Sample[] = [
  [z.email(), ["kim@example.com", "a@b-.com", `${"a".repeat(70)}@example.com`], "kim"],
  [z.email({ pattern: z.regexes.unicodeEmail }), ["josé@例え.jp"], "kim"],
  [z.url(), ["https://example.org/Köln", "https://ja.wikipedia.org/wiki/東京", " https://example.org/a b"], "example"],
  [z.httpUrl(), ["https://example.org/{a}"], "ftp://example.org"],
  [z.hostname(), ["example.com.", "ab--c.example"], "a b"],
  [z.guid(), ["123E4567-e89b-f2d3-0456-426614174000"], "a"],
  [z.uuidv4(), ["123e4567-e89b-42d3-a456-426614174000"], "123e4567-e89b-12d3-a456-426614174000"],
  [z.ulid(), ["01ARZ3NDEKTSV4RRFFQ69G5FAV"], "a"],
  [z.cuid(), ["cjld2cjxh0000qzrmn831i7rn"], "a"],
  [z.cuid2(), ["tz4a98xxat96iws9zmbrgj3a"], "A"],
  [z.nanoid(), ["V1StGXR8_Z5jdHi6B-myT"], "a"],
  [z.xid(), ["9m4e2mr0ui3e8a215n4g"], "a"],
  [z.ksuid(), ["0ujtsYcgvSTl8PAuAdqWYSMnLOv"], "a"],
  [z.emoji(), ["🌱", "👩‍💻"], "a"],
  [z.ipv4(), ["192.0.2.1"], "192.0.2"],
  [z.ipv6(), ["2001:db8::1", "::ffff:192.0.2.1"], "a"],
  [z.cidrv4(), ["192.0.2.0/24"], "a"],
  [z.cidrv6(), ["::ffff:192.0.2.0/120"], "a"],
  [z.mac(), ["00:1A:2B:3C:4D:5E"], "a"],
  [z.base64(), ["YQ==", "YR==", ""], "YQ"],
  [z.base64url(), ["YQ"], "!"],
  [z.hex(), ["0aF"], "g"],
  [z.hash("md5"), ["d41d8cd98f00b204e9800998ecf8427e"], "a"],
  [z.e164(), ["+14155550123"], "a"],
  [z.jwt(), [`${btoa('{"alg":"none"}')}.e30.`], "a"],
  [z.creditCard(), ["4111 1111 1111 1111"], "4111 1111 1111 1112"],
  [z.iban(), ["DE89370400440532013000"], "a"],
  [z.currencyCode(), ["USD"], "dollars"],
  [z.string().lowercase(), ["é1"], "A"],
  [z.iso.date(), ["2024-02-29", "0000-01-01", "9999-12-31"], "2026-02-30"],
  [z.iso.time(), ["10:15", "10:15:30.5"], "25:00"],
  [z.iso.duration(), ["PT1.5S", "PT1H30S", "P1Y2D"], "1 day"],
  [z.iso.datetime(), ["2026-04-01T09:00:00.1234567890123Z", "9999-12-31T23:59:59Z"], "2026-04-01T09:00:00+09:00"],
  [z.iso.datetime({ offset: true }), ["2026-04-01T09:00:00-23:59", "0000-01-01T00:00:00+01:00"], "2026-04-01T09:00:00"],
  [z.iso.datetime({ local: true }), ["2026-04-01T09:00", "2026-04-01T09:00:00Z"], "2026"],
  [z.iso.datetime({ precision: -1 }), ["2026-04-01T09:00Z"], "2026-04-01T09:00:00Z"],
  [z.stringFormat("date", (text) => text === "today"), ["today"], "2026-04-01"],
  [z.stringFormat("sku", /^a\d$/i), ["A1"], "b"],
];
