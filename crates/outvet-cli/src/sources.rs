//! `--source`: the texts that a contract's evidence is looked for in.

use std::path::{Path, PathBuf};

use outvet::{Contract, Sources};

use crate::input;
use crate::output::Failure;

const DEFAULT_NAME: &str = "input";

#[derive(clap::Args)]
pub struct SourceFiles {
    /// A text that values have to appear in. Without a name it is the source `input`
    #[arg(long = "source", value_name = "[NAME=]FILE")]
    given: Vec<String>,
}

impl SourceFiles {
    /// Each source's name and file. A file that exists is never split at an `=` in its own name.
    fn named(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.given.iter().map(|given| match given.split_once('=') {
            Some((name, file)) if !Path::new(given).is_file() => (name, Path::new(file)),
            _ => (DEFAULT_NAME, Path::new(given)),
        })
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.named().map(|(_, file)| file.to_owned()).collect()
    }

    /// The texts stay as they are in their files, so that offsets hold there too.
    pub fn apply(&self, contract: &Contract) -> Result<Contract, Failure> {
        let mut sources = Sources::new();
        for (name, file) in self.named() {
            if contract.source_names().all(|known| known != name) {
                let known = contract.source_names().collect::<Vec<_>>().join(", ");
                let known = if known.is_empty() { "none, since it has no `evidence`" } else { &known };
                return Err(Failure::usage(format!("unknown source `{name}`; this contract reads: {known}")));
            }
            if sources.get(name).is_some() {
                return Err(Failure::usage(format!("the source `{name}` is given twice")));
            }
            if file == Path::new("-") {
                return Err(Failure::usage("--source takes a file, not standard input"));
            }
            let (file, bytes) = input::read_bytes(Some(file), Sources::MAX_BYTES)?;
            if bytes.len() > Sources::MAX_BYTES {
                return Err(Failure::usage(format!(
                    "{file} is larger than the limit of {} MiB",
                    Sources::MAX_BYTES >> 20
                )));
            }
            let not_text = |_| Failure::usage(format!("{file} is not UTF-8 text; save it as UTF-8"));
            sources = sources.with(name, String::from_utf8(bytes).map_err(not_text)?)?;
        }
        Ok(contract.with_sources(sources))
    }
}
