requests:
- model: m
  system: |-
    Plan the advertising of Sales.

    Reply with one JSON value and nothing else. It must match this JSON Schema:
    {"type":"object","properties":{"goal":{"type":"string","x-vocabulary":"goals"},"priority":{"enum":["high","low"]},"amounts":{"type":"object","properties":{"1":{"type":"integer","minimum":0,"description":"Search ads: Paid by the click"},"2":{"type":"integer","minimum":0,"description":"Video ads: Short, skippable clips"}},"required":["1","2"],"additionalProperties":false},"summary":{"type":"string"}},"required":["goal","priority","amounts","summary"],"additionalProperties":false}

    Where the schema names the vocabulary goals, write one of these names exactly:
    - "Awareness"
    - "Retention"

    Rules:
    - Spend at most 1,000.
    - Settle the amounts in $.amounts first, and then write $.summary from them. Give each entry above 0 its official name and its exact amount, and allot money to nothing else.
  messages:
  - {role: user, content: Plan for spring.}
  output_config:
    format:
      type: json_schema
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
                description: |-
                  Search ads: Paid by the click
                  minimum: 0
                type: integer
              '2':
                description: |-
                  Video ads: Short, skippable clips
                  minimum: 0
                type: integer
            required: ['1', '2']
            additionalProperties: false
          summary: {type: string}
        required: [goal, priority, amounts, summary]
        additionalProperties: false
  cache_control: {type: ephemeral}
  max_tokens: 8192
- model: m
  system: |-
    Plan the advertising of Sales.

    Reply with one JSON value and nothing else. It must match this JSON Schema:
    {"type":"object","properties":{"goal":{"type":"string","x-vocabulary":"goals"},"priority":{"enum":["high","low"]},"amounts":{"type":"object","properties":{"1":{"type":"integer","minimum":0,"description":"Search ads: Paid by the click"},"2":{"type":"integer","minimum":0,"description":"Video ads: Short, skippable clips"}},"required":["1","2"],"additionalProperties":false},"summary":{"type":"string"}},"required":["goal","priority","amounts","summary"],"additionalProperties":false}

    Where the schema names the vocabulary goals, write one of these names exactly:
    - "Awareness"
    - "Retention"

    Rules:
    - Spend at most 1,000.
    - Settle the amounts in $.amounts first, and then write $.summary from them. Give each entry above 0 its official name and its exact amount, and allot money to nothing else.
  messages:
  - {role: user, content: Plan for spring.}
  - role: assistant
    content: |
      Here is the plan:
      ```json
      {"goal": "loyalty", "priority": "urgent", "amounts": {"1": 50, "2": 0}, "summary": "Search ads get $400."}
      ```
  - role: user
    content: |-
      Your reply was not accepted. Fix these problems:

      1. $.priority: "urgent" is not allowed here.
         - Use one of "high", "low".
      2. $.amounts['1']: Search ads needs at least 100.
         - Raise it.
         - Set it to 0.
      3. $.summary: The text says "Search ads get $400", but the amount for Search ads is $50.
         - In the text, give Search ads $50.

      Reply with the whole corrected JSON and nothing else.
  output_config:
    format:
      type: json_schema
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
                description: |-
                  Search ads: Paid by the click
                  minimum: 0
                type: integer
              '2':
                description: |-
                  Video ads: Short, skippable clips
                  minimum: 0
                type: integer
            required: ['1', '2']
            additionalProperties: false
          summary: {type: string}
        required: [goal, priority, amounts, summary]
        additionalProperties: false
  cache_control: {type: ephemeral}
  max_tokens: 8192
- model: m
  system: |-
    Plan the advertising of Sales.

    Reply with one JSON value and nothing else. It must match this JSON Schema:
    {"type":"object","properties":{"goal":{"type":"string","x-vocabulary":"goals"},"priority":{"enum":["high","low"]},"amounts":{"type":"object","properties":{"1":{"type":"integer","minimum":0,"description":"Search ads: Paid by the click"},"2":{"type":"integer","minimum":0,"description":"Video ads: Short, skippable clips"}},"required":["1","2"],"additionalProperties":false},"summary":{"type":"string"}},"required":["goal","priority","amounts","summary"],"additionalProperties":false}

    Where the schema names the vocabulary goals, write one of these names exactly:
    - "Awareness"
    - "Retention"

    Rules:
    - Spend at most 1,000.
    - Settle the amounts in $.amounts first, and then write $.summary from them. Give each entry above 0 its official name and its exact amount, and allot money to nothing else.
  messages:
  - {role: user, content: Plan for spring.}
  - role: assistant
    content: |
      Here is the plan:
      ```json
      {"goal": "loyalty", "priority": "urgent", "amounts": {"1": 50, "2": 0}, "summary": "Search ads get $400."}
      ```
  - role: user
    content: |-
      Your reply was not accepted. Fix these problems:

      1. $.priority: "urgent" is not allowed here.
         - Use one of "high", "low".
      2. $.amounts['1']: Search ads needs at least 100.
         - Raise it.
         - Set it to 0.
      3. $.summary: The text says "Search ads get $400", but the amount for Search ads is $50.
         - In the text, give Search ads $50.

      Reply with the whole corrected JSON and nothing else.
  - role: assistant
    content: |
      Here is the plan:
      ```json
      {"goal": "loyalty", "priority": "urgent", "amounts": {"1": 50, "2": 0}, "summary": "Search ads get $400."}
      ```
  - role: user
    content: |-
      The same problem came back. Do not repeat your last reply.
      Your reply was not accepted. Fix these problems:

      1. $.priority: "urgent" is not allowed here.
         - Use one of "high", "low".
      2. $.amounts['1']: Search ads needs at least 100.
         - Raise it.
         - Set it to 0.
      3. $.summary: The text says "Search ads get $400", but the amount for Search ads is $50.
         - In the text, give Search ads $50.

      Reply with the whole corrected JSON and nothing else.
  output_config:
    format:
      type: json_schema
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
                description: |-
                  Search ads: Paid by the click
                  minimum: 0
                type: integer
              '2':
                description: |-
                  Video ads: Short, skippable clips
                  minimum: 0
                type: integer
            required: ['1', '2']
            additionalProperties: false
          summary: {type: string}
        required: [goal, priority, amounts, summary]
        additionalProperties: false
  cache_control: {type: ephemeral}
  max_tokens: 8192
value:
  goal: Retention
  priority: high
  amounts: {'1': 400, '2': 0}
  summary: Search ads get $400.
