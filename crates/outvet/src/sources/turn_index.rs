//! Which turns may have a value. The turn itself then says whether it does.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use super::document::{Search, TableKey};
use super::folded::Folded;
use super::numbers::COMMA_BALANCES;
use super::sought::{Kind, Sought};
use super::turn::Turn;
use super::words::spelt_tokens;

/// One index for each way to read the turns.
#[derive(Default)]
pub(super) struct TurnIndexes(HashMap<TableKey, Index>);

#[derive(Default)]
struct Index {
    /// How many turns it has read.
    count: usize,
    /// The rising numbers of the turns that have a token or a typed value, by the hash of its spelling.
    turns: HashMap<u64, Vec<usize>>,
    hasher: RandomState,
}

impl TurnIndexes {
    /// Gives `find_in` the number of each turn that may have the value, until it finds something. None of `turns` is
    /// the last of its source.
    pub fn newest_with<T>(
        &mut self,
        turns: &[Turn],
        value: &Sought<'_>,
        search: &Search<'_>,
        mut find_in: impl FnMut(usize) -> Option<T>,
    ) -> Option<T> {
        let index = self.0.entry(search.table_key(value.kind())).or_default();
        index.read(turns, value.kind(), search);
        let lists = match value {
            Sought::Typed(typed) => [index.with(&typed.spelling), &[]],
            // A row that is quoted as it stands has other tokens than the folded one.
            Sought::Text(text) => [index.with_rarest_token(text), index.with_rarest_token(&text.replace(',', ", "))],
        };
        let mut lists = lists.map(|list| &list[..list.partition_point(|number| *number < turns.len())]);
        loop {
            let newest = *lists.iter().filter_map(|list| list.last()).max()?;
            if let Some(found) = find_in(newest) {
                return Some(found);
            }
            lists = lists.map(|list| list.strip_suffix(&[newest]).unwrap_or(list));
        }
    }
}

impl Index {
    fn read(&mut self, turns: &[Turn], kind: Kind, search: &Search<'_>) {
        while let Some(turn) = turns.get(self.count) {
            let document = turn.document(false);
            match kind {
                Kind::Text => document.tokens().for_each(|token| self.add(token)),
                _ => {
                    for balance in COMMA_BALANCES {
                        let table = document.table(kind, &Search { comma_balance: Some(balance), ..*search });
                        table.0.keys().for_each(|spelling| self.add(spelling));
                    }
                }
            }
            self.count += 1;
        }
    }

    fn add(&mut self, spelling: &str) {
        let turns = self.turns.entry(self.hasher.hash_one(spelling)).or_default();
        if turns.last() != Some(&self.count) {
            turns.push(self.count);
        }
    }

    fn with(&self, spelling: &str) -> &[usize] {
        self.turns.get(&self.hasher.hash_one(spelling)).map_or(&[], Vec::as_slice)
    }

    fn with_rarest_token(&self, text: &str) -> &[usize] {
        let folded = Folded::new(text, &[]);
        spelt_tokens(&folded.text).map(|token| self.with(token)).min_by_key(|turns| turns.len()).unwrap_or_default()
    }
}
