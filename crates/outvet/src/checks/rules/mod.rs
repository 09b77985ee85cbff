//! A contract's `rules`: expressions that have to hold at each value of a path.

mod compile;

pub(super) use compile::compile;

use super::{Check, Constraint, Enforcement, Findings, Level, Prompt, Subject};
use crate::error::Error;
use crate::expr::{Describer, Env, Expr, Selector, Stop, Template, Val};
use crate::json::path::Step;
use crate::json::tape::Tape;
use crate::limits::Fuel;
use crate::report::{Issue, Remedy, Stage};

pub(crate) struct Rule {
    pub id: String,
    pub at: Selector,
    /// How many names its `let` has. The expressions that read them hold them.
    lets: usize,
    pub when: Option<Expr>,
    pub assert: Expr,
    /// Its verdict or its wording depends on more than the match, so it waits for the end of the reply.
    reads_root: bool,
    field: Vec<Step>,
    hint: Option<Template>,
    message: Option<Template>,
    suggest: Vec<Template>,
    pub level: Level,
}

/// All the rules are one check, so that they share one cost limit.
struct Rules(Vec<Rule>);

impl Check for Rules {
    fn run(&self, subject: &Subject<'_>, findings: &mut Findings) {
        let mut env = Env::new(subject.tape, subject.bindings, subject.limits.fuel(subject.tape.source.len()));
        env.failed_nodes = subject.failed_nodes;
        env.history = subject.history;
        // Wording has a budget of its own, so that it never changes a verdict.
        let mut wording_left = env.fuel;
        for rule in self.0.iter().filter(|rule| !rule.reads_root || subject.has_arrived(0)) {
            let mut wording = None;
            let finished = rule.at.each(subject.tape, subject.failed_nodes, &mut |node, key| {
                env.this = node;
                env.key = key;
                match rule.holds(&mut env) {
                    Ok(true) | Err(Stop::Skip) => true,
                    outcome => {
                        let wording = wording.get_or_insert_with(|| wording_left.take_half());
                        rule.report(outcome.err(), &mut env, wording, subject, findings)
                    }
                }
            });
            if !finished {
                return;
            }
            if let Some(unused) = wording {
                wording_left.put_back(unused);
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
    /// The expressions that its verdict depends on.
    pub fn conditions(&self) -> impl Iterator<Item = &Expr> {
        self.when.iter().chain([&self.assert])
    }

    /// Those, and the expressions in its wording.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.conditions().chain(self.message.iter().chain(&self.suggest).flat_map(Template::expressions))
    }

    /// Whether it is sure to fail where `self` is this value. It must read nothing else of the reply.
    pub fn refuses(&self, this: &Tape<'_>, bindings: &[Val<'static>], fuel: &mut Fuel) -> bool {
        let mut env = Env::new(this, bindings, *fuel);
        let verdict = self.holds(&mut env);
        *fuel = env.fuel;
        matches!(verdict, Ok(false))
    }

    #[inline]
    fn holds<'a>(&'a self, env: &mut Env<'a>) -> Result<bool, Stop> {
        env.forget_lets(self.lets);
        match &self.when {
            Some(when) if !env.test(when)? => Ok(true),
            _ => env.test(&self.assert),
        }
    }

    /// Records that the rule failed at `env.this`, and returns whether to go on.
    #[cold]
    fn report<'a>(
        &'a self,
        stop: Option<Stop>,
        env: &mut Env<'a>,
        wording: &mut Fuel,
        subject: &Subject<'_>,
        findings: &mut Findings,
    ) -> bool {
        let node = env.this;
        match stop {
            Some(Stop::TooCostly) => {
                // The limit grows with the reply, so one that is still arriving may yet stay within it.
                if subject.has_arrived(0) {
                    let issue = subject.language.too_costly(Stage::Semantic, "rule_too_costly", &[("rule", &self.id)]);
                    findings.errors.push(subject.place(issue, node, &[]).of_rule(&self.id));
                }
                return false;
            }
            _ if !subject.has_arrived(node) && !subject.has_arrived(0) => {}
            None => findings.add(self.level, || {
                std::mem::swap(&mut env.fuel, wording);
                let issue = self.explain(env, subject);
                std::mem::swap(&mut env.fuel, wording);
                subject.place(issue, node, &self.field).of_rule(&self.id)
            }),
            Some(Stop::Error(reason)) if !subject.contains_failure(node) => {
                // Nothing is known of a rule that could not run, so even a warning fails the reply.
                findings.error(|| subject.rule_error(&self.id, node, &reason));
            }
            Some(Stop::Error(_) | Stop::Skip) => {}
        }
        true
    }

    /// The author's words come first, and the operands of the assertion fill in what those leave out.
    fn explain<'a>(&'a self, env: &mut Env<'a>, subject: &Subject<'_>) -> Issue {
        // A message may quote a value that failed the schema.
        let failed_nodes = env.failed_nodes.take();
        let message = self.message.as_ref().map(|message| message.render_briefly(env));
        let mut suggestions: Vec<String> =
            self.suggest.iter().map(|way| way.render_briefly(env)).filter(|way| !way.is_empty()).collect();
        let is_error = self.level == Level::Error;
        if is_error && suggestions.is_empty() {
            suggestions.extend(self.hint.as_ref().map(|hint| hint.render_briefly(env)).filter(|hint| !hint.is_empty()));
        }
        env.failed_nodes = failed_nodes;
        if failed_nodes.is_some() {
            env.forget_lets(self.lets);
        }
        let lacks_advice = is_error && suggestions.is_empty();
        let mut remedy = Remedy::Here;
        let message = match message {
            Some(message) if !lacks_advice => message,
            message => {
                let describer = Describer::new(env, &subject.paths, subject.language, &self.id, &self.field);
                let failure = describer.describe(&self.assert, self.when.as_ref());
                if lacks_advice {
                    suggestions = failure.suggestions;
                }
                if failure.reaches_elsewhere {
                    remedy = Remedy::Elsewhere;
                }
                message.unwrap_or(failure.message)
            }
        };
        Issue { suggestions, remedy, ..Issue::new(Stage::Semantic, "rule", message) }
    }
}
