# For the xgrammar backend.
name: vllm
dated: 2026-12-25
sources: [vLLM docs/features/structured_outputs.md and v1/structured_output/backend_xgrammar.py]
optional: true
dictionaries: true
untyped: true
recursion: any
enforced: [pattern, minLength, maxLength, minimum, maximum, exclusiveMinimum, exclusiveMaximum, minItems, maxItems]
formats: [date-time, time, date, duration, email, hostname, ipv4, ipv6, uuid, uri, uri-reference, uri-template]
refused_in_patterns: [lookaround, backreference, word_boundary, unicode_class, unanchored]
one_string_keyword: true
