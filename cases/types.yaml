# For `outvet types`. The types have to admit each valid example, and refuse each invalid one.
outvet: 1
name: shapes
vocabularies:
  sizes: {entries: [{id: s, name: Small}, {id: x-l, name: Large, aliases: [L]}]}
schema:
  type: object
  description: "*/ \"\"\" \\\n@ts-nocheck\n# type: ignore\u2028raise SystemExit \\"
  properties:
    size: {x-vocabulary: sizes, description: '@ts-ignore'}
    stock: {x-keys: sizes, additionalProperties: {type: integer}}
    prices: {type: object, additionalProperties: {type: number}}
    patterned: {type: object, patternProperties: {^n: {type: integer}}, additionalProperties: {type: string}}
    mixed: {type: object, properties: {note: {type: string}}, additionalProperties: {type: integer}}
    empty: {type: object, additionalProperties: false}
    pair: {type: array, prefixItems: [{type: string}, {type: [integer, "null"]}], items: false, minItems: 1}
    pet:
      type: object
      properties: {name: {type: string}}
      required: [name]
      oneOf:
        - {properties: {kind: {const: cat}, lives: {type: integer}}, required: [kind, lives]}
        - {properties: {kind: {const: dog}}, required: [kind]}
    tree: {$ref: "#/$defs/None"}
    nested: {$ref: "#/$defs/nested"}
    both: {allOf: [{$ref: "#/$defs/None"}, {properties: {height: {type: number}}, required: [height]}]}
    choice: {enum: ["a\"b\\", "it's\n😀", 1, 2.5, true, null]}
    untyped: {properties: {a: {type: string}}}
    anything: {}
    odd:
      type: object
      properties:
        class: {type: string}
        "a-b": {type: boolean}
        "円": {type: object, properties: {list: {type: array}, str: {type: string}}}
        "\"': 1}\n": {anyOf: [{$ref: "#"}, {enum: ["\"\\"]}]}
        __private: {type: integer}
        "": {type: "null"}
      required: [class]
  additionalProperties: false
  $defs:
    None: {type: object, properties: {children: {type: array, items: {$ref: "#/$defs/None"}}}, required: [children]}
    nested: {anyOf: [{type: integer}, {type: array, items: {$ref: "#/$defs/nested"}}]}
tools:
  - {name: 2nd-step, parameters: {properties: {count: {type: integer}}, required: [count]}}
  - {name: 2nd_step, parameters: {properties: {size: {x-vocabulary: sizes}}}}
  - {name: ping}
examples:
  - {valid: true, reply: {size: L, stock: {s: 1, x-l: 2}, prices: {a: 1, b: 1.5}, patterned: {n1: 1, a: b}, empty: {}}}
  - {valid: true, reply: {pair: [a], mixed: {note: a}, pet: {name: Tom, kind: cat, lives: 9}, choice: "it's\n😀"}}
  - {valid: true, reply: {pair: [a, null], pet: {name: Rex, kind: dog}, choice: 2.5, untyped: 7, anything: [{}]}}
  - {valid: true, reply: {tree: {children: [{children: []}]}, nested: [1, [[2]]], both: {children: [], height: 2}}}
  - {valid: true, reply: {odd: {class: a, a-b: true, 円: {list: [1], str: a}, "\"': 1}\n": {size: Small}, __private: 1, "": null}}}
  - {valid: false, reply: {size: Medium}}
  - {valid: false, reply: {stock: {s: 1}}}
  - {valid: false, reply: {prices: {a: free}}}
  - {valid: false, reply: {patterned: {a: []}}}
  - {valid: false, reply: {empty: {a: 1}}}
  - {valid: false, reply: {pair: [[]]}}
  - {valid: false, reply: {pet: {name: Tom, kind: cat}}}
  - {valid: false, reply: {pet: {kind: dog}}}
  - {valid: false, reply: {tree: {children: [{}]}}}
  - {valid: false, reply: {nested: [[a]]}}
  - {valid: false, reply: {both: {children: []}}}
  - {valid: false, reply: {choice: other}}
  - {valid: false, reply: {odd: {a-b: true}}}
  - {valid: false, reply: {sise: Small}}
