//! Compares what a text says with the amounts in the JSON.

mod unknown_recipient;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::pairing::{LinkStrength, Pairing};
use super::role::{self, Amount, REACH, Role};
use super::text::{Text, head, tail};
use super::{Currency, cues};
use crate::json::rational::Rational;
use crate::vocabulary::Table;

/// The amounts that the JSON gives, which the text has to agree with.
#[derive(Default)]
pub(super) struct DeclaredAmounts {
    /// The amount of each entry, by its index in the vocabulary.
    pub amounts: BTreeMap<usize, Rational>,
    /// False when some amounts failed the schema, so that neither they nor the sum are known.
    pub is_complete: bool,
}

pub(super) enum Discrepancy {
    /// An entry, and the amount that the text should give it.
    Amount(usize, Rational),
    /// The text gives a total other than this one.
    Total(Rational),
    /// The text gives money to something outside the vocabulary.
    Unknown,
    /// The text calls this entry by an alias.
    Alias(usize),
    /// The text does not give this entry its amount.
    Missing(usize, Rational),
}

/// How many names on either side of an amount may be what it is really about.
const NEIGHBOURS: usize = 12;

/// Each discrepancy, with the bytes of `original` that show it.
pub(super) fn judge(
    original: &str,
    names: &Table,
    declared: &DeclaredAmounts,
    currency: Option<Currency>,
) -> Vec<(Range<usize>, Discrepancy)> {
    let text = Text::new(original, names);
    let sentences = text.sentences();
    let amounts = role::read_amounts(&text, &sentences);
    let facts = Facts {
        text: &text,
        amounts: &amounts,
        declared,
        currency,
        sum: if declared.is_complete { add_up(declared.amounts.values()) } else { None },
    };
    let pairing = Pairing::new(&text, &sentences, &amounts, &|amount, mention| facts.agrees(amount, mention));
    let mut judge = Judge {
        facts: &facts,
        pairing: &pairing,
        sentences: &sentences,
        stated: BTreeSet::new(),
        misstated: BTreeSet::new(),
        running: Vec::new(),
        found: Vec::new(),
    };
    let open: Vec<usize> = (0..amounts.len()).filter(|&amount| !judge.confirm(amount)).collect();
    if !open.is_empty() {
        let sums: BTreeSet<Rational> = judge.running.iter().cloned().chain([0.into()]).collect();
        let total_is_stated =
            facts.sum.as_ref().is_some_and(|sum| (0..amounts.len()).any(|amount| facts.states(amount, sum)));
        for amount in open {
            judge.judge_unconfirmed(amount, &sums, total_is_stated);
        }
    }
    for (i, mention) in text.mentions.iter().enumerate().filter(|(_, mention)| mention.is_alias) {
        if !(pairing.is_gloss(i) || (i + 1 < text.mentions.len() && pairing.is_gloss(i + 1))) {
            judge.found.push((mention.span.clone(), Discrepancy::Alias(mention.entry)));
        }
    }
    let unstated = declared.amounts.iter().filter(|(entry, amount)| {
        **amount > 0.into() && !judge.stated.contains(entry) && !judge.misstated.contains(entry)
    });
    let missing: Vec<_> =
        unstated.map(|(entry, amount)| (0..0, Discrepancy::Missing(*entry, amount.clone()))).collect();
    judge.found.into_iter().chain(missing).map(|(span, discrepancy)| (text.original(span), discrepancy)).collect()
}

fn add_up<'r>(amounts: impl IntoIterator<Item = &'r Rational>) -> Option<Rational> {
    amounts.into_iter().try_fold(Rational::from(0), |sum, amount| sum.add(amount))
}

/// What the text and the JSON say. Methods take an `amount` as an index in `amounts`, and a `mention` as an index in
/// the text's mentions.
struct Facts<'f> {
    text: &'f Text,
    amounts: &'f [Amount],
    declared: &'f DeclaredAmounts,
    currency: Option<Currency>,
    sum: Option<Rational>,
}

impl Facts<'_> {
    fn entry(&self, mention: usize) -> usize {
        self.text.mentions[mention].entry
    }

    /// The amount that the JSON gives the mentioned entry, or `None` if the schema's failures leave it unknown.
    fn due(&self, mention: usize) -> Option<Rational> {
        self.declared.amounts.get(&self.entry(mention)).cloned().or_else(|| self.declared.is_complete.then(|| 0.into()))
    }

    fn entries(&self, mentions: Range<usize>) -> BTreeMap<usize, Option<Rational>> {
        mentions.map(|mention| (self.entry(mention), self.due(mention))).collect()
    }

    fn due_together(&self, mentions: Range<usize>) -> Option<Rational> {
        add_up(&self.entries(mentions).into_values().collect::<Option<Vec<_>>>()?)
    }

    /// Whether an amount is `value`, in the right currency. One marked as approximate may be rounded.
    fn states(&self, amount: usize, value: &Rational) -> bool {
        let Amount { money, is_approximate, .. } = &self.amounts[amount];
        let spelling = &self.text.masked[money.span.clone()];
        let rounds = || {
            // Trailing zeros are rounding too: about 1,200,000.
            let steps = std::iter::successors(Some(money.precision.clone()), |step| step.multiply(&10.into())).take(8);
            let fitting = steps.take_while(|step| money.value.remainder(step).is_some_and(|rest| rest.is_zero()));
            let step = fitting
                .filter(|step| {
                    *step == money.precision || step.multiply(&10.into()).is_some_and(|ten| ten <= money.value)
                })
                .last()?;
            Some(value.divide(&step)?.round(0)?.multiply(&step)? == money.value && !value.is_zero())
        };
        self.currency.zip(money.currency).is_none_or(|(own, written)| own.accepts(written, spelling))
            && (money.value == *value || (*is_approximate && rounds() == Some(true)))
    }

    fn agrees(&self, amount: usize, mention: usize) -> bool {
        self.due(mention).is_some_and(|due| self.states(amount, &due))
    }
}

struct Judge<'j> {
    facts: &'j Facts<'j>,
    pairing: &'j Pairing<'j>,
    sentences: &'j [Range<usize>],
    /// The entries that the text gives their right amount, and those that it gives a wrong one.
    stated: BTreeSet<usize>,
    misstated: BTreeSet<usize>,
    /// For each amount, the sum of the entries that are stated up to it. A subtotal is the difference of two such sums.
    running: Vec<Rational>,
    found: Vec<(Range<usize>, Discrepancy)>,
}

impl Judge<'_> {
    /// The mentions in an amount's own sentence.
    fn neighbours(&self, amount: usize) -> Range<usize> {
        let next = self.pairing.mention_after(amount);
        let sentence = self.facts.amounts[amount].sentence;
        let start = self.pairing.mention_sentences.partition_point(|other| *other < sentence);
        let end = self.pairing.mention_sentences.partition_point(|other| *other <= sentence);
        start.max(next.saturating_sub(NEIGHBOURS))..end.min(next + NEIGHBOURS)
    }

    /// The name that the text was last speaking of, as in a heading over its amount.
    fn topic(&self, amount: usize) -> Option<usize> {
        let last = self.pairing.mention_after(amount).checked_sub(1)?;
        (self.pairing.mention_sentences[last] + 5 >= self.facts.amounts[amount].sentence).then_some(last)
    }

    fn says_each(&self, amount: usize) -> bool {
        let Amount { before, after, .. } = &self.facts.amounts[amount];
        cues::EACH.is_match(tail(before, 60)) || cues::EACH.is_match(head(after, 14))
    }

    /// Notes the entries that an amount states rightly, and returns whether that accounts for it.
    fn confirm(&mut self, amount: usize) -> bool {
        let facts = self.facts;
        let own = &self.facts.amounts[amount];
        let link = self.pairing.links[amount].as_ref();
        let agrees = |mention: &usize| facts.agrees(amount, *mention);
        let is_free = |mention: &usize| !self.pairing.is_taken[*mention];
        let mut right: Vec<usize> = match link {
            Some(link) if link.group.clone().all(|mention| agrees(&mention)) || self.says_each(amount) => {
                link.group.clone().filter(agrees).collect()
            }
            Some(link) => Some(link.mention).filter(agrees).into_iter().collect(),
            None => Vec::new(),
        };
        let mut accounted = match link {
            Some(link) if self.says_each(amount) => {
                right.len() == link.group.len() && self.unknown_name_in_list(amount, link).is_none()
            }
            Some(link) => {
                !right.is_empty() || facts.due_together(link.group.clone()).is_none_or(|due| facts.states(amount, &due))
            }
            None => false,
        };
        let superseded = amount.checked_sub(1).filter(|_| link.is_none()).and_then(|last| {
            let mention =
                (last.saturating_sub(3)..=last).rev().find_map(|i| Some((i, self.pairing.links[i].as_ref()?.mention)));
            mention.filter(|&(earlier, mention)| agrees(&mention) && self.is_superseded(earlier, mention))
        });
        if let Some((_, mention)) = superseded {
            right.push(mention);
            accounted = true;
        }
        if !accounted && link.is_none_or(|link| link.strength != LinkStrength::Tight) {
            // The grammar left it open, so any name nearby that has no amount yet may be the one.
            let mention_sentences = &self.pairing.mention_sentences;
            let earlier = self.topic(amount).into_iter().flat_map(|last| {
                (0..=last).rev().take(4).filter(move |&i| mention_sentences[i] + 1 >= mention_sentences[last])
            });
            let earlier = earlier
                .filter(|mention| !self.stated.contains(&facts.entry(*mention)) && self.recipient(amount).is_none());
            let mut candidates = self.neighbours(amount).chain(earlier).filter(is_free).filter(agrees);
            let rescued: Vec<usize> =
                if self.says_each(amount) { candidates.collect() } else { candidates.next().into_iter().collect() };
            accounted = !rescued.is_empty() && (link.is_none() || !self.says_each(amount));
            right.extend(rescued);
        }
        let mut running = self.running.last().cloned().unwrap_or(0.into());
        for mention in right {
            if self.stated.insert(facts.entry(mention)) {
                running = facts.due(mention).and_then(|due| running.add(&due)).unwrap_or(running);
            }
        }
        self.running.push(running);
        accounted || own.role == Role::Aside
    }

    /// Decides whether an amount that nothing accounts for is a mistake.
    fn judge_unconfirmed(&mut self, amount: usize, sums: &BTreeSet<Rational>, total_is_stated: bool) {
        let facts = self.facts;
        let own = &self.facts.amounts[amount];
        let link = self.pairing.links[amount].as_ref();
        let is_pending = |mention: usize| {
            !self.stated.contains(&facts.entry(mention)) && facts.due(mention).is_some_and(|due| !due.is_zero())
        };
        let is_sum = facts.sum.as_ref().is_none_or(|sum| facts.states(amount, sum));
        let is_surely_money = own.money.currency.is_some() || own.row_label.is_some();
        match (own.role, link) {
            (Role::Doubtful | Role::Part, Some(link))
                if is_pending(link.mention) && link.strength > LinkStrength::Loose =>
            {
                // It may be another figure after all, so the entry is reported as missing too.
                self.found.extend(facts.due(link.mention).map(|due| {
                    (self.words(amount, link.mention), Discrepancy::Amount(facts.entry(link.mention), due))
                }));
            }
            (Role::Part, Some(link))
                if link.strength > LinkStrength::Loose
                    && !is_sum
                    && facts.due(link.mention).is_some_and(|due| own.money.value > due) =>
            {
                self.report_wrong_amount(amount, link.mention)
            }
            (Role::Part, None) if self.is_next_phase(amount) => self.report_unknown_recipient(amount),
            (Role::Doubtful | Role::Part | Role::Aside, _) => {}
            (_, Some(link)) if self.is_superseded(amount, link.mention) => {}
            (Role::Total, Some(link)) if link.group.len() == 1 && is_pending(link.mention) && !is_sum => {
                self.report_wrong_amount(amount, link.mention)
            }
            (Role::Total, _) if is_sum || self.is_subtotal(amount, sums) => {}
            (Role::Total, Some(link)) if link.group.len() > 1 => {
                self.report_wrong_total(amount, facts.due_together(link.group.clone()))
            }
            (Role::Total, _) => self.report_wrong_total(amount, facts.sum.clone()),
            (_, Some(link)) if self.says_each(amount) => {
                let unknown_name = self.unknown_name_in_list(amount, link);
                self.found.extend(unknown_name.map(|words| (words, Discrepancy::Unknown)));
                for mention in link.group.clone() {
                    if !facts.agrees(amount, mention) {
                        self.report_wrong_amount(amount, mention);
                    }
                }
            }
            (_, Some(link)) if !is_pending(link.mention) && self.is_another_name(link.mention) => {
                self.report_unknown_recipient(amount)
            }
            (_, Some(link))
                if link.strength == LinkStrength::Tight
                    && (is_surely_money || !self.stated.contains(&facts.entry(link.mention))) =>
            {
                self.report_wrong_amount(amount, link.mention)
            }
            // "An Events pilot gets 500" gives money to Events, and not to an unknown recipient.
            (_, Some(link))
                if is_surely_money
                    && link.strength > LinkStrength::Loose
                    && facts.due(link.mention).is_some_and(|due| due.is_zero())
                    && (own.is_committed() || own.is_called_budget()) =>
            {
                self.report_wrong_amount(amount, link.mention)
            }
            _ if is_surely_money
                && self.recipient(amount).is_some()
                && !self.is_subtotal(amount, sums)
                && self.is_among_allocations(amount)
                && !link.is_some_and(|link| is_pending(link.mention)) =>
            {
                if !is_sum
                    || own.is_committed() && facts.declared.amounts.values().filter(|due| !due.is_zero()).count() == 1
                {
                    self.report_unknown_recipient(amount);
                }
            }
            (_, Some(link)) if is_pending(link.mention) && !is_sum => self.report_wrong_amount(amount, link.mention),
            _ if !is_surely_money || is_sum || self.is_subtotal(amount, sums) => {}
            (_, Some(link)) if own.is_committed() || own.is_called_budget() => {
                self.report_wrong_amount(amount, link.mention)
            }
            (_, Some(_)) => {}
            (_, None) => self.judge_unlinked(amount, total_is_stated),
        }
    }

    fn judge_unlinked(&mut self, amount: usize, total_is_stated: bool) {
        let facts = self.facts;
        let own = &self.facts.amounts[amount];
        let topic = self.topic(amount);
        let refers_back = cues::DEMONSTRATIVE.is_match(&own.before);
        let has_no_amount =
            |&mention: &usize| !self.stated.contains(&facts.entry(mention)) && !self.pairing.is_taken[mention];
        let is_labelled = own.is_called_budget() || own.is_committed();
        match topic {
            _ if is_labelled && self.is_under_unknown_heading(amount) => self.report_unknown_recipient(amount),
            Some(topic) if facts.agrees(amount, topic) => {}
            Some(topic)
                if has_no_amount(&topic) && (is_labelled || facts.due(topic).is_some_and(|due| !due.is_zero())) =>
            {
                self.report_wrong_amount(amount, topic)
            }
            Some(topic) if refers_back && !facts.declared.amounts.values().any(|due| facts.states(amount, due)) => {
                self.report_wrong_amount(amount, topic)
            }
            _ if is_labelled && !total_is_stated && self.is_whole_budget(amount) => {
                self.report_wrong_total(amount, facts.sum.clone())
            }
            _ => {}
        }
    }

    /// "A asked for 550 but is granted 480": a figure that is not given out, and then the name's right amount.
    fn is_superseded(&self, amount: usize, mention: usize) -> bool {
        let amounts = self.facts.amounts;
        let next = self.pairing.mention_after(amount);
        let in_reach = |&later: &usize| {
            amounts[later].sentence == amounts[amount].sentence && self.pairing.mention_after(later) == next
        };
        let settles = |later: usize| {
            (amounts[later].role == Role::Allocation || (amounts[later].role == Role::Total && self.says_each(amount)))
                && !amounts[later].in_parentheses
                && self.pairing.links[later].is_none()
                && self.facts.agrees(later, mention)
                && self.recipient(later).is_none()
        };
        !amounts[amount].is_committed() && (amount + 1..amounts.len()).take(4).take_while(in_reach).any(settles)
    }

    fn is_whole_budget(&self, amount: usize) -> bool {
        let own = &self.facts.amounts[amount];
        let leaves_room =
            cues::ENVELOPE.is_match(&own.after) && self.facts.sum.as_ref().is_some_and(|sum| own.money.value > *sum);
        !leaves_room && self.facts.declared.amounts.values().all(|due| own.money.value > *due)
    }

    fn is_subtotal(&self, amount: usize, sums: &BTreeSet<Rational>) -> bool {
        let facts = self.facts;
        let own = &self.facts.amounts[amount];
        let neighbours = self.neighbours(amount);
        let next = self.pairing.mention_after(amount);
        let mut lists = [neighbours.clone(), neighbours.start..next, next..neighbours.end]
            .into_iter()
            .filter(|list| facts.entries(list.clone()).len() > 1);
        if lists.any(|list| facts.due_together(list).is_some_and(|due| facts.states(amount, &due))) {
            return true;
        }
        let is_partial = [&own.before, head(&own.after, 30), own.row_label.as_deref().unwrap_or_default()]
            .iter()
            .any(|words| cues::SUBTOTAL.is_match(words));
        let so_far = &self.running[amount];
        let value = &own.money.value;
        let is_run = [so_far.subtract(value), so_far.add(value)].iter().flatten().any(|other| sums.contains(other));
        (is_partial || own.role != Role::Total)
            && is_run
            && facts.states(amount, value)
            && (is_partial
                || self.recipient(amount).is_none()
                || so_far.add(value).is_some_and(|end| sums.contains(&end)))
    }

    fn clause_around(&self, amount: usize) -> Range<usize> {
        let masked = &self.facts.text.masked;
        let own = &self.facts.amounts[amount];
        let sentence = &self.sentences[own.sentence];
        let span = &own.money.span;
        let before = tail(&masked[sentence.start..span.start], REACH / 4);
        let after = head(&masked[span.end..sentence.end.max(span.end)], REACH / 4);
        let lead = before.trim_end_matches(['、', ',', ' ']);
        let start = ["、", ", "].iter().filter_map(|comma| Some(lead.rfind(comma)? + comma.len())).max().unwrap_or(0);
        let end = ["、", ", "].iter().filter_map(|comma| after.find(comma)).min().unwrap_or(after.len());
        span.start - before.len() + start..span.end + end
    }

    /// The words to quote: those from the name to the amount, or the amount's clause if the two are far apart.
    fn words(&self, amount: usize, mention: usize) -> Range<usize> {
        let money = &self.facts.amounts[amount].money.span;
        let name = &self.facts.text.mentions[mention].span;
        let both = money.start.min(name.start)..money.end.max(name.end);
        if both.len() <= 180 { both } else { self.clause_around(amount) }
    }

    fn report_wrong_amount(&mut self, amount: usize, mention: usize) {
        let Some(due) = self.facts.due(mention) else { return };
        self.misstated.insert(self.facts.entry(mention));
        self.found.push((self.words(amount, mention), Discrepancy::Amount(self.facts.entry(mention), due)));
    }

    fn report_wrong_total(&mut self, amount: usize, due: Option<Rational>) {
        self.found.extend(due.map(|due| (self.clause_around(amount), Discrepancy::Total(due))));
    }

    fn report_unknown_recipient(&mut self, amount: usize) {
        self.found.push((self.clause_around(amount), Discrepancy::Unknown));
    }
}
