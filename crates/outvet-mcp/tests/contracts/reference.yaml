outvet: 1
tools: from_request
rules:
  - {id: small_sum, tool: get-sum, assert: self.a + self.b <= 100, message: The sum is above 100.}
  - {id: no_paris, tool: convert_time, assert: self.target_timezone != 'Europe/Paris', message: Paris is closed.}
