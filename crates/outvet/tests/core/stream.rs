use outvet::{Contract, Finish, Profile, Provisional, Reply, Usage};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::properties::{any_schema, small_json};
use crate::{contract, errors, findings, json, reply_cases, seeded};

const GOOD: &str = r#"{"title": "Ty\"po", "severity": "low", "confidence": 0.9, "blocking": false, "tags": null}"#;

/// What the watcher gives, and the text so far if it gives up.
fn watch(contract: &Contract, reply: &str) -> (Vec<Provisional>, Option<String>) {
    let (mut watcher, mut news) = (contract.start("Go").unwrap().watcher(), Vec::new());
    for (at, c) in reply.char_indices() {
        watcher.push(c.encode_utf8(&mut [0; 4])).into_iter().chain(watcher.flush()).for_each(|new| news.push(new));
        if watcher.is_hopeless() {
            return (news, Some(reply[..at + c.len_utf8()].to_owned()));
        }
    }
    (news, None)
}

fn on_openai() -> Contract {
    findings().for_provider(&Profile::named("openai").unwrap()).unwrap()
}

#[test]
fn partial_values_and_finished_items_come_in_the_contracts_shape() {
    let (news, stopped) = watch(&on_openai(), &format!(r#"{{"value": [{GOOD}, {GOOD}]}}"#));
    assert_eq!(stopped, None);
    assert!(news.contains(&Provisional::Value(json(r#"[{"title": "Ty"}]"#))));
    let item = json(&GOOD.replace(r#", "tags": null"#, ""));
    let items: Vec<_> = news.into_iter().filter(|new| matches!(new, Provisional::Item { .. })).collect();
    assert_eq!(items, ["$[0]", "$[1]"].map(|path| Provisional::Item { path: path.into(), value: item.clone() }));
}

#[test]
fn a_reply_is_given_up_at_its_first_certain_fault_and_gets_feedback() {
    for (from, to, error) in
        [("low", "grave", "$[0].severity enum"), ("false", "true", "$[0].blocking low_cannot_block")]
    {
        let reply = format!(r#"{{"value": [{}, {GOOD}]}}"#, GOOD.replace(from, to));
        let text = watch(&on_openai(), &reply).1.unwrap();
        assert!(text.len() < reply.len() - GOOD.len());
        let mut run = on_openai().start("Go").unwrap();
        run.handle_reply(Reply::new(text, Finish::Aborted, Usage::default()));
        assert_eq!(errors(&run.attempts()[0].report), [error]);
        assert!(run.request().unwrap().messages[2].content.contains("$.value[0]."));
    }
}

#[test]
fn no_valid_case_is_given_up() {
    for case in reply_cases() {
        let (contract, reply) =
            (Contract::from_value(case["schema"].clone()).unwrap(), case["reply"].as_str().unwrap());
        assert!(!contract.check(reply).valid || watch(&contract, reply).1.is_none(), "{case}");
    }
}

#[test]
fn text_stays_on_show_while_an_escape_arrives() {
    let (news, _) = watch(&contract("type: object"), r#"{"s": "caf\u00e9\n\ud83c\udf31\\"}"#);
    let shown = news.iter().filter_map(|new| if let Provisional::Value(value) = new { Some(value) } else { None });
    let texts: Vec<_> = shown.skip(1).map(|value| value["s"].as_str().unwrap()).collect();
    assert_eq!(texts, ["", "c", "ca", "caf", "café", "café\n", "café\n🌱", "café\n🌱\\"]);
}

#[test]
fn a_draft_in_the_reasoning_is_neither_shown_nor_held_against_the_reply() {
    let contract = contract("{type: object, properties: {n: {maximum: 5}}}");
    for (open, close) in [("[THINK]", "[/THINK]"), ("<|channel>thought\n", "<channel|>")] {
        let (news, stopped) = watch(&contract, &format!(r#"{open}{{"n": 9, "m": 1}}{close}{{"n": 2}}"#));
        assert_eq!((stopped, news), (None, ["{}", r#"{"n": 2}"#].map(|text| Provisional::Value(json(text))).to_vec()));
    }
}

#[test]
fn only_a_rule_that_reads_the_root_waits_for_the_whole_reply() {
    let stops = |assertion: &str| {
        let rules = format!("[{{id: r, at: '$[*]', assert: {assertion}}}]");
        let contract = contract(&format!("{{outvet: 1, schema: {{type: array}}, rules: {rules}}}"));
        watch(&contract, r#"[{"root_cause": 1}, {"root_cause": 2}]"#).1.is_some()
    };
    assert!(stops("self.root_cause > 1") && !stops("self.root_cause < size(root) + 1"));
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_valid_reply_is_given_up(schema in any_schema(), values in vec(small_json(), 10)) {
        let contract = Contract::from_value(schema.clone()).unwrap();
        for reply in values.iter().map(ToString::to_string).filter(|reply| contract.check(reply).valid) {
            prop_assert_eq!(watch(&contract, &reply).1, None, "{} {}", schema, reply);
        }
    }
}
