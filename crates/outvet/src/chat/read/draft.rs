//! A message while its turn is being read, with what has been learnt of the API that it was written for.

use super::object::Object;
use crate::chat::{Attachment, Message, NativeApi, NativeTurn, Role};

pub(super) struct Draft {
    pub message: Message,
    /// For a result that has no id, the name of its tool.
    pub tool_name: Option<String>,
    apis: Vec<NativeApi>,
    extras: Vec<String>,
    essentials: Vec<String>,
}

/// A turn may hold any number of unknown things, and a message about it names only the first few.
const MOST_NAMES: usize = 8;

impl Draft {
    pub fn new(role: Role, apis: &[NativeApi]) -> Self {
        let message = Message::new(role, "");
        Self { message, tool_name: None, apis: apis.to_vec(), extras: Vec::new(), essentials: Vec::new() }
    }

    /// Notes that only these APIs have `what`.
    pub fn only_in(&mut self, apis: &[NativeApi], what: &str) -> Result<(), String> {
        self.apis.retain(|api| apis.contains(api));
        if self.apis.is_empty() {
            return Err(format!(
                "`{what:.80}` belongs to another API than the rest of the turn; keep to one API's form"
            ));
        }
        Ok(())
    }

    /// Keeps to this API, unless something else has ruled it out.
    pub fn prefer(&mut self, api: NativeApi) {
        if self.apis.contains(&api) {
            self.apis = vec![api];
        }
    }

    pub fn add_text(&mut self, text: &str) {
        if !self.message.content.is_empty() {
            self.message.content.push('\n');
        }
        self.message.content += text;
    }

    pub fn add_extra(&mut self, name: &str) {
        add_name(&mut self.extras, name);
    }

    pub fn add_essential(&mut self, name: &str) {
        add_name(&mut self.essentials, name);
    }

    /// Notes the members that have no place in the common form.
    pub fn add_extras_of(&mut self, object: &Object<'_>, known: &[&str]) {
        for key in object.other_keys(known) {
            self.add_extra(key);
        }
    }

    pub fn add_data(&mut self, media_type: String, data: String, name: Option<String>) {
        self.message.attachments.push(Attachment { media_type, data: Some(data), url: None, name });
    }

    /// An address or a `data:` URL. Most APIs do not say what is at an address, so the provider finds out.
    pub fn add_url(&mut self, url: String, likely_type: &str, name: Option<String>) {
        let inline = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
        if let Some((media_type, data)) = inline {
            self.add_data(media_type.to_owned(), data.to_owned(), name);
        } else if url.starts_with("http://") || url.starts_with("https://") {
            self.message.attachments.push(Attachment { name, ..Attachment::from_url(likely_type, url) });
        } else {
            self.add_essential("a file that is neither a web address nor a base64 `data:` URL");
        }
    }

    /// Keeps `turn` as the message's native form.
    pub fn with_native(mut self, turn: String, joins_previous: bool) -> Self {
        self.message.native = Some(NativeTurn {
            apis: self.apis.clone(),
            turn,
            joins_previous,
            extras: self.extras.clone(),
            essentials: self.essentials.clone(),
        });
        self
    }

    pub fn has_only_common_fields(&self) -> bool {
        self.extras.is_empty() && self.essentials.is_empty()
    }
}

fn add_name(names: &mut Vec<String>, name: &str) {
    let name = format!("{name:.80}");
    if !names.contains(&name) && names.len() <= MOST_NAMES {
        names.push(if names.len() < MOST_NAMES { name } else { "more".to_owned() });
    }
}
