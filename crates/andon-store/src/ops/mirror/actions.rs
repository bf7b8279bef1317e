//! What goes back to Hermes. An action is queued on its card with the request that causes it, and
//! leaves only when Hermes has carried it out, or the card has moved on and its author is told so.

use andon_core::authority::Caller;
use andon_core::card::{BlockKind, Card, Status};
use andon_core::history::EventKind;
use andon_core::mirror::{self, Action, Applied, CardMirror, Deed};
use andon_core::run::Run;
use andon_core::{Error, Period, Result, Time, limits, say, text};
use serde_json::json;

use super::watched;
use crate::attention::{incidents, outbox, watches};
use crate::db::Stored;
use crate::ops::{comments, moves};
use crate::tx::Tx;
use crate::{Store, Term, flow};

const MOST_PENDING: usize = 50;
/// How many cards one run of Hermes' Python takes on.
const BATCH: i64 = 50;
const TRIES_BEFORE_INCIDENT: i64 = 3;

fn queue(
    tx: &Tx,
    card: &mut Stored<Card>,
    deed: Deed,
    comment: Option<String>,
    to: Option<String>,
) -> Result<()> {
    let (id, status) = (card.id.clone(), card.status);
    if watched(tx, &card.board_slug)?.is_none() {
        return Err(Error::conflict(format!("an import is taking {} over", card.board_slug))
            .hint(format!("Let it finish; `andon explain {id}` says how.")));
    }
    let mirror = card.mirror.get_or_insert_default();
    if mirror.pending.len() >= MOST_PENDING || (deed != Deed::Comment && mirror.pending_move().is_some()) {
        return Err(still_pending(&id));
    }
    let (by, last_move) = (tx.actor.map(str::to_owned), mirror.last_move);
    mirror.pending.push(Action { deed, by, comment, to, status, last_move, at: tx.now, ..Action::default() });
    tx.save(card)?;
    let sql = "INSERT INTO write_backs VALUES ($1, $2, $3, 0) ON CONFLICT DO NOTHING";
    tx.execute(sql, params![id, card.board_slug, tx.now])?;
    watches::arm(tx, card)?;
    tx.event(card, EventKind::WriteQueued, json!({"action": deed}))
}

fn still_pending(id: &str) -> Error {
    Error::conflict(format!("an action on {id} has not reached Hermes yet"))
        .hint(format!("`andon explain {id}` says why."))
}

pub(super) fn refuse_pending(tx: &Tx, board: &str) -> Result<()> {
    waiting(tx, board)?.first().map_or(Ok(()), |card| Err(still_pending(&card.id)))
}

pub(super) fn waiting(tx: &Tx, board: &str) -> Result<Vec<Card>> {
    tx.all("WHERE id IN (SELECT card_id FROM write_backs WHERE board = $1)", params![board])
}

pub(crate) fn comment(tx: &Tx, card: &Card, body: &str) -> Result<()> {
    queue(tx, &mut tx.any_card(&card.id)?, Deed::Comment, Some(body.to_owned()), None)
}

pub(crate) fn answer(tx: &Tx, caller: &Caller, card: &mut Stored<Card>, answer: &str) -> Result<()> {
    flow::close_ask(tx, card, Some(answer))?;
    let said = comments::record(tx, caller, card, text::clip(answer, limits::COMMENT))?;
    queue(tx, card, Deed::Answer, Some(said.body), None)
}

/// Also lifts a guard that rests on the card's last error, for when its cause has been mended.
pub(crate) fn unblock(
    tx: &Tx,
    caller: &Caller,
    card: &mut Stored<Card>,
    reason: Option<String>,
) -> Result<String> {
    match card
        .mirror
        .as_ref()
        .and_then(|mirror| mirror.guard.as_ref())
        .map(|guard| (&guard.name, guard.until))
    {
        Some((name, Some(until))) => {
            return Err(
                Error::conflict(format!("{} is held by a guard", card.id)).hint(ends(tx, card, name, until))
            );
        }
        Some(_) => {}
        None if tx.open_ask(card)?.is_some() => flow::withdraw_ask(tx, card)?,
        None => moves::expect(card, "unblocked", &[Status::Blocked, Status::Scheduled])?,
    }
    let said = text::filled(reason).map(|reason| comments::record(tx, caller, card, reason)).transpose()?;
    queue(tx, card, Deed::Unblock, said.map(|said| said.body), None)?;
    Ok(format!("{} is on its way to being unblocked in Hermes.", card.id))
}

pub(crate) fn release(tx: &Tx, card: &mut Stored<Card>, to: &str) -> Result<String> {
    let (to, profiles) = (text::fold(to.trim()), tx.board_of(card)?.mirror.unwrap_or_default().profiles);
    if !profiles.contains(&to) {
        return Err(Error::unknown("Hermes profile", &to, profiles));
    }
    if card.assignee.as_ref() == Some(&to) {
        return Err(moves::already_with(card, &to));
    }
    queue(tx, card, Deed::Release, None, Some(to.clone()))?;
    let guard = card.mirror.as_ref().and_then(|mirror| mirror.guard.as_ref());
    let caveat = guard.and_then(|guard| Some(format!(" {}", ends(tx, card, &guard.name, guard.until?))));
    Ok(format!("{} is on its way to {to} in Hermes.{}", card.id, caveat.unwrap_or_default()))
}

fn ends(tx: &Tx, card: &Card, guard: &str, until: Time) -> String {
    say!(
        tx.settings.language,
        "why-timed-guard",
        guard = guard,
        at = until.local(tx.settings.zone_of(&card.owner))
    )
}

/// Undoes a park that was the host's fault, if the card's budget for that allows. If it does not,
/// gives the time at which it will.
pub(crate) fn undo_park(tx: &Tx, card: &Card) -> Result<Option<Time>> {
    let is_free = |mirror: &CardMirror| !mirror.park_is_final && mirror.pending.is_empty();
    if card.block_kind != Some(BlockKind::Breaker) || !card.mirror.as_deref().is_some_and(is_free) {
        return Ok(None);
    }
    let runs: Vec<Run> = tx.all("WHERE card_id = $1 ORDER BY id", params![card.id])?;
    if !mirror::is_hosts_park(card, &runs, tx.settings) || watched(tx, &card.board_slug)?.is_none() {
        return Ok(None);
    }
    let (budget, language) = (&tx.settings.infra_failures.undo_budget, tx.settings.language);
    let sql =
        "SELECT at FROM events WHERE card_id = $1 AND kind = $2 AND actor IS NULL AND at > $3 ORDER BY id";
    let undone: Vec<Time> =
        tx.query(sql, params![card.id, EventKind::WriteQueued.as_str(), tx.now - budget.window])?;
    if (undone.len() as i64) < budget.count {
        let comment = say!(language, "mirror-undone", count = undone.len() + 1, most = budget.count);
        return queue(tx, &mut tx.any_card(&card.id)?, Deed::Undo, Some(comment), None).map(|()| None);
    }
    let Some(again_at) = undone.first().map(|first| *first + budget.window) else { return Ok(None) };
    let (title, error) = (brief(&card.title), brief(card.block_reason.as_deref().unwrap_or_default()));
    let message = say!(
        language,
        "incident-undos-spent",
        title = title,
        count = undone.len(),
        error = error,
        id = &card.id
    );
    incidents::open(tx, &spent_cause(card), message, Some(again_at))?;
    Ok(Some(again_at))
}

fn brief(prose: &str) -> String {
    text::clip(&text::one_line(prose), 200)
}

pub(super) fn spent_cause(card: &Card) -> String {
    format!("undos {}", card.id)
}

pub(super) fn failure_cause(board: &str) -> String {
    format!("write-back {board}")
}

/// Tells the authors of a card's actions that the card is gone.
pub(super) fn abandon(tx: &Tx, card: &Card) -> Result<()> {
    card.mirror.iter().flat_map(|mirror| &mirror.pending).try_for_each(|action| tell_stale(tx, card, action))
}

fn tell_stale(tx: &Tx, card: &Card, action: &Action) -> Result<()> {
    let (deed, title) = (action.deed.as_str(), brief(&card.title));
    tell(tx, action, &say!(tx.settings.language, "mirror-stale", deed = deed, title = title))
}

fn tell(tx: &Tx, action: &Action, message: &str) -> Result<()> {
    match &action.by {
        Some(name) if tx.member(name)?.human => outbox::alert(tx, name, message),
        _ => Ok(()),
    }
}

impl Store {
    /// The cards whose first action is due. The try is counted now, so that the next one knows
    /// that this one may have had its effect.
    pub async fn begin_write_back(&self, term: Term, board: String) -> Result<Vec<Card>> {
        self.lead(term, move |tx| {
            let sql =
                "SELECT card_id FROM write_backs WHERE board = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3";
            let begin = |id: String| {
                let mut card = tx.any_card(&id)?;
                card.mirror
                    .iter_mut()
                    .flat_map(|it| it.pending.first_mut())
                    .for_each(|action| action.tries += 1);
                tx.update(&mut card).map(|()| card.into_inner())
            };
            tx.query(sql, params![board, tx.now, BATCH])?.into_iter().map(begin).collect()
        })
        .await
    }

    /// Records what came of each card's first action.
    pub async fn end_write_back(&self, term: Term, results: Vec<(String, Applied)>) -> Result<()> {
        self.lead(term, move |tx| {
            for (id, applied) in results {
                if let Some(mut card) = tx.load("WHERE id = $1", params![id])? {
                    settle(tx, &mut card, applied)?;
                }
            }
            Ok(())
        })
        .await
    }
}

fn settle(tx: &Tx, card: &mut Stored<Card>, applied: Applied) -> Result<()> {
    let Some(mirror) = card.mirror.as_mut().filter(|mirror| !mirror.pending.is_empty()) else {
        return Ok(());
    };
    if let Applied::Failed { error } = applied {
        mirror.pending[0].error = Some(text::clip(&error.replace('\0', ""), 600));
        let action = mirror.pending[0].clone();
        return retry_later(tx, card, &action);
    }
    let action = mirror.pending.remove(0);
    if mirror.pending.is_empty() {
        tx.execute("DELETE FROM write_backs WHERE card_id = $1", params![card.id])?;
    } else {
        tx.execute("UPDATE write_backs SET failing = 0 WHERE card_id = $1", params![card.id])?;
    }
    tx.save(card)?;
    watches::arm(tx, card)?;
    close_if_mended(tx, &card.board_slug)?;
    let payload = json!({"action": action.deed, "by": action.by});
    let Applied::Done { guard } = applied else {
        tell_stale(tx, card, &action)?;
        return tx.event(card, EventKind::WriteStale, payload);
    };
    if let Some(guard) = guard {
        let (title, guard) = (brief(&card.title), brief(&guard));
        tell(
            tx,
            &action,
            &say!(tx.settings.language, "mirror-guard-stays", title = title, guard = guard, id = &card.id),
        )?;
    }
    tx.event(card, EventKind::WrittenBack, payload)
}

fn retry_later(tx: &Tx, card: &mut Stored<Card>, action: &Action) -> Result<()> {
    let due_at = tx.now + Period::seconds(1 << (action.tries - 1).clamp(0, 6));
    tx.execute(
        "UPDATE write_backs SET due_at = $1, failing = 1 WHERE card_id = $2",
        params![due_at, card.id],
    )?;
    tx.announce();
    tx.update(card)?;
    if action.tries >= TRIES_BEFORE_INCIDENT {
        let (board, error) = (&card.board_slug, action.error.as_deref().unwrap_or_default());
        let message = say!(tx.settings.language, "incident-write-back", board = board, error = error);
        incidents::open(tx, &failure_cause(board), message, None)?;
    }
    Ok(())
}

pub(super) fn close_if_mended(tx: &Tx, board: &str) -> Result<()> {
    let sql = "SELECT card_id FROM write_backs WHERE board = $1 AND failing = 1 LIMIT 1";
    match tx.value::<String>(sql, params![board])? {
        Some(_) => Ok(()),
        None => incidents::close(tx, &failure_cause(board)),
    }
}
