use crate::{BAD, FINDINGS, GOOD, Scratch, outvet};

#[test]
fn check_prints_the_value_or_marks_the_error() {
    let valid = outvet(&["check", FINDINGS], format!("```json\n{GOOD}\n```")).exits(0).says("repaired: code_fence");
    assert_eq!(valid.json()[0]["title"], "Typo");
    let invalid = outvet(&["check", FINDINGS], BAD)
        .exits(1)
        .says("error[low_cannot_block]")
        .says("stdin:1:70")
        .says("^^^^ $[0].blocking");
    assert_eq!(invalid.says("help: Set blocking to false.").stdout, "");
    let report = outvet(&["check", FINDINGS, "--json", "--repairs", "off"], format!("Sure: {GOOD}")).exits(1).json();
    assert_eq!((&report["stage"], report.get("value")), (&"syntax".into(), None));
    outvet(&["check", FINDINGS], b"[\"\xff\"]").exits(1).says("not valid UTF-8");
    outvet(&["check", FINDINGS, "--max-reply-bytes", "5"], GOOD).exits(1).says("limit of 5 bytes");
}

#[test]
fn a_large_value_is_marked_at_its_opening() {
    let scratch = Scratch::new();
    let contract = scratch.write("c.yaml", "{type: array, maxItems: 2, items: {maximum: 5}}");
    outvet(&["check", &contract], "[1, 2, 3]").exits(1).says("| ^^^^^^^^^ $");
    outvet(&["check", &contract], "[1,\n2,\n3]").exits(1).says("| ^ $");
    outvet(&["check", &contract], "[1, 2, 99]").exits(1).says("| ^ $").says(" ^^ $[2]");
}

#[test]
fn a_reply_cannot_drive_the_terminal() {
    for reply in [BAD, GOOD] {
        let shown = outvet(&["check", FINDINGS], reply.replace("Typo", "\\u001b[2J\u{9b}1m\u{202e}"));
        assert!(!(shown.stdout + &shown.stderr).contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    }
}

#[test]
fn mistakes_of_the_user_exit_with_2() {
    let scratch = Scratch::new();
    let contract = scratch.write("c.yaml", "outvet: 1\nschema: {properties: {severity: {type: string}}}\nrules:\n  - {id: r, assert: self.sevrity != ''}\n");
    outvet(&["check", &contract], "{}").exits(2).says("c.yaml:4:26").says("^^^^^^^").says("did you mean `severity`?");
    assert_eq!(outvet(&["prompt", &contract, "--json"], "").exits(2).json()["error"]["problems"][0]["line"], 4);
    outvet(&["check", "none.yaml"], "").exits(2).says("cannot read none.yaml");
    outvet(&["check", FINDINGS, "--repairs", "lenent"], "").exits(2).says("`lenient`");
    outvet(&["check", FINDINGS, "-p", "x=1"], "").exits(2).says("unknown parameter `x`");
}

#[test]
fn the_starter_passes_its_own_examples_and_is_never_overwritten() {
    let scratch = Scratch::new();
    let starter = scratch.path("starter.yaml");
    outvet(&["init", &starter], "").exits(0);
    outvet(&["test", &starter], "").exits(0).says("2 passed, 0 failed");
    outvet(&["test", &starter, "-p", "refund_limit=5"], "").exits(1).says("FAIL").says("1 passed, 1 failed");
    outvet(&["prompt", &starter, "--params", &scratch.write("p.json", "\u{feff}{\"refund_limit\": 7}")], "")
        .exits(0)
        .says("at most 7 dollars");
    outvet(&["init", &starter], "").exits(2);
}

#[test]
fn every_example_contract_passes_its_examples() {
    let folders = std::fs::read_dir(outvet_testkit::repository("examples")).unwrap().map(|entry| entry.unwrap().path());
    let files = folders
        .flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten())
        .map(|entry| entry.unwrap().path().display().to_string());
    for contract in files.filter(|file| file.ends_with(".yaml")) {
        assert!(outvet(&["test", &contract, "--json"], "").exits(0).json()["passed"].as_u64() > Some(0), "{contract}");
    }
}

#[test]
fn an_example_goes_to_wire_shape_and_is_checked_from_it() {
    let scratch = Scratch::new();
    let wire =
        outvet(&["schema", FINDINGS, "--for", "azure", "--example", &scratch.write("v.json", GOOD)], "").exits(0);
    assert_eq!(wire.json()["value"][0].get("tags"), Some(&serde_json::Value::Null));
    assert_eq!(outvet(&["check", FINDINGS, "--from", "azure"], wire.stdout).exits(0).json()[0].get("tags"), None);
    let explained = |provider| outvet(&["schema", FINDINGS, "--for", provider, "--explain"], "").exits(0);
    explained("openai").says("enforced  $[*].confidence  maximum: 1");
    explained("azure").says("hinted    $[*].confidence  maximum: 1");
    explained(&scratch.write("own.yaml", "{name: own, ignored: [maximum]}"))
        .says("hinted    $[*].confidence  maximum: 1");
    outvet(&["schema", FINDINGS, "--for", "antropic"], "").exits(2).says("did you mean `anthropic`?");
}

#[test]
fn a_contract_that_accepts_anything_is_warned_of() {
    let scratch = Scratch::new();
    outvet(&["check", &scratch.write("c.yaml", "invoice:\n  total: number\n")], "1").exits(0).says("accept anything");
}
