outvet: 1
instructions: Sort the customer's message, and say how much to refund.

# Given with each request, as in `-p refund_limit=250`.
params:
  refund_limit: {type: integer, default: 100}

# The shape of the reply, as JSON Schema.
schema:
  type: object
  properties:
    topic: {enum: [billing, delivery, other]}
    refund: {type: integer, minimum: 0, description: In dollars; 0 for none}
  required: [topic, refund]
  additionalProperties: false

# What a schema cannot say. The hint goes into the prompt; the message and suggestions go back after a bad reply.
rules:
  - id: within_limit
    assert: self.refund <= params.refund_limit
    field: refund
    hint: A refund is at most {{ params.refund_limit }} dollars.
    message: The refund is {{ self.refund - params.refund_limit }} dollars over the limit.
    suggest:
      - Set refund to {{ params.refund_limit }} or less.

# Run by `outvet test`.
examples:
  - name: a small refund
    reply: '{"topic": "billing", "refund": 40}'
    valid: true
  - name: a refund over the limit
    params: {refund_limit: 25}
    reply: '{"topic": "billing", "refund": 40}'
    valid: false
    errors: [within_limit]
