//! Tells whether a turn may hold a call in a form that outvet does not read, which no check would then see.

use super::{Message, Role};

/// What the assistant's turns may hold beside their text and calls: files, and the work of tools that the provider runs
/// and that change nothing of the user's.
const HARMLESS: [&str; 24] = [
    "a custom tool's call",
    "custom_tool_call",
    "audio",
    "file_id",
    "fileData",
    "container_upload",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "tool_search_call",
    "tool_search_output",
    "mcp_list_tools",
    "server_tool_use",
    "web_search_tool_result",
    "web_fetch_tool_result",
    "code_execution_tool_result",
    "bash_code_execution_tool_result",
    "text_editor_code_execution_tool_result",
    "tool_search_tool_result",
    "executableCode",
    "executable_code",
    "codeExecutionResult",
    "code_execution_result",
];

impl Message {
    /// The name of the first thing in it that is not known to be free of calls.
    #[doc(hidden)]
    pub fn unread_part(&self) -> Option<&str> {
        let is_models = self.role == Role::Assistant || (self.role == Role::Tool && self.tool_call_id.is_none());
        let native = self.native.as_ref().filter(|_| is_models)?;
        let unknown = native.essentials.iter().find(|name| !HARMLESS.contains(&name.as_str()));
        // Servers add all sorts of keys to a turn, so only those that speak of tools count.
        let is_about_tools = |key: &&String| ["tool", "call"].iter().any(|word| key.to_lowercase().contains(word));
        unknown.or_else(|| native.extras.iter().find(|key| *key != "caller" && is_about_tools(key))).map(String::as_str)
    }
}
