# Anthropic's subset, for every model that takes a schema. Patterns are unconfirmed, so they go as hints.
# Whether a model is shown the schema depends on the model, so the prompt has it too.
name: bedrock
dated: 2026-12-29
sources: [pydantic-ai 2.82.0 providers/bedrock.py, 567-labs/instructor pull request 2530]
caches_schemas: true
object_root: true
optional: true
recursion: none
enforced: [minItems]
formats: [date-time, time, date, duration, email, hostname, ipv4, ipv6, uuid, uri]
# These are Anthropic's.
limits: {properties: 5000, optionals: 24, unions: 16, min_items: 1}
