//! Conversations in files.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use outvet::Conversation;
use same_file::Handle;

use crate::input;
use crate::output::{Failure, note};

/// `name` says where the text came from.
pub fn parse(name: &str, text: &str) -> Result<Conversation, Failure> {
    Conversation::read(text).map_err(|error| {
        Failure::usage(format!(
            r#"{name} is not a conversation: {error}; write {{"messages": [{{"role": "user", "content": "…"}}]}}"#
        ))
    })
}

/// Locked for as long as it is open, so that runs on one conversation take turns and each sees the one before.
pub struct ConversationFile {
    name: String,
    /// The path with its links resolved, so that saving replaces the file and not a link to it.
    path: PathBuf,
    file: File,
    /// The file was created only to be locked, and is removed unless a conversation is saved.
    is_placeholder: bool,
}

impl ConversationFile {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let name = path.display().to_string();
        if path.exists() && !path.is_file() {
            return Err(Failure::usage(format!("{name} is not a regular file, so it cannot keep a conversation")));
        }
        Self::lock(path, &name).map_err(Failure::io(format!("use {name}")))
    }

    fn lock(path: &Path, name: &str) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        loop {
            let is_new = !path.exists();
            let file = options.open(path)?;
            // On a file system that has no locks, the run goes on without one.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                note(format!("Waiting for another run on {name} to finish."));
                file.lock()?;
            }
            // The run before may have replaced or removed the file that is now locked.
            if Handle::from_path(path).ok() == Some(Handle::from_file(file.try_clone()?)?) {
                let is_placeholder = is_new && file.metadata()?.len() == 0;
                return Ok(Self { name: name.to_owned(), path: path.canonicalize()?, file, is_placeholder });
            }
        }
    }

    /// An empty file starts a conversation.
    pub fn read(&self) -> Result<Conversation, Failure> {
        let text = input::text_of(&self.name, &self.file)?;
        if text.trim().is_empty() {
            return Ok(Conversation::default());
        }
        parse(&self.name, &text)
    }

    /// Replaces the file in one step, so that an interruption leaves the old conversation whole.
    pub fn save(mut self, conversation: &Conversation) -> Result<(), Failure> {
        self.replace(conversation).map_err(Failure::io(format!("write {}", self.name)))?;
        self.is_placeholder = false;
        Ok(())
    }

    fn replace(&self, conversation: &Conversation) -> io::Result<()> {
        let old = self.file.metadata()?;
        let mut new = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
        writeln!(new, "{}", serde_json::to_string_pretty(conversation)?)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // The group and the owner are set apart, since the user may have the right to change only one.
            _ = fchown(new.as_file(), None, Some(old.gid()));
            _ = fchown(new.as_file(), Some(old.uid()), None);
        }
        new.as_file().set_permissions(old.permissions())?;
        new.persist(&self.path).map(drop).map_err(|error| error.error)
    }
}

impl Drop for ConversationFile {
    fn drop(&mut self) {
        if self.is_placeholder {
            _ = std::fs::remove_file(&self.path);
        }
    }
}
