//! Reads a request of any served API: what it is held to, and what goes upstream.

use axum::http::HeaderMap;
use outvet::{Contract, Conversation, Map, Message, Role, Value, Violation, internal};
use outvet_providers::Client;
use outvet_providers::forward::{self, BadRequest, Responses, ServedApi, exact};

use crate::Gateway;
use crate::cache::{self, Chosen, FROM_REQUEST};
use crate::guard::header;
use crate::refusal::Refusal;

/// The fields that the gateway reads itself.
const READ_BY_GATEWAY: [&str; 15] = [
    "model",
    "messages",
    "input",
    "instructions",
    "response_format",
    "text",
    "stream",
    "stream_options",
    "n",
    "previous_response_id",
    "temperature",
    "seed",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
];

/// Left out, these would change what the request means.
const ESSENTIAL: [&str; 9] =
    ["tools", "functions", "conversation", "prompt", "background", "audio", "mcp_servers", "container", "compaction"];

/// What these ask for is about the model's text, and the answer is the checked value.
const NEVER_SENT: [&str; 2] = ["logprobs", "top_logprobs"];

/// Other servers take a schema in these. A request with one expects it to hold, and must not pass through.
const FOREIGN_SCHEMAS: [&str; 5] = ["guided_json", "structured_outputs", "json_schema", "schema", "extra_body"];

pub struct Request {
    /// Without `outvet`.
    pub body: Value,
    pub params: Value,
    contract: Value,
    sources: Value,
}

/// What a request is held to.
pub struct Terms {
    /// The name of a served contract.
    pub label: String,
    pub held_to: HeldTo,
}

#[expect(clippy::large_enum_variant, reason = "there is one for each request, so a box would save nothing")]
pub enum HeldTo {
    Answer(Contract),
    /// A contract with `tools`. Without a schema from it or from the request, any final answer is passed on.
    Calls {
        calls: Contract,
        answer: Option<Contract>,
    },
}

pub struct Prepared {
    pub client: Client,
    pub conversation: Conversation,
    /// The fields that did not go upstream.
    pub ignored: Vec<String>,
}

/// The fields that the gateway does not read itself.
#[derive(Default)]
struct OtherFields {
    /// Those that go upstream.
    extra: serde_json::Map<String, serde_json::Value>,
    ignored: Vec<String>,
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false)) && value.as_array().is_none_or(|items| !items.is_empty())
}

impl Request {
    pub fn read(headers: &HeaderMap, mut body: Map) -> Result<Self, Refusal> {
        let own = body.remove("outvet").unwrap_or(Value::Null);
        // A mistake here must not turn the request into one that passes through unchecked.
        let is_sound = |own: &Map| {
            !own.is_empty()
                && own.iter().all(|(key, value)| {
                    matches!(key, "params" | "sources") || (key == "contract" && *value != Value::Null)
                })
        };
        if own != Value::Null && !own.as_object().is_some_and(is_sound) {
            return Err(Refusal::invalid(
                "outvet",
                "`outvet` must be an object with `contract`, `params` or `sources`",
            ));
        }
        let is_unknown =
            |name: &&str| name.strip_prefix("x-outvet").is_some_and(|rest| rest != "-contract" && rest != "-params");
        if let Some(name) = headers.keys().map(|name| name.as_str()).find(is_unknown) {
            return Err(Refusal::invalid(
                "outvet",
                format!("unknown header {name:.80}; use x-outvet-contract or x-outvet-params"),
            ));
        }
        if let Some(name) = FOREIGN_SCHEMAS.into_iter().find(|name| body.get(name).is_some_and(is_set)) {
            return Err(Refusal::invalid(
                name,
                format!(
                    "`{name}` is not read; put the schema in `response_format`, `text.format` or `output_config.format`"
                ),
            ));
        }
        let either = |key: &'static str, in_header: Option<Value>| match (in_header, &own[key]) {
            (Some(in_header), in_body) if *in_body != Value::Null && *in_body != in_header => {
                Err(Refusal::invalid("outvet", format!("the header x-outvet-{key} and `outvet.{key}` differ")))
            }
            (in_header, in_body) => Ok(in_header.unwrap_or_else(|| in_body.clone())),
        };
        let params = header(headers, "x-outvet-params").map(str::parse::<Value>).transpose();
        let params =
            params.map_err(|error| Refusal::invalid("outvet", format!("x-outvet-params is not JSON: {error}")))?;
        let params = either("params", params)?;
        let contract = either("contract", header(headers, "x-outvet-contract").map(Value::from))?;
        if contract == Value::Null && params != Value::Null {
            return Err(Refusal::invalid("outvet", "there are parameters, but no contract is named"));
        }
        let sources = own["sources"].clone();
        if contract == Value::Null && sources != Value::Null {
            return Err(Refusal::invalid("outvet", "there are sources, but no contract is named"));
        }
        Ok(Self { body: body.into(), params, contract, sources })
    }

    /// Nothing for a request that is to pass through.
    pub fn terms<A: ServedApi>(&self, gateway: &Gateway) -> Result<Option<Terms>, Refusal> {
        let compile = |format: &Value| {
            let contract = gateway.cache.get(format["name"].as_str().unwrap_or("reply"), A::read_schema(format));
            contract.map(|contract| (gateway.config.adjust)(&contract))
        };
        let own = A::read_format(&self.body)?.map(compile).transpose()?;
        let own = own.map(|schema| self.with_turns::<A>(schema)).transpose()?;
        if self.contract == Value::Null {
            return Ok(own.map(|schema| Terms { label: FROM_REQUEST.to_owned(), held_to: HeldTo::Answer(schema) }));
        }
        let Chosen { contract, label } = gateway.choose(&self.contract, &self.body["tools"])?;
        let contract = cache::with_sources(cache::bind(&contract, &self.params)?, &self.sources)?;
        if !contract.has_schema() {
            return Ok(Some(Terms { label, held_to: HeldTo::Calls { calls: contract, answer: own } }));
        }
        let mut answer = self.with_turns::<A>(contract.clone())?;
        if let Some(schema) = own {
            answer = with_schema(&answer, &schema)?;
        }
        let held_to = if contract.has_tools() {
            HeldTo::Calls { calls: contract, answer: Some(answer) }
        } else {
            HeldTo::Answer(answer)
        };
        Ok(Some(Terms { label, held_to }))
    }

    /// The client's turns, after its instructions.
    pub fn conversation<A: ServedApi>(&self) -> Result<Conversation, Refusal> {
        let turns = A::read_turns(&self.body)?;
        let messages = turns.messages(turns.all.len())?;
        let mut conversation = Conversation::from([turns.instructions, messages].concat());
        conversation.previous_response_id = self.body["previous_response_id"].as_str().map(str::to_owned);
        Ok(conversation)
    }

    /// Adds turns in the API's own form, which the upstream is then sent too.
    pub fn add_turns<A: ServedApi>(&mut self, more: Vec<serde_json::Value>) -> Result<(), Refusal> {
        let mut turns = A::read_turns(&self.body)?.all.into_owned();
        turns.extend(more.into_iter().map(exact::from_serde));
        if let Value::Object(body) = &mut self.body {
            body.insert(A::TURNS, turns);
        }
        Ok(())
    }

    pub fn require_one_choice(&self) -> Result<(), Refusal> {
        if self.whole_number(&["n"])?.is_some_and(|choices| choices != 1) {
            return Err(Refusal::invalid("n", "the gateway checks one choice; leave `n` out"));
        }
        Ok(())
    }

    /// The request as it came, with the upstream's model.
    pub fn into_text(mut self, client: &Client) -> String {
        let model = forward::model(client);
        if let Value::Object(body) = &mut self.body
            && !model.is_empty()
        {
            body.insert("model", model);
        }
        self.body.to_string()
    }

    /// The request as it came, for an upstream of the same API that is to answer in one piece.
    pub fn unstreamed(&self, client: &Client) -> serde_json::Value {
        let mut body = exact::to_serde(&self.body);
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| name != "stream" && name != "stream_options");
            let model = forward::model(client);
            if !model.is_empty() {
                fields.insert("model".to_owned(), model.into());
            }
        }
        body
    }

    /// Takes the sources and the history from the client's own turns, which a run does not see if they go upstream as they are.
    fn with_turns<A: ServedApi>(&self, contract: Contract) -> Result<Contract, Refusal> {
        if contract.source_names().next().is_none() && !internal::reads_history(&contract) {
            return Ok(contract);
        }
        Ok(contract.with_conversation(&self.conversation::<A>()?)?)
    }

    pub fn prepare<A: ServedApi>(&self, client: &Client) -> Result<Prepared, Refusal> {
        let body = &self.body;
        let is_same_api = A::is_spoken_by(client);
        self.require_one_choice()?;
        let OtherFields { mut extra, ignored } = self.other_fields::<A>(client)?;
        let store = body["store"].as_bool().or((!A::STORES_BY_DEFAULT).then_some(false));
        let turns = A::read_turns(body)?;
        let system = |text: &str| Message::new(Role::System, text);
        let mut messages = turns.instructions.clone();
        messages.extend(turns.messages(turns.system_turns)?);
        messages.extend(A::read_format(body)?.and_then(|format| format["description"].as_str()).map(system));
        // To an upstream of the same API the turns go as they are, with their tool calls and whatever else they hold.
        let native = turns.all.iter().skip(turns.system_turns);
        let opening = is_same_api.then(|| native.map(exact::to_serde).collect());
        let translated = match turns.messages(turns.all.len()).map(|mut all| all.split_off(turns.system_turns)) {
            translated if is_same_api => translated.ok().filter(|turns| self.is_fully_translated_as(turns)),
            translated => Some(translated?),
        };
        let is_translated = translated.is_some();
        messages.extend(translated.unwrap_or_else(|| vec![Message::user("")]));
        let temperature = match &body["temperature"] {
            Value::Null => None,
            given => Some(given.as_f64().ok_or_else(|| Refusal::invalid("temperature", "it must be a number"))?),
        };
        let cap = self.whole_number(&["max_completion_tokens", "max_output_tokens", "max_tokens"])?;
        // The sign comes back when the seed is sent.
        let seed = self.whole_number(&["seed"])?.map(i64::cast_unsigned);
        let client = client.with_changes(|options| {
            options.opening = opening;
            options.is_opening_translated = is_translated;
            options.store = store.or(options.store);
            options.stream = false;
            options.temperature = temperature.or(options.temperature);
            options.seed = seed.or(options.seed);
            if let Some(cap) = cap {
                options.max_output_tokens = Some(cap.max(0).cast_unsigned());
                options.output_token_bound = None;
            }
            // The operator's options have the last word.
            extra.append(&mut options.extra);
            options.extra = extra;
        })?;
        let mut conversation = Conversation::from(messages);
        conversation.previous_response_id = body["previous_response_id"].as_str().map(str::to_owned);
        Ok(Prepared { client, conversation, ignored })
    }

    fn other_fields<A: ServedApi>(&self, client: &Client) -> Result<OtherFields, Refusal> {
        let is_same_api = A::is_spoken_by(client);
        let mut fields = OtherFields::default();
        for (name, value) in self.body.as_object().into_iter().flat_map(Map::iter) {
            if READ_BY_GATEWAY.contains(&name) || A::OWN_FIELDS.contains(&name) || *value == Value::Null {
                continue;
            }
            match ESSENTIAL.into_iter().find(|essential| *essential == name) {
                Some(_) if !is_set(value) => {}
                Some(name) if !is_same_api => return Err(BadRequest::needs_same_api(name, &format!("`{name}`")).into()),
                _ if is_same_api && !NEVER_SENT.contains(&name) => {
                    fields.extra.insert(name.to_owned(), exact::to_serde(value));
                }
                // An upstream of the Responses API is told this through `Options::store`.
                _ if name == "store" && Responses::is_spoken_by(client) => {}
                _ => fields.ignored.push(name.to_owned()),
            }
        }
        let settings = self.body[A::FORMAT_FIELD].as_object().into_iter().flat_map(Map::iter);
        for (name, value) in settings.filter(|(name, value)| *name != "format" && **value != Value::Null) {
            if is_same_api {
                fields.extra.entry(A::FORMAT_FIELD).or_insert(serde_json::Value::Null)[name] = exact::to_serde(value);
            } else {
                fields.ignored.push(format!("{}.{name}", A::FORMAT_FIELD));
            }
        }
        Ok(fields)
    }

    /// Whether a model of another API, such as a fallback, may be sent these turns in place of the request's own.
    fn is_fully_translated_as(&self, turns: &[Message]) -> bool {
        turns.last().is_some_and(|last| last.role == Role::User)
            && turns.iter().all(|turn| matches!(turn.role, Role::User | Role::Assistant) && turn.tool_calls.is_empty())
            && !ESSENTIAL.iter().any(|name| is_set(&self.body[*name]))
    }

    /// The first of these fields that is set.
    fn whole_number(&self, names: &[&'static str]) -> Result<Option<i64>, Refusal> {
        let read = |name: &&'static str| {
            self.body[*name].as_i64().ok_or_else(|| Refusal::invalid(name, format!("`{name}` must be a whole number")))
        };
        names.iter().find(|name| self.body[**name] != Value::Null).map(read).transpose()
    }
}

/// A client that sends a schema beside a contract will parse the value with it, so both have to hold.
fn with_schema(contract: &Contract, schema: &Contract) -> Result<Contract, outvet::Error> {
    schema.require_sources()?;
    let schema = schema.with_repairs(outvet::Repairs::OFF);
    contract.with_rule("request_schema", "$", move |value: &Value| {
        let errors = schema.verdict(&value.to_string()).errors;
        let faults: Vec<_> = errors.iter().take(5).map(|issue| format!("{}: {}", issue.path, issue.message)).collect();
        if faults.is_empty() { Ok(()) } else { Err(Violation::new(faults.join(" "))) }
    })
}
