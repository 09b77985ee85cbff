outvet: 1
instructions: Schedule the tasks of the request.

params:
  earliest: {type: string, format: date}
  deadline: {type: string, format: date}

schema:
  type: object
  properties:
    tasks:
      type: array
      minItems: 1
      maxItems: 3
      items:
        type: object
        properties:
          name: {type: string, minLength: 1, maxLength: 30}
          start: {type: string, format: date}
          end: {type: string, format: date}
        required: [name, start, end]
        additionalProperties: false
  required: [tasks]
  additionalProperties: false

rules:
  - id: starts_in_window
    at: $.tasks[*]
    field: start
    assert: self.start >= params.earliest && self.start <= params.deadline
    hint: Every date is from {{ params.earliest }} to {{ params.deadline }}.
    message: The start is outside the project's dates.
    suggest:
      - Use a date from {{ params.earliest }} to {{ params.deadline }}.

  - id: ends_in_window
    at: $.tasks[*]
    field: end
    assert: self.end >= params.earliest && self.end <= params.deadline
    message: The end is outside the project's dates.
    suggest:
      - Use a date from {{ params.earliest }} to {{ params.deadline }}.

  - id: ends_after_start
    at: $.tasks[*]
    field: end
    assert: self.end >= self.start
    hint: A task never ends before it starts.
    message: The task ends before it starts.
    suggest:
      - Set end to {{ self.start }} or later.
