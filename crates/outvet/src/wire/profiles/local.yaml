# The embedded model, which decodes with llguidance.
name: local
dated: 2026-12-25
sources: [llguidance docs/json_schema.md]
optional: true
dictionaries: true
tuples: true
untyped: true
recursion: any
enforced: [pattern, minLength, maxLength, minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf, minItems, maxItems]
formats: [date-time, time, date, duration, email, hostname, ipv4, ipv6, uuid, uri]
refused_in_patterns: [lookaround, backreference, word_boundary]
