//! Turns the strings that a schema marks with `x-vocabulary` into official names: alias, exact, fuzzy, or no match.

use foldhash::HashMap;

use crate::checks::Findings;
use crate::json::path::Paths;
use crate::json::quoted;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::limits::Fuel;
use crate::messages::{Arguments, Language};
use crate::report::{Issue, Repair, Stage};
use crate::schema::VocabularyUse;
use crate::text::listed;
use crate::vocabulary::{NamedVocabulary, Near};

/// Up to this many names are all listed where none is near.
const FEW: usize = 20;

pub(super) struct Matcher<'v> {
    vocabularies: &'v [NamedVocabulary],
    language: Language,
    fuel: Fuel,
    /// Searches already made, by vocabulary and text.
    searched: HashMap<(u32, String), Option<Vec<Near>>>,
}

impl<'v> Matcher<'v> {
    pub fn new(vocabularies: &'v [NamedVocabulary], language: Language, fuel: Fuel) -> Self {
        Self { vocabularies, language, fuel, searched: HashMap::default() }
    }

    /// `None` once the cost limit is reached.
    fn nearest(&mut self, vocabulary: u32, written: &str) -> Option<&[Near]> {
        let NamedVocabulary { table, fuzzy, .. } = &self.vocabularies[vocabulary as usize];
        let cost = table.spellings.len() * (2 + written.len() / 32);
        let search = || self.fuel.spend(cost).then(|| table.nearest(written, *fuzzy));
        self.searched.entry((vocabulary, written.to_owned())).or_insert_with(search).as_deref()
    }

    /// The official name, and the step that found it.
    fn resolve(&mut self, vocabulary: u32, written: &str) -> Option<(&'v str, &'static str)> {
        let NamedVocabulary { table, fuzzy, .. } = &self.vocabularies[vocabulary as usize];
        let (entry, step) = match table.find(written) {
            Some(spelling) => (spelling.entry, if spelling.is_alias() { "alias" } else { "exact" }),
            None => (
                fuzzy.and_then(|threshold| table.winner(written, self.nearest(vocabulary, written)?, threshold))?,
                "fuzzy",
            ),
        };
        Some((&table.entries[entry].name, step))
    }

    /// Rewrites the marked strings that match. Returns whether any changed, and the marks that did not match.
    pub fn apply(
        &mut self,
        mut marks: Vec<VocabularyUse>,
        tape: &mut Tape<'_>,
        findings: &mut Findings,
    ) -> (bool, Vec<VocabularyUse>) {
        marks.sort_by_key(|mark| mark.node);
        let mut renamed = Vec::<(NodeId, &str)>::new();
        let mut unmatched = Vec::new();
        let paths = Paths::new(tape);
        for marks in marks.chunk_by(|a, b| a.node == b.node) {
            let node = marks[0].node;
            let written = tape.text(marks[0].node);
            let mut matches: Vec<_> =
                marks.iter().map(|mark| (*mark, self.resolve(mark.vocabulary, written))).collect();
            if matches.iter().any(|(mark, found)| mark.is_alternative && found.is_some()) {
                matches.retain(|(mark, found)| !mark.is_alternative || found.is_some());
            }
            // Several vocabularies have to agree on the name.
            let dissent = matches.iter().find(|(_, found)| {
                found.is_none() || found.map(|(name, _)| name) != matches[0].1.map(|(name, _)| name)
            });
            match (dissent, matches[0].1) {
                (None, Some((name, _))) if name == written => {}
                (None, Some((name, step))) => {
                    renamed.push((node, name));
                    let from = Some(written.to_owned());
                    let to = Some(name.to_owned());
                    findings.repairs.push(Repair {
                        step: Some(step),
                        written: from,
                        value: to,
                        ..Repair::new("vocabulary", paths.of(node))
                    });
                    if step == "fuzzy" {
                        let issue = self.language.issue(
                            Stage::Semantic,
                            "vocabulary_fuzzy",
                            "vocabulary_fuzzy",
                            &[("found", &tape.excerpt(node)), ("name", &quoted(name))],
                        );
                        findings.warning(|| issue.at(paths.of(node), tape.node(node).span()));
                    }
                }
                (dissent, _) => unmatched.extend(dissent.map(|(mark, _)| *mark)),
            }
        }
        for (node, name) in &renamed {
            tape.replace_scalar(*node, Kind::String, name);
        }
        (!renamed.is_empty(), unmatched)
    }

    pub fn explain(&mut self, mark: VocabularyUse, tape: &Tape<'_>) -> Issue {
        let language = self.language;
        let declared = &self.vocabularies[mark.vocabulary as usize];
        let entries = &declared.table.entries;
        let written = tape.text(mark.node);
        let arguments: Arguments<'_> = &[("found", &tape.excerpt(mark.node)), ("vocabulary", &declared.name)];
        let nearest = self.nearest(mark.vocabulary, written);
        if nearest.is_none() && declared.fuzzy.is_some() {
            return language.too_costly(Stage::Semantic, "vocabulary_too_costly", arguments);
        }
        let mut issue = language.issue(Stage::Semantic, "vocabulary", "vocabulary", arguments);
        let nearest =
            listed(declared.table.suggestions(written, nearest.unwrap_or_default()).into_iter().map(quoted), FEW);
        let all = (entries.len() <= FEW).then(|| listed(entries.iter().map(|entry| quoted(&entry.name)), FEW));
        let ways = [("vocabulary_nearest", Some(nearest).filter(|names| !names.is_empty())), ("vocabulary_all", all)];
        issue
            .suggestions
            .splice(0..0, ways.into_iter().filter_map(|(key, names)| Some(language.say(key, &[("names", &names?)]))));
        issue
    }
}
