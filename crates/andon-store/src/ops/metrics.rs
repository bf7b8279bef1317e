//! The fleet in numbers. They come from the store, so every server gives the same.

use std::collections::BTreeMap;

use andon_core::authority::Caller;
use andon_core::fleet::SILENCE;
use andon_core::request::{BoardMetrics, GetMetrics, Metrics};
use andon_core::{Period, Result, Time};

use super::status::{each_open_case, why_a_person};
use crate::attention::incidents;
use crate::facts;
use crate::tx::Tx;

const HAND_OFFS_OF: Period = Period::minutes(15);

pub(super) fn measure(tx: &Tx, caller: &Caller, _: GetMetrics) -> Result<Metrics> {
    let (fleet, age) = (facts::fleet(tx)?, |since: Time| seconds((tx.now - since).0));
    let seen = fleet.boards.iter().filter(|board| board.is_active() && caller.sees(board, tx.settings));
    let mut boards = BTreeMap::from_iter(
        seen.map(|board| (&board.slug, BoardMetrics { board: board.slug.clone(), ..Default::default() })),
    );
    each_open_case(tx, caller, None, |case| {
        let (card, facts) = (&case.card, case.facts(tx, &fleet));
        let Some(board) = boards.get_mut(&card.board_slug) else { return };
        *board.open.entry(card.status).or_default() += 1;
        if case.run.is_none() && card.next_run(tx.settings).is_some() {
            board.queued += 1;
            board.oldest_queued = board.oldest_queued.max(age(card.status_since));
        }
        if let Some(cause) = why_a_person(&facts) {
            *board.stuck.entry(cause.kind(&facts)).or_default() += 1;
            board.oldest_wait = board.oldest_wait.max(age(cause.since(&facts)));
        }
    })?;
    let (unsent_notices, oldest): (i64, Option<Time>) =
        tx.query("SELECT count(*), min(created_at) FROM notices", &[])?.pop().unwrap_or_default();
    Ok(Metrics {
        boards: boards.into_values().collect(),
        hand_offs: hand_offs(tx)?,
        unsent_notices,
        outbox_lag: oldest.map_or(0.0, age),
        incidents: incidents::all_open(tx)?.len() as i64,
        lanes: fleet.lanes.iter().filter(|lane| tx.now - lane.seen_at < SILENCE).count() as i64,
        has_coordinator: fleet.coordinator.present,
        last_pass_at: fleet.coordinator.last_pass_at,
    })
}

fn hand_offs(tx: &Tx) -> Result<Vec<f64>> {
    let sql = "SELECT waited FROM runs WHERE claimed_at > $1 AND waited IS NOT NULL ORDER BY claimed_at DESC LIMIT 1000";
    let mut waits: Vec<i64> = tx.query(sql, params![tx.now - HAND_OFFS_OF])?;
    waits.sort_unstable();
    Ok(waits.into_iter().map(seconds).collect())
}

fn seconds(milliseconds: i64) -> f64 {
    milliseconds.max(0) as f64 / 1000.0
}
