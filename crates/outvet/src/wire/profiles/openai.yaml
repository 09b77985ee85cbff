name: openai
dated: 2026-12-25
sources: [developers.openai.com/api/docs/guides/structured-outputs, openai-node 7.5.0]
shows_schema: true
caches_schemas: true
object_root: true
recursion: any
# The guide is unclear on minLength and maxLength, so they go as hints.
enforced: [pattern, minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf, minItems, maxItems]
formats: [date-time, time, date, duration, email, hostname, ipv4, ipv6, uuid]
refused_in_patterns: [lookaround, backreference, unicode_class]
refused_in_enums: "\n\r\"\\"
limits: {properties: 5000, depth: 10, enum_values: 1000, long_enum_characters: 15000, characters: 120000}
