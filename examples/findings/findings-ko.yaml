outvet: 1
language: ko
instructions: 문서를 검토하고 문제점을 나열하세요.

schema:
  type: array
  items:
    type: object
    properties:
      title: {type: string, minLength: 1, description: 문제를 한 줄로 요약}
      severity: {enum: [치명적, 높음, 보통, 낮음]}
      confidence: {type: number, minimum: 0, maximum: 1}
      blocking: {type: boolean, description: 해결될 때까지 작업을 멈춰야 하는지 여부}
    required: [title, severity, confidence, blocking]
    additionalProperties: false

rules:
  - id: critical_must_block
    at: $[*]
    field: blocking
    assert: self.severity != '치명적' || self.blocking
    hint: 치명적인 문제는 항상 작업을 멈춥니다.
    message: "'{{ self.title }}' 항목은 치명적인데 blocking이 false입니다."
    suggest: [blocking을 true로 바꾸세요., 작업을 멈출 정도가 아니라면 severity를 '높음'으로 낮추세요.]

  - id: low_cannot_block
    at: $[*]
    field: blocking
    assert: self.severity != '낮음' || !self.blocking
    hint: 심각도가 낮은 문제는 작업을 멈추지 않습니다.
    message: "'{{ self.title }}' 항목은 심각도가 낮은데 blocking이 true입니다."
    suggest: [blocking을 false로 바꾸세요., 작업을 멈춰야 한다면 severity를 올리세요.]

examples:
  - name: 심각한 문제는 작업을 멈출 수 있다
    reply: [{title: 개인정보 보관 기간 누락, severity: 높음, confidence: 0.92, blocking: true}]
    valid: true
  - name: 한 번에 두 가지 오류를 모두 알린다
    reply: [{title: 띄어쓰기 불일치, severity: 낮음, confidence: 92, blocking: true}]
    valid: false
    errors: [less_than_equal, low_cannot_block]
