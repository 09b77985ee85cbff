use std::collections::BTreeSet;
use std::path::Path;

use outvet::{Contract, Repairs, Value};

use crate::{json, real_schemas, repository, shared_data};

fn is_right(contract: &Contract, test: &Value) -> bool {
    Some(contract.with_repairs(Repairs::OFF).check(&test["data"].to_string()).valid) == test["valid"].as_bool()
}

#[test]
fn every_verdict_on_real_schemas_is_right() {
    let mut wrong = Vec::new();
    for case in real_schemas() {
        match Contract::from_value(case["schema"].clone()) {
            Ok(contract) => {
                let tests = case["tests"].as_array().unwrap().iter().filter(|test| !is_right(&contract, test));
                wrong.extend(tests.map(|test| {
                    format!("{} {:?}", case["id"], crate::errors(&contract.check(&test["data"].to_string())))
                }));
            }
            Err(error) => wrong.push(format!("{}: {error}", case["id"])),
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn failures_in(folder: &Path, name: &str, draft: &str, failures: &mut BTreeSet<String>) {
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = format!("{name}/{}", entry.file_name().to_string_lossy());
        if entry.path().is_dir() {
            failures_in(&entry.path(), &name, draft, failures);
            continue;
        }
        // Read as raw text, since a few tests hold lone surrogates, which no value of ours can.
        let text = std::fs::read_to_string(entry.path()).unwrap();
        for group in serde_json::from_str::<Vec<Box<serde_json::value::RawValue>>>(&text).unwrap() {
            let group = json(group.get());
            let mut schema = group["schema"].clone();
            if let Value::Object(keywords) = &mut schema
                && keywords.get("$schema").is_none()
            {
                keywords.insert("$schema", draft);
            }
            let title = format!("{name}: {}", group["description"].as_str().unwrap());
            match Contract::from_value(schema) {
                Ok(contract) => {
                    let failed = group["tests"].as_array().unwrap().iter().filter(|test| !is_right(&contract, test));
                    failures.extend(failed.map(|test| format!("{title}: {}", test["description"].as_str().unwrap())));
                }
                Err(error) => {
                    assert!(error.to_string().contains("never fetched"), "{title}: {error}");
                    failures.insert(title);
                }
            }
        }
    }
}

#[test]
fn the_official_suite_passes_but_for_the_listed_exceptions() {
    let Some(suite) = shared_data("json-schema-test-suite/tests") else { return };
    let mut failures = BTreeSet::new();
    for (folder, draft) in [
        ("draft7", "http://json-schema.org/draft-07/schema#"),
        ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
    ] {
        failures_in(&suite.join(folder), folder, draft, &mut failures);
    }
    let listed = std::fs::read_to_string(repository("cases/suite-exceptions.txt")).unwrap();
    let listed: BTreeSet<String> = listed.lines().filter(|line| line.starts_with("draft")).map(str::to_owned).collect();
    let differences: Vec<_> = failures.symmetric_difference(&listed).map(String::as_str).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
