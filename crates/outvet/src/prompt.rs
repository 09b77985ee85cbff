//! The system prompt: the instructions, the schema, and the rules' hints with this request's limits.

use crate::contract::{Contract, params};
use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Env, Template};
use crate::json::Value;
use crate::json::tape::Tape;

impl<T> Contract<T> {
    /// The system prompt for this contract and its parameters.
    pub fn prompt(&self) -> Result<String, Error> {
        self.prompt_showing(Some(&self.compiled.document))
    }

    /// `schema` is left out where the provider shows it to the model by itself.
    pub(crate) fn prompt_showing(&self, schema: Option<&Value>) -> Result<String, Error> {
        let (compiled, language) = (&self.compiled, self.compiled.language);
        let bindings = self.bindings.as_ref().map_err(Error::clone)?;
        let tape = Tape::from_value(&Value::Null);
        let render = |template: &Template, what: &str| {
            let text = template.render(&mut Env::new(&tape, bindings, self.limits.fuel(0)));
            let problem = |stop| {
                Problem::new(format!("{what} cannot be written with these parameters: {}", params::reason(stop)))
            };
            text.map(|text| text.trim().to_owned()).map_err(|stop| Error::new(ErrorKind::Params, vec![problem(stop)]))
        };
        let mut hints = Vec::new();
        for rule in &compiled.rules {
            hints.extend(
                rule.hint.as_ref().map(|hint| render(hint, &format!("the hint of `{}`", rule.id))).transpose()?,
            );
        }
        hints.retain(|hint| !hint.is_empty());
        let sections = [
            self.instructions
                .as_deref()
                .map_or_else(|| render(&compiled.instructions, "the instructions"), |text| Ok(text.to_owned()))?,
            schema.map_or_else(
                || language.say("prompt_json", &[]),
                |schema| format!("{}\n{schema}", language.say("prompt_schema", &[])),
            ),
            if hints.is_empty() {
                String::new()
            } else {
                format!("{}\n- {}", language.say("prompt_rules", &[]), hints.join("\n- "))
            },
        ];
        Ok(sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n"))
    }
}
