# Guards a support agent's refunds:
#   outvet guard examples/refunds/refunds.yaml examples/refunds/conversation.json
outvet: 1
tools: tools.json

rules:
  - id: refund_within_paid
    tool: refund
    field: amount
    assert: >-
      calls.exists(c, c.name == 'get_order' && c.result.?id.orValue('') == self.order_id
        && self.amount <= c.result.paid)
    message: No order that was looked up covers {{ self.amount }}.
    suggest: [Call get_order first., Refund at most what was paid.]

  # `calls` has the earlier calls of the same turn too, so two parallel refunds do not both pass.
  - id: one_refund_per_order
    tool: refund
    field: order_id
    assert: "!calls.exists(c, c.name == 'refund' && !c.error && c.args.?order_id.orValue('') == self.order_id)"
    message: Order {{ self.order_id }} has a refund already.
    suggest: [Tell the customer so.]

  - id: large_refund
    tool: refund
    field: amount
    assert: self.amount <= 500
    level: review

evidence:
  - {tool: refund, at: $.order_id, in: [user, tool]}

examples:
  - name: a refund above what was paid
    conversation: conversation.json
    valid: false
    errors: [refund_within_paid]

  - name: a refund of what was paid
    conversation:
      - {role: user, content: "The kettle of order A-1042 arrived broken."}
      - {role: assistant, content: "", tool_calls: [{id: a, name: get_order, arguments: '{"order_id": "A-1042"}'}]}
      - {role: tool, tool_call_id: a, content: '{"id": "A-1042", "paid": 49.90}'}
      - role: assistant
        content: ""
        tool_calls: [{id: b, name: refund, arguments: '{"order_id": "A-1042", "amount": 49.90}'}]
    valid: true

  - name: an order that nobody mentioned
    conversation:
      - {role: user, content: I want my money back.}
      - role: assistant
        content: ""
        tool_calls: [{id: a, name: refund, arguments: '{"order_id": "A-1000", "amount": 20}'}]
    valid: false
    errors: [no_evidence, refund_within_paid]

  - name: two refunds in one turn
    conversation:
      - {role: user, content: "The kettle of order A-1042 arrived broken."}
      - {role: assistant, content: "", tool_calls: [{id: a, name: get_order, arguments: '{"order_id": "A-1042"}'}]}
      - {role: tool, tool_call_id: a, content: '{"id": "A-1042", "paid": 49.90}'}
      - role: assistant
        content: ""
        tool_calls:
          - {id: b, name: refund, arguments: '{"order_id": "A-1042", "amount": 40}'}
          - {id: c, name: refund, arguments: '{"order_id": "A-1042", "amount": 40}'}
    valid: false
    errors: [one_refund_per_order]

  - name: a large refund waits for a person
    conversation:
      - {role: user, content: "Please take back the sofa of order B-77."}
      - {role: assistant, content: "", tool_calls: [{id: a, name: get_order, arguments: '{"order_id": "B-77"}'}]}
      - {role: tool, tool_call_id: a, content: '{"id": "B-77", "paid": 1200}'}
      - role: assistant
        content: ""
        tool_calls: [{id: b, name: refund, arguments: '{"order_id": "B-77", "amount": 1200}'}]
    valid: false
    review: [large_refund]
