//! The server's own definitions, for a contract with `tools: from_request`.
//!
//! outvet lists them itself, since a client may read only some pages, or none.

use outvet::{Contract, Map, Value};

use crate::message::{Id, LIST, MAX_BYTES, Message};

const MAX_PAGES: usize = 1000;

pub struct Tools {
    /// The contract with `definitions`.
    contract: Contract,
    definitions: Option<Value>,
    is_current: bool,
    progress: Option<Progress>,
    log: fn(&str),
}

/// A listing that is under way.
struct Progress {
    id: Id,
    meta: Map,
    definitions: Vec<Value>,
    pages: usize,
    bytes: usize,
    has_changed: bool,
}

pub enum Listing {
    Next(Message),
    Complete,
    Failed(String),
}

impl Progress {
    fn request(&mut self, cursor: &Value) -> Message {
        let mut params = Map::default();
        if !self.meta.is_empty() {
            params.insert("_meta", self.meta.clone());
        }
        if *cursor != Value::Null {
            params.insert("cursor", cursor.clone());
        }
        self.id = Id::fresh();
        Message::request(&self.id, LIST, Value::Object(params))
    }
}

impl Tools {
    pub fn new(contract: Contract, log: fn(&str)) -> Self {
        Self { contract, definitions: None, is_current: false, progress: None, log }
    }

    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    /// A name that is not known may have been added without notice.
    pub fn is_sure_of(&self, name: &str) -> bool {
        !self.contract.takes_tools_from_request()
            || (self.is_current && self.contract.tool_names().any(|known| known == name))
    }

    /// The client may see newer definitions than these.
    pub fn doubt(&mut self) {
        self.is_current = false;
    }

    pub fn handle_change(&mut self) {
        self.doubt();
        if let Some(progress) = &mut self.progress {
            progress.has_changed = true;
        }
    }

    /// The first request, unless a listing is under way. It names the same version and client as `call` does.
    pub fn begin_listing(&mut self, call: &Message) -> Option<Message> {
        if self.progress.is_some() {
            return None;
        }
        let meta = call.get(&["params", "_meta"]);
        let members = meta.as_object().into_iter().flat_map(Map::iter);
        let meta = members
            .filter(|(key, _)| key.ends_with("/protocolVersion") || key.starts_with("io.modelcontextprotocol/client"))
            .map(|(key, value)| (key, value.clone()))
            .collect();
        let progress =
            Progress { id: Id::fresh(), meta, definitions: Vec::new(), pages: 0, bytes: 0, has_changed: false };
        Some(self.progress.insert(progress).request(&Value::Null))
    }

    pub fn is_own_request(&self, id: &Id) -> bool {
        self.progress.as_ref().is_some_and(|progress| progress.id == *id)
    }

    pub fn give_up(&mut self, reason: &str) -> Listing {
        self.progress = None;
        Listing::Failed(reason.to_owned())
    }

    pub fn read_page(&mut self, response: &Message) -> Listing {
        let page = response.get(&["result"]);
        let (Some(mut progress), Some(definitions)) = (self.progress.take(), page["tools"].as_array()) else {
            let error = response.get(&["error", "message"]);
            return self.give_up(error.as_str().unwrap_or("the response is not a list of tools in strict JSON"));
        };
        progress.pages += 1;
        progress.bytes += response.text().len();
        if progress.pages > MAX_PAGES || progress.bytes > MAX_BYTES {
            return self.give_up(&format!("the list has over {MAX_PAGES} pages or {} MiB", MAX_BYTES >> 20));
        }
        progress.definitions.extend_from_slice(definitions);
        let cursor = &page["nextCursor"];
        let request = if std::mem::take(&mut progress.has_changed) {
            progress.definitions.clear();
            progress.request(&Value::Null)
        } else if cursor.as_str().is_some_and(|cursor| !cursor.is_empty()) {
            progress.request(cursor)
        } else {
            return self.adopt(progress.definitions.into());
        };
        self.progress = Some(progress);
        Listing::Next(request)
    }

    fn adopt(&mut self, definitions: Value) -> Listing {
        if self.definitions.as_ref() != Some(&definitions) {
            self.contract = match self.contract.with_tools(definitions.clone()) {
                Ok(contract) => contract,
                Err(error) => return Listing::Failed(error.to_string()),
            };
            self.definitions = Some(definitions);
            for warning in self.contract.warnings() {
                (self.log)(&format!("warning: {}", warning.message));
            }
        }
        self.is_current = true;
        Listing::Complete
    }
}
