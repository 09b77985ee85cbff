//! `outvet test`.

use std::path::PathBuf;

use outvet::ExampleResult;
use serde::Serialize;

use crate::diagnostics;
use crate::input::Params;
use crate::output::{Exit, Failure, Output, note};
use crate::sources::SourceFiles;

#[derive(clap::Args)]
pub struct Arguments {
    /// Contracts with `examples`
    #[arg(required = true)]
    contracts: Vec<PathBuf>,
    #[command(flatten)]
    sources: SourceFiles,
}

#[derive(Serialize)]
struct Tested {
    contract: String,
    #[serde(flatten)]
    result: ExampleResult,
}

#[derive(Serialize)]
struct Summary {
    passed: usize,
    failed: usize,
    examples: Vec<Tested>,
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let mut examples = Vec::new();
    for path in &arguments.contracts {
        let results = arguments.sources.apply(&params.bind_if_given(path)?)?.test_examples();
        if results.is_empty() {
            note(format!("{} loads, and has no examples", path.display()));
        }
        examples.extend(results.into_iter().map(|result| Tested { contract: path.display().to_string(), result }));
    }
    let failed = examples.iter().filter(|tested| !tested.result.passed).count();
    let summary = Summary { passed: examples.len() - failed, failed, examples };
    if output.json {
        return output.print_json(&summary).map(|()| Exit::of(failed == 0));
    }
    for Tested { contract, result } in &summary.examples {
        let Some(failure) = &result.failure else {
            output.print(format!("ok    {contract}: {}", result.name))?;
            continue;
        };
        output.print(format!("FAIL  {contract}: {}: {failure}", result.name))?;
        if let Some(report) = &result.report {
            diagnostics::show_report(report, &result.name, &result.reply);
        }
        for call in &result.calls {
            note(diagnostics::call_heading(call));
            diagnostics::show_report(&call.report, &result.name, "");
        }
    }
    output.print(format!("{} passed, {failed} failed", summary.passed))?;
    Ok(Exit::of(failed == 0))
}
