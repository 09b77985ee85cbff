outvet: 1
instructions: Decide on the customer's request for a refund.
params:
  paid: {type: number}

schema:
  type: object
  properties:
    reason: {enum: [damaged, late, wrong_item, other]}
    amount: {type: integer, minimum: 1}
    needs_approval: {type: boolean}
    note: {type: string, maxLength: 120}
  required: [reason, amount, needs_approval]
  additionalProperties: false

rules:
  - id: at_most_paid
    field: amount
    assert: self.amount <= params.paid
    hint: Refund at most the {{ params.paid }} that was paid.
    message: "{{ self.amount }} is more than was paid."
    suggest: ["Refund {{ params.paid }} or less."]

  - id: large_needs_approval
    field: needs_approval
    assert: self.amount <= 100 || self.needs_approval
    hint: A refund above 100 needs approval.
    message: A refund of {{ self.amount }} needs approval.
    suggest: [Set needs_approval to true.]
