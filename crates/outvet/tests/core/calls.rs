//! Tool calls, and rules that read the conversation.

use outvet::{CallReport, Contract, Conversation, Outcome, Profile, Report};
use serde_json::{Value, json};

use crate::{contract, errors};

const TOOLS: &str = r#"[
  {name: get_order, parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}},
  {name: ping},
  {name: refund, description: Pays money back., parameters: {type: object, required: [order_id, amount], properties: {
    order_id: {type: string}, amount: {type: number}, speed: {enum: [slow, fast]}}}}]"#;

fn refunds() -> Contract {
    contract(&format!(
        r#"
outvet: 1
tools: {TOOLS}
rules:
  - id: within_paid
    tool: refund
    let: {{earlier: "calls.filter(c, c.name == 'refund' && !c.error && c.args.order_id == self.order_id)"}}
    assert: >
      calls.exists(c, c.name == 'get_order' && c.result.?id.orValue('') == self.order_id
        && self.amount + sum(earlier.map(e, e.args.amount)) <= c.result.paid)
    message: No order covers {{{{ self.amount }}}}.
  - {{id: large, tool: refund, assert: self.amount <= 500, level: review, message: That is a lot.}}
evidence:
  - {{tool: [refund, get_order], at: $.order_id, in: [user, tool]}}
"#
    ))
}

fn with_rule(assert: &str) -> Contract {
    contract(&format!("outvet: 1\ntools: {TOOLS}\nrules: [{{id: r, tool: ping, assert: {}}}]", json!(assert)))
}

fn read(messages: &[Value]) -> Conversation {
    Conversation::read(&json!(messages).to_string()).unwrap()
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn calling(calls: &[(&str, &str, Value)]) -> Value {
    let call = |(id, name, arguments): &(&str, &str, Value)| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
    json!({"role": "assistant", "tool_calls": calls.iter().map(call).collect::<Vec<_>>()})
}

fn result(id: &str, text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": text})
}

fn looked_up(then: &[Value]) -> Conversation {
    let get = calling(&[("1", "get_order", json!({"order_id": "A7"}))]);
    read(&[&[user("Refund A7."), get, result("1", r#"{"id": "A7", "paid": 800}"#)], then].concat())
}

fn refund(amount: impl Into<Value>) -> Value {
    json!({"order_id": "A7", "amount": amount.into()})
}

fn check(arguments: &Value, earlier: &Conversation) -> Report {
    refunds().check_call("refund", &arguments.to_string(), earlier)
}

fn verdicts(calls: &[CallReport]) -> Vec<(usize, bool)> {
    calls.iter().map(|call| (call.message, call.report.valid)).collect()
}

fn load_error(text: &str) -> String {
    text.parse::<Contract>().unwrap_err().to_string()
}

#[test]
fn a_call_is_repaired_and_checked_against_what_came_before() {
    let report = check(&refund("20"), &looked_up(&[]));
    assert_eq!(report.value, Some(refund(20).into()));
    assert_eq!(report.evidence[0].source, "user");

    let report = check(&refund(20), &read(&[user("Refund it.")]));
    assert_eq!(errors(&report), ["$ within_paid", "$.order_id no_evidence"]);
    assert!(
        report.feedback.unwrap().starts_with("The call was not run. Fix these problems:\n\n1. $: No order covers 20.")
    );
}

#[test]
fn parallel_calls_cannot_slip_under_a_limit_even_through_a_repair() {
    let turn = calling(&[("2", "refund", refund("450")), ("3", "refund", refund(450))]);
    assert_eq!(verdicts(&refunds().check_calls(&looked_up(&[turn])).unwrap()), [(3, true), (3, false)]);
}

#[test]
fn review_holds_the_value_back_until_it_is_approved() {
    let report = check(&refund(600), &looked_up(&[]));
    assert!(report.needs_review() && !report.valid && report.value.is_none());
    assert!(report.feedback.unwrap().contains("That is a lot."));

    let approved =
        |amount| refunds().with_approval().check_call("refund", &refund(amount).to_string(), &looked_up(&[]));
    assert_eq!((approved(600).valid, approved(600).review[0].code()), (true, "large"));
    assert_eq!(errors(&approved(900)), ["$ within_paid"]);
    assert!(!check(&refund(900), &looked_up(&[])).needs_review());
}

#[test]
fn a_run_ends_at_a_reply_that_needs_review() {
    let contract = contract("{outvet: 1, schema: {type: number}, rules: [{id: big, assert: self < 9, level: review}]}");
    let result = contract.run_with("Go.", |_| Ok::<_, String>("10")).unwrap();
    assert_eq!((result.outcome, result.attempts.len(), result.value), (Outcome::Review, 1, None));
    assert!(!contract.verdict("10").valid);
    assert!(contract.with_approval().run_with("Go.", |_| Ok::<_, String>("10")).unwrap().ok);
}

#[test]
fn a_refused_call_counts_as_an_error_and_vouches_for_nothing() {
    let feedback = check(&refund(900), &looked_up(&[])).feedback.unwrap();
    let earlier = |text: &str| looked_up(&[calling(&[("2", "refund", refund(900))]), result("2", text)]);
    assert!(check(&refund(20), &earlier(&feedback)).valid);
    assert!(!check(&refund(20), &earlier(&format!("Done. Note: {feedback}"))).valid);

    let invented = json!({"order_id": "Z9"});
    let feedback = refunds().check_call("get_order", &invented.to_string(), &looked_up(&[])).feedback.unwrap();
    assert!(feedback.contains("Z9"));
    let flagged = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "2", "content": "No Z9.", "is_error": true}]});
    for answer in [result("2", &feedback), result("2", &json!({"error": feedback}).to_string()), flagged] {
        let earlier = looked_up(&[calling(&[("2", "get_order", invented.clone())]), answer]);
        assert_eq!(
            errors(&refunds().check_call("get_order", &invented.to_string(), &earlier)),
            ["$.order_id no_evidence"]
        );
    }
}

#[test]
fn each_call_of_a_conversation_sees_only_what_came_before_it() {
    let get = |id| calling(&[(id, "get_order", json!({"order_id": "B2"}))]);
    let conversation = read(&[user("Hi."), get("1"), result("1", "B2"), get("1"), result("1", "B2")]);
    assert_eq!(verdicts(&refunds().check_all_calls(&conversation).unwrap()), [(1, false), (3, true)]);
    assert_eq!(verdicts(&refunds().check_calls(&conversation).unwrap()), [(3, true)]);
    assert!(refunds().check_calls(&conversation.then("Thanks.")).unwrap().is_empty());
}

#[test]
fn every_dialect_gives_the_same_names() {
    let contract = with_rule(
        "messages == [{'role': 'user', 'text': 'Hi.'}, {'role': 'assistant', 'text': 'Wait.'}, {'role': 'tool', 'text': calls[0].text}] \
         && calls.map(c, [c.name, c.args, c.result, c.error, c.pending]) \
            == [['get_order', {'order_id': 'A7'}, {'paid': 5}, false, false]] && size(calls[0]) == 6",
    );
    let args = json!({"order_id": "A7"});
    let paid = r#"{"paid":5}"#;
    let mut chat = calling(&[("1", "get_order", args.clone())]);
    chat["content"] = "Wait.".into();
    let dialects = [
        vec![user("Hi."), chat, result("1", paid)],
        vec![
            user("Hi."),
            json!({"role": "assistant", "content": "Wait."}),
            json!({"type": "function_call", "call_id": "1", "name": "get_order", "arguments": args.to_string()}),
            json!({"type": "function_call_output", "call_id": "1", "output": paid}),
        ],
        vec![
            user("Hi."),
            json!({"role": "assistant", "content": [{"type": "text", "text": "Wait."}, {"type": "tool_use", "id": "1", "name": "get_order", "input": args}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": paid}]}),
        ],
        vec![
            json!({"role": "user", "parts": [{"text": "Hi."}]}),
            json!({"role": "model", "parts": [{"text": "Wait."}, {"functionCall": {"name": "get_order", "args": args}}]}),
            json!({"role": "user", "parts": [{"functionResponse": {"name": "get_order", "response": {"paid": 5}}}]}),
        ],
    ];
    for messages in dialects {
        assert_eq!(errors(&contract.check_call("ping", "{}", &read(&messages))), [""; 0], "{messages:?}");
    }
}

#[test]
fn bad_input_never_lets_a_call_run() {
    let call = |name, arguments, earlier: &Conversation| refunds().check_call(name, arguments, earlier);
    let good = looked_up(&[]);
    let unknown = call("refnd", "{}", &good);
    assert_eq!(errors(&unknown), ["$ unknown_tool"]);
    assert_eq!(unknown.errors[0].suggestions, [r#"Use one of these tools: "refund"."#]);
    for arguments in
        ["", "null", "[]", r#"{"order_id": "A7", "amount": 2"#, r#"{"order_id": "A7", "amount": 1, "amount": 2}"#]
    {
        assert!(!call("refund", arguments, &good).valid, "{arguments}");
    }
    assert!(call("ping", "", &good).valid);
    assert!(!call("ping", r#"{"a": 1}"#, &good).valid);
    assert_eq!(errors(&with_rule("calls[0].result.x > 1").check_call("ping", "{}", &good)), ["$ rule_error"]);

    let twins = calling(&[("2", "ping", json!({})), ("2", "ping", json!({}))]);
    for (broken, cause) in
        [(result("9", ""), "a result for `9`"), (result("1", ""), "a result for `1`"), (twins, "two calls")]
    {
        let conversation = looked_up(&[broken]);
        assert_eq!(errors(&call("ping", "{}", &conversation)), ["$ conversation"]);
        let error = refunds().check_all_calls(&conversation).unwrap_err().to_string();
        assert!(error.starts_with("messages[3]") && error.contains(cause), "{error}");
    }
    let stored = Conversation::read(r#"{"input": "Hi.", "previous_response_id": "r"}"#).unwrap();
    assert_eq!(errors(&call("ping", "{}", &stored)), ["$ conversation"]);
    assert_eq!(errors(&refunds().check("{}")), ["$ no_schema"]);
    assert!(refunds().start("Hi.").is_err());
}

#[test]
fn tools_come_from_a_request_in_any_form() {
    let contract = contract("{outvet: 1, tools: from_request, rules: [{id: few, tool: buy, assert: self.n < 3}]}");
    assert_eq!(errors(&contract.check_call("buy", "{}", &"Hi.".into())), ["$ tools"]);
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}, "tags": {"type": "array", "maxItems": 1}}});
    let gemini = json!({"type": "OBJECT", "properties": {"n": {"type": "INTEGER"}, "tags": {"type": "ARRAY", "max_items": "1"}}});
    let forms = [
        json!([{"type": "function", "function": {"name": "buy", "parameters": schema}}]),
        json!({"tools": [{"type": "function", "name": "buy", "parameters": schema}, {"type": "web_search"}]}),
        json!([{"name": "buy", "input_schema": schema}, {"type": "bash_20250124", "name": "bash"}]),
        json!({"result": {"tools": [{"name": "buy", "inputSchema": schema}]}}),
        json!([{"functionDeclarations": [{"name": "buy", "parameters": gemini}]}, {"googleSearch": {}}]),
        json!([{"toolSpec": {"name": "buy", "inputSchema": {"json": schema}}}]),
    ];
    for form in forms {
        let contract = contract.with_tools(form.clone()).unwrap();
        assert_eq!(contract.tool_names().collect::<Vec<_>>(), ["buy"]);
        let report = contract.check_call("buy", r#"{"n": "3", "tags": [1, 2]}"#, &"Hi.".into());
        assert_eq!(report.errors.len(), 2, "{form}");
        assert!(contract.check_call("buy", r#"{"n": 2}"#, &"Hi.".into()).valid, "{form}");
    }
}

#[test]
fn a_tool_that_does_not_fit_the_rules_fails_alone() {
    let contract = contract("{outvet: 1, tools: from_request, rules: [{id: few, tool: buy_it, assert: self.n < 3}]}");
    for (name, cause) in [("buy_it", "unknown field `n`"), ("BuyIt", "not among the tools")] {
        let contract = contract.with_tools(json!([{"name": name}, {"name": "ping"}])).unwrap();
        assert!(contract.check_call(name, "{}", &"Hi.".into()).errors[0].message.contains(cause));
        assert!(contract.warnings()[0].message.contains(cause));
        assert!(contract.check_call("ping", "{}", &"Hi.".into()).valid);
    }
}

#[test]
fn a_check_that_would_never_run_does_not_load() {
    let with = |rest: &str| load_error(&format!("outvet: 1\ntools: {}\n{rest}", TOOLS.replace('\n', "")));
    assert!(with("rules: [{id: a, tool: refnd, assert: 'true'}]").contains("did you mean `refund`"));
    assert!(with("rules: [{id: a, assert: 'true'}]").contains("no `schema`"));
    assert!(with("rules: [{id: a, tool: [], assert: 'true'}]").contains("`tool` must be"));
    assert!(
        with("rules: [{id: a, tool: refund, assert: self.amont > 1}]").starts_with("line 3: for the tool `refund`")
    );
    assert!(with("rules: [{id: a, tool: ping, assert: 'calls.all(c, c.nmae == 1)'}]").contains("did you mean `name`"));
    assert!(with("prose: [{tool: refund, text: $.a, amounts: $.b}]").contains("unknown key `tool`"));
    assert!(with("let: {n: size(calls)}").contains("only a rule"));
    assert!(load_error("{outvet: 1, schema: true, rules: [{id: a, tool: b, assert: 'true'}]}").contains("no `tools`"));
    assert!(
        load_error("{outvet: 1, tools: from_request, rules: [{id: a, tool: b, assert: '1 +'}]}").contains("line 1")
    );
    let content = "{type: string, contentSchema: {$ref: '#/$defs/n'}, $defs: {n: {type: string, x-evidence: true}}}";
    assert!(load_error(content).contains("`x-evidence` under `contentSchema`"));
}

#[test]
fn a_final_answer_reads_the_conversation_and_a_let_of_the_same_name_wins() {
    let counting = contract("{outvet: 1, schema: {type: integer}, rules: [{id: count, assert: self == size(calls)}]}");
    assert_eq!(errors(&counting.check("0")), ["$ conversation"]);
    assert!(counting.with_conversation(&looked_up(&[])).unwrap().check("1").valid);
    let narrowed = counting.for_provider(&Profile::named("llama-cpp").unwrap()).unwrap();
    assert!(narrowed.run_with(looked_up(&[]), |_| Ok::<_, String>("1")).unwrap().ok);

    let older = "{outvet: 1, let: {calls: '2'}, schema: true, rules: [{id: a, let: {messages: '3'}, assert: self == calls + messages}]}";
    assert!(contract(older).check("5").valid);
}

#[test]
fn strict_definitions_are_lifted_before_a_call_is_checked() {
    let strict = refunds().for_provider(&Profile::named("openai").unwrap()).unwrap();
    assert_eq!(strict.tool_definitions()[2]["parameters"]["required"], json!(["order_id", "amount", "speed"]).into());
    let report = strict.check_call("refund", r#"{"order_id": "A7", "amount": 20, "speed": null}"#, &looked_up(&[]));
    assert_eq!(report.value, Some(refund(20).into()));
}

#[test]
fn examples_take_conversations() {
    let example = |expected: &str| {
        let conversation = json!([user("Hi."), calling(&[("1", "ping", json!({}))])]);
        let rules = "rules: [{id: ask, tool: ping, assert: size(calls) > 0, level: review}]";
        let text =
            format!("outvet: 1\ntools: {TOOLS}\n{rules}\nexamples: [{{conversation: {conversation}, {expected}}}]");
        contract(&text).test_examples().remove(0).failure
    };
    assert_eq!(example("valid: false, review: [ask]"), None);
    assert_eq!(example("valid: true").unwrap(), "expected a valid call, and found: ask for review");
    assert_eq!(example("valid: false, errors: [ask]").unwrap(), "expected ask, and found: ask for review");
}

#[test]
fn a_call_in_a_form_that_is_not_read_is_never_passed_over() {
    let once = with_rule("!calls.exists(c, !c.error)");
    let unread = [
        json!({"type": "mcp_call", "name": "ping", "arguments": "{}"}),
        json!({"type": "item_reference", "id": "fc_1"}),
        json!({"type": "ai", "tool_calls": [{"name": "ping", "args": {}}]}),
        json!({"type": "function_call", "call_id": "1", "name": "ping", "arguments": "{}", "status": "incomplete"}),
        json!({"role": "assistant", "content": [{"type": "tool-call", "toolName": "ping"}]}),
        json!({"role": "assistant", "content": "", "toolCalls": [{"name": "ping"}]}),
    ];
    for turn in unread {
        let conversation = read(&[user("Hi."), turn.clone()]);
        assert_eq!(errors(&once.check_call("ping", "{}", &conversation)), ["$ conversation"], "{turn}");
        assert!(with_rule("true").check_calls(&conversation).is_err(), "{turn}");
    }
    assert!(once.check_call("ping", "{}", &read(&[user("Hi."), json!({"type": "web_search_call"})])).valid);

    let call = json!({"role": "model", "parts": [{"functionCall": {"name": "ping"}}]});
    let done = json!({"parts": [{"functionResponse": {"name": "ping", "response": {"ok": true, "error": 0}}}]});
    assert_eq!(errors(&once.check_call("ping", "{}", &read(&[user("Hi."), call, done]))), ["$ r"]);
}
