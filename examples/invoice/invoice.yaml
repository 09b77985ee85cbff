outvet: 1
name: invoice
instructions: Write the invoice for this order.

params:
  tax_rates:
    type: object
    additionalProperties: {type: number}
    required: [standard, reduced]
    default: {standard: 0.19, reduced: 0.07}

schema:
  type: object
  properties:
    lines:
      type: array
      minItems: 1
      items:
        type: object
        properties:
          description: {type: string, minLength: 1}
          quantity: {type: number, exclusiveMinimum: 0}
          unit_price: {type: number, minimum: 0}
          tax_class: {enum: [standard, reduced, exempt]}
          exemption: {type: string, minLength: 1, description: Why no tax is due}
          net: {type: number}
          tax: {type: number}
        required: [description, quantity, unit_price, tax_class, net, tax]
        additionalProperties: false
    tax: {type: number}
    total: {type: number}
  required: [lines, tax, total]
  additionalProperties: false

# Most of these need no message: outvet tells the model what the value is, and what it should be.
rules:
  - id: line_net
    at: $.lines[*]
    field: net
    assert: self.net == round(self.quantity * self.unit_price, 2)
    hint: A line's net is its quantity times its unit price, rounded to cents.

  - id: line_tax
    at: $.lines[*]
    let:
      rate: params.tax_rates[?self.tax_class].orValue(0)
      due: roundHalfEven(self.net * rate, 2)
    field: tax
    assert: self.tax == due
    hint: The tax rates are {{ params.tax_rates }}. Round each line's tax to cents, and half a cent to the even one.
    message: Tax at {{ rate * 100 }}% on {{ fixed(self.net, 2) }} is {{ fixed(due, 2) }}, not {{ self.tax }}.
    suggest: Write {{ fixed(due, 2) }}.

  - id: exemption_has_reason
    at: $.lines[*]
    when: self.tax_class == 'exempt'
    field: exemption
    assert: has(self.exemption)

  - id: invoice_tax
    field: tax
    assert: self.tax == sum(self.lines.map(line, line.tax))

  - id: invoice_total
    field: total
    assert: self.total == sum(self.lines.map(line, line.net)) + self.tax

examples:
  - name: tax is rounded for each line, so 0.105 twice makes 0.20
    reply: |
      {"lines": [
        {"description": "Apples", "quantity": 3, "unit_price": 0.5, "tax_class": "reduced", "net": 1.5, "tax": 0.1},
        {"description": "Pears", "quantity": 2, "unit_price": 0.75, "tax_class": "reduced", "net": 1.5, "tax": 0.1},
        {"description": "Stamp", "quantity": 1, "unit_price": 1, "tax_class": "exempt", "exemption": "Postage", "net": 1, "tax": 0}
      ], "tax": 0.2, "total": 4.2}
    valid: true
  - name: tax on the whole invoice is a cent too much
    reply: |
      {"lines": [
        {"description": "Apples", "quantity": 3, "unit_price": 0.5, "tax_class": "reduced", "net": 1.5, "tax": 0.1},
        {"description": "Pears", "quantity": 2, "unit_price": 0.75, "tax_class": "reduced", "net": 1.5, "tax": 0.1}
      ], "tax": 0.21, "total": 3.21}
    valid: false
    errors: [invoice_tax]
  - name: half a cent goes to the even one
    reply: |
      {"lines": [
        {"description": "Apples", "quantity": 3, "unit_price": 0.5, "tax_class": "reduced", "net": 1.5, "tax": 0.11}
      ], "tax": 0.11, "total": 1.61}
    valid: false
    errors: [line_tax]
  - name: an exempt line says why, and the amounts add up
    reply: |
      {"lines": [
        {"description": "Stamps", "quantity": 4, "unit_price": 1, "tax_class": "exempt", "net": 3, "tax": 0}
      ], "tax": 0, "total": 4}
    valid: false
    errors: [exemption_has_reason, line_net, invoice_total]
