//! `outvet init`.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use outvet::internal::CONTRACT_SCHEMA;

use crate::output::{Exit, Failure, Output};

/// It is hidden, because `outvet serve` and `outvet test *.json` take any other JSON file for a contract.
const SCHEMA_FILE: &str = ".outvet.schema.json";

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write, which must not exist yet
    #[arg(default_value = "contract.yaml")]
    file: PathBuf,
    /// Write no file, and print the JSON Schema that editors check contracts with
    #[arg(long, conflicts_with = "file")]
    editor_schema: bool,
}

pub fn main(arguments: &Arguments, output: Output) -> Result<Exit, Failure> {
    if arguments.editor_schema {
        output.print(CONTRACT_SCHEMA.trim_end())?;
        return Ok(Exit::Valid);
    }
    let file = arguments.file.display();
    let starter = format!("# yaml-language-server: $schema=./{SCHEMA_FILE}\n{}", include_str!("starter.yaml"));
    write_new(&arguments.file, &starter).map_err(Failure::io(format!("write {file}")))?;
    let schema_file = arguments.file.with_file_name(SCHEMA_FILE);
    let written = match write_new(&schema_file, CONTRACT_SCHEMA) {
        Ok(()) => format!("{file}, and {} for your editor", schema_file.display()),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => file.to_string(),
        Err(error) => return Err(Failure::io(format!("write {}", schema_file.display()))(error)),
    };
    if output.json {
        output.print_json(&serde_json::json!({"file": file.to_string()}))?;
    } else {
        output.print(format!("Wrote {written}. Next:\n  outvet test {file}\n  outvet run {file} \"I was charged twice, please refund 40 dollars.\""))?;
    }
    Ok(Exit::Valid)
}

fn write_new(path: &Path, text: &str) -> io::Result<()> {
    File::create_new(path)?.write_all(text.as_bytes())
}
