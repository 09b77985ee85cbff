//! What each amount in a text is there for.

use std::ops::Range;

use super::money::{self, Money};
use super::text::{Text, bare, head, tail};
use super::{cues, rate};
use crate::json::rational::Rational;

/// How far from an amount its cues are looked for, in bytes.
pub(super) const REACH: usize = 240;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Allocation,
    Total,
    /// A share of an allocation, such as its first month.
    Part,
    /// Probably not an allocation: a word such as "revenue" or "last year" is in its clause.
    Doubtful,
    /// Not an allocation: a unit price, a goal, a limit, a comparison.
    Aside,
}

pub(super) struct Amount {
    pub money: Money,
    pub role: Role,
    pub sentence: usize,
    /// The words since the last amount, and up to the next, within the sentence.
    pub before: String,
    pub after: String,
    /// A word such as "about" marks the amount as approximate.
    pub is_approximate: bool,
    pub in_parentheses: bool,
    /// For a cell of a table, the row's first cell.
    pub row_label: Option<String>,
}

impl Amount {
    /// The end of `before`, from the start of the amount's own clause.
    pub fn clause(&self) -> &str {
        let before = self.before.trim_end_matches([' ', '、', ',', '(']);
        cues::CLAUSE_BREAK.find_iter(before).last().map_or(&self.before, |found| &self.before[found.end()..])
    }

    /// Whether a verb of giving stands beside the amount.
    pub fn is_committed(&self) -> bool {
        cues::COMMITS_AFTER.is_match(&self.after) || cues::COMMITS_BEFORE.is_match(&self.before)
    }

    /// What a rate comes to, if it is given out for a stated time.
    fn over_its_duration(&self) -> Option<Rational> {
        let payments = rate::payments(&self.before, &self.after)?;
        let lead = cues::RATE_BEFORE.replace(&self.before, "");
        let follows_name = lead.rsplit_once('@').is_some_and(|(_, gap)| cues::NAME_THEN_AMOUNT.is_match(gap));
        (follows_name || self.is_committed()).then(|| self.money.value.multiply(&payments))?
    }

    pub fn is_called_budget(&self) -> bool {
        cues::BUDGET_NEAR.is_match(&self.before) || cues::BUDGET_AFTER.is_match(&self.after)
    }
}

pub(super) fn read_amounts(text: &Text, sentences: &[Range<usize>]) -> Vec<Amount> {
    let masked = &text.masked;
    let mut amounts: Vec<Amount> = Vec::new();
    let mut all = money::find_all(masked).into_iter().peekable();
    // These describe the table that the sentence is a row of, if it is one.
    let mut header: Vec<&str> = Vec::new();
    let mut caption = "";
    let has_table = masked.contains('|');
    for (sentence, span) in sentences.iter().enumerate() {
        let line = &masked[span.clone()];
        let own: Vec<Money> = std::iter::from_fn(|| all.next_if(|money| money.span.start < span.end)).collect();
        if !line.contains('|') {
            header.clear();
            caption =
                Some(head(line, REACH)).filter(|line| has_table && cues::CAPTION.is_match(line)).unwrap_or_default();
        } else if header.is_empty() && own.iter().all(|money| money.is_plain) {
            header = line.split('|').map(|cell| head(cell, REACH)).collect();
        }
        let is_label = |cell: &&str| cell.contains(|c: char| c.is_alphabetic() || c == '@');
        let label = if header.is_empty() { None } else { head(line, REACH).split('|').find(is_label).map(bare) };
        let mut own = own.into_iter().filter(|money| !money.is_plain || !header.is_empty()).peekable();
        let mut from = span.start;
        let mut column = 0;
        let mut is_past = false;
        let mut depth = 0_usize;
        while let Some(mut money) = own.next() {
            let lead = &masked[from.min(money.span.start)..money.span.start];
            let until = own.peek().map_or(span.end, |next| next.span.start).max(money.span.end);
            let before = bare(tail(lead, REACH));
            let after = bare(head(&masked[money.span.end..until], REACH));
            from = money.span.end;
            let count = |mark: u8| lead.bytes().filter(|byte| *byte == mark).count();
            column += count(b'|');
            depth = (depth + count(b'(')).saturating_sub(count(b')'));
            let heading = header.get(column).copied();
            let is_usual = !is_past && heading.is_none() && is_unqualified(&before, &after);
            is_past = !is_usual && speaks_of_the_past(&before, is_past);
            if money.currency.is_none()
                && heading.is_some_and(|heading| !scale_by_heading(&mut money, heading, label.as_deref(), caption))
            {
                continue;
            }
            let row_label = heading.and(label.clone());
            let mut amount = Amount {
                money,
                role: Role::Allocation,
                sentence,
                before,
                after,
                is_approximate: false,
                in_parentheses: depth > 0,
                row_label,
            };
            let previous = amounts.last().filter(|previous| previous.sentence + 1 >= sentence);
            if is_usual {
                debug_assert!(
                    !speaks_of_the_past(&amount.before, false) && !qualify(&mut amount, None, previous, false)
                );
            } else {
                qualify(&mut amount, heading, previous, is_past);
            }
            amounts.push(amount);
        }
    }
    amounts
}

/// Most amounts stand beside a name, with no word that would change their role.
fn is_unqualified(before: &str, after: &str) -> bool {
    (before.contains('@') || after.contains('@'))
        && cues::QUALIFIES_BEFORE.rules_out(before)
        && cues::QUALIFIES_AFTER.rules_out(after)
        && !cues::PERIOD_ANYWHERE.is_match(next_words(after))
}

fn next_words(after: &str) -> &str {
    head(after, 60).split(['、', ',']).next().unwrap_or_default()
}

/// Talk of the past lasts through the sentence, until a word for the present ends it.
fn speaks_of_the_past(before: &str, did_already: bool) -> bool {
    let last = |cue: &regex::Regex| cue.find_iter(before).last().map(|found| found.start());
    let past = last(&cues::PAST_ANYWHERE).or(did_already.then_some(0));
    past.is_some_and(|past| last(&cues::PRESENT).is_none_or(|present| present < past))
}

/// Reads the words around an amount, and says whether they make it anything but an exact allocation.
fn qualify(amount: &mut Amount, heading: Option<&str>, previous: Option<&Amount>, is_past: bool) -> bool {
    amount.is_approximate = cues::HEDGED.is_match(&amount.before) || cues::HEDGED_AFTER.is_match(&amount.after);
    let in_table = heading.and_then(|heading| role_in_table(amount, heading));
    amount.role = in_table.unwrap_or_else(|| role(amount, previous, is_past));
    if !is_past && let Some(whole) = amount.over_its_duration() {
        // As a part, it may be all that an entry gets, and may not be more.
        amount.role = Role::Part;
        amount.money.value = whole;
    }
    amount.is_approximate || amount.role != Role::Allocation
}

/// Whether a number in this column is money. A heading such as 予算（万円） also gives its unit.
fn scale_by_heading(money: &mut Money, heading: &str, label: Option<&str>, caption: &str) -> bool {
    let heading = if heading.contains('@') { label.unwrap_or_default() } else { heading };
    let unit = cues::COLUMN_UNIT
        .captures(heading)
        .or_else(|| cues::COLUMN_UNIT.captures(caption))
        .and_then(|found| Some(format!("1{}円", found.get(1).or(found.get(2))?.as_str())));
    let factor = unit.and_then(|unit| money::find_all(&unit).pop());
    // A number with a multiplier of its own, such as 50万, is not scaled again.
    if money.precision <= 1.into()
        && let Some(factor) = factor
        && let Some(scaled) = money.value.multiply(&factor.value)
    {
        money.value = scaled;
    }
    cues::MONEY_COLUMN.is_match(heading) && !heading.contains(['%', '比', '率', '율'])
}

fn role_in_table(amount: &Amount, heading: &str) -> Option<Role> {
    let captions = [heading, amount.row_label.as_deref().unwrap_or_default()].map(str::trim);
    let says = |cue: &super::cue::Cue| captions.iter().any(|caption| !caption.contains('@') && cue.is_match(caption));
    if says(&cues::OTHER_MONEY_ANYWHERE)
        || says(&cues::PAST_ANYWHERE)
        || ["増減", "差", "증감", "change", "diff"].iter().any(|word| heading.contains(word))
    {
        Some(Role::Aside)
    } else if says(&cues::PERIOD_ANYWHERE) {
        Some(Role::Part)
    } else {
        says(&cues::TOTAL).then_some(Role::Total)
    }
}

fn role(amount: &Amount, previous: Option<&Amount>, is_past: bool) -> Role {
    let before = &amount.before;
    let after = &amount.after;
    let clause = amount.clause();
    if cues::OTHER_MONEY_NEAR.is_match(before)
        || (cues::PAST_NEAR.is_match(before) && !amount.is_committed())
        || cues::WITHHELD.is_match(after)
        || cues::COMPARED.is_match(before)
        || cues::OTHER_MONEY_AFTER.is_match(after)
    {
        return Role::Aside;
    }
    let is_total = cues::TOTAL.is_match(before) || cues::TOTAL_AFTER.is_match(after);
    let same_sentence = previous.filter(|previous| previous.sentence == amount.sentence);
    // "Of the total, 500 goes to …" allocates; "of that 500, 200 is for …" does not.
    let follows_whole = || {
        previous.is_none_or(|previous| {
            previous.role == Role::Total || (previous.is_called_budget() && !previous.before.contains('@'))
        })
    };
    let is_share = cues::SHARE_OF
        .find(before)
        .is_some_and(|word| !["残り", "나머지", "remaining", "rest"].contains(&word.as_str()) && !follows_whole());
    let continues_parts = same_sentence.is_some_and(|previous| previous.role == Role::Part || amount.in_parentheses)
        && !before.contains('@')
        && !after.contains('@');
    let possessive = || before.rsplit_once('@').is_some_and(|(_, gap)| cues::POSSESSIVE.is_match(gap));
    let period_follows =
        cues::PERIOD_AFTER.is_match(after) && !possessive() && cues::PERIOD_ANYWHERE.is_match(next_words(after));
    if (is_past || (!is_total && cues::OTHER_MONEY_ANYWHERE.is_match(clause))) && !amount.is_committed() {
        Role::Doubtful
    } else if is_total && !cues::PERIOD_ANYWHERE.is_match(clause) {
        Role::Total
    } else if is_share || continues_parts || period_follows || cues::PERIOD_ANYWHERE.is_match(clause) {
        Role::Part
    } else {
        Role::Allocation
    }
}
