# Groq has refused `minItems` and `maxItems`, and its other limits on values are unconfirmed, so all go as hints.
name: groq
dated: 2026-12-27
sources: [i-am-bee/beeai-framework issue 1215]
caches_schemas: true
object_root: true
recursion: any
refused_in_enums: "\n\r\"\\"
# These are OpenAI's.
limits: {properties: 5000, depth: 10, enum_values: 1000, long_enum_characters: 15000, characters: 120000}
