outvet: 1
name: plan
language: en
instructions: Plan the advertising of {{ params.team }}.
repairs: safe
attempts: 2

params:
  team: {type: string, default: Sales}
  limit: {type: integer}

let:
  half: params.limit / 2

vocabularies:
  channels: {file: channels.csv}
  goals: {entries: [Awareness, {name: Retention, aliases: [Loyalty]}], fuzzy: 0.8}

schema:
  type: object
  properties:
    goal: {type: string, x-vocabulary: goals}
    priority: {enum: [high, low]}
    amounts: {type: object, x-keys: channels, additionalProperties: {type: integer, minimum: 0}}
    summary: {type: string}
  required: [goal, priority, amounts, summary]
  additionalProperties: false

rules:
  - id: channel_minimum
    at: $.amounts.*
    assert: self == 0 || self >= vocab.channels[key].minimum
    message: "{{ vocab.channels[key].name }} needs at least {{ vocab.channels[key].minimum }}."
    suggest: [Raise it., Set it to 0.]
  - id: within_limit
    field: amounts
    assert: sum(values(self.amounts)) <= params.limit
    hint: Spend at most {{ grouped(params.limit) }}.
    message: The total is above {{ grouped(params.limit) }}.
  - id: half_used
    level: warning
    assert: sum(values(self.amounts)) >= half
    message: Less than half is spent.
    suggest: Spend more.

prose:
  - {id: summary_matches, text: $.summary, amounts: $.amounts, names: channels, currency: USD}

examples:
  - name: a channel has a minimum
    params: {limit: 1000}
    reply: '{"goal": "Awareness", "priority": "low", "amounts": {"1": 0, "2": 200}, "summary": "Video ads get $200."}'
    valid: false
    errors: [channel_minimum]
