//! Reads contracts, parameters and text for the commands.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use outvet::{Contract, Map, Value};
use same_file::Handle;

use crate::diagnostics;
use crate::output::{Failure, note};

/// The size of the largest prompt, parameter file or conversation.
const LARGEST_TEXT: usize = 32 << 20;

#[derive(clap::Args)]
pub struct Params {
    /// Set a parameter of the contract
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", global = true)]
    pairs: Vec<String>,
    /// Read parameters from a JSON object, such as the value of an earlier run
    #[arg(long = "params", value_name = "FILE", global = true)]
    pub file: Option<PathBuf>,
}

impl Params {
    pub fn are_given(&self) -> bool {
        self.file.is_some() || !self.pairs.is_empty()
    }

    pub fn read(&self, contract: &Contract) -> Result<Map, Failure> {
        let mut params = Map::default();
        if let Some(path) = &self.file {
            let Value::Object(from_file) = read_json(path)? else {
                return Err(Failure::usage(format!("{} must hold a JSON object of names and values", path.display())));
            };
            params = from_file;
        }
        for pair in &self.pairs {
            let (name, value) =
                pair.split_once('=').ok_or_else(|| Failure::usage(format!("write -p NAME=VALUE, not `{pair}`")))?;
            if contract.param_names().all(|known| known != name) {
                let known = contract.param_names().collect::<Vec<_>>().join(", ");
                return Err(Failure::usage(format!(
                    "unknown parameter `{name}`; this contract takes: {}",
                    if known.is_empty() { "none" } else { &known }
                )));
            }
            params.insert(name, value);
        }
        Ok(params)
    }

    /// The contract at `path`, for these parameters.
    pub fn bind(&self, path: &Path) -> Result<Contract, Failure> {
        let contract = load(path)?;
        Ok(contract.with_params(self.read(&contract)?)?)
    }

    /// As [`Self::bind`], for a command that also works when no parameter is given.
    pub fn bind_if_given(&self, path: &Path) -> Result<Contract, Failure> {
        if self.are_given() { self.bind(path) } else { load(path) }
    }
}

pub fn load(path: &Path) -> Result<Contract, Failure> {
    let contract = Contract::load(path)?;
    diagnostics::show_problems(contract.warnings(), &diagnostics::WARNING);
    Ok(contract)
}

/// A file, or standard input for none or `-`.
pub fn open(path: Option<&Path>) -> Result<(String, Box<dyn Read + Send>), Failure> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        if io::stdin().is_terminal() {
            note("Reading standard input; end it with Ctrl-D.");
        }
        return Ok(("stdin".to_owned(), Box::new(io::stdin())));
    };
    let name = path.display().to_string();
    let file = File::open(path).map_err(Failure::io(format!("read {name}")))?;
    Ok((name, Box::new(file)))
}

/// Creates a file for results, unless that would destroy one of the files that are `in_use`.
pub fn create<'p>(path: &Path, in_use: impl IntoIterator<Item = &'p PathBuf>) -> Result<File, Failure> {
    refuse_in_use(path, in_use)?;
    File::create(path).map_err(Failure::io(format!("write {}", path.display())))
}

pub fn refuse_in_use<'p>(path: &Path, in_use: impl IntoIterator<Item = &'p PathBuf>) -> Result<(), Failure> {
    if path == Path::new("-") {
        return Err(Failure::usage("name a file to write, since standard output has the summary"));
    }
    // Opening a pipe to look at it would wait for its other end, so only regular files are compared.
    let identity = |path: &Path| {
        if path == Path::new("-") {
            Handle::stdin().ok()
        } else if path.is_file() {
            Handle::from_path(path).ok()
        } else {
            None
        }
    };
    let target = identity(path);
    if in_use.into_iter().any(|other| other == path || (target.is_some() && identity(other) == target)) {
        return Err(Failure::usage(format!("{} is in use by this command; write to another file", path.display())));
    }
    Ok(())
}

/// Stops one byte past `limit`, which is enough to tell that there is too much.
fn bytes_of(name: &str, reader: impl Read, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    reader
        .take((limit as u64).saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(Failure::io(format!("read {name}")))?;
    Ok(bytes)
}

/// The name of the input, and up to one byte more than `limit` of it.
pub fn read_bytes(path: Option<&Path>, limit: usize) -> Result<(String, Vec<u8>), Failure> {
    let (name, reader) = open(path)?;
    let bytes = bytes_of(&name, reader, limit)?;
    Ok((name, bytes))
}

pub fn text_of(name: &str, reader: impl Read) -> Result<String, Failure> {
    let bytes = bytes_of(name, reader, LARGEST_TEXT)?;
    if bytes.len() > LARGEST_TEXT {
        return Err(Failure::usage(format!("{name} is larger than the limit of {} MiB", LARGEST_TEXT >> 20)));
    }
    let text =
        String::from_utf8(bytes).map_err(|_| Failure::usage(format!("{name} is not UTF-8 text; save it as UTF-8")))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn read_text(path: Option<&Path>) -> Result<String, Failure> {
    let (name, reader) = open(path)?;
    text_of(&name, reader)
}

pub fn json_of(name: &str, text: &str) -> Result<Value, Failure> {
    text.parse().map_err(|error| Failure::usage(format!("{name} is not valid JSON: {error}")))
}

pub fn read_json(path: &Path) -> Result<Value, Failure> {
    json_of(&path.display().to_string(), &read_text(Some(path))?)
}
