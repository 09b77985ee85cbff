# Gemini on Vertex AI, which takes the same `responseJsonSchema`. Claude there has the profile `anthropic`.
name: vertex
dated: 2026-12-29
sources: [google-genai 3.12.0]
shows_schema: true
caches_schemas: true
optional: true
dictionaries: true
tuples: true
untyped: true
recursion: optional
enforced: [minimum, maximum, minItems, maxItems]
ignored: [pattern, format, minLength, maxLength, exclusiveMinimum, exclusiveMaximum, multipleOf, uniqueItems]
formats: [date-time, date, time]
refuses_boolean_enums: true
# No limits are published. Users report rejections from about these sizes.
limits: {enum_size: 100, max_items_sum: 900}
