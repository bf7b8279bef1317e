//! What workers printed. A card keeps the newest `worker_log_rotate_bytes` of it, until it has been
//! closed for `log_retention`.

use andon_core::authority::Caller;
use andon_core::request::{Log, PruneLogs, PrunedLogs, ReadLog};
use andon_core::{Period, Result, Time, limits, text};

use crate::tx::Tx;
use crate::{Store, Term};

/// Old output is dropped a piece at a time, so a log is at most this much over its limit.
const PIECE: usize = 16 * 1024;
/// Keeps a log whose card was closed by the time in `$1`. Far more cards are closed than have logs.
const IS_OLD: &str =
    "(SELECT status_since FROM cards WHERE id = card_id AND status IN ('done', 'archived')) <= $1";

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
    let cards = with_old_logs(tx, before)?;
    if !request.dry_run {
        cards.iter().try_for_each(|id| delete_if_old(tx, id, before))?;
    }
    Ok(PrunedLogs { cards: cards.len() as i64 })
}

fn with_old_logs(tx: &Tx, before: Time) -> Result<Vec<String>> {
    let sql = format!("SELECT card_id FROM logs GROUP BY card_id HAVING {IS_OLD}");
    tx.query(&sql, params![before])
}

fn delete_if_old(tx: &Tx, card_id: &str, before: Time) -> Result<()> {
    tx.defer(&format!("DELETE FROM logs WHERE card_id = $2 AND {IS_OLD}"), params![before, card_id])
}

impl Store {
    /// Deletes the logs that are past their time, a card at a time so that other writers get their turn.
    pub async fn prune_logs(&self, term: Term) -> Result<()> {
        let closed_by = |tx: &Tx| tx.now - tx.settings.kanban.log_retention;
        for id in self.read(move |tx| with_old_logs(tx, closed_by(tx))).await? {
            self.lead(term, move |tx| delete_if_old(tx, &id, closed_by(tx))).await?;
        }
        Ok(())
    }
}
