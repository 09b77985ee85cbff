outvet: 1
instructions: Write the invoice for the order, in whole dollars.

schema:
  type: object
  properties:
    lines:
      type: array
      minItems: 1
      maxItems: 3
      items:
        type: object
        properties:
          item: {type: string, minLength: 1, maxLength: 30}
          quantity: {type: integer, minimum: 1, maximum: 99}
          unit_price: {type: integer, minimum: 1, maximum: 9999}
          amount: {type: integer, minimum: 1, maximum: 999999}
        required: [item, quantity, unit_price, amount]
        additionalProperties: false
    total: {type: integer, minimum: 1, maximum: 9999999}
  required: [lines, total]
  additionalProperties: false

rules:
  - id: line_amount
    at: $.lines[*]
    field: amount
    assert: self.amount == self.quantity * self.unit_price
    hint: A line's amount is its quantity times its unit_price.
    message: The amount is not {{ self.quantity }} times {{ self.unit_price }}.
    suggest:
      - Set amount to {{ self.quantity * self.unit_price }}.

  - id: lines_sum
    field: total
    assert: self.total == sum(self.lines.map(line, line.quantity * line.unit_price))
    hint: The total is the sum of the lines.
    message: The total is not the sum of the lines.
    suggest:
      - Set total to {{ sum(self.lines.map(line, line.quantity * line.unit_price)) }}.
