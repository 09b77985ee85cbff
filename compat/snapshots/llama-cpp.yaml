requests:
- model: m
  messages:
  - role: system
    content: |-
      Plan the advertising of Sales.

      Reply with one JSON value and nothing else. It must match this JSON Schema:
      {"type":"object","properties":{"goal":{"type":"string","x-vocabulary":"goals"},"priority":{"enum":["high","low"]},"amounts":{"type":"object","properties":{"1":{"type":"integer","minimum":0,"description":"Search ads: Paid by the click"},"2":{"type":"integer","minimum":0,"description":"Video ads: Short, skippable clips"}},"required":["1","2"],"additionalProperties":false},"summary":{"type":"string"}},"required":["goal","priority","amounts","summary"],"additionalProperties":false}

      Where the schema names the vocabulary goals, write one of these names exactly:
      - "Awareness"
      - "Retention"

      Rules:
      - Spend at most 1,000.
      - Settle the amounts in $.amounts first, and then write $.summary from them. Give each entry above 0 its official name and its exact amount, and allot money to nothing else.
  - {role: user, content: Plan for spring.}
  response_format:
    type: json_schema
    json_schema:
      name: plan
      strict: true
      schema:
        type: object
        properties:
          goal: {description: 'x-vocabulary: "goals"', type: string}
          priority:
            type: string
            enum: [high, low]
          amounts:
            type: object
            properties:
              '1':
                description: 'Search ads: Paid by the click'
                anyOf:
                - type: integer
                  enum: [0]
                - {type: integer, minimum: 100}
              '2':
                description: 'Video ads: Short, skippable clips'
                anyOf:
                - type: integer
                  enum: [0]
                - {type: integer, minimum: 300}
            required: ['1', '2']
            additionalProperties: false
          summary: {type: string}
        required: [goal, priority, amounts, summary]
        additionalProperties: false
- model: m
  messages:
  - role: system
    content: |-
      Plan the advertising of Sales.

      Reply with one JSON value and nothing else. It must match this JSON Schema:
      {"type":"object","properties":{"goal":{"type":"string","x-vocabulary":"goals"},"priority":{"enum":["high","low"]},"amounts":{"type":"object","properties":{"1":{"type":"integer","minimum":0,"description":"Search ads: Paid by the click"},"2":{"type":"integer","minimum":0,"description":"Video ads: Short, skippable clips"}},"required":["1","2"],"additionalProperties":false},"summary":{"type":"string"}},"required":["goal","priority","amounts","summary"],"additionalProperties":false}

      Where the schema names the vocabulary goals, write one of these names exactly:
      - "Awareness"
      - "Retention"

      Rules:
      - Spend at most 1,000.
      - Settle the amounts in $.amounts first, and then write $.summary from them. Give each entry above 0 its official name and its exact amount, and allot money to nothing else.
  - {role: user, content: Plan for spring.}
  - role: assistant
    content: |
      Here is the plan:
      ```json
      {"goal": "loyalty", "priority": "urgent", "amounts": {"1": "400", "2": 0}, "summary": "Search ads get $400."}
      ```
  - role: user
    content: |-
      Your reply was not accepted. Fix these problems:

      $.priority: "urgent" is not allowed here.

      Everything else is kept. Reply with one JSON object that has only these keys:
      - "priority": Use one of "high", "low".
  response_format:
    type: json_schema
    json_schema:
      name: plan
      strict: true
      schema:
        type: object
        properties:
          priority:
            type: string
            enum: [high, low]
        required: [priority]
        additionalProperties: false
value:
  goal: Retention
  priority: high
  amounts: {'1': 400, '2': 0}
  summary: Search ads get $400.
