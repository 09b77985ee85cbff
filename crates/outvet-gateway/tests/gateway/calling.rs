//! Both sides of a turn that calls tools, in each API: what the upstream sends, and what a client makes of the answer.

use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::serving::{Answer, Setup};
use crate::{CHAT, MESSAGES, RESPONSES};

const CONTRACT: &str = "
outvet: 1
name: shop
attempts: 3
tools: from_request
rules:
  - id: looked_up
    tool: refund
    assert: calls.exists(c, c.name == 'get_order' && !c.pending && c.args.order == self.order)
  - id: total
    tool: refund
    assert: calls.filter(c, c.name == 'refund').map(c, c.args.amount).sum() + self.amount <= 300
  - {id: goodwill, tool: refund, assert: \"self.note != 'goodwill'\", level: review}
evidence:
  - {tool: get_order, at: $.order, in: [user]}
";

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Call {
    pub fn new(id: &str, name: &str, arguments: impl ToString) -> Self {
        Self { id: id.to_owned(), name: name.to_owned(), arguments: arguments.to_string() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

pub const APIS: [Api; 3] = [Api::Chat, Api::Responses, Api::Messages];

impl Api {
    fn choose<T>(self, chat: T, responses: T, messages: T) -> T {
        match self {
            Self::Chat => chat,
            Self::Responses => responses,
            Self::Messages => messages,
        }
    }

    pub fn route(self) -> &'static str {
        self.choose(CHAT, RESPONSES, MESSAGES)
    }

    pub fn turns_field(self) -> &'static str {
        self.choose("messages", "input", "messages")
    }

    /// It serves the contract `shop`, with `more` at its end.
    pub fn setup(self, more: &str) -> Setup {
        let files = vec![("shop.yaml".to_owned(), format!("{CONTRACT}{more}"))];
        Setup { files, ..Setup::of(self.choose("openai-chat:m", "openai:m", "anthropic:m")) }
    }

    pub fn request(self, turns: &[Value], is_streamed: bool) -> Value {
        let tool = |name: &str, properties: Value| {
            let required: Vec<_> = properties.as_object().unwrap().keys().collect();
            let mut schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
            schema["properties"]["urgent"] = json!({"type": "boolean"});
            self.choose(
                json!({"type": "function", "function": {"name": name, "parameters": schema}}),
                json!({"type": "function", "name": name, "parameters": schema}),
                json!({"name": name, "input_schema": schema}),
            )
        };
        let text = json!({"type": "string"});
        let tools = [
            tool("get_order", json!({"order": text, "note": text})),
            tool("refund", json!({"order": text, "amount": {"type": "integer", "minimum": 1}, "note": text})),
        ];
        json!({"outvet": {"contract": "shop"}, self.turns_field(): turns, "tools": tools, "stream": is_streamed})
    }

    /// A turn of the assistant's, as a request has it.
    pub fn turn(self, text: Option<&str>, calls: &[Call]) -> Vec<Value> {
        if self == Self::Chat {
            let call = |call: &Call| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}});
            let calls = (!calls.is_empty()).then(|| calls.iter().map(call).collect::<Value>());
            return vec![json!({"role": "assistant", "content": text, "tool_calls": calls})];
        }
        if self == Self::Messages {
            let thinking =
                json!({"type": "thinking", "thinking": "So.", "signature": calls.first().map_or("", |call| &call.id)});
            let text = text.map(|text| json!({"type": "text", "text": text}));
            // This API cannot carry broken JSON, so that arrives as an argument that no tool has.
            let calls = calls.iter().map(|Call { id, name, arguments }| {
                let input = serde_json::from_str(arguments).unwrap_or_else(|_| json!({"broken": arguments}));
                json!({"type": "tool_use", "id": id, "name": name, "input": input})
            });
            let content: Value = [thinking].into_iter().chain(text).chain(calls).collect();
            return vec![json!({"role": "assistant", "content": content})];
        }
        let reasoning = json!({"id": "rs_1", "type": "reasoning", "summary": [], "encrypted_content": "c2VjcmV0"});
        let message = text.map(|text| {
            json!({"id": "msg_1", "type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        });
        let calls = calls.iter().map(|Call { id, name, arguments }| {
            json!({"id": format!("fc_{id}"), "type": "function_call", "call_id": id, "name": name, "arguments": arguments})
        });
        [reasoning].into_iter().chain(message).chain(calls).collect()
    }

    pub fn result(self, id: &str, text: &str) -> Value {
        self.choose(
            json!({"role": "tool", "tool_call_id": id, "content": text}),
            json!({"type": "function_call_output", "call_id": id, "output": text}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": text}]}),
        )
    }

    /// The ids and texts of the results among these turns.
    pub fn results(self, turns: &Value) -> Vec<(String, String)> {
        let (id, text) = self.choose(("tool_call_id", "content"), ("call_id", "output"), ("tool_use_id", "content"));
        let read = |turn: &Value| Some((turn[id].as_str()?.to_owned(), turn[text].as_str()?.to_owned()));
        let turns = turns.as_array().unwrap().iter();
        turns.flat_map(|turn| turn["content"].as_array().into_iter().flatten().chain([turn])).filter_map(read).collect()
    }

    /// The upstream's answer, which costs 100 tokens in and 10 out.
    pub fn step(self, text: Option<&str>, calls: &[Call]) -> Step {
        let turn = self.turn(text, calls);
        let reason = if calls.is_empty() { "stop" } else { "tool_calls" };
        let usage = |input: &str, output: &str| json!({input: 100, output: 10, "total_tokens": 110});
        let body = match self {
            Self::Chat => json!({
                "id": "chatcmpl-1",
                "choices": [{"index": 0, "message": turn[0], "finish_reason": reason}],
                "usage": usage("prompt_tokens", "completion_tokens"),
            }),
            Self::Responses => json!({
                "id": "resp_1",
                "status": "completed",
                "output": turn,
                "usage": usage("input_tokens", "output_tokens"),
            }),
            Self::Messages => json!({
                "id": "msg_1",
                "type": "message",
                "content": turn[0]["content"],
                "stop_reason": if calls.is_empty() { "end_turn" } else { "tool_use" },
                "usage": {"input_tokens": 100, "output_tokens": 10},
            }),
        };
        Step::json(200, body)
    }

    /// The text and the calls that a client gets. From a stream, it joins the deltas.
    pub fn read(self, answer: &Answer) -> (String, Vec<Call>) {
        assert_eq!(answer.status, 200, "{}", answer.text);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let call =
            |id: &Value, function: &Value| Call::new(&text(id), &text(&function["name"]), text(&function["arguments"]));
        let is_streamed = answer.header("content-type") == ["text/event-stream"];
        let mut words = String::new();
        let mut calls: Vec<Call> = Vec::new();
        for event in answer.events() {
            match (self, text(&event["type"]).as_str()) {
                (Self::Chat, _) => {
                    let message = &event["choices"][0][if is_streamed { "delta" } else { "message" }];
                    words += &text(&message["content"]);
                    for written in list(&message["tool_calls"]) {
                        assert!(!is_streamed || written["index"] == calls.len());
                        calls.push(call(&written["id"], &written["function"]));
                    }
                }
                (Self::Messages, "message") => {
                    for block in list(&event["content"]) {
                        words += &text(&block["text"]);
                        let call = Call::new(&text(&block["id"]), &text(&block["name"]), &block["input"]);
                        calls.extend((block["type"] == "tool_use").then_some(call));
                    }
                }
                (_, "content_block_start") if event["content_block"]["type"] == "tool_use" => {
                    calls.push(call(&event["content_block"]["id"], &event["content_block"]));
                }
                (_, "content_block_delta") => match event["delta"]["partial_json"].as_str() {
                    Some(piece) => calls.last_mut().unwrap().arguments += piece,
                    None => words += &text(&event["delta"]["text"]),
                },
                (_, "response.output_text.delta") => words += &text(&event["delta"]),
                (_, "response.output_item.added") if event["item"]["type"] == "function_call" => {
                    calls.push(call(&event["item"]["call_id"], &event["item"]));
                }
                (_, "response.function_call_arguments.delta") => {
                    calls.last_mut().unwrap().arguments += &text(&event["delta"]);
                }
                _ => {
                    for item in list(&event["output"]) {
                        words += &text(&item["content"][0]["text"]);
                        calls.extend((item["type"] == "function_call").then(|| call(&item["call_id"], &item)));
                    }
                }
            }
        }
        (words, calls)
    }
}
