outvet: 1
params: {most: {type: number, default: 1.50}}
vocabularies:
  kinds: {entries: [{name: Café, aliases: ['"Bar"'], seats: 12}]}
schema: {type: array}
