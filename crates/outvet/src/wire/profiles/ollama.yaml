# Ollama hands the schema to llama.cpp.
name: ollama
dated: 2026-12-25
sources: [ollama docs/capabilities/structured-outputs, llama.cpp grammars/README.md and common/json-schema-to-grammar.cpp]
optional: true
dictionaries: true
recursion: any
enforced: [pattern, minLength, maxLength, minimum, maximum, exclusiveMinimum, exclusiveMaximum, minItems, maxItems]
ignored: [format, multipleOf, uniqueItems]
formats: [date, time, date-time, uuid]
refused_in_patterns: [lookaround, backreference, word_boundary, unicode_class, large_repeat, unanchored, shorthand_class]
bounds_only_integers: true
one_string_keyword: true
# A larger repetition makes the grammar fail to parse.
limits: {repetition: 1000}
