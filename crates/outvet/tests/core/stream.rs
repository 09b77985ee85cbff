use outvet::{Contract, Finish, Profile, Provisional, Reply, Usage};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::properties::{any_schema, small_json};
use crate::{cases, errors, findings, json, seeded};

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
    for case in cases("replies.jsonl") {
        let (contract, reply) =
            (Contract::from_value(case["schema"].clone()).unwrap(), case["reply"].as_str().unwrap());
        assert!(!contract.check(reply).valid || watch(&contract, reply).1.is_none(), "{case}");
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_valid_reply_is_given_up(schema in any_schema(), values in vec(small_json(), 10)) {
        let Ok(contract) = Contract::from_value(schema.clone()) else { return Ok(()) };
        for reply in values.iter().map(ToString::to_string).filter(|reply| contract.check(reply).valid) {
            prop_assert_eq!(watch(&contract, &reply).1, None, "{} {}", schema, reply);
        }
    }
}
