//! What workers printed. A card keeps the newest `worker_log_rotate_bytes` of it, until it has been
//! closed for `log_retention`.

use andon_core::authority::Caller;
use andon_core::request::{Log, PruneLogs, PrunedLogs, ReadLog};
use andon_core::{Period, Result, limits, text};

use crate::tx::Tx;
use crate::{Store, Term};

/// Old output is dropped a piece at a time, so a log is at most this much over its limit.
const PIECE: usize = 16 * 1024;
const CLOSED: &str = "SELECT id FROM cards WHERE status IN ('done', 'archived') AND status_since <= $1";

/// A worker may print anything, and refusing a NUL would refuse the renewal that came with it.
pub(super) fn storable(output: &str) -> String {
    output.replace('\0', "\u{fffd}")
}

pub(super) fn append(tx: &Tx, card_id: &str, output: &str) -> Result<()> {
    if output.is_empty() {
        return Ok(());
    }
    let limit = tx.settings.kanban.worker_log_rotate_bytes;
    let mut end = end(tx, card_id)?;
    let output = storable(output);
    let mut rest = text::tail(&output, limit as usize);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE));
        end += piece.len() as i64;
        tx.execute("INSERT INTO logs VALUES ($1, $2, $3)", params![card_id, end, piece])?;
    }
    tx.execute("DELETE FROM logs WHERE card_id = $1 AND ends_at <= $2", params![card_id, end - limit])
        .map(drop)
}

fn end(tx: &Tx, card_id: &str) -> Result<i64> {
    Ok(tx.value("SELECT max(ends_at) FROM logs WHERE card_id = $1", params![card_id])?.unwrap_or(0))
}

pub(super) fn read(tx: &Tx, caller: &Caller, request: ReadLog) -> Result<Log> {
    let card = tx.card(caller, &request.id)?;
    let from = if request.offset < 0 { (end(tx, &card.id)? + request.offset).max(0) } else { request.offset };
    let sql = "SELECT ends_at, piece FROM logs WHERE card_id = $1 AND ends_at > $2 ORDER BY ends_at";
    let pieces: Vec<(i64, String)> = tx.query(sql, params![card.id, from])?;
    let offset = pieces.last().map_or(from, |(end, _)| *end);
    let log: String = pieces.into_iter().map(|(_, piece)| piece).collect();
    let most = (offset - from).min(tx.settings.kanban.worker_log_rotate_bytes);
    Ok(Log { log: text::tail(&log, most as usize).to_owned(), offset })
}

pub(super) fn prune(tx: &Tx, caller: &Caller, request: PruneLogs) -> Result<PrunedLogs> {
    caller.must_be_keeper("delete logs", tx.settings)?;
    limits::within("the number of days", request.days, 0, 36_500)?;
    let before = tx.now - request.days.map_or(tx.settings.kanban.log_retention, Period::days);
    let old = format!("FROM logs WHERE card_id IN ({CLOSED})");
    let cards = tx.value(&format!("SELECT count(DISTINCT card_id) {old}"), params![before])?.unwrap_or(0);
    if !request.dry_run {
        tx.execute(&format!("DELETE {old}"), params![before])?;
    }
    Ok(PrunedLogs { cards })
}

impl Store {
    /// Deletes the logs that are past their time, a card at a time so that other writers get their turn.
    pub async fn prune_logs(&self, term: Term) -> Result<()> {
        let closed_by = |tx: &Tx| tx.now - tx.settings.kanban.log_retention;
        let sql = format!("{CLOSED} AND id IN (SELECT card_id FROM logs)");
        for id in self.read(move |tx| tx.query::<String>(&sql, params![closed_by(tx)])).await? {
            let sql = format!("DELETE FROM logs WHERE card_id IN ({CLOSED} AND id = $2)");
            self.lead(term, move |tx| tx.execute(&sql, params![closed_by(tx), id])).await?;
        }
        Ok(())
    }
}
