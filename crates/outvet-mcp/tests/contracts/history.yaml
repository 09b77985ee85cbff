outvet: 1
tools: from_request
rules:
  - id: refund_within_paid
    tool: refund
    assert: calls.exists(c, c.name == 'get_order' && c.result.?paid.orValue(0) >= self.amount)
    message: No order covers this.
  - id: one_refund
    tool: refund
    assert: "!calls.exists(c, c.name == 'refund' && !c.error)"
    message: There is a refund already.
  - {id: large_refund, tool: refund, assert: self.amount <= 500, level: review, message: The refund is large.}
evidence:
  - {tool: refund, at: $.order_id, in: tool}
