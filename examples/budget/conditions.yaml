outvet: 1
language: ja
instructions: 商談の記録から、案件の条件を抜き出してください。言い直しがあれば、最後の発言に従ってください。

schema:
  type: object
  properties:
    product: {type: string, minLength: 1, maxLength: 60, description: 広めたい製品}
    goal: {enum: [認知拡大, 見込み客の獲得, 商談の創出]}
    start_date: {type: string, format: date}
    end_date: {type: string, format: date}
    budget_limit: {type: integer, minimum: 1, description: 予算の上限（円）}
  required: [product, goal, start_date, end_date, budget_limit]
  additionalProperties: false

rules:
  - id: ends_after_start
    field: end_date
    assert: daysBetween(self.start_date, self.end_date) >= 0
    message: 終了日の{{ self.end_date }}が、開始日の{{ self.start_date }}より前です。
    suggest: 記録を読み直して、開始日と終了日を確かめる

examples:
  - name: 条件がそろっている
    reply: {product: 勤怠クラウド, goal: 見込み客の獲得, start_date: "2026-04-01", end_date: "2026-05-01", budget_limit: 1500000}
    valid: true
  - name: 日付が逆になっている
    reply: {product: 勤怠クラウド, goal: 認知拡大, start_date: "2026-05-01", end_date: "2026-04-01", budget_limit: 1500000}
    valid: false
    errors: [ends_after_start]
