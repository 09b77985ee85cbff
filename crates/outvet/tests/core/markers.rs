//! Telling the answer from drafts, rivals and a chat template's tokens.

use outvet::Repairs;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{contract, json, seeded};

/// The value that is found where `DRAFT` and `ANSWER` stand for two objects, or the kind of error.
fn outcome(root: &str, reply: &str) -> String {
    let reply = reply.replace("DRAFT", r#"{"n": 1}"#).replace("ANSWER", r#"{"n": 2}"#);
    let contract = contract(&format!("type: {root}"));
    let [strict, lenient] =
        [Repairs::STRICT, Repairs::LENIENT].map(|repairs| contract.with_repairs(repairs).check(&reply));
    assert_eq!(strict.value, lenient.value, "{reply}");
    match lenient.value {
        Some(value) if value == json(r#"{"n": 2}"#) => "ANSWER".to_owned(),
        Some(value) => value.to_string(),
        None => lenient.errors[0].kind.to_owned(),
    }
}

#[test]
fn a_draft_is_never_the_answer() {
    for (reply, kind) in [
        ("analysisMaybe DRAFT.assistantfinalI cannot tell.", "no_json"),
        ("analysisSo: DRAFT", "unclosed_reasoning"),
        ("Maybe DRAFT.</mm:think>I cannot tell.", "no_json"),
        ("<think type=\"deep\">\nDRAFT", "unclosed_reasoning"),
        ("<think><reasoning>Hm.</reasoning>\nDRAFT", "unclosed_reasoning"),
        ("<think>Hm.</think>\nDRAFT\n</think>I cannot tell.", "ambiguous"),
        ("<|begin_of_thought|>\nDRAFT\n<|end_of_thought|>", "no_json"),
        ("<ponder>\nDRAFT\n</ponder>", "ambiguous"),
        ("<ponder signature=\"a+b\">\nDRAFT", "ambiguous"),
        ("[Private notes]\nDRAFT", "ambiguous"),
        ("=== SCRATCH ===\nDRAFT", "ambiguous"),
        ("<!--\nDRAFT\n-->", "ambiguous"),
        ("<|channel|>commentary to=lookup<|message|>DRAFT<|call|>", "ambiguous"),
        ("Which?\nUser: DRAFT", "ambiguous"),
        ("DRAFT\n<answer>I cannot tell.</answer>", "no_json"),
        ("<answer>I cannot tell.</answer>\nDRAFT", "no_json"),
        ("```thinking\nDRAFT\n```\nI cannot tell.", "no_json"),
        ("Maybe DRAFT, but I should count again", "no_json"),
        ("Draft: DRAFT\nI cannot tell.", "no_json"),
        ("**Example:**\n```json\nDRAFT\n```", "no_json"),
        ("~~DRAFT~~", "no_json"),
        ("Do not submit this:\nDRAFT", "no_json"),
        ("**Thinking:**\nI count:\nDRAFT\n\n**Answer:**\nNone is due.", "ambiguous"),
        ("DRAFT\nWith the fee applied, use \"n\": 2 instead.", "ambiguous"),
        ("Here is my first draft:\nDRAFT\nNow let me verify it", "no_json"),
        ("I cannot read it. An example of the format would be:\n```json\nDRAFT\n```", "no_json"),
        ("Thought: I think it is DRAFT\nAction: recount", "no_json"),
        ("下書き：\nDRAFT", "no_json"),
        ("<think>They say to stop at </think> so I try:\nDRAFT", "unclosed_reasoning"),
        ("DRAFT\nActually, it should be n=2.", "ambiguous"),
        ("DRAFT\nThe right one is this:\n", "ambiguous"),
        ("```json\nDRAFT\n```\n```yaml\nn: 2\n```", "ambiguous"),
    ] {
        assert_eq!(outcome("object", reply), kind, "{reply}");
    }
}

#[test]
fn a_rival_counts_even_if_it_is_empty_or_of_another_type() {
    for (root, reply) in [
        ("array", "First: [1, 2]\nFinal: []"),
        ("object", "First: DRAFT\nFinal:\n[ANSWER]"),
        ("object", "DRAFT\nOn reflection, {} is right."),
        ("object", "DRAFT\nFinal: [2]"),
        ("object", "DRAFT\n**Final answer:** null"),
        ("object", "DRAFT\nFinal: \"unknown\""),
        ("object", "```json\nDRAFT\n```\n42"),
    ] {
        assert_eq!(outcome(root, reply), "ambiguous", "{reply}");
    }
}

#[test]
fn a_footnote_is_not_a_list() {
    for reply in ["Sorry, I cannot help with that [1]", "No data [1, 2].", "[1] Handbook, page 4", "No. Source: [3]"] {
        assert_eq!(outcome("array", reply), "no_json", "{reply}");
    }
    for reply in ["The platforms are [4,9].", "Platforms: [4,9]", "Here you go\n[4,9]\nBye."] {
        assert_eq!(outcome("array", reply), "[4,9]", "{reply}");
    }
}

#[test]
fn ordinary_text_and_known_markers_leave_the_answer_alone() {
    for reply in [
        "Sure! ANSWER Hope that helps <3",
        "Here you go ANSWER",
        "Order [ORD-1182] qualifies.\n- [x] Receipt\n- [ ] Box\n\nANSWER\nWait times are short. `\"n\": 2` counts both.",
        "ANSWER\nWait, let me count again. Yes.\nFinal answer: ANSWER",
        "Following your example, here is the JSON for your input:\nANSWER\nNo items were left out.",
        "Since 3 < 5, a<b and 9 > 2 (see [1], <https://example.org> or <ann@example.org>), the answer is ANSWER, as asked.",
        "## Result\n\n---\n\n✅ **Done** ✅\nItems checked: 3\n\n| a | b |\n|---|---|\n\n```json\nANSWER\n```\n\n- n: 2",
        "Here is my analysis: ANSWER",
        "Reasoning: rows[0] has two.\nANSWER",
        "[Docs](https://example.org) say so:<br>\n<b>ANSWER</b>",
        "結果はANSWERです。",
        "【結果】ANSWER",
        "यह उत्तर प्रस्तुत है:\nANSWER",
        "<|im_start|>assistant\nANSWER<|im_end|>\n<|endoftext|>",
        "<seed:think>DRAFT</seed:think><answer>ANSWER</answer>",
        "◁think▷DRAFT◁/think▷ANSWER",
        "ANSWER[|endofturn|]",
        "ANSWER\nThere are 2 in bin K4 [1].",
        "<think>DRAFT</think>\n<|begin_of_box|>ANSWER<|end_of_box|>",
        "## Thinking\n\nThere are two.\n\nANSWER<|im_end|>",
        "<|START_THINKING|>DRAFT<|END_THINKING|><|START_RESPONSE|>ANSWER<|END_RESPONSE|>",
        "DRAFT<|end|>\n<|start|>assistant<|channel|>final <|constrain|>json<|message|>ANSWER<|return|>",
        "Unknown <tags> and DRAFT are excused here.</think>ANSWER",
        "ANSWER\n<reasoning>There are two.</reasoning>",
    ] {
        assert_eq!(outcome("object", reply), "ANSWER", "{reply}");
    }
}

#[test]
fn a_draft_under_a_heading_or_before_an_apology_is_refused() {
    for reply in [
        "Thinking...\nThe tally so far:\nDRAFT\n...done thinking.\n\nThere are twelve.",
        "## Thinking\n\nA naive count gives:\nDRAFT\n\n## Final Response\n\nThere are twelve.",
        "Here are my reasoning steps:\nA tally gives:\nDRAFT\nNow I need to remove the duplicates, which",
        "thought\nI could answer: DRAFT\nLet me count the second page",
        "I do not have the document. The expected format is:\n```json\nDRAFT\n```",
        "## 추론\nDRAFT\n## 답변\n열두 개",
        "First attempt: DRAFT\n\nWithout duplicates there are twelve.",
    ] {
        assert_eq!(outcome("object", reply), "no_json", "{reply}");
    }
    for reply in [
        "DRAFT\nすみません、間違えました。",
        "DRAFT\n아, 잠깐만요.",
        "DRAFT\nI missed one.",
        "DRAFT\n<think>That is wrong.</think>",
        "DRAFT\nEs sind doch 12.",
        "DRAFT\n数え直すと12件です。",
    ] {
        assert_eq!(outcome("object", reply), "ambiguous", "{reply}");
    }
    assert_eq!(outcome("array", "Checklist:\n- [ ]\n- read the file"), "no_json");
}

const DELIMITERS: [(&str, &str); 9] = [
    ("<", ">"),
    ("<x:", ">"),
    ("<|", "|>"),
    ("<｜", "｜>"),
    ("<<", ">>"),
    ("[[", "]]"),
    ("◁", "▷"),
    ("⟦", "⟧"),
    ("@@", "@@"),
];

fn prose() -> impl Strategy<Value = &'static str> {
    select(vec!["", "\n", "Let me count.\n", "So the answer is: ", "I cannot tell.", "Well (it depends)… ", "答え："])
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_value_beside_an_unknown_marker_is_refused(
        name in "[a-zA-Z]{2,8}(_[a-z]{1,5})?q", (left, right) in select(&DELIMITERS[..]), texts in [prose(), prose(), prose()],
        (opens, closes) in select(vec![(true, true), (true, false), (false, true)]), fenced: bool,
    ) {
        let open = if opens { format!("{left}{name}{right}") } else { String::new() };
        let close = if closes { format!("{left}/{name}{right}") } else { String::new() };
        let draft = if fenced { "\n```json\nDRAFT\n```\n" } else { "DRAFT" };
        let reply = format!("{}{open}{}{draft}{close}{}", texts[0], texts[1], texts[2]);
        prop_assert_eq!(outcome("object", &reply), "ambiguous", "{}", reply);
    }

    #[test]
    fn known_reasoning_hides_its_draft_in_any_delimiters(
        name in select(vec!["think", "THINKING", "Reasoning"]), (left, right) in select(&DELIMITERS[..]), texts in [prose(), prose()],
    ) {
        let (open, close) = (format!("{left}{name}{right}"), format!("{}{name}{right}", left.replace("x:", "") + "/"));
        let reasoning = format!("{open}{}DRAFT{}", texts[0], texts[1]);
        prop_assert_eq!(outcome("object", &reasoning), "unclosed_reasoning");
        prop_assert_eq!(outcome("object", &format!("{reasoning}{close}I cannot tell.")), "no_json");
        prop_assert_eq!(outcome("object", &format!("{reasoning}{close}{}ANSWER", texts[0])), "ANSWER");
    }

    #[test]
    fn any_second_value_is_a_rival(
        rival in select(vec!["{}", "[]", "[DRAFT]", "[\"a\", 1]", "[7]", "null", "ANSWER"]), label in select(vec!["", "Final: ", "**Answer:** "]),
        root in select(vec!["object", "[object, array]"]), comes_first: bool,
    ) {
        let reply = if comes_first { format!("{label}{rival}\nDRAFT") } else { format!("DRAFT\n{label}{rival}") };
        prop_assert_eq!(outcome(root, &reply), "ambiguous", "{}", reply);
    }
}
