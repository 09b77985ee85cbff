outvet: 1
instructions: Allocate the advertising budget in dollars. Write 0 for a channel that is not used.

params:
  start: {type: string, format: date}
  end: {type: string, format: date}

let:
  periods: ceil((daysBetween(params.start, params.end) + 1) / 30)
  min_fee: periods * 1000
  min_total: periods * 3000

schema:
  type: object
  properties:
    search: &amount {type: integer, minimum: 0, maximum: 100000}
    video: *amount
    social: *amount
    email: *amount
  required: [search, video, social, email]
  additionalProperties: false

rules:
  - id: channel_minimum
    at: $.*
    assert: self == 0 || self >= min_fee
    hint: A channel that is used needs at least {{ min_fee }}.
    message: "{{ key }} has {{ self }}, which is under the minimum of {{ min_fee }}."
    suggest:
      - Raise {{ key }} to {{ min_fee }} or more.
      - Set {{ key }} to 0.

  - id: total_minimum
    assert: sum(values(self)) >= min_total
    hint: The total is at least {{ min_total }}.
    message: The total of {{ sum(values(self)) }} is under the minimum of {{ min_total }}.
    suggest:
      - Add {{ min_total - sum(values(self)) }} or more to the channels that are used.
