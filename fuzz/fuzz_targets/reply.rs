//! The reply reader never panics, agrees with serde_json, and gives values that need no second repair.
#![no_main]

use std::sync::LazyLock;

use outvet::{Contract, Repairs};

static ANYTHING: LazyLock<Contract> = LazyLock::new(|| "true".parse().expect("a valid schema"));

libfuzzer_sys::fuzz_target!(|reply: &[u8]| {
    let exact = ANYTHING.with_repairs(Repairs::OFF);
    let ours = exact.check_bytes(reply);
    match serde_json::from_slice::<serde_json::Value>(reply) {
        Ok(_) => assert!(ours.valid || ["duplicate_key", "limit_exceeded"].contains(&ours.errors[0].kind)),
        // serde_json stops at what a float can hold, and one level sooner.
        Err(error) => {
            assert!(!ours.valid || ["out of range", "recursion"].iter().any(|why| error.to_string().contains(why)))
        }
    }
    if let Some(value) = ANYTHING.with_repairs(Repairs::LENIENT).check_bytes(reply).value {
        assert_eq!(exact.check(&value.to_string()).value, Some(value));
    }
});
