//! A reply, as the checks see it.

use crate::expr::{History, Val};
use crate::json::path::{self, Paths, Step};
use crate::json::tape::{NodeId, Tape};
use crate::limits::Limits;
use crate::messages::{Arguments, Language};
use crate::report::{Issue, Stage};
use crate::schema::{FailedNodes, Schema};
use crate::sources::Sources;

/// Everything is borrowed, so making one allocates nothing.
pub(crate) struct Subject<'t> {
    /// The value, in the contract's shape and with its repairs made. Node 0 is the root.
    pub tape: &'t Tape<'t>,
    pub paths: Paths<'t>,
    /// What failed the schema or a vocabulary, if anything did.
    pub failed_nodes: Option<&'t FailedNodes>,
    pub schema: &'t Schema,
    pub sources: &'t Sources,
    pub history: Option<&'t History>,
    pub bindings: &'t [Val<'static>],
    pub language: Language,
    pub limits: &'t Limits,
    /// How many bytes of the reply the model has written. While it is arriving, the rest of the tape only closes it.
    pub arrived: usize,
}

impl Subject<'_> {
    pub fn has_arrived(&self, node: NodeId) -> bool {
        self.tape.node(node).span().end <= self.arrived
    }

    /// Whether the value, or anything in it, failed the schema or a vocabulary.
    pub fn contains_failure(&self, node: NodeId) -> bool {
        self.failed_nodes.is_some_and(|failed| failed.contains_failure(node, self.tape))
    }

    /// Puts an issue at `field` below `node`. If the reply lacks that field, the issue marks the nearest value above it.
    pub fn place(&self, issue: Issue, node: NodeId, field: &[Step]) -> Issue {
        let (nearest, missing) = path::follow(self.tape, node, field);
        issue.at(self.paths.of(nearest) + &path::render(missing)[1..], self.tape.node(nearest).span())
    }

    /// The error for a rule that cannot be evaluated on `node`.
    pub fn rule_error(&self, rule: &str, node: NodeId, reason: &str) -> Issue {
        let arguments: Arguments<'_> = &[("rule", &rule), ("found", &self.tape.excerpt(node)), ("reason", &reason)];
        let issue = self.language.issue(Stage::Semantic, "rule_error", "rule_error", arguments);
        self.place(issue, node, &[]).of_rule(rule)
    }
}
