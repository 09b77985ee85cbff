# A model that has no way to say "I cannot tell" invents an answer. Here the reply is one of two shapes,
# so every field of a real review stays required, and none has to be nullable.
outvet: 1
name: findings_or_unable
instructions: |-
  Review the document and list its problems.
  If it is missing, cut off or unreadable, say that you are unable to determine them, and why.

schema:
  oneOf:
    - type: object
      properties:
        status: {const: reviewed}
        findings:
          type: array
          items:
            type: object
            properties:
              title: {type: string, minLength: 1, description: The problem in a few words}
              severity: {enum: [critical, high, medium, low]}
              blocking: {type: boolean, description: Whether work must stop until it is fixed}
            required: [title, severity, blocking]
            additionalProperties: false
      required: [status, findings]
      additionalProperties: false
    - type: object
      properties:
        status: {const: unable_to_determine}
        reason: {type: string, minLength: 1, description: What is missing}
      required: [status, reason]
      additionalProperties: false

rules:
  # A path that is not in the reply matches nothing, so this applies to reviews alone.
  - id: critical_must_block
    at: $.findings[*]
    field: blocking
    assert: self.severity != 'critical' || self.blocking
    hint: A critical finding is always blocking.
    message: "'{{ self.title }}' is critical but not blocking."
    suggest:
      - Set blocking to true.
      - Otherwise lower severity to high.

examples:
  - name: the model may say that it cannot tell
    reply: '{"status": "unable_to_determine", "reason": "The document ends after its title."}'
    valid: true
  - name: a review has no blanks
    reply: '{"status": "reviewed", "findings": [{"title": "No backup", "severity": null, "blocking": true}]}'
    valid: false
    errors: [enum]
  - name: the rules apply to a review
    reply: '{"status": "reviewed", "findings": [{"title": "No backup", "severity": "critical", "blocking": false}]}'
    valid: false
    errors: [critical_must_block]
