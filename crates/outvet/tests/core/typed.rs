use outvet::{Contract, Violation};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::errors;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Line {
    quantity: u32,
    #[serde(flatten)]
    price: Price,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Price {
    unit: f64,
}

#[test]
fn a_rust_type_gives_the_schema_and_the_value() {
    let contract = Contract::for_type::<Vec<Line>>().unwrap();
    let report = contract.check(r#"[{"quantity": 2.0, "unit": "1.5"}]"#);
    assert_eq!(report.value, Some(vec![Line { quantity: 2, price: Price { unit: 1.5 } }]));
    assert_eq!(errors(&contract.check(r#"[{"quantity": -1, "unit": 1}]"#)), ["$[0].quantity greater_than_equal"]);
    assert_eq!(errors(&contract.check(r#"[{"quantity": 5000000000, "unit": 1}]"#)), ["$[0].quantity invalid_value"]);
}

#[test]
fn a_closure_runs_in_the_same_round_as_the_schema() {
    let free = |line: &Line| {
        if line.price.unit == 0.0 {
            Err(Violation::new("It is free.").field("unit").suggest("Give a price."))
        } else {
            Ok(())
        }
    };
    let contract = Contract::for_type::<Vec<Line>>().unwrap();
    let report =
        contract.with_rule("priced", "$[*]", free).unwrap().check(r#"[{"unit": 0}, {"quantity": 1, "unit": 0}]"#);
    assert_eq!(errors(&report), ["$[0].quantity missing", "$[1].unit priced"]);
    assert!(report.feedback.unwrap().contains("Give a price."));
    assert!(contract.with_rule("priced", "$[*].quantiy", free).unwrap_err().to_string().contains("`quantity`"));
    assert_eq!(errors(&contract.with_rule("priced", "$", free).unwrap().check("[]")), ["$ rule_error"]);
}

#[test]
fn threads_share_a_contract() {
    let contract = Contract::for_type::<Vec<u8>>().unwrap();
    std::thread::scope(|scope| {
        for n in 0..4 {
            let contract = &contract;
            scope.spawn(move || assert_eq!(contract.check(&format!("[{n}]")).value, Some(vec![n])));
        }
    });
}
