outvet: 1
instructions: List the problems that the review notes report.

schema:
  type: object
  properties:
    findings:
      type: array
      minItems: 1
      maxItems: 3
      items:
        type: object
        properties:
          title: {type: string, minLength: 1, maxLength: 60}
          severity: {enum: [critical, high, medium, low]}
          confidence: {type: number, minimum: 0, maximum: 1}
          blocking: {type: boolean}
        required: [title, severity, confidence, blocking]
        additionalProperties: false
  required: [findings]
  additionalProperties: false

rules:
  - id: critical_must_block
    at: $.findings[*]
    field: blocking
    assert: self.severity != 'critical' || self.blocking
    hint: A critical finding is always blocking.
    message: "'{{ self.title }}' is critical but not blocking."
    suggest:
      - If confidence is 0.5 or more, set blocking to true.
      - Otherwise lower severity to high.

  - id: low_cannot_block
    at: $.findings[*]
    field: blocking
    assert: self.severity != 'low' || !self.blocking
    hint: A low finding is never blocking.
    message: "'{{ self.title }}' is low but blocking."
    suggest:
      - Set blocking to false.
      - If it must stop the work, raise severity.

  - id: unsure_cannot_block
    at: $.findings[*]
    field: blocking
    assert: self.confidence >= 0.5 || !self.blocking
    hint: A finding with confidence below 0.5 is never blocking.
    message: "'{{ self.title }}' is blocking with a confidence of only {{ self.confidence }}."
    suggest:
      - Set blocking to false, and if severity is critical, lower it to high.
      - If the document supports it, raise confidence to 0.5 or more.
