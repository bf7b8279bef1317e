//! The order in which cards are handed over: each after its parents, and otherwise oldest first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use andon_core::{Error, Result, Time, text};

/// All that is kept in memory of each card of a source.
pub(crate) struct Entry {
    pub id: String,
    pub created_at: Option<Time>,
    pub parents: Vec<String>,
}

/// The places of the entries, in order. A parent that is not among them holds nothing back.
pub(crate) fn parents_first(entries: &[Entry]) -> Result<Vec<usize>> {
    let places: HashMap<&str, usize> =
        entries.iter().enumerate().map(|(place, entry)| (entry.id.as_str(), place)).collect();
    let parents =
        |place: usize| entries[place].parents.iter().filter_map(|id| places.get(id.as_str()).copied());
    let by_age = |place: usize| Reverse((entries[place].created_at, place));

    let mut waits: Vec<usize> = (0..entries.len()).map(|place| parents(place).count()).collect();
    let mut children = vec![Vec::new(); entries.len()];
    for child in 0..entries.len() {
        parents(child).for_each(|parent| children[parent].push(child));
    }
    let mut free: BinaryHeap<_> = (0..entries.len()).filter(|place| waits[*place] == 0).map(by_age).collect();
    let mut order = Vec::with_capacity(entries.len());
    while let Some(Reverse((_, place))) = free.pop() {
        order.push(place);
        for &child in &children[place] {
            waits[child] -= 1;
            if waits[child] == 0 {
                free.push(by_age(child));
            }
        }
    }

    let Some(stuck) = waits.iter().position(|count| *count > 0) else { return Ok(order) };
    // Every card that is left has a parent that is left, so a walk this long ends inside a cycle.
    let walk =
        |from| std::iter::successors(Some(from), |place| parents(*place).find(|parent| waits[*parent] > 0));
    let start = walk(stuck).nth(entries.len()).unwrap_or(stuck);
    let cycle =
        [start].into_iter().chain(walk(start).skip(1).take_while(|place| *place != start)).chain([start]);
    let ids = Vec::from_iter(cycle.map(|place| entries[place].id.as_str()));
    Err(Error::invalid(format!("its links form a cycle: {}", text::clip(&ids.join(" waits for "), 400)))
        .hint("Remove one of them with `hermes kanban unlink PARENT CHILD`, and import again."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(cards: &[(&str, i64, &[&str])]) -> Result<Vec<String>> {
        let entries = Vec::from_iter(cards.iter().map(|(id, at, parents)| Entry {
            id: id.to_string(),
            created_at: Some(Time(*at)),
            parents: parents.iter().map(ToString::to_string).collect(),
        }));
        Ok(parents_first(&entries)?.into_iter().map(|place| entries[place].id.clone()).collect())
    }

    #[test]
    fn a_card_follows_its_parents_and_otherwise_its_age() {
        let cards = [("d", 4, &[][..]), ("a", 1, &["c"]), ("c", 3, &["elsewhere"]), ("b", 2, &[])];
        assert_eq!(order(&cards).unwrap(), ["b", "c", "a", "d"]);
    }

    #[test]
    fn a_cycle_is_named_without_the_cards_behind_it() {
        let error = order(&[("tail", 1, &["a"]), ("a", 2, &["b"]), ("b", 3, &["a"])]).unwrap_err();
        assert_eq!(error.message, "its links form a cycle: a waits for b waits for a");
        assert!(order(&[("a", 1, &["a"])]).unwrap_err().message.ends_with(": a waits for a"));
    }
}
