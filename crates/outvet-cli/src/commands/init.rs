//! `outvet init`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::output::{Exit, Failure, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write, which must not exist yet
    #[arg(default_value = "contract.yaml")]
    file: PathBuf,
}

pub fn main(arguments: &Arguments, output: Output) -> Result<Exit, Failure> {
    let file = arguments.file.display();
    let written = File::create_new(&arguments.file).and_then(|mut new| new.write_all(include_bytes!("starter.yaml")));
    written.map_err(Failure::io(format!("write {file}")))?;
    if output.json {
        output.print_json(&serde_json::json!({"file": file.to_string()}))?;
    } else {
        output.print(format!("Wrote {file}. Next:\n  outvet test {file}\n  outvet run {file} \"I was charged twice, please refund 40 dollars.\""))?;
    }
    Ok(Exit::Valid)
}
