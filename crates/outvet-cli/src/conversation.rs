//! The file behind `--conversation`.

use std::io::Write;
use std::path::Path;

use outvet::{Conversation, Message, Value};

use crate::input;
use crate::output::Failure;

/// A file that does not exist yet, or is empty, starts a conversation.
pub fn read(path: &Path) -> Result<Conversation, Failure> {
    if !path.exists() || path.metadata().is_ok_and(|file| file.len() == 0) {
        return Ok(Conversation::default());
    }
    let conversation = match input::read_json(path)? {
        list @ Value::Array(_) => list.to_typed::<Vec<Message>>().map(Conversation::from),
        object => object.to_typed(),
    };
    conversation.map_err(|error| {
        Failure::usage(format!(
            r#"{} is not a conversation: {error}; write {{"messages": [{{"role": "user", "content": "…"}}]}}"#,
            path.display()
        ))
    })
}

/// Replaces the file in one step, so that an interruption leaves the old conversation whole.
pub fn write(path: &Path, conversation: &Conversation) -> Result<(), Failure> {
    let save = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", serde_json::to_string_pretty(conversation)?)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    save().map_err(Failure::io(format!("write {}", path.display())))
}
