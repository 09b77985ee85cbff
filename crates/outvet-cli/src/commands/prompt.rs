//! `outvet prompt`.

use std::path::PathBuf;

use crate::input::Params;
use crate::output::{Exit, Failure, Output};
use crate::sources::SourceFiles;

#[derive(clap::Args)]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
    #[command(flatten)]
    sources: SourceFiles,
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let prompt = arguments.sources.apply(&params.bind(&arguments.contract)?)?.prompt()?;
    if output.json {
        output.print_json(&serde_json::json!({"prompt": prompt}))?;
    } else {
        output.print(prompt)?;
    }
    Ok(Exit::Valid)
}
