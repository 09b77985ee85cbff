//! Whom a check is about: the final answer, or the tools that its key `tool` names.

use crate::json::Value;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience<'n> {
    Answer,
    Tool(&'n str),
    AnyTool,
}

impl Audience<'_> {
    pub fn includes(self, check: &Value) -> bool {
        let names = tools_named(check);
        match self {
            Self::Answer => names.is_empty(),
            Self::Tool(tool) => names.iter().any(|name| name.as_str() == Some(tool)),
            Self::AnyTool => !names.is_empty(),
        }
    }
}

pub(crate) fn tools_named(check: &Value) -> &[Value] {
    check.get("tool").map_or(&[], |names| names.as_array().unwrap_or(std::slice::from_ref(names)))
}
