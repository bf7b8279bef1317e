//! The board as columns, a page of each at a time.

use std::collections::{BTreeMap, HashMap};

use andon_core::authority::Caller;
use andon_core::card::{Card, Status};
use andon_core::condition;
use andon_core::request::{Column, ColumnList, ListCards, ListColumns, Tile};
use andon_core::{Result, limits, text};

use super::list;
use crate::db::Query;
use crate::facts::{self, Case};
use crate::tx::Tx;

const PAGE: usize = 25;
/// As the index `cards_by_ending` has it. SQLite uses that index only for these very words.
pub(super) const HAS_ENDED: &str = "status IN ('done', 'archived')";

pub(super) fn list(tx: &Tx, caller: &Caller, request: ListColumns) -> Result<ColumnList> {
    limits::within("skip", Some(request.skip), 0, 1_000_000)?;
    let (statuses, skip) = (list::statuses(request.status.as_deref())?, request.skip as usize);
    let (open, ended): (Vec<Status>, Vec<Status>) = statuses.iter().partition(|status| status.is_open());

    // Every open card's number comes from one index, so the search runs once for all those columns.
    let query = matching(tx, caller, &request, &open)?;
    let mut queues: BTreeMap<Status, Vec<(i64, i64)>> = BTreeMap::new();
    for (status, place, seq) in
        tx.query(&format!("SELECT status, place, seq FROM cards {query}"), &query.params)?
    {
        queues.entry(status).or_default().push((place, seq));
    }
    let mut pages = Vec::new();
    for status in open {
        let mut queue = queues.remove(&status).unwrap_or_default();
        queue.sort_unstable();
        let page = Vec::from_iter(queue.iter().skip(skip).take(PAGE + 1).map(|(_, seq)| *seq));
        pages.push((status, page, Some(queue.len())));
    }
    for status in ended {
        let mut query = matching(tx, caller, &request, &[status])?;
        query.and(HAS_ENDED);
        let order = format!("ORDER BY status_since DESC LIMIT {} OFFSET {skip}", PAGE + 1);
        let page: Vec<i64> = tx.query(&format!("SELECT seq FROM cards {query} {order}"), &query.params)?;
        let total = (page.len() <= PAGE).then_some(skip + page.len());
        pages.push((status, page, total));
    }

    let mut tiles = tiles_by_number(tx, pages.iter().flat_map(|(_, page, _)| page.iter().take(PAGE)))?;
    let column = |(status, page, total): (Status, Vec<i64>, Option<usize>)| Column {
        status,
        tiles: page.iter().filter_map(|seq| tiles.remove(seq)).collect(),
        total: total.map(|total| total as i64),
        next: (page.len() > PAGE).then_some((skip + PAGE) as i64),
    };
    Ok(ColumnList { columns: pages.into_iter().map(column).collect() })
}

fn matching(tx: &Tx, caller: &Caller, request: &ListColumns, statuses: &[Status]) -> Result<Query> {
    let ListColumns { board, assignee, tenant, q, .. } = request.clone();
    let typed = text::filled(q);
    let is_id = typed.as_ref().is_some_and(|typed| typed.starts_with("t_") && !typed.contains(' '));
    let (id, q) = if is_id { (typed, None) } else { (None, typed) };
    let status = Some(Status::list(statuses));
    let filter =
        ListCards { board, status, assignee, tenant, q, id, done_days: Some(0), ..Default::default() };
    list::filters(tx, caller, &filter)
}

fn tiles_by_number<'a>(tx: &Tx, numbers: impl Iterator<Item = &'a i64>) -> Result<HashMap<i64, Tile>> {
    let query = Query::among("seq", numbers);
    let rows = tx.all_with::<Card, i64>("seq", &query.to_string(), &query.params)?;
    // A damaged card is an incident of its own, and must not take its column with it.
    let (numbers, cards): (Vec<_>, Vec<_>) =
        rows.into_iter().filter_map(|(seq, card)| Some((seq, card.ok()?))).unzip();
    Ok(numbers.into_iter().zip(tiles(tx, cards)?).collect())
}

/// Each card at a glance, in the same order.
pub(super) fn tiles(tx: &Tx, cards: Vec<Card>) -> Result<Vec<Tile>> {
    let fleet = facts::fleet(tx)?;
    let tile = |case: &Case| {
        let (card, facts) = (&case.card, case.facts(tx, &fleet));
        let causes = condition::causes(&facts);
        let telling = causes.iter().find(|cause| cause.is_stuck()).or(causes.first());
        let agent = case.run.as_ref().map(|run| run.agent_name.as_str()).or(facts.agent());
        Tile {
            card: card.link(),
            board: card.board_slug.clone(),
            member: if card.gate { Some(card.owner.clone()) } else { agent.map(str::to_owned) },
            priority: card.priority,
            gate: card.gate,
            since: card.status_since,
            condition: telling.map(|cause| cause.condition(&facts)),
        }
    };
    Ok(Case::load_all(tx, cards)?.iter().map(tile).collect())
}
