//! A contract's `rules`: expressions that have to hold at each value of a path.

mod compile;

pub(super) use compile::compile;

use super::{Check, Constraint, Enforcement, Findings, Level, Prompt, Subject};
use crate::error::Error;
use crate::expr::{Env, Expr, Selector, Stop, Template};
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
    pub level: Level,
}

/// All the rules are one check, so that they share one cost limit.
struct Rules(Vec<Rule>);

impl Check for Rules {
    fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        let mut env = Env::new(subject.tape, subject.bindings, subject.limits.fuel(subject.tape.source.len()));
        env.failed_nodes = subject.failed_nodes;
        for rule in &self.0 {
            let finished = rule.at.each(subject.tape, subject.failed_nodes, &mut |node, key| {
                env.this = node;
                env.key = key;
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

    fn runs_on_prefix(&self) -> bool {
        true
    }

    fn hints(&self, prompt: &Prompt<'_>) -> Result<Vec<String>, Error> {
        let hinted = self.0.iter().filter_map(|rule| Some((&rule.id, rule.hint.as_ref()?)));
        hinted.map(|(id, hint)| (prompt.render)(hint, &format!("the hint of `{id}`"))).collect()
    }

    fn constraints(&self, enforced: &[String]) -> Vec<Constraint> {
        let row = |rule: &Rule| {
            let status = if enforced.contains(&rule.id) {
                Enforcement::Enforced
            } else if rule.hint.is_some() {
                Enforcement::Hinted
            } else {
                Enforcement::Checked
            };
            Constraint { path: rule.at.to_string(), constraint: format!("rule {}", rule.id), status }
        };
        self.0.iter().map(row).collect()
    }

    fn rules(&self) -> &[Rule] {
        &self.0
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
        let node = env.this;
        if !subject.has_arrived(0) && (!subject.has_arrived(node) || self.assert.reads().root) {
            return true;
        }
        match stop {
            None => findings
                .add(self.level, || subject.place(self.explain(env, subject), node, &self.field).of_rule(&self.id)),
            Some(Stop::Error(reason)) if !subject.contains_failure(node) => {
                // Nothing is known of a rule that could not run, so even a warning fails the reply.
                findings.error(|| subject.rule_error(&self.id, node, &reason));
            }
            Some(Stop::Error(_) | Stop::Skip) => {}
            Some(Stop::TooCostly) => {
                let issue =
                    subject.language.issue(Stage::Semantic, "limit_exceeded", "rule_too_costly", &[("rule", &self.id)]);
                findings.error(|| subject.place(issue, node, &[]).of_rule(&self.id));
                return false;
            }
        }
        true
    }

    fn explain<'a>(&'a self, env: &mut Env<'a>, subject: &Subject<'_>) -> Issue {
        let language = subject.language;
        // A message may quote a value that failed the schema.
        let failed_nodes = env.failed_nodes.take();
        let message = match &self.message {
            Some(message) => message.render_briefly(env),
            None => language.say("rule", &[("rule", &self.id), ("found", &subject.tape.excerpt(env.this))]),
        };
        let mut suggestions: Vec<String> =
            self.suggest.iter().map(|way| way.render_briefly(env)).filter(|way| !way.is_empty()).collect();
        if suggestions.is_empty() && self.level == Level::Error {
            let hint = self.hint.as_ref().map(|hint| hint.render_briefly(env));
            suggestions.push(hint.unwrap_or_else(|| language.say("rule_requirement", &[("assertion", &self.source)])));
        }
        env.failed_nodes = failed_nodes;
        Issue { suggestions, ..Issue::new(Stage::Semantic, "rule", message) }
    }
}
