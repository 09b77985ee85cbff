//! The outcomes of many cases on one provider.

use super::{Case, run};

#[derive(Debug, Default)]
pub struct Tally {
    pub passed: usize,
    /// Each declined schema's id and message.
    pub errors: Vec<String>,
    /// Each failed schema's id and first failure.
    pub failures: Vec<String>,
    pub excepted: usize,
    pub with_json_string: usize,
    pub whole_json_string: usize,
}

impl Tally {
    pub fn of(cases: &[Case], provider: &str) -> Self {
        let mut tally = Self::default();
        for case in cases {
            let outcome = run(case, provider);
            let line = |text: &str| format!("{}: {}", case.id, text.replace('\n', " "));
            match (&outcome.error, outcome.failures.first()) {
                (Some(error), _) => tally.errors.push(line(error)),
                (None, Some(failure)) => tally.failures.push(line(failure)),
                (None, None) => tally.passed += 1,
            }
            tally.excepted += outcome.excepted;
            tally.with_json_string += usize::from(!outcome.json_strings.is_empty());
            tally.whole_json_string += usize::from(outcome.json_strings.iter().any(|path| path == "$"));
        }
        tally
    }
}
