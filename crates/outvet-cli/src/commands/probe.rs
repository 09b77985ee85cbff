//! `outvet probe`.

use outvet_providers::probe::Prober;
use serde_json::json;

use crate::model::{ModelArguments, block_on};
use crate::output::{Exit, Failure, Output, note, one_line};
use crate::probe::cases::{self, Case};
use crate::probe::{Claim, Row, Seen, Verdict, try_case};

/// A reply takes about 20 tokens. The rest is for a model that reasons first.
const CAP: u64 = 512;
const LONGEST_DETAIL: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// Try only the rows whose names start with one of these, such as pattern,minimum
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    model: ModelArguments,
}

pub fn main(arguments: &Arguments, output: Output) -> Result<Exit, Failure> {
    let cases = chosen(&arguments.only)?;
    let client = arguments.model.client()?;
    let profile = client.profile();
    let mut prober = Prober::new(&client, CAP)?;
    note(format!(
        "Probing against the profile `{}`: at most {} requests, not counting retries, of at most {} output tokens each.",
        profile.name(),
        2 * cases.len(),
        prober.cap()
    ));

    let mut rows = Vec::new();
    let ended: Result<(), Failure> = block_on(async {
        for case in &cases {
            let row = try_case(&mut prober, profile, case).await?;
            if !output.json {
                if rows.is_empty() {
                    output.print(line(["CONSTRUCT", "PROFILE", "SEEN", "VERDICT", "DETAIL"]))?;
                }
                output.print(show(&row))?;
            }
            let takes_no_schema = row.name == cases::FIRST && row.seen == Seen::Refused;
            rows.push(row);
            if takes_no_schema {
                note("The provider refuses even the plainest schema, so no other is tried.");
                break;
            }
        }
        Ok(())
    })?;

    let count = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
    let (agree, disagree) = (count(Verdict::Agrees), count(Verdict::Disagrees));
    let (cautious, unknown) = (count(Verdict::Cautious), count(Verdict::Unknown));
    if output.json {
        let counts = json!({"agrees": agree, "disagrees": disagree, "cautious": cautious, "unknown": unknown});
        let mut result = json!({"profile": profile.name(), "counts": counts, "rows": rows});
        if let Err(failure) = &ended {
            result["error"] = json!({"message": failure.to_string()});
        }
        output.print_json(&result)?;
    } else if !rows.is_empty() {
        output.print(format_args!("\n{agree} agree, {disagree} disagree, {cautious} cautious, {unknown} unknown."))?;
    }
    Ok(match ended {
        Ok(()) => Exit::of(disagree == 0),
        // The JSON above has the error already.
        Err(failure) => Output { json: false }.fail(&failure),
    })
}

fn chosen(only: &[String]) -> Result<Vec<Case>, Failure> {
    let mut cases = cases::all();
    let fits = |case: &Case, start: &String| case.name.to_lowercase().starts_with(&start.trim().to_lowercase());
    if let Some(unknown) = only.iter().find(|start| !cases.iter().any(|case| fits(case, start))) {
        let names: Vec<&str> = cases.iter().map(|case| case.name.as_str()).collect();
        return Err(Failure::usage(format!("no row starts with `{unknown}`. The rows are: {}", names.join(", "))));
    }
    cases.retain(|case| only.is_empty() || only.iter().any(|start| fits(case, start)));
    Ok(cases)
}

fn show(row: &Row) -> String {
    let claim = match row.profile {
        Claim::Enforced => "enforced",
        Claim::Ignored => "ignored",
        Claim::NotSent => "not sent",
    };
    let seen = match row.seen {
        Seen::Refused => "refused",
        Seen::NotEnforced => "not enforced",
        Seen::Held => "held",
        Seen::Inconclusive => "inconclusive",
    };
    let verdict = match row.verdict {
        Verdict::Agrees => "agrees",
        Verdict::Disagrees => "DISAGREES",
        Verdict::Cautious => "cautious",
        Verdict::Unknown => "unknown",
    };
    let mut detail: String = row.detail.chars().take(LONGEST_DETAIL).collect();
    if detail.len() < row.detail.len() {
        detail.push('…');
    }
    line([&row.name, claim, seen, verdict, &one_line(&detail)])
}

fn line([name, claim, seen, verdict, detail]: [&str; 5]) -> String {
    format!("{name:27}  {claim:8}  {seen:12}  {verdict:9}  {detail}").trim_end().to_owned()
}
