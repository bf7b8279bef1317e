//! What a transaction has already read, so that the requests of one commit share it.
//!
//! No other connection can change what a transaction sees, so a result holds until this one writes to
//! a table that it is from, or undoes anything.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use andon_core::Result;

use super::reach::Reach;
use super::{Db, FromRow, Record};

/// So that a request that goes through thousands of cards does not keep them all.
const MOST_KEYS: usize = 256;

/// A kind of result that is worth keeping. There is one for each key, such as a card's id.
pub(crate) struct Memo<T> {
    name: &'static str,
    tables: &'static [&'static str],
    result: PhantomData<T>,
}

impl<T> Memo<T> {
    pub const fn new(name: &'static str, tables: &'static [&'static str]) -> Self {
        Self { name, tables, result: PhantomData }
    }
}

/// A way to find the one record that has a key in a column.
pub(crate) struct Lookup<T> {
    pub memo: Memo<Option<T>>,
    column: &'static str,
    /// Further conditions, each with its `AND`.
    also: &'static str,
}

impl<T: Record> Lookup<T> {
    pub const fn new(column: &'static str, also: &'static str) -> Self {
        Self { memo: Memo::new(column, const { &[T::TABLE] }), column, also }
    }
}

pub(crate) trait Recallable: Clone + Debug + PartialEq + Send + 'static {}

impl<T: Clone + Debug + PartialEq + Send + 'static> Recallable for T {}

#[derive(Default)]
pub(super) struct Memos(RefCell<Vec<Shelf>>);

/// The results of one memo.
struct Shelf {
    name: &'static str,
    tables: &'static [&'static str],
    results: HashMap<String, Box<dyn Any + Send>>,
}

impl Memos {
    pub fn forget_all(&self) {
        self.0.borrow_mut().clear();
    }

    pub fn forget(&self, changed: Reach) {
        match changed {
            Reach::Nothing => {}
            Reach::Table(table) => self.0.borrow_mut().retain(|shelf| !shelf.tables.contains(&table)),
            Reach::Unknown => self.forget_all(),
        }
    }

    fn with_shelf<T, R>(&self, memo: &Memo<T>, work: impl FnOnce(&mut Shelf) -> R) -> R {
        let (name, tables, mut shelves) = (memo.name, memo.tables, self.0.borrow_mut());
        let found = shelves.iter().position(|shelf| shelf.name == name && shelf.tables == tables);
        let index = found.unwrap_or_else(|| {
            shelves.push(Shelf { name, tables, results: HashMap::new() });
            shelves.len() - 1
        });
        work(&mut shelves[index])
    }
}

impl Db {
    pub fn recall<T: Recallable>(
        &self,
        memo: &Memo<T>,
        key: &str,
        read: impl Fn() -> Result<T>,
    ) -> Result<T> {
        match self.recall_if_kept(memo, key, &read)? {
            Some(kept) => Ok(kept),
            None => read().inspect(|found| self.remember(memo, key, found.clone())),
        }
    }

    /// A debug build reads a kept result again, and compares. That read can fail like any other.
    pub fn recall_if_kept<T: Recallable>(
        &self,
        memo: &Memo<T>,
        key: &str,
        read: impl Fn() -> Result<T>,
    ) -> Result<Option<T>> {
        let kept = self.recalled(memo, key);
        if let Some(kept) = &kept {
            debug_assert_eq!(*kept, read()?, "the memo \"{}\" of {:?} is stale", memo.name, memo.tables);
        }
        Ok(kept)
    }

    pub fn recalled<T: Recallable>(&self, memo: &Memo<T>, key: &str) -> Option<T> {
        self.change_memo(memo, key, |kept| kept.clone())
    }

    pub fn remember<T: Recallable>(&self, memo: &Memo<T>, key: &str, result: T) {
        self.memos.with_shelf(memo, |shelf| {
            if shelf.results.len() == MOST_KEYS {
                shelf.results.clear();
            }
            shelf.results.insert(key.to_owned(), Box::new(result));
        })
    }

    /// Does nothing unless the result is kept.
    pub fn change_memo<T: Recallable, R>(
        &self,
        memo: &Memo<T>,
        key: &str,
        change: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        self.memos.with_shelf(memo, |shelf| shelf.results.get_mut(key)?.downcast_mut().map(change))
    }

    /// Makes a write to `table` that can change only the results that are kept under `key`.
    pub fn write_about<R>(&self, table: &str, key: &str, write: impl FnOnce() -> Result<R>) -> Result<R> {
        let mut shelves = self.memos.0.take();
        let written = write()?;
        let touched = shelves.iter_mut().filter(|shelf| shelf.tables.contains(&table));
        touched.for_each(|shelf| drop(shelf.results.remove(key)));
        self.memos.0.replace(shelves);
        Ok(written)
    }

    /// A whole table, such as the roster, in the order that `rest` gives.
    pub fn recall_all<T: Record + Recallable + Sync>(&self, rest: &'static str) -> Result<Arc<[T]>> {
        self.recall(&Memo::new(rest, const { &[T::TABLE] }), "", || Ok(self.all(rest, &[])?.into()))
    }

    pub fn look_up<T: Record + Recallable>(&self, lookup: &Lookup<T>, key: &str) -> Result<Option<T>> {
        let Lookup { memo, column, also } = lookup;
        self.recall(memo, key, || self.one(&format!("WHERE {column} = $1 {also}"), params![key]))
    }

    /// Looks up the keys that are not yet kept, in one query. A damaged record is left for whoever asks for it.
    pub fn look_ahead<T: Record + Recallable>(&self, lookup: &Lookup<T>, keys: &[String]) -> Result<()> {
        self.look_ahead_with::<T, ()>(lookup, keys, &[]).map(drop)
    }

    /// The same, and gives the `extra` columns of each record that it finds.
    pub fn look_ahead_with<T: Record + Recallable, E: FromRow>(
        &self,
        lookup: &Lookup<T>,
        keys: &[String],
        extra: &[&str],
    ) -> Result<Vec<(String, E)>> {
        let Lookup { memo, column, also } = lookup;
        let is_new = |key: &&String| self.change_memo(memo, key, |_| ()).is_none();
        let (among, given) = match &Vec::from_iter(keys.iter().filter(is_new))[..] {
            [] => return Ok(Vec::new()),
            [key] => ("= $1", key.to_string()),
            keys => (self.dialect().among, serde_json::json!(keys).to_string()),
        };
        let rest = format!("WHERE {column} {among} {also}");
        let (columns, mut extras) = ([&[*column], extra].concat().join(", "), Vec::new());
        for ((key, extra), record) in self.all_with::<T, (String, E)>(&columns, &rest, params![given])? {
            record.into_iter().for_each(|record| self.remember(memo, &key, Some(record)));
            extras.push((key, extra));
        }
        Ok(extras)
    }
}
