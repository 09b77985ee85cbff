//! The system prompt: the instructions, the schema, and the rules' hints with this request's limits.

use indexmap::IndexMap;

use super::Engine;
use crate::checks::Prompt;
use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Env, Stop, Template};
use crate::json::Value;
use crate::json::tape::Tape;
use crate::messages::Language;
use crate::vocabulary::NamedVocabulary;

/// A vocabulary is listed in the prompt only if it takes no more bytes than this.
const LONGEST_LIST: usize = 8000;
/// A longer list of candidates tells the model no more than the source does.
const MOST_CANDIDATES: usize = 12;

impl Engine {
    pub fn prompt(&self) -> Result<String, Error> {
        self.bindings()?;
        let compiled = &self.compiled;
        let language = self.compiled.language;
        let mut hints = self.hints()?;
        hints.extend(self.candidate_hints()?);
        let used =
            compiled.vocabularies.iter().enumerate().filter(|(place, _)| compiled.schema.uses_vocabulary(*place));
        let names = used.map(|(_, declared)| list_names(declared, language)).collect::<Vec<_>>().join("\n\n");
        let sections = [
            self.instructions
                .as_deref()
                .map_or_else(|| self.render(&compiled.instructions, "the instructions"), |text| Ok(text.to_owned()))?,
            self.schema_section(),
            names,
            if hints.is_empty() {
                String::new()
            } else {
                format!("{}\n- {}", language.say("prompt_rules", &[]), hints.join("\n- "))
            },
        ];
        Ok(sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n"))
    }

    /// What the checks ask the model to keep to.
    pub(super) fn hints(&self) -> Result<Vec<String>, Error> {
        let prompt = Prompt {
            language: self.language(),
            mentions_evidence: self.strategy.mentions_evidence,
            render: &|template, what| self.render(template, what),
        };
        let mut hints = Vec::new();
        for check in self.checks.iter() {
            hints.extend(check.hints(&prompt)?);
        }
        hints.retain(|hint| !hint.is_empty());
        Ok(hints)
    }

    fn render(&self, template: &Template, what: &str) -> Result<String, Error> {
        let tape = Tape::from_value(&Value::Null);
        let text = template.render(&mut Env::new(&tape, self.bindings()?, self.limits.fuel(0)));
        let problem =
            |stop: Stop| Problem::new(format!("{what} cannot be written with these parameters: {}", stop.reason()));
        text.map(|text| text.trim().to_owned()).map_err(|stop| Error::new(ErrorKind::Params, vec![problem(stop)]))
    }

    /// The short lists of candidates that the wire schema does not hold.
    fn candidate_hints(&self) -> Result<Vec<String>, Error> {
        let mut paths_by_values = IndexMap::<String, Vec<String>>::new();
        for (index, list) in self.candidates()?.iter().enumerate().filter(|_| self.strategy.lists_candidates) {
            let is_in_schema = self.narrowed().is_some_and(|narrowed| narrowed.limited.contains(&index));
            if !is_in_schema && (1..=MOST_CANDIDATES).contains(&list.values.len()) {
                let values: Vec<String> = list.values.iter().map(Value::to_string).collect();
                paths_by_values.entry(values.join(", ")).or_default().push(list.at.to_string());
            }
        }
        let hint = |(values, paths): (String, Vec<String>)| {
            self.language().say("prompt_candidates", &[("paths", &paths.join(", ")), ("values", &values)])
        };
        Ok(paths_by_values.into_iter().map(hint).collect())
    }

    /// Nothing that the provider shows to the model by itself is repeated.
    fn schema_section(&self) -> String {
        let document = &self.compiled.document;
        let say = |key| self.compiled.language.say(key, &[]);
        let Some(wire) = self.wire.as_ref().filter(|wire| wire.reshapes || wire.profile.0.shows_schema) else {
            return format!("{}\n{document}", say("prompt_schema"));
        };
        let opening = if wire.profile.0.shows_schema {
            say("prompt_json")
        } else {
            format!("{}\n{}", say("prompt_schema"), wire.schema)
        };
        if wire.hides_structure { format!("{opening}\n\n{}\n{document}", say("prompt_decoded")) } else { opening }
    }
}

/// The names go into the prompt and not into an `enum`, which would force a wrong member where none fits.
fn list_names(declared: &NamedVocabulary, language: Language) -> String {
    let entries = &declared.table.entries;
    let vocabulary = &declared.name;
    for described in [true, false] {
        let mut list = String::new();
        for entry in entries {
            let note = if described && !entry.description.is_empty() {
                format!(" ({})", entry.description)
            } else {
                String::new()
            };
            list += &format!("\n- {}{note}", crate::json::quoted(&entry.name));
            if list.len() > LONGEST_LIST {
                break;
            }
        }
        if list.len() <= LONGEST_LIST {
            return language.say("prompt_names", &[("vocabulary", vocabulary)]) + &list;
        }
    }
    let examples = crate::text::listed(entries.iter().take(3).map(|entry| crate::json::quoted(&entry.name)), 3);
    language.say("prompt_many_names", &[("vocabulary", vocabulary), ("count", &entries.len()), ("examples", &examples)])
}
