//! What the fleet has been doing lately.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use andon_core::authority::Caller;
use andon_core::card::LinkedCard;
use andon_core::history::EventKind::{self, *};
use andon_core::request::{Activity, Deed, GetActivity};
use andon_core::run::{Outcome, Payer};
use andon_core::{Period, Result, Time, text};

use super::list::on_boards;
use crate::attention::reach;
use crate::tx::Tx;

const DEEDS: usize = 20;
/// How far back the timeline and the count of failures look, so that their cost has a bound.
const RECENT_ROWS: i64 = 5_000;
const MOST_LINES: usize = 100;

/// What moves a card on when no worker does.
const TOLD: [EventKind; 18] = [
    Answered,
    Approved,
    Rejected,
    Waived,
    ApprovalVoided,
    Unblocked,
    Snoozed,
    Promoted,
    Reclaimed,
    Crashed,
    NoVerdict,
    SpawnFailed,
    TimedOut,
    Stalled,
    Quota,
    Interrupted,
    HostFailed,
    GaveUp,
];

pub(super) fn get(tx: &Tx, caller: &Caller, request: GetActivity) -> Result<Activity> {
    caller.must_be_person("see the fleet's activity")?;
    let board = request.board.as_deref();
    let mut timeline = events(tx, caller, board)?;
    if board.is_none() {
        timeline.extend(messages(tx, caller)?);
    }
    timeline.sort_by_key(|deed| Reverse(deed.at));
    timeline.truncate(DEEDS);
    let sql = "SELECT count(*), min(created_at) FROM notices WHERE due_at <= $1 OR failures > 0";
    let (undelivered, oldest_undelivered_at) = tx.query(sql, params![tx.now])?.pop().unwrap_or_default();
    Ok(Activity {
        latest_lines: latest_lines(tx, caller, board)?,
        timeline,
        failures: failures(tx)?,
        pauses: tx.all("ORDER BY provider", &[])?,
        lanes: tx.all("ORDER BY name", &[])?,
        undelivered,
        oldest_undelivered_at,
        telegram_path: reach::telegram_path(tx)?,
    })
}

fn events(tx: &Tx, caller: &Caller, board: Option<&str>) -> Result<Vec<Deed>> {
    let mut query = on_boards(tx, caller, "board", board)?;
    query.one_of("events.kind", &TOLD.map(|kind| kind.to_string()));
    query.filter("events.id > (SELECT max(id) FROM events) - ?", Some(&RECENT_ROWS));
    let sql = format!(
        "SELECT at, events.kind, actor, cards.id, title, status FROM events
         CROSS JOIN cards {query} AND cards.id = card_id ORDER BY events.id DESC LIMIT {DEEDS}"
    );
    let deed = |(at, kind, member, id, title, status)| Deed {
        at,
        kind,
        member,
        card: Some(LinkedCard { id, title, status }),
    };
    Ok(tx.query(&sql, &query.params)?.into_iter().map(deed).collect())
}

fn messages(tx: &Tx, caller: &Caller) -> Result<Vec<Deed>> {
    let sql = format!("SELECT sent_at, panel, person FROM messages ORDER BY sent_at DESC LIMIT {DEEDS}");
    let mut sent: Vec<(Time, bool, String)> = tx.query(&sql, &[])?;
    sent.retain(|(.., person)| caller.is_keeper || person == caller.name());
    // A panel is edited at every change, and would crowd out the rest.
    let mut has_panel = false;
    sent.retain(|(_, panel, _)| !(*panel && std::mem::replace(&mut has_panel, true)));
    let deed = |(at, panel, person)| Deed {
        at,
        kind: if panel { "panel" } else { "reminded" }.to_owned(),
        member: Some(person),
        card: None,
    };
    Ok(sent.into_iter().map(deed).collect())
}

fn failures(tx: &Tx) -> Result<i64> {
    let sql = "SELECT outcome, count(*) FROM runs
               WHERE id > (SELECT max(id) FROM runs) - $1 AND finished_at > $2 GROUP BY outcome";
    let counts: Vec<(Option<Outcome>, i64)> =
        tx.query(sql, params![RECENT_ROWS, tx.now - Period::hours(1)])?;
    let failed = |outcome: Outcome| matches!(outcome.payer(), Some(Payer::Card | Payer::Host));
    Ok(counts.into_iter().filter(|(outcome, _)| outcome.is_some_and(failed)).map(|(_, count)| count).sum())
}

/// From the end of the log or, for a worker that no lane runs, from its latest comment.
fn latest_lines(tx: &Tx, caller: &Caller, board: Option<&str>) -> Result<BTreeMap<String, String>> {
    let query = on_boards(tx, caller, "board_slug", board)?;
    let sql = format!(
        "SELECT card_id, coalesce(
             (SELECT piece FROM logs WHERE logs.card_id = runs.card_id AND lane IS NOT NULL
              ORDER BY ends_at DESC LIMIT 1),
             (SELECT comments.body FROM comments WHERE comments.card_id = runs.card_id
              AND author = agent_name AND comments.created_at >= claimed_at ORDER BY comments.id DESC LIMIT 1))
         FROM runs CROSS JOIN cards {query} AND cards.id = runs.card_id AND finished_at IS NULL
         ORDER BY +claimed_at LIMIT {MOST_LINES}"
    );
    let said: Vec<(String, Option<String>)> = tx.query(&sql, &query.params)?;
    let last_line = |(id, said): (String, Option<String>)| {
        let said = said?;
        Some((id, text::clip(said.lines().rev().map(str::trim).find(|line| !line.is_empty())?, 200)))
    };
    Ok(said.into_iter().filter_map(last_line).collect())
}
