outvet: 1
tools: from_request
rules:
  - {id: refund_limit, tool: refund, assert: self.amount <= 800, message: The limit is 800.}
  - {id: large_refund, tool: refund, assert: self.amount <= 500, level: review, message: The refund is large.}
