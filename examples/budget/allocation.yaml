outvet: 1
name: allocation
language: ja
instructions: |
  案件の条件に合わせて、対象カテゴリを選び、予算を配分してください。
  選ばない配分先には 0 を書いてください。

params:
  start_date: {type: string, default: ""}
  end_date: {type: string, default: ""}
  budget_limit: {type: integer}

# Minimums grow with each started 30 days. Bad or reversed dates count as one period.
let:
  days: >-
    isDate(params.start_date) && isDate(params.end_date)
    ? daysBetween(params.start_date, params.end_date) + 1 : 0
  periods: "days > 0 ? ceil(days / 30) : 1"
  min_fee: periods * 100000
  min_total: periods * 300000

vocabularies:
  categories: {file: categories.csv, fuzzy: 0.8}
  targets: {file: targets.csv}

schema:
  type: object
  properties:
    weighted_categories:
      type: array
      minItems: 1
      items:
        type: object
        properties:
          name: {type: string, x-vocabulary: categories}
          weight: {type: number, minimum: 0.4, maximum: 1.0, multipleOf: 0.1, description: 案件との関連の強さ}
        required: [name, weight]
        additionalProperties: false
    budget_allocation:
      type: object
      properties:
        targets:
          type: object
          x-keys: targets
          additionalProperties: {type: integer, minimum: 0}
      required: [targets]
      additionalProperties: false
    budget_and_strategy: {type: string, description: 配分とその狙いの説明}
  required: [weighted_categories, budget_allocation, budget_and_strategy]
  additionalProperties: false

rules:
  - id: target_minimum
    at: $.budget_allocation.targets.*
    assert: self == 0 || self >= min_fee
    hint: 選ぶ配分先には、それぞれ{{ grouped(min_fee) }}円以上が必要です。
    message: "{{ vocab.targets[key].name }}の{{ grouped(self) }}円は、最低額の{{ grouped(min_fee) }}円に届きません。"
    suggest:
      - "{{ grouped(min_fee - self) }}円以上を足して、{{ grouped(min_fee) }}円以上にする"
      - 0円にして、この配分先を使わない

  - id: total_minimum
    at: $.budget_allocation.targets
    assert: sum(values(self)) >= min_total
    hint: 合計は{{ grouped(min_total) }}円以上にしてください。
    message: 合計の{{ grouped(sum(values(self))) }}円は、最低額の{{ grouped(min_total) }}円に届きません。
    suggest:
      - 選んだ配分先に、合わせて{{ grouped(min_total - sum(values(self))) }}円以上を足す
      - 配分先を増やす（1件につき{{ grouped(min_fee) }}円以上）

  - id: total_limit
    at: $.budget_allocation.targets
    assert: sum(values(self)) <= params.budget_limit
    hint: 合計は{{ grouped(params.budget_limit) }}円以下にしてください。
    message: 合計の{{ grouped(sum(values(self))) }}円は、上限の{{ grouped(params.budget_limit) }}円を超えています。
    suggest:
      - 合わせて{{ grouped(sum(values(self)) - params.budget_limit) }}円以上を減らす

  - id: distinct_categories
    at: $.weighted_categories
    assert: size(unique(self.map(c, c.name))) == size(self)
    message: 同じカテゴリが2回以上あります。
    suggest:
      - 重複を1件にまとめる

  - id: period_known
    level: warning
    assert: days > 0
    message: 実施期間を読み取れないため、1期間分の最低額を使いました。

prose:
  - id: strategy_matches
    text: $.budget_and_strategy
    amounts: $.budget_allocation.targets
    names: targets
    currency: JPY

examples:
  - name: 31日間は2期間分の最低額になる
    params: {start_date: "2026-04-01", end_date: "2026-05-01", budget_limit: 1500000}
    reply: |
      {"weighted_categories": [{"name": "労務", "weight": 0.7}],
       "budget_allocation": {"targets": {"1": 400000, "2": 0, "3": 0, "4": 0, "5": 0, "6": 0,
                                         "7": 200000, "8": 0, "9": 0, "10": 0, "12": 0, "15": 0}},
       "budget_and_strategy": "検索広告に40万円、動画広告に20万円を配分します。"}
    valid: true
