//! `outvet prompt`.

use std::path::PathBuf;

use crate::input::Params;
use crate::output::{Exit, Failure, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let prompt = params.bind(&arguments.contract)?.prompt()?;
    if output.json {
        output.print_json(&serde_json::json!({"prompt": prompt}))?;
    } else {
        output.print(prompt)?;
    }
    Ok(Exit::Valid)
}
