//! `outvet calibrate`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use outvet::Value;
use outvet_extract::calibrate::{Calibration, calibrate};
use outvet_extract::save_threshold;

use crate::input;
use crate::output::{Exit, Failure, Output, note};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `outvet extract` wrote
    dir: PathBuf,
    /// The share of accepted fields that may be wrong
    #[arg(long, value_name = "SHARE", default_value_t = 0.02)]
    max_error: f64,
    /// Lines of {"id", "expected"}, to use in place of the folder's reviews
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
}

pub fn main(arguments: &Arguments, output: Output) -> Result<Exit, Failure> {
    let labels = arguments.labels.as_deref().map(read_labels).transpose()?;
    let calibration = calibrate(&arguments.dir, labels.as_ref(), arguments.max_error)?;
    let unused = labels.map_or(0, |labels| labels.len() - calibration.labelled_documents);
    if unused > 0 {
        note(format!("Labels that are about no field of the results, and are not used: {unused}"));
    }
    if let Some(threshold) = calibration.threshold {
        save_threshold(&arguments.dir, threshold)?;
    }
    if output.json {
        output.print_json(&calibration)?;
    } else {
        output.print(describe(&calibration).unwrap_or_else(|| advise(&calibration, arguments)))?;
    }
    Ok(Exit::Valid)
}

fn read_labels(path: &Path) -> Result<HashMap<String, Value>, Failure> {
    let text = input::read_text(Some(path))?;
    let mut labels = HashMap::new();
    for (line, number) in text.lines().zip(1_usize..).filter(|(line, _)| !line.trim().is_empty()) {
        let place = format!("{}, line {number}", path.display());
        let label = input::json_of(&place, line)?;
        let id = label["id"].as_str().or(label["id"].as_number().map(|id| id.as_str()));
        let (Some(id), Some(expected)) = (id, label.get("expected")) else {
            return Err(Failure::usage(format!("{place}: a label is an object with `id` and `expected`")));
        };
        if labels.insert(id.to_owned(), expected.clone()).is_some() {
            return Err(Failure::usage(format!("{place}: the id `{id}` has a label already")));
        }
    }
    Ok(labels)
}

fn describe(calibration: &Calibration) -> Option<String> {
    let Calibration { labelled_documents, labelled_fields, .. } = calibration;
    Some(format!(
        "The threshold is now {threshold}. It accepts {accepted} of the fields, and {whole} of the documents whole.\n\
         With 95% confidence, at most {bound} of the accepted fields are wrong.\n\
         In the {labelled_documents} labelled documents ({labelled_fields} fields), {error} of them are.",
        threshold = calibration.threshold?,
        accepted = percent(calibration.accepted?),
        whole = percent(calibration.accepted_documents?),
        bound = percent(calibration.error_bound?),
        error = percent(calibration.error?),
    ))
}

fn advise(calibration: &Calibration, arguments: &Arguments) -> String {
    let labelled = calibration.labelled_documents;
    let advice = match (calibration.labels_needed, &arguments.labels) {
        (Some(more), Some(_)) => format!("Label about {more} more documents, or allow a larger --max-error."),
        (Some(more), None) => format!(
            "Review about {more} more documents with `outvet review {} --sample {}`, or allow a larger --max-error.",
            arguments.dir.display(),
            labelled + more
        ),
        (None, _) => "More labels are unlikely to help: too many of the best-scored fields are wrong. \
                      Improve the contract, add a --second-model, or allow a larger --max-error."
            .to_owned(),
    };
    format!(
        "With {labelled} labelled documents, no threshold is shown to keep the error within {}. \
         The threshold stays as it was.\n{advice}",
        percent(arguments.max_error)
    )
}

fn percent(share: f64) -> String {
    let digits = if share > 0.0 && share < 0.01 { 2 } else { 1 };
    format!("{:.digits$}%", 100.0 * share)
}
