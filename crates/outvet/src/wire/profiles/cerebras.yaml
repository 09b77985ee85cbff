# Cerebras has refused `minItems`. Recursion and its other limits on values are unconfirmed, so they are not sent.
name: cerebras
dated: 2026-12-27
sources: [musistudio/claude-code-router issues 338 and 708]
caches_schemas: true
object_root: true
recursion: none
refused_in_enums: "\n\r\"\\"
# These are OpenAI's.
limits: {properties: 5000, depth: 10, enum_values: 1000, long_enum_characters: 15000, characters: 120000}
