//! Ties amounts to names. The grammar decides where it is plain, so that swapped amounts are caught; the values
//! only settle what the grammar leaves open.

use std::ops::Range;

use super::cues;
use super::role::{Amount, REACH, Role};
use super::text::{Text, bare};

/// How plainly the words between a name and an amount tie them.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum LinkStrength {
    /// They are in one sentence, and no more can be said.
    Loose,
    /// They are in one clause.
    Clause,
    /// Only particles and verbs of giving stand between them.
    Tight,
}

#[derive(Clone)]
pub(super) struct Link {
    /// The mention nearest to the amount.
    pub mention: usize,
    /// It and those listed with it: "A and B get 500 each".
    pub group: Range<usize>,
    pub strength: LinkStrength,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Name(usize),
    Amount(usize),
}

pub(super) struct Pairing<'p> {
    text: &'p Text,
    amounts: &'p [Amount],
    /// The sentence of each mention.
    pub mention_sentences: Vec<usize>,
    /// For each amount, the name that it is tied to.
    pub links: Vec<Option<Link>>,
    /// For each mention, whether an amount is tied to it.
    pub is_taken: Vec<bool>,
}

impl<'p> Pairing<'p> {
    /// `agrees` tells whether an amount is the right one for a mention.
    pub fn new(
        text: &'p Text,
        sentences: &[Range<usize>],
        amounts: &'p [Amount],
        agrees: &dyn Fn(usize, usize) -> bool,
    ) -> Self {
        let mention_sentences = text
            .mentions
            .iter()
            .map(|mention| sentences.partition_point(|sentence| sentence.end <= mention.span.start))
            .collect();
        let mut pairing = Self {
            text,
            amounts,
            mention_sentences,
            links: vec![None; amounts.len()],
            is_taken: vec![false; text.mentions.len()],
        };
        let firm = (0..amounts.len()).filter(|&i| matches!(amounts[i].role, Role::Allocation | Role::Total));
        let named = (0..text.mentions.len()).filter(|&i| !pairing.is_gloss(i));
        let mut tokens: Vec<Token> = named.map(Token::Name).chain(firm.map(Token::Amount)).collect();
        tokens.sort_by_key(|&token| pairing.span(token).start);
        pairing.pair_lists(&tokens);
        let by_sentence: Vec<(usize, Token)> = tokens.iter().map(|&token| (pairing.sentence(token), token)).collect();
        for sentence in by_sentence.chunk_by(|a, b| a.0 == b.0) {
            pairing.pair_neighbours(&sentence.iter().map(|(_, token)| *token).collect::<Vec<_>>(), agrees);
        }
        pairing.widen_to_groups();
        for (index, amount) in amounts.iter().enumerate() {
            if !matches!(amount.role, Role::Allocation | Role::Total) {
                pairing.attach(index);
            }
        }
        pairing
    }

    fn span(&self, token: Token) -> &Range<usize> {
        match token {
            Token::Name(i) => &self.text.mentions[i].span,
            Token::Amount(i) => &self.amounts[i].money.span,
        }
    }

    fn sentence(&self, token: Token) -> usize {
        match token {
            Token::Name(i) => self.mention_sentences[i],
            Token::Amount(i) => self.amounts[i].sentence,
        }
    }

    /// The words between two tokens, unless they are far apart.
    fn gap(&self, left: Token, right: Token) -> Option<String> {
        self.text.masked.get(self.span(left).end..self.span(right).start).filter(|gap| gap.len() <= 2 * REACH).map(bare)
    }

    /// Whether a mention only explains the one before it: 検索広告（リスティング）.
    pub fn is_gloss(&self, mention: usize) -> bool {
        let mentions = &self.text.mentions;
        let Some(previous) = mention.checked_sub(1).map(|i| &mentions[i]) else { return false };
        let own = &mentions[mention];
        let gap = &self.text.masked[previous.span.end..mentions[mention].span.start];
        previous.entry == own.entry && previous.is_alias != own.is_alias && gap.len() < 60 && cues::GLOSS.is_match(gap)
    }

    fn are_listed(&self, left: Token, right: Token) -> bool {
        let alike = std::mem::discriminant(&left) == std::mem::discriminant(&right);
        let is_total = |token| matches!(token, Token::Amount(i) if self.amounts[i].role == Role::Total);
        alike
            && !is_total(right)
            && self.sentence(left) == self.sentence(right)
            && self.gap(left, right).is_some_and(|gap| cues::JOINER.is_match(&gap))
    }

    fn tie(&mut self, amount: usize, mention: usize, strength: LinkStrength) {
        self.links[amount] = Some(Link { mention, group: mention..mention + 1, strength });
        self.is_taken[mention] = true;
    }

    /// Ties lists in order, as in "A and B get 500 and 300 respectively", or in a table with its names across the top.
    fn pair_lists(&mut self, tokens: &[Token]) {
        let runs: Vec<&[Token]> = tokens.chunk_by(|&a, &b| self.are_listed(a, b)).collect();
        for (i, run) in runs.iter().enumerate().filter(|(_, run)| run.len() > 1 && matches!(run[0], Token::Amount(_))) {
            let names = |run: &&[Token]| matches!(run[0], Token::Name(i) if !self.is_taken[i]);
            let last = run[run.len() - 1];
            let leads_on = |next: &&[Token]| {
                self.sentence(next[0]) == self.sentence(last)
                    && self.gap(last, next[0]).is_some_and(|gap| cues::AMOUNT_THEN_NAME.is_match(&gap))
            };
            let chosen = match runs.get(i + 1).copied().filter(names).filter(leads_on) {
                Some(next) => next.get(..run.len()),
                None => {
                    let previous = i
                        .checked_sub(1)
                        .map(|i| runs[i])
                        .filter(names)
                        .filter(|names| self.sentence(names[0]) + 2 >= self.sentence(last));
                    previous.and_then(|names| names.get(names.len().checked_sub(run.len())?..))
                }
            };
            for pair in run.iter().zip(chosen.unwrap_or_default()) {
                if let (&Token::Amount(amount), &Token::Name(mention)) = pair {
                    self.tie(amount, mention, LinkStrength::Tight);
                }
            }
        }
    }

    /// How much is gained by tying two neighbours, and how plain the tie is.
    fn weigh(&self, left: Token, right: Token) -> Option<(i32, LinkStrength)> {
        let gap = self.gap(left, right)?;
        let is_broken = || cues::CLAUSE_BREAK.is_match(&gap);
        Some(match left {
            // A comma alone also ends "500 to A, 300 to B".
            Token::Name(_) if gap.trim_matches([' ', '、', ',', 'に', 'へ', '에']).is_empty() && is_broken() => {
                (12, LinkStrength::Clause)
            }
            Token::Name(_) if cues::NAME_THEN_AMOUNT.is_match(&gap) => (18, LinkStrength::Tight),
            Token::Name(_) if !is_broken() || gap.contains('|') => (10, LinkStrength::Clause),
            Token::Name(_) => (4, LinkStrength::Loose),
            Token::Amount(_) if cues::AMOUNT_THEN_NAME.is_match(&gap) => (18, LinkStrength::Tight),
            Token::Amount(_) if gap.trim_matches([' ', '|', '(', '-', '–', '—']).is_empty() => {
                (7, LinkStrength::Clause)
            }
            Token::Amount(_) if cues::LEADS_ON.is_match(&gap) => {
                if is_broken() {
                    (2, LinkStrength::Loose)
                } else {
                    (8, LinkStrength::Clause)
                }
            }
            Token::Amount(_) => return None,
        })
    }

    /// Makes the set of ties between neighbours that gains most. `best[n]` is the gain for the first `n` tokens, and
    /// the tie that ends there.
    fn pair_neighbours(&mut self, tokens: &[Token], agrees: &dyn Fn(usize, usize) -> bool) {
        let mut best = vec![(0, None); tokens.len() + 1];
        for (i, pair) in tokens.windows(2).enumerate() {
            best[i + 2] = (best[i + 1].0, None);
            let ([Token::Name(mention), Token::Amount(amount)] | [Token::Amount(amount), Token::Name(mention)]) = *pair
            else {
                continue;
            };
            if self.links[amount].is_some() || self.is_taken[mention] {
                continue;
            }
            let Some((mut gain, strength)) = self.weigh(pair[0], pair[1]) else { continue };
            if agrees(amount, mention) {
                gain += 3;
            }
            if self.amounts[amount].role == Role::Total {
                gain -= 10;
            }
            if best[i].0 + gain > best[i + 2].0 {
                best[i + 2] = (best[i].0 + gain, Some((amount, mention, strength)));
            }
        }
        let mut end = tokens.len();
        while end > 0 {
            if let Some((amount, mention, strength)) = best[end].1 {
                self.tie(amount, mention, strength);
                end -= 2;
            } else {
                end -= 1;
            }
        }
    }

    /// Widens each link to the names that are listed with its own.
    fn widen_to_groups(&mut self) {
        for amount in 0..self.links.len() {
            let Some(mut link) = self.links[amount].clone() else { continue };
            let joins = |left: usize, new: usize| {
                let is_gloss = self.is_gloss(left + 1);
                let left = left - usize::from(self.is_gloss(left));
                !self.is_taken[new]
                    && (is_gloss
                        || self.are_listed(
                            Token::Name(left),
                            Token::Name(left + 1 + usize::from(self.is_gloss(left + 1))),
                        ))
            };
            if self.span(Token::Name(link.mention)).start < self.span(Token::Amount(amount)).start {
                link.group.start -= (0..link.mention).rev().take_while(|&i| joins(i, i)).count();
            } else {
                link.group.end +=
                    (link.mention + 1..self.mention_sentences.len()).take_while(|&i| joins(i - 1, i)).count();
            }
            self.is_taken[link.group.clone()].fill(true);
            self.links[amount] = Some(link);
        }
    }

    /// Links an amount that is no allocation to the name beside it, without taking the name.
    fn attach(&mut self, amount: usize) {
        let own = Token::Amount(amount);
        let next = self.mention_after(amount);
        let near = |mention: usize| self.mention_sentences.get(mention) == Some(&self.amounts[amount].sentence);
        let forward =
            Some(next).filter(|&next| near(next)).and_then(|next| Some((next, self.weigh(own, Token::Name(next))?)));
        let backward = next
            .checked_sub(1)
            .filter(|&last| near(last))
            .and_then(|last| Some((last, self.weigh(Token::Name(last), own)?)));
        let best = forward.into_iter().chain(backward).max_by_key(|(_, (gain, _))| *gain);
        self.links[amount] =
            best.map(|(mention, (_, strength))| Link { mention, group: mention..mention + 1, strength });
    }

    /// The place of the first mention after an amount.
    pub fn mention_after(&self, amount: usize) -> usize {
        self.text.mentions.partition_point(|mention| mention.span.start < self.amounts[amount].money.span.start)
    }
}
