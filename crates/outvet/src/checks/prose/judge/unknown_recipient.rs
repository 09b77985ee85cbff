//! Signs that an amount goes to something outside the vocabulary.

use std::ops::Range;

use super::Judge;
use crate::checks::prose::cues;
use crate::checks::prose::pairing::Link;
use crate::checks::prose::role::{Amount, REACH, Role};
use crate::checks::prose::text::{head, tail};

impl Judge<'_> {
    /// Who gets an amount, if the text says and it is no name of the vocabulary.
    pub(super) fn recipient(&self, amount: usize) -> Option<&str> {
        let own = &self.facts.amounts[amount];
        let named = |cue: &regex::Regex, words| {
            cue.captures(words).and_then(|found| found.iter().skip(1).flatten().next()).map(|name| name.as_str().trim())
        };
        let bare_label = || {
            named(&cues::BARE_LABEL, &own.before)
                .filter(|label| cues::ENDS_ITEM.is_match(&own.after) && !cues::NO_LABEL.is_match(label))
        };
        let label = || if own.in_parentheses { None } else { named(&cues::LABEL, &own.before).or_else(bare_label) };
        let before = (own.row_label.as_deref().map(str::trim))
            .or_else(|| named(&cues::RECIPIENT_BEFORE, tail(&own.before, 90)))
            .or_else(label);
        let is_real = |name: &&str| {
            !cues::NO_RECIPIENT.is_match(name)
                && name.contains(char::is_alphabetic)
                && !cues::ALLOCATES.find(name).is_some_and(|verb| verb.end() == name.len() && name.is_ascii())
        };
        if own.role == Role::Total || cues::DEMONSTRATIVE.is_match(&own.before) {
            return None;
        }
        before.filter(is_real).or_else(|| named(&cues::RECIPIENT_AFTER, &own.after).filter(is_real))
    }

    /// Whether an amount is given out, or stands in a sentence or list with amounts that are.
    pub(super) fn is_among_allocations(&self, amount: usize) -> bool {
        let amounts = self.facts.amounts;
        let own = &amounts[amount];
        let is_row = |amount: &Amount| {
            amount.row_label.is_some()
                || !self.facts.text.masked[self.sentences[amount.sentence].end..].starts_with(['.', '。'])
        };
        let beside = [amount.wrapping_sub(1), amount + 1]
            .into_iter()
            .filter(|&i| i < amounts.len() && amounts[i].role == Role::Allocation && self.pairing.links[i].is_some());
        let mut beside = beside.map(|i| &amounts[i]);
        cues::ALLOCATES.is_match(own.clause())
            || cues::ALLOCATES.is_match(head(&own.after, 70))
            || beside.any(|other| {
                other.sentence == own.sentence || (other.sentence.abs_diff(own.sentence) <= 2 && is_row(own))
            })
    }

    /// In "A and Z get 500 each", the words around Z.
    pub(super) fn unknown_name_in_list(&self, amount: usize, link: &Link) -> Option<Range<usize>> {
        let text = self.facts.text;
        let first = &text.mentions[link.group.start].span;
        let last = &text.mentions[link.group.end - 1].span;
        let follows = cues::STARTS_WITH_JOINER.is_match(head(&text.masked[last.end..], 30))
            && last.end < self.facts.amounts[amount].money.span.start;
        let precedes = link.group.len() == 1 && cues::ENDS_IN_JOINER.is_match(tail(&text.masked[..first.start], 20));
        (follows || precedes).then(|| self.clause_around(amount))
    }

    /// Whether the words beside a mention make it part of a longer name, which the vocabulary does not have.
    pub(super) fn is_another_name(&self, mention: usize) -> bool {
        let masked = &self.facts.text.masked;
        let span = &self.facts.text.mentions[mention].span;
        cues::EXTENDS_NAME.is_match(head(&masked[span.end..], 30))
            || cues::PRECEDES_NAME.is_match(tail(&masked[..span.start], 8))
    }

    /// Whether the amount is a phase that goes to an unknown recipient, after a phase that was the whole of an entry.
    pub(super) fn is_next_phase(&self, amount: usize) -> bool {
        let was_whole = |last: usize| {
            let link = self.pairing.links[last].as_ref();
            self.facts.amounts[last].role == Role::Part
                && link.is_some_and(|link| self.facts.agrees(last, link.mention))
        };
        amount.checked_sub(1).is_some_and(was_whole)
            && self.facts.amounts[amount].is_committed()
            && self.recipient(amount).is_some()
    }

    pub(super) fn is_under_unknown_heading(&self, amount: usize) -> bool {
        let above = self.facts.amounts[amount].sentence.checked_sub(1).map(|above| self.sentences[above].clone());
        let heading = above.and_then(|above| cues::HEADING.captures(head(&self.facts.text.masked[above], REACH)));
        let follows_entry = amount.checked_sub(1).and_then(|last| self.topic(last)).is_some();
        follows_entry
            && heading.is_some_and(|heading| {
                !cues::NO_RECIPIENT.is_match(&heading[1]) && !cues::SUMMING_UP.is_match(&heading[1])
            })
    }
}
