//! Reading the event log. Writers take turns, so ids commit in order and a reader that resumes
//! after an id misses nothing.

use andon_core::authority::Caller;
use andon_core::history::{Event, EventKind};
use andon_core::request::{EventList, ListEvents};
use andon_core::{Error, Result};

use super::comma_list;
use crate::db::Query;
use crate::tx::Tx;

const PAGE: usize = 500;

pub(super) fn list(tx: &Tx, caller: &Caller, request: ListEvents) -> Result<EventList> {
    let newest = tx.value("SELECT max(id) FROM events", &[])?.unwrap_or(0_i64);
    let after = request.after.unwrap_or(newest);
    if after < 0 {
        return Err(Error::invalid("an event id can't be negative").hint("Start from 0."));
    }
    let mut query = filters(tx, caller, request)?;
    query.filter("id > ?", Some(&after));
    let events: Vec<Event> = tx.all(&format!("{query} ORDER BY id LIMIT {PAGE}"), &query.params)?;
    let next = events.last().filter(|_| events.len() == PAGE).map_or(newest, |event| event.id);
    Ok(EventList { events, next })
}

fn filters(tx: &Tx, caller: &Caller, request: ListEvents) -> Result<Query> {
    let boards = match &request.board {
        Some(slug) => vec![tx.board(caller, slug)?],
        None => tx.boards(caller)?,
    };
    let card = request.card.map(|id| tx.card(caller, &id)).transpose()?;
    let assignee = request.assignee.map(|name| tx.member(&name)).transpose()?;
    let mut query = Query::default();
    query
        .one_of("board", boards.iter().map(|board| &board.slug))
        .filter("card_id = ?", card.as_ref().map(|card| &card.id))
        .filter(
            "(SELECT assignee FROM cards WHERE cards.id = card_id) = ?",
            assignee.as_ref().map(|agent| &agent.name),
        )
        .filter("(SELECT tenant FROM cards WHERE cards.id = card_id) = ?", request.tenant.as_ref());
    if let Some(kinds) = &request.kinds {
        let kinds = comma_list(kinds).map(|kind| Ok(kind.parse::<EventKind>()?.to_string()));
        query.one_of("kind", &kinds.collect::<Result<std::collections::BTreeSet<_>>>()?);
    }
    Ok(query)
}
