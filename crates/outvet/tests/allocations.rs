//! An ordinary valid reply allocates nothing. This is a binary of its own because it replaces the allocator.

use outvet::Contract;

/// Counts those of a second verdict on a valid reply. The first sizes the buffers that the thread then keeps.
fn allocations(contract: &Contract, reply: &str) -> u64 {
    assert!(contract.verdict(reply).valid);
    allocation_counter::measure(|| assert!(contract.verdict(reply).valid)).count_total
}

fn findings() -> Contract {
    Contract::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../cases/findings.yaml")).unwrap()
}

const FINDING: &str =
    r#"{"title": "No owner", "severity": "high", "confidence": 0.9, "blocking": true, "tags": ["a"]}"#;

#[test]
fn a_list_that_passes_its_rules_allocates_nothing() {
    for count in [0, 1, 100] {
        let reply = format!("[\n  {}\n]\n", vec![FINDING; count].join(",\n  "));
        assert_eq!(allocations(&findings(), &reply), 0, "{count} findings");
    }
}

#[test]
fn references_optional_fields_parameters_conditions_and_names_allocate_nothing() {
    let contract: Contract = "
        outvet: 1
        params: {most: {type: integer, default: 10}}
        schema:
          type: object
          properties:
            lines: {type: array, minItems: 1, items: {$ref: '#/$defs/line'}}
            note: {type: [string, 'null'], maxLength: 20}
          required: [lines]
          additionalProperties: false
          $defs:
            line: {type: object, properties: {count: {type: integer, minimum: 1}, name: {type: string}}}
        rules:
          - {id: few, at: '$.lines[*]', assert: self.count <= params.most}
          - {id: cheap, at: '$.lines[*]', when: self.count > 1, let: {cost: self.count * 3}, assert: cost < 9}"
        .parse()
        .unwrap();
    assert_eq!(allocations(&contract, r#"{"lines": [{"count": 2, "name": "請求書"}], "note": null}"#), 0);
}

#[test]
fn a_repair_is_seen_to_allocate() {
    assert!(allocations(&findings(), &format!("[{}]", FINDING.replace("high", "HIGH"))) > 0);
}

#[test]
fn a_long_list_of_wide_records_builds_no_index() {
    let rule = "{id: few, at: '$[*]', assert: self.f39 + self.f0 <= params.most}";
    let contract =
        format!("{{outvet: 1, params: {{most: {{default: 50}}}}, schema: {{type: array}}, rules: [{rule}]}}");
    let fields: Vec<_> = (0..40).map(|field| format!(r#""f{field}": 1"#)).collect();
    let records = vec![format!("{{{}}}", fields.join(",")); 1200];
    let plain: Contract = "type: array".parse().unwrap();
    let reply = format!("[{}]", records.join(","));
    assert_eq!(allocations(&contract.parse().unwrap(), &reply), allocations(&plain, &reply));
}
