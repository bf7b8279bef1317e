//! Listing, searching and counting.

use std::collections::BTreeMap;

use andon_core::authority::Caller;
use andon_core::card::{Card, Status};
use andon_core::request::{CardList, GetStats, ListCards, ListVerifications, Stats, VerificationList};
use andon_core::{Error, Period, Result, Time, limits, text};

use super::comma_list;
use crate::db::{self, Query};
use crate::tx::Tx;

const USUAL_PAGE: i64 = 500;
const MOST_TERMS: usize = 100;

pub(super) fn cards(tx: &Tx, caller: &Caller, request: ListCards) -> Result<CardList> {
    let limit = page_size(request.limit)?;
    // With no place to start after, SQLite would take an index in another order, and sort the whole board.
    let after = request.after.or(Some(i64::MIN.to_string()));
    let query = filters(tx, caller, &ListCards { after, ..request })?;
    // The page is chosen from an index alone, and only its cards are then read.
    let page = format!("WHERE seq IN (SELECT seq FROM cards {query} ORDER BY place LIMIT {limit})");
    let mut rows = tx.all_with::<Card, i64>("place", &page, &query.params)?;
    // The database would copy every column in order to sort.
    rows.sort_by_cached_key(|(place, _)| *place);
    let next = rows.last().filter(|_| rows.len() as i64 == limit).map(|(place, _)| place.to_string());
    let (cards, damaged) = db::sort_out(rows.into_iter().map(|(_, card)| card));
    Ok(CardList { cards, next, damaged })
}

fn page_size(limit: Option<i64>) -> Result<i64> {
    limits::within("the limit", limit, 1, limits::PAGE)?;
    Ok(limit.unwrap_or(USUAL_PAGE))
}

pub(super) fn on_boards(tx: &Tx, caller: &Caller, column: &str, board: Option<&str>) -> Result<Query> {
    Ok(Query::among(column, tx.scope(caller, board)?.iter().map(|board| &board.slug)))
}

/// The statuses in a comma list, in the order of the columns.
pub(super) fn statuses(list: Option<&str>) -> Result<Vec<Status>> {
    let mut statuses: Vec<Status> = match list {
        Some(list) => comma_list(list).map(str::parse).collect::<Result<_>>()?,
        None => Status::open().chain([Status::Done]).collect(),
    };
    statuses.sort();
    statuses.dedup();
    Ok(statuses)
}

pub(super) fn filters(tx: &Tx, caller: &Caller, request: &ListCards) -> Result<Query> {
    let statuses = statuses(request.status.as_deref())?;
    limits::within("done_days", request.done_days, 0, 36_500)?;
    let done_since =
        Some(request.done_days.unwrap_or(7)).filter(|days| *days > 0).map(|days| tx.now - Period::days(days));
    let after = request.after.as_deref().map(str::parse::<i64>).transpose();
    let after = after.map_err(|_| Error::invalid("`after` is not the `next` of an earlier page"))?;
    let mine = if caller.is_person() { "owner = ?" } else { "assignee = ?" };

    let mut query = on_boards(tx, caller, "board_slug", request.board.as_deref())?;
    query
        .one_of("status", &statuses)
        .filter("place > ?", after.as_ref())
        .filter("(status <> 'done' OR status_since >= ?)", done_since.as_ref())
        .filter(mine, request.mine.then_some(caller.name()))
        .filter("tenant = ?", request.tenant.as_ref())
        .filter("project_slug = ?", request.project.as_ref())
        .filter("feature_slug = ?", request.feature.as_ref())
        .filter("kind = ?", request.kind.as_ref())
        .filter("session_id = ?", request.session.as_ref())
        .filter("graph = ?", request.graph.as_ref())
        .filter("node = ?", request.node.as_ref());
    match request.assignee.as_deref() {
        Some("none") => query.and("assignee IS NULL"),
        name => query.filter(
            "assignee = ?",
            name.map(|name| tx.member(name)).transpose()?.map(|member| member.name).as_ref(),
        ),
    };
    request.id.iter().try_for_each(|prefixes| with_id_prefix(&mut query, prefixes))?;
    request.q.iter().try_for_each(|words| with_words(tx, &mut query, words))?;
    Ok(query)
}

fn with_id_prefix(query: &mut Query, prefixes: &str) -> Result<()> {
    limits::within("the number of ids", Some(comma_list(prefixes).count() as i64), 1, MOST_TERMS as i64)?;
    let ranges = Vec::from_iter(comma_list(prefixes).map(str::to_lowercase).map(|prefix| {
        format!("(id >= {} AND id < {})", query.param(&prefix), query.param(&format!("{prefix}~")))
    }));
    query.and(format!("({})", ranges.join(" OR ")));
    Ok(())
}

fn with_words(tx: &Tx, query: &mut Query, typed: &str) -> Result<()> {
    let words = text::search_words(typed);
    limits::within("the number of words to search for", Some(words.len() as i64), 0, MOST_TERMS as i64)?;
    if !words.is_empty() {
        let dialect = tx.dialect();
        // The plus keeps SQLite from reading every matching card, when it can walk the page's index instead.
        query.filter(&format!("+seq IN ({})", dialect.search), Some(&(dialect.search_expression)(&words)));
    } else if !typed.trim().is_empty() {
        query.and("1 = 0");
    }
    Ok(())
}

pub(super) fn stats(tx: &Tx, caller: &Caller, request: GetStats) -> Result<Stats> {
    let mut query = on_boards(tx, caller, "board_slug", request.board.as_deref())?;
    let sql = format!("SELECT status, assignee, count(*) FROM cards {query} GROUP BY status, assignee");
    let (mut by_status, mut by_assignee) = (BTreeMap::new(), BTreeMap::<String, BTreeMap<_, _>>::new());
    for (status, assignee, count) in tx.query::<(Status, Option<String>, i64)>(&sql, &query.params)? {
        *by_status.entry(status).or_default() += count;
        if let Some(assignee) = assignee.filter(|_| status.is_open()) {
            by_assignee.entry(assignee).or_default().insert(status, count);
        }
    }
    query.and("status = 'ready'");
    let oldest: Option<Time> =
        tx.value(&format!("SELECT min(status_since) FROM cards {query}"), &query.params)?;
    Ok(Stats {
        by_status,
        by_assignee,
        oldest_ready_age_seconds: oldest.map(|since| (tx.now - since).as_seconds()),
    })
}

pub(super) fn verifications(
    tx: &Tx,
    caller: &Caller,
    request: ListVerifications,
) -> Result<VerificationList> {
    let mut query = on_boards(tx, caller, "cards.board_slug", request.board.as_deref())?;
    query.filter("verifications.project_slug = ?", request.project.as_ref());
    query.filter("verifications.feature_slug = ?", request.feature.as_ref());
    let limit = page_size(request.limit)?;
    let rest =
        format!("JOIN cards ON cards.id = card_id {query} ORDER BY verifications.id DESC LIMIT {limit}");
    Ok(VerificationList { verifications: tx.all(&rest, &query.params)? })
}
