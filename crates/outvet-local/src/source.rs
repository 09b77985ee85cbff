//! Finds the files of a model, in a folder or on the hub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Error;
use crate::files::read_json;
use crate::hub::{Hub, Progress, Snapshot};

const WHOLE_WEIGHTS: &str = "model.safetensors";
const SHARD_INDEX: &str = "model.safetensors.index.json";

pub struct Source<'a> {
    folder: PathBuf,
    snapshot: Option<Snapshot>,
    progress: Progress<'a>,
}

impl<'a> Source<'a> {
    pub fn open(source: &str, progress: Progress<'a>) -> Result<Self, Error> {
        if Path::new(source).is_dir() {
            return Ok(Self { folder: source.into(), snapshot: None, progress });
        }
        if !source.split_once('/').is_some_and(|(owner, model)| is_plain_name(owner) && is_plain_name(model)) {
            return Err(Error::Source(source.into()));
        }
        let snapshot = Hub::from_environment().snapshot(source)?;
        Ok(Self { folder: snapshot.folder.clone(), snapshot: Some(snapshot), progress })
    }

    pub fn optional(&mut self, file: &str) -> Result<Option<PathBuf>, Error> {
        let path = self.folder.join(file);
        if !path.exists()
            && let Some(snapshot) = &self.snapshot
        {
            snapshot.download(file, self.progress)?;
        }
        Ok(path.exists().then_some(path))
    }

    pub fn required(&mut self, file: &str) -> Result<PathBuf, Error> {
        self.optional(file)?.ok_or_else(|| Error::file(&self.folder.join(file), "the model has no such file"))
    }

    /// The safetensors files, whether one or many.
    pub fn shards(&mut self) -> Result<Vec<PathBuf>, Error> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }

        // A cached index answers the question without a request.
        if !self.folder.join(SHARD_INDEX).exists()
            && let Some(whole) = self.optional(WHOLE_WEIGHTS)?
        {
            return Ok(vec![whole]);
        }
        let path = self.optional(SHARD_INDEX)?;
        let path =
            path.ok_or_else(|| Error::Unsupported(format!("it has neither {WHOLE_WEIGHTS} nor {SHARD_INDEX}")))?;
        let names: BTreeSet<_> = read_json::<Index>(&path)?.weight_map.into_values().collect();
        if let Some(name) = names.iter().find(|name| !is_plain_name(name)) {
            return Err(Error::file(&path, format!("the shard `{name}` is not a plain file name")));
        }
        names.iter().map(|name| self.required(name)).collect()
    }
}

/// Whether a name is safe as one segment of both a path and a URL.
fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn shards_of(index: &str) -> Result<Vec<PathBuf>, Error> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [(SHARD_INDEX, index), ("one", ""), ("two", "")] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Source::open(folder.path().to_str().unwrap(), &mut |_, _, _| {})?.shards()
    }

    #[test]
    fn lists_each_shard_once() {
        assert_eq!(shards_of(r#"{"weight_map": {"a": "one", "b": "two", "c": "one"}}"#).unwrap().len(), 2);
    }

    #[test]
    fn shards_stay_inside_the_folder() {
        let error = shards_of(r#"{"weight_map": {"a": "../one"}}"#).unwrap_err();
        assert!(error.to_string().contains("not a plain file name"));
    }

    #[test]
    fn a_missing_folder_is_not_taken_for_a_repository() {
        for source in ["", "./missing", "/missing/folder", "missing", "a/b/c", "a/b?c"] {
            assert!(matches!(Source::open(source, &mut |_, _, _| {}), Err(Error::Source(_))), "{source}");
        }
    }
}
