//! Says in plain words why an assertion is false: `"total" is 350, should be 357.`
//!
//! It runs only after a failure, and evaluates the assertion's parts again to find the one to blame.

mod lists;
mod operand;
mod predicates;

use super::eval::{Env, Outcome};
use super::{Expr, Loop, Op, Val};
use crate::json::path::{self, Paths, Step};
use crate::json::tape::NodeId;
use crate::messages::{Arguments, Language};

/// So many ways out are offered, and so many changes are listed for one of them.
const MOST_LISTED: usize = 4;
/// What looking at one part of an assertion costs.
const STEP_COST: usize = 20;

/// One thing that has to change.
#[derive(Clone)]
struct Change {
    /// `"total" is 350`
    fact: String,
    /// `"total" is 350, should be 357.`
    problem: String,
    /// `"total" should be 357.`
    remedy: String,
    /// The value to change, if it is a single one of the reply.
    path: Option<String>,
    /// It asks that two items be the same one, as the part of a rule does that keeps an item from meeting itself.
    is_identity: bool,
}

/// Changes that together make an assertion hold.
type Way = Vec<Change>;

/// A failed assertion, in words.
pub(crate) struct Failure {
    pub message: String,
    /// One for each way out.
    pub suggestions: Vec<String>,
    /// A way out changes a value outside the one that the error is reported at.
    pub reaches_elsewhere: bool,
}

pub(crate) struct Describer<'d, 'a> {
    env: &'d mut Env<'a>,
    paths: &'d Paths<'d>,
    language: Language,
    rule: &'d str,
    /// The path of `self`.
    this: String,
    /// The path that the error is reported at.
    place: String,
    /// For each variable of an enclosing macro, where its value comes from.
    origins: Vec<Origin<'a>>,
    /// The facts that brought the assertion into force.
    reasons: Vec<String>,
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    Node(NodeId),
    /// It is calculated from the reply.
    Reply,
    /// The model cannot change it.
    Fixed,
    /// It is the one value that this macro gives a name to.
    Bound(&'a Loop),
}

impl<'d, 'a> Describer<'d, 'a> {
    /// For the match that `env` is at, whose error is reported at `field` below it.
    pub fn new(env: &'d mut Env<'a>, paths: &'d Paths<'d>, language: Language, rule: &'d str, field: &[Step]) -> Self {
        let this = paths.of(env.this);
        let place = format!("{this}{}", &path::render(field)[1..]);
        Self { env, paths, language, rule, this, place, origins: Vec::new(), reasons: Vec::new() }
    }

    /// `assertion` is false, and `condition` is true. Once the fuel is spent, only the rule is named.
    pub fn describe(mut self, assertion: &'a Expr, condition: Option<&'a Expr>) -> Failure {
        if let Some(condition) = condition {
            self.add_reasons(condition, true);
        }
        let ways = self.ways(assertion, false).ok().filter(|ways| !ways.is_empty());
        let ways = ways.unwrap_or_else(|| vec![vec![self.unexplained()]]);
        let sentences = |way: &Way, part: fn(&Change) -> &str| way.iter().map(part).collect::<Vec<_>>().join(" ");
        let problems = ways.iter().map(|way| sentences(way, |change| &change.problem));
        let mut message = problems.reduce(|a, b| self.say("rule_or", &[("a", &a), ("b", &b)])).unwrap_or_default();
        let reasons = self.reasons.iter().take(MOST_LISTED).cloned();
        if let Some(reason) = reasons.reduce(|a, b| self.say("both_facts", &[("a", &a), ("b", &b)])) {
            message = self.say("because", &[("message", &message), ("reason", &reason)]);
        }
        let mut paths = ways.iter().flatten().filter_map(|change| change.path.as_deref());
        Failure {
            reaches_elsewhere: paths.any(|path| below(path, &self.place).is_none()),
            suggestions: ways.iter().map(|way| sentences(way, |change| &change.remedy)).collect(),
            message,
        }
    }

    fn say(&self, key: &str, arguments: Arguments<'_>) -> String {
        self.language.say(key, arguments)
    }

    fn add_reasons(&mut self, condition: &'a Expr, verdict: bool) {
        let changes = self.ways(condition, verdict).unwrap_or_default().into_iter().flatten();
        self.reasons.extend(changes.map(|change| change.fact).filter(|fact| !fact.is_empty()));
    }

    /// The ways to turn `expr` from its `verdict` to the opposite. There are none if the reply has no say in it.
    fn ways(&mut self, expr: &'a Expr, verdict: bool) -> Outcome<Vec<Way>> {
        self.env.spend(STEP_COST)?;
        match &expr.op {
            Op::Not(operand) => self.ways(operand, !verdict),
            Op::And(left, right) if verdict => self.change_either(left, right, verdict),
            Op::Or(left, right) if !verdict => self.change_either(left, right, verdict),
            Op::And(left, right) | Op::Or(left, right) => self.change_both(left, right, verdict),
            Op::Choose(parts) => {
                let condition = self.env.test(&parts[0])?;
                let ways = self.ways(&parts[if condition { 1 } else { 2 }], verdict)?;
                if ways.is_empty() {
                    return self.ways(&parts[0], condition);
                }
                self.add_reasons(&parts[0], condition);
                Ok(ways)
            }
            Op::Let(name) => self.with_variables(0, |describer| describer.ways(&name.value, verdict)),
            _ if self.is_fixed(expr) => Ok(Vec::new()),
            Op::Loop(each) => self.in_loop(each, verdict),
            _ => Ok(vec![vec![self.predicate(expr, verdict)?.unwrap_or_else(|| self.unexplained())]]),
        }
    }

    fn change_either(&mut self, left: &'a Expr, right: &'a Expr, verdict: bool) -> Outcome<Vec<Way>> {
        let mut ways = self.ways(left, verdict)?;
        ways.extend(self.ways(right, verdict)?);
        let is_useful = |way: &Way| !way.iter().any(|change| change.is_identity);
        if ways.iter().any(is_useful) {
            ways.retain(is_useful);
        }
        ways.dedup_by(|a, b| a[0].problem == b[0].problem);
        ways.truncate(MOST_LISTED);
        Ok(ways)
    }

    /// Each operand that has this verdict decides the whole. Where one offers a choice, it is told alone.
    fn change_both(&mut self, left: &'a Expr, right: &'a Expr, verdict: bool) -> Outcome<Vec<Way>> {
        let mut changes = Way::new();
        for operand in [left, right] {
            if self.env.test(operand).is_ok_and(|own| own == verdict) {
                match &mut self.ways(operand, verdict)?[..] {
                    [] => return Ok(Vec::new()),
                    [only] => changes.append(only),
                    several if changes.is_empty() => return Ok(several.to_vec()),
                    _ => {}
                }
            }
        }
        changes.dedup_by(|a, b| a.problem == b.problem);
        changes.truncate(MOST_LISTED);
        Ok(if changes.is_empty() { Vec::new() } else { vec![changes] })
    }

    /// Does `work` with only the first `count` variables of the enclosing macros. The value of a `let` sees none.
    fn with_variables<T>(&mut self, count: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let locals = self.env.locals.split_off(count);
        let origins = self.origins.split_off(count);
        let result = work(self);
        self.env.locals.extend(locals);
        self.origins.extend(origins);
        result
    }

    /// Does `work` with these as the variables of one more macro.
    fn inside_macro<T>(
        &mut self,
        variables: impl IntoIterator<Item = (Outcome<Val<'a>>, Origin<'a>)>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.origins.len();
        for (value, origin) in variables {
            self.env.push_local(value);
            self.origins.push(origin);
        }
        let result = work(self);
        self.env.locals.truncate(outer);
        self.origins.truncate(outer);
        result
    }

    /// `expr` is `found`, and `should` says what it has to be.
    fn change(&mut self, expr: &'a Expr, found: &Val<'a>, should: &str) -> Outcome<Change> {
        let name = self.name_or_inputs(expr)?;
        let found = self.show_as_written(expr, found)?;
        let path = self.path(expr)?;
        Ok(self.change_of(&name, &found, should, path))
    }

    fn change_of(&self, name: &str, found: &str, should: &str, path: Option<String>) -> Change {
        let arguments: Arguments<'_> = &[("name", &name), ("found", &found), ("should", &should)];
        Change { fact: self.say("rule_fact", arguments), path, ..self.worded("rule_operand", arguments) }
    }

    /// The change that the message `key` and its suggestion tell of.
    fn worded(&self, key: &str, arguments: Arguments<'_>) -> Change {
        let problem = capitalised(&self.say(key, arguments));
        let remedy = capitalised(&self.language.suggestions(key, arguments).concat());
        Change { fact: String::new(), problem, remedy, path: None, is_identity: false }
    }

    /// For an assertion that has no words of its own.
    fn unexplained(&self) -> Change {
        let node = match self.origins.last() {
            Some(Origin::Node(item)) => *item,
            _ => self.env.this,
        };
        self.worded("rule", &[("rule", &self.rule), ("found", &self.env.tape.excerpt(node))])
    }
}

/// What `path` adds to `outer`, if it is that value or lies inside it.
fn below<'p>(path: &'p str, outer: &str) -> Option<&'p str> {
    path.strip_prefix(outer).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Names from the reply stand in quotes, so only the catalogue's own words change.
fn capitalised(sentence: &str) -> String {
    let mut sentence = sentence.to_owned();
    if let Some(first) = sentence.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    sentence
}
