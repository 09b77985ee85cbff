//! Reading and writing the files of a model.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::Error;

/// An environment variable, where empty counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// `~/.cache`, or `.cache` for an account without a home.
pub fn home_cache() -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(".cache")
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(|error| Error::file(path, error))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_str(&read_text(path)?).map_err(|error| Error::file(path, error))
}

/// Creates a file whole or not at all. Of several processes that try at once, one writes and the others wait.
pub fn create_once(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    // A fixed name, so that what an interrupted process leaves is overwritten and does not pile up.
    let partial = path.with_added_extension("partial");
    let mut file = File::options().write(true).create(true).truncate(false).open(&partial)?;
    file.lock()?;
    if path.exists() {
        let _ = fs::remove_file(&partial);
        return Ok(());
    }
    file.set_len(0)?;
    match write(&mut file).and_then(|()| file.sync_all()) {
        Ok(()) => fs::rename(&partial, path),
        // Emptied, not removed: a waiting process has it open.
        Err(error) => file.set_len(0).and(Err(error)),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_failed_write_leaves_no_file_and_the_first_success_stands() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        assert!(create_once(&path, |file| file.write_all(b"half of it").and(Err(io::Error::other("cut")))).is_err());
        assert!(!path.exists());
        create_once(&path, |file| file.write_all(b"one")).unwrap();
        create_once(&path, |file| file.write_all(b"two")).unwrap();
        assert_eq!(read_text(&path).unwrap(), "one");
    }
}
