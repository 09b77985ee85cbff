outvet: 1
language: ja
instructions: 決まった条件と配分をもとに、施策の設計書を書いてください。キーは見出し、値は本文です。

params:
  budget_allocation: {type: object}

let:
  funded: >-
    keys(params.budget_allocation.targets).filter(id, params.budget_allocation.targets[id] > 0)
    .map(id, vocab.targets[id].name)

vocabularies:
  targets: {file: targets.csv}

schema:
  type: object
  minProperties: 2
  maxProperties: 12
  additionalProperties: {type: string, minLength: 1, maxLength: 400}

rules:
  - id: covers_funded_targets
    assert: funded.all(name, name in self)
    hint: 次の配分先には、その名前の見出しをそれぞれ設けてください：{{ funded.join('、') }}
    message: "{{ funded.filter(name, !(name in self)).join('、') }}の見出しがありません。"
    suggest: 配分先の名前をそのままキーにして、本文を書く

examples:
  - name: 配分先ごとに見出しがある
    params: {budget_allocation: {targets: {"1": 600000, "7": 0}}}
    reply: {概要: 見込み客を集めます。, 検索広告: 勤怠管理の検索語に出稿します。}
    valid: true
  - name: 配分先が抜けている
    params: {budget_allocation: {targets: {"1": 600000, "7": 200000}}}
    reply: {概要: 見込み客を集めます。, 検索広告: 勤怠管理の検索語に出稿します。}
    valid: false
    errors: [covers_funded_targets]
