//! The semantic stage: business rules, as expressions and as functions.

mod function;
pub(crate) mod path;

pub(crate) use function::FunctionRule;
pub use function::Violation;
pub(crate) use path::Selector;

use crate::check::{Findings, Subject};
use crate::expr::{Env, Expr, Stop, Template, Val};
use crate::json::path::Step;
use crate::report::{Issue, Stage};

pub(crate) struct Rule {
    pub id: String,
    pub at: Selector,
    pub assert: Expr,
    /// The assertion as written, for the model to read if the rule says nothing better.
    pub source: String,
    pub field: Vec<Step>,
    pub hint: Option<Template>,
    pub message: Option<Template>,
    pub suggest: Vec<Template>,
    pub is_warning: bool,
}

#[inline]
pub(crate) fn run(rules: &[Rule], bindings: &[Val<'static>], subject: &Subject<'_>, findings: &mut Findings) {
    let mut env = Env::new(subject.tape, bindings, subject.limits.fuel(subject.tape.source.len()));
    env.gate = subject.gate;
    for rule in rules {
        let finished = rule.at.each(subject.tape, subject.gate, &mut |node, key| {
            (env.this, env.key) = (node, key);
            match env.test(&rule.assert) {
                Ok(true) | Err(Stop::Skip) => true,
                outcome => rule.report(outcome.err(), &mut env, subject, findings),
            }
        });
        if !finished {
            return;
        }
    }
}

impl Rule {
    /// Records that the rule failed at `env.this`, and returns whether to go on.
    #[cold]
    fn report<'a>(
        &'a self,
        stop: Option<Stop>,
        env: &mut Env<'a>,
        subject: &Subject<'_>,
        findings: &mut Findings,
    ) -> bool {
        let (node, language) = (env.this, subject.language);
        let placed = |issue, field| Issue { rule: Some(self.id.clone()), ..subject.place(issue, node, field) };
        let is_arriving = !subject.has_arrived(0) && (!subject.has_arrived(node) || self.assert.reads().root);
        match stop {
            _ if is_arriving => {}
            None => findings.add(self.is_warning, || placed(self.explain(env, subject), &self.field)),
            Some(Stop::Error(reason)) if !subject.is_tainted(node) => {
                // Nothing is known of a rule that could not run, so even a warning fails the reply.
                findings.add(false, || placed(subject.rule_error(&self.id, node, &reason), &[]));
            }
            Some(Stop::Error(_) | Stop::Skip) => {}
            Some(Stop::TooCostly) => {
                let issue = language.issue(Stage::Semantic, "limit_exceeded", "rule_too_costly", &[("rule", &self.id)]);
                findings.add(false, || placed(issue, &[]));
                return false;
            }
        }
        true
    }

    fn explain<'a>(&'a self, env: &mut Env<'a>, subject: &Subject<'_>) -> Issue {
        let language = subject.language;
        // A message may quote a value that failed the schema.
        let gate = env.gate.take();
        let message = match &self.message {
            Some(message) => message.render_briefly(env),
            None => language.say("rule", &[("rule", &self.id), ("found", &subject.tape.excerpt(env.this))]),
        };
        let mut suggestions: Vec<String> =
            self.suggest.iter().map(|way| way.render_briefly(env)).filter(|way| !way.is_empty()).collect();
        if suggestions.is_empty() && !self.is_warning {
            let hint = self.hint.as_ref().map(|hint| hint.render_briefly(env));
            suggestions.push(hint.unwrap_or_else(|| language.say("rule_requirement", &[("assertion", &self.source)])));
        }
        env.gate = gate;
        Issue { suggestions, ..Issue::new(Stage::Semantic, "rule", message) }
    }
}
