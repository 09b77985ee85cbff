//! No expression or template panics or hangs, and no reply passes both an expression and its negation.
#![no_main]

use outvet::{Contract, Profile};
use serde_json::{Value, json};

const REPLY: &str = r#"{
    "title": "請求書 no. 7", "severity": "low", "confidence": 0.25, "blocking": true, "note": null,
    "due": "2026-02-28", "at": "9999-12-30T23:59:59Z", "big": -1e300, "tags": ["a", "", "a"],
    "lines": [{"name": "x", "count": 9223372036854775807}, {"count": 0}], "amounts": {"1": 400, "2": 0}
}"#;

/// `None` if the rule has a mistake. Some fields have types, which the compiler checks, and the others are left to run time.
fn contract_with(rule: Value) -> Option<Contract> {
    let contract = Contract::from_value(json!({
        "outvet": 1,
        "params": {"limit": {"type": "integer", "default": 1000}, "start": {"type": "string", "default": "2026-04-01"}},
        "vocabularies": {"names": {"entries": [{"id": "1", "name": "Search", "minimum": 100}]}},
        "schema": {
            "type": "object",
            "properties": {
                "title": {"type": "string"},
                "severity": {"enum": ["critical", "high", "medium", "low"]},
                "confidence": {"type": "number", "minimum": 0, "maximum": 1},
                "blocking": {"type": "boolean"},
                "tags": {"type": "array", "items": {"type": "string"}},
            },
            "required": ["title", "severity", "confidence", "blocking"],
        },
        "rules": [rule],
    }));
    let contract = contract.inspect_err(|error| assert!(!error.to_string().is_empty())).ok()?;
    // The default would be spent as surely, only more slowly.
    let mut limits = contract.limits();
    limits.cost = 100_000;
    Some(contract.with_limits(limits))
}

/// Otherwise no input would reach the evaluator.
fn require_a_sound_setting() {
    assert!(contract_with(json!({"id": "r", "assert": "true"})).is_some_and(|contract| contract.check(REPLY).valid));
}

libfuzzer_sys::fuzz_target!(init: require_a_sound_setting(), |text: &str| {
    if let Some(contract) = contract_with(json!({"id": "r", "assert": text})) {
        // Simple rules are written into the schema that a provider is sent.
        let profile = Profile::named("openai").expect("a built-in profile");
        _ = contract.for_provider(&profile).map(|lowered| lowered.constraints());
        // The text may end in a comment.
        if contract.check(REPLY).valid
            && let Some(negated) = contract_with(json!({"id": "r", "assert": format!("!({text}\n)")}))
        {
            assert!(!negated.check(REPLY).valid);
        }
    }
    let template = if text.contains("{{") { text.to_owned() } else { format!("{{{{ {text}\n}}}}") };
    if let Some(contract) = contract_with(json!({"id": "r", "assert": "!self.blocking", "message": template})) {
        assert!(!contract.check(REPLY).valid);
    }
});
