//! A conversation is read piece by piece, and only as far as a check needs. That must never change a verdict.

use outvet::{Contract, Conversation, Message, ToolCall};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::{contract, seeded};

/// What turns are made of, with `|` between the pieces.
const PIECES: &str = concat!(
    " | |\n|\n\n|,|, |-|- |:|Total|Total:\n|grand total |ORD-17|ord 17|ab17|AB 17|ＯＲＤ－１７|O\u{ad}RD-17|Straße|",
    "Cafe\u{301}|café|\u{301}|東京|ｶﾞｲﾄﾞ|㈱|a—b|ada@example.com|.org|\\n|\\u00e9|1.234|1,234|9,50|7.25|2 100|5|5- |twelve|",
    "name,count\n|Widget,2,300|4,500|04/05/2031|May 5|2031-05-04|16:15|4 pm| at ",
);

/// Each way to look, with the values that are looked for.
const SEARCHES: [(&str, &str); 7] = [
    (
        "as: text",
        "ORD-17|ord|ab 17|AB17|strasse|café|Cafe|東京|ガイド|(株)|a-b|ada@example.com|u00e9|n|Widget,2,300|4,500|-| ",
    ),
    ("as: text, near: [total]", "ORD-17|ab17|東京|5"),
    ("as: number", "17|1234|1.234|9.5|7.25|2100|100|5|-5|12|300|2300|4500|500"),
    ("as: number, near: [[grand total], total]", "17|1234|1.234|5|12"),
    ("as: date, dates: dmy, today: \"'2031-04-17'\"", "2031-05-04|2031-04-05|2031-05-05"),
    ("as: time", "16:15|16:00"),
    ("level: error", "ord 17|Widget"),
];

fn turn() -> impl Strategy<Value = String> {
    let text = || prop::collection::vec(select(PIECES.split('|').collect::<Vec<_>>()), 1..6).prop_map(|it| it.concat());
    let escape = |text: String| text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
    prop_oneof![
        4 => text(),
        1 => (text(), text()).prop_map(|(note, total)| json!({"note": note, "total": total}).to_string()),
        1 => text().prop_map(move |text| format!("[\"{}\"]", escape(text))),
    ]
}

/// The tool's argument and the final answer have the same evidence. The answer's source is the joined turns.
fn looking(settings: &str) -> Contract {
    let schema = "{type: object, properties: {value: {type: string}}}";
    contract(&format!(
        "{{outvet: 1, schema: {schema}, tools: [{{name: use, parameters: {schema}}}], evidence: [
          {{at: $.value, in: user, {settings}}}, {{tool: use, at: $.value, in: user, {settings}}}]}}"
    ))
}

fn calling(arguments: &[String]) -> Message {
    let mut message = Message::assistant("");
    message.tool_calls =
        arguments.iter().enumerate().map(|(id, it)| ToolCall::new(id.to_string(), "use", it)).collect();
    message
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn turn_by_turn_finds_what_the_joined_turns_hold(
        turns in prop::collection::vec(turn().prop_filter("blank", |it| !it.trim().is_empty()), 1..7),
        (settings, values) in select(&SEARCHES[..]),
        // Many searches of the first turn make the later ones go through the index.
        is_indexed: bool,
    ) {
        let contract = looking(settings);
        let replies: Vec<String> = values.split('|').map(|value| json!({"value": value}).to_string()).collect();
        let mut messages = Vec::new();
        let mut expected = Vec::new();
        for count in 1..=turns.len() {
            let asked = replies.len().max(if is_indexed && count == 1 { 200 } else { 0 });
            let asked: Vec<String> = replies.iter().cycle().take(asked).cloned().collect();
            messages.extend([Message::user(&turns[count - 1]), calling(&asked)]);
            let earlier = Conversation::from(turns[..count].iter().map(Message::user).collect::<Vec<_>>());
            let joined = contract.with_conversation(&earlier).unwrap();
            let verdicts: Vec<bool> = replies.iter().map(|reply| joined.check(reply).valid).collect();
            expected.extend(asked.into_iter().zip(verdicts.into_iter().cycle()).map(|asked| (count, asked)));
        }
        let calls = contract.check_all_calls(&messages.into()).unwrap();
        prop_assert_eq!(calls.len(), expected.len());
        for (call, (count, (reply, stands))) in calls.iter().zip(expected) {
            prop_assert_eq!(call.report.valid, stands, "{} after {} turns", reply, count);
            let joined = turns[..count].join("\n\n");
            for span in &call.report.evidence {
                let slice: String = joined.chars().take(span.end).skip(span.start).collect();
                prop_assert!(!slice.is_empty() && slice == span.text, "{:?} is {:?}", span, slice);
            }
        }
    }
}

fn stands(settings: &str, turns: &[&str], value: &str) -> bool {
    let earlier = Conversation::from(turns.iter().copied().map(Message::user).collect::<Vec<_>>());
    looking(settings).check_call("use", &json!({"value": value}).to_string(), &earlier).valid
}

#[test]
fn other_turns_settle_what_a_point_in_a_numeral_means() {
    assert!(stands("as: number", &["It was 9,50.", "Send 1.234 back."], "1234"));
    assert!(!stands("as: number", &["It was 9,50.", "Send 1.234 back."], "1.234"));
    assert!(!stands("as: number", &["Send 1.234 back.", "It was 9.50."], "1234"));
}

#[test]
fn a_slip_is_shown_the_value_of_an_old_turn() {
    let filler = "Nothing of note. ".repeat(100);
    let earlier = Conversation::from(["My booking is ZFA04Y.", &filler, &filler].map(Message::user).to_vec());
    let report = looking("as: text").check_call("use", r#"{"value": "ZFA05Y"}"#, &earlier);
    assert!(report.errors[0].suggestions[0].contains("\"ZFA04Y\""), "{:?}", report.errors);
}

/// A list that is put in a list and taken out again is read the usual way, and so is a result.
#[test]
fn the_short_cuts_into_the_conversation_give_what_the_usual_way_does() {
    let results =
        [r#"{"id": 7, "of": {"id": 1}}"#, r#"{"id": null}"#, r#"{"id": 1, "id": 7}"#, "[7]", "null", "7", "no"];
    let outcome = |expression: &str, earlier: &Conversation| {
        let rule = json!({"id": "r", "tool": "use", "assert": format!("size(string([{expression}])) == 0"),
            "message": format!("{{{{ [{expression}] }}}}")});
        let written = json!({"outvet": 1, "tools": [{"name": "use"}], "rules": [rule]});
        let issue = contract(&written.to_string()).check_call("use", "{}", earlier).errors.remove(0);
        issue.message.starts_with('[').then_some(issue.message)
    };
    let mut values = 0;
    for result in results.map(Some).into_iter().chain([None]) {
        let messages = result.map(|result| vec![calling(&["{}".to_owned()]), Message::tool("0", result)]);
        let earlier = Conversation::from(messages.unwrap_or_default());
        for expression in [
            "CALLS.map(c, RESULT.id)",
            "CALLS.map(c, [RESULT.?id.orValue('none'), RESULT.?of.?id.orValue('none'), RESULT.?id.orValue('none')])",
            "CALLS.map(c, has(RESULT.id))",
            "size(CALLS)",
            "CALLS[0].text",
            "CALLS[-1].text",
            "CALLS[?1].?text.orValue('none')",
            "CALLS.last().?text.orValue('none')",
            "CALLS.first().?text.orValue('none')",
        ] {
            let short = outcome(&expression.replace("CALLS", "calls").replace("RESULT", "c.result"), &earlier);
            let usual =
                outcome(&expression.replace("CALLS", "[calls][0]").replace("RESULT", "[c.result][0]"), &earlier);
            assert_eq!(short, usual, "{expression} after {result:?}");
            values += usize::from(short.is_some());
        }
    }
    assert!(values > 45, "only {values} had a value");
}
