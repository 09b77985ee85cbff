# The documented subset. The service probably takes all that OpenAI's does, but that is unconfirmed.
name: azure
dated: 2026-12-25
sources: [MicrosoftDocs/azure-ai-docs how-to-structured-outputs-content.md]
shows_schema: true
caches_schemas: true
object_root: true
recursion: any
refused_in_enums: "\n\r\"\\"
# No limits on enums are stated; these are the ones that OpenAI had beside the same two.
limits: {properties: 100, depth: 5, enum_values: 500, long_enum_characters: 7500, characters: 15000}
