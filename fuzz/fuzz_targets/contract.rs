//! No text makes the contract reader panic or hang, and what compiles can be used as the gateway would use it.
#![no_main]

use outvet::{Contract, Profile};

const REPLIES: [&str; 3] = ["null", r#"[{"title": "a", "blocking": true}, 1.5, "x"]"#, r#"{"a": {"b": []}, "1": 0}"#];

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A contract that is parsed from text can read no file.
    let contract = match text.parse::<Contract>() {
        Ok(contract) => contract,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    // The default would be spent as surely, only more slowly.
    let mut limits = contract.limits();
    limits.cost = 100_000;
    let contract = contract.with_limits(limits);
    _ = contract.prompt();
    _ = contract.test_examples();

    let names: Vec<&str> = Profile::names().collect();
    let profile = Profile::named(names[text.len() % names.len()]).expect("a built-in profile");
    let lowered = contract.for_provider(&profile);
    for contract in [Ok(contract), lowered].into_iter().flatten() {
        _ = contract.wire_schema();
        _ = contract.constraints();
        for reply in REPLIES {
            let report = contract.check(reply);
            assert_eq!(report.value.is_some(), report.errors.is_empty());
        }
    }
});
