# findings.yaml, where each finding also has to quote the document.
outvet: 1
name: findings-quoted
# The example and the bounds on the list are for very small models, which otherwise answer [] or never stop.
instructions: |-
  Review the document and list its problems. For each, first copy the sentence of the document that shows it.
  For example: [{"quote": "We pay each invoice on the day that it arrives.", "title": "Invoices are not checked", "severity": "critical", "confidence": 0.9, "blocking": true}, {"quote": "It is not yet clear who will own the service.", "title": "No named owner", "severity": "high", "confidence": 0.7, "blocking": false}]

schema:
  type: array
  minItems: 1
  maxItems: 4
  items:
    type: object
    properties:
      quote: {type: string, minLength: 1, description: A sentence copied from the document}
      title: {type: string, minLength: 1, description: The problem in a few words}
      severity: {enum: [critical, high, medium, low]}
      confidence: {type: number, minimum: 0, maximum: 1}
      blocking: {type: boolean, description: Whether work must stop until it is fixed}
      tags: {type: array, items: {type: string}}
    required: [quote, title, severity, confidence, blocking]
    additionalProperties: false

# A very small model often fails to copy, so a false quote is only flagged. Take out `level` to refuse it.
evidence:
  - at: $[*].quote
    level: warning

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
  - name: a quote may differ in case and line breaks
    sources: "The file is not\nencrypted."
    reply: '[{"quote": "the file is not encrypted", "title": "No encryption", "severity": "high", "confidence": 0.9, "blocking": true}]'
    valid: true
  - name: a reworded quote is only flagged
    sources: The file is not encrypted.
    reply: '[{"quote": "The file is unencrypted", "title": "No encryption", "severity": "high", "confidence": 0.9, "blocking": true}]'
    valid: true
