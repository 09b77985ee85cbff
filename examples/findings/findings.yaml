outvet: 1
name: findings
# The example and the bounds on the list are for very small models, which otherwise answer [] or never stop.
instructions: |-
  Review the document and list its problems.
  For example: [{"title": "Invoices are not checked", "severity": "critical", "confidence": 0.9, "blocking": true}, {"title": "No named owner", "severity": "high", "confidence": 0.7, "blocking": false}]

schema:
  type: array
  minItems: 1
  maxItems: 4
  items:
    type: object
    properties:
      title: {type: string, minLength: 1, description: The problem in a few words}
      severity: {enum: [critical, high, medium, low]}
      confidence: {type: number, minimum: 0, maximum: 1}
      blocking: {type: boolean, description: Whether work must stop until it is fixed}
      tags: {type: array, items: {type: string}}
    required: [title, severity, confidence, blocking]
    additionalProperties: false

rules:
  - id: critical_must_block
    at: $[*]
    field: blocking
    assert: self.severity != 'critical' || self.blocking
    hint: A critical finding is always blocking.
    message: "'{{ self.title }}' is critical but not blocking."
    suggest:
      - If confidence is 0.5 or more, set blocking to true.
      - Otherwise lower severity to high.

  - id: low_cannot_block
    at: $[*]
    field: blocking
    assert: self.severity != 'low' || !self.blocking
    hint: A low finding is never blocking.
    message: "'{{ self.title }}' is low but blocking."
    suggest:
      - Set blocking to false.
      - If it must stop the work, raise severity.

  - id: unsure_cannot_block
    at: $[*]
    field: blocking
    assert: self.confidence >= 0.5 || !self.blocking
    hint: A finding with confidence below 0.5 is never blocking.
    message: "'{{ self.title }}' is blocking with a confidence of only {{ self.confidence }}."
    suggest:
      - Set blocking to false, and if severity is critical, lower it to high.
      - If the document supports it, raise confidence to 0.5 or more.

examples:
  - name: a sure, serious finding may stop the work
    reply: '[{"title": "No retention period", "severity": "high", "confidence": 0.92, "blocking": true}]'
    valid: true
  - name: a minor finding may not stop the work
    reply: '[{"title": "Inconsistent spelling", "severity": "low", "blocking": true, "confidence": 0.98}]'
    valid: false
    errors: [low_cannot_block]
