name: anthropic
dated: 2026-12-25
sources: [platform.claude.com/docs/en/build-with-claude/structured-outputs, anthropic-python 2.25.0]
shows_schema: true
caches_schemas: true
# Other roots are unconfirmed.
object_root: true
optional: true
recursion: none
enforced: [pattern, minItems]
formats: [date-time, time, date, duration, email, hostname, ipv4, ipv6, uuid, uri]
refused_in_patterns: [lookaround, backreference, word_boundary, large_repeat, unicode_class]
# The cap on the grammar is not published; `properties` only keeps the request to a sane size.
limits: {properties: 5000, optionals: 24, unions: 16, min_items: 1}
