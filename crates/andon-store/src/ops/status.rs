//! The whole fleet at a glance. It reads the open cards in a few queries, and evaluates each as it comes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use andon_core::ask::Ask;
use andon_core::authority::Caller;
use andon_core::card::{Card, LinkedCard, Status};
use andon_core::condition::{self, Cause, Facts};
use andon_core::fleet::Fleet;
use andon_core::request::{FleetStatus, GetStatus, RunningCard, StuckCard};
use andon_core::run::Run;
use andon_core::{Result, Time, limits};

use super::list::on_boards;
use crate::attention::{incidents, reach};
use crate::db::{Query, select};
use crate::facts::{self, Case, HOLDS_CHILD};
use crate::tx::Tx;

/// How many stuck cards are read at once, to be shown.
const SHOWN_AT_ONCE: usize = 500;

/// What decides a stuck card's place in the list. There may be thousands, and few are shown.
struct Stuck {
    id: String,
    asks: bool,
    since: Time,
    holds: i64,
}

pub(super) fn status(tx: &Tx, caller: &Caller, request: GetStatus) -> Result<FleetStatus> {
    limits::within("the limit", request.limit, 0, i64::MAX)?;
    let fleet = facts::fleet(tx)?;
    let owner = request.owner.map(|name| tx.member(&name)).transpose()?;
    let (mut open, mut suspended, mut running) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let (mut stuck, mut chains) = (Vec::new(), Chains::default());
    let damaged = each_open_case(tx, caller, request.board.as_deref(), |case| {
        let (card, facts) = (&case.card, case.facts(tx, &fleet));
        chains.add(case);
        if let Some(run) = case.run.as_ref().filter(|run| run.is_live(tx.now)) {
            running.push(RunningCard { card: card.link(), board: card.board_slug.clone(), run: run.clone() });
        }
        if !facts.board.is_active() {
            return *suspended.entry(card.board_slug.clone()).or_default() += 1;
        }
        *open.entry(card.status).or_default() += 1;
        let is_theirs = owner.as_ref().is_none_or(|owner| owner.name == card.owner);
        if let Some(cause) = why_a_person(&facts).filter(|_| is_theirs) {
            stuck.push(Stuck {
                id: card.id.clone(),
                asks: facts.ask.is_some(),
                since: cause.since(&facts),
                holds: 0,
            });
        }
    })?;
    running.sort_by_key(|running| running.run.claimed_at);
    stuck.iter_mut().for_each(|stuck| stuck.holds = chains.behind([stuck.id.as_str()]));
    stuck.sort_by_key(|stuck| {
        let holds = Reverse(stuck.holds);
        (request.by_holds.then_some(holds), !stuck.asks, holds, stuck.since)
    });
    let mut needs_you = Vec::new();
    for shown in stuck[..stuck.len().min(request.limit.unwrap_or(50) as usize)].chunks(SHOWN_AT_ONCE) {
        needs_you.extend(in_full(tx, &fleet, shown)?);
    }
    Ok(FleetStatus {
        at: tx.now,
        needs_you,
        stuck: stuck.len() as i64,
        held: chains.behind(stuck.iter().map(|stuck| stuck.id.as_str())),
        running,
        pending: pending(tx, caller, request.board.as_deref())?,
        open,
        suspended,
        answered_today: answered_today(tx, owner.as_ref().map_or(caller.name(), |owner| &owner.name))?,
        incidents: if caller.is_person() { incidents::all_open(tx)? } else { Vec::new() },
        unreachable: reach::unreachable(tx)?,
        language: tx.settings.language,
        lanes: fleet.lanes.to_vec(),
        coordinator: fleet.coordinator.clone(),
        damaged,
    })
}

fn in_full(tx: &Tx, fleet: &Fleet, shown: &[Stuck]) -> Result<Vec<StuckCard>> {
    let query = Query::among("id", shown.iter().map(|stuck| &stuck.id));
    let cases = Case::load_all(tx, tx.query(&select_without_body(&query.to_string()), &query.params)?)?;
    let cases: HashMap<&String, &Case> = cases.iter().map(|case| (&case.card.id, case)).collect();
    let full = |stuck: &Stuck| {
        let facts = cases.get(&stuck.id)?.facts(tx, fleet);
        Some(StuckCard::new(&facts, &why_a_person(&facts)?, stuck.holds))
    };
    Ok(shown.iter().filter_map(full).collect())
}

/// Why the card needs a person, if it does: it is stuck, or has waited so long that its owner has been told.
pub(super) fn why_a_person<'a>(facts: &Facts<'a>) -> Option<Cause<'a>> {
    let is_told = facts.watch.and_then(|watch| watch.told_at).is_some_and(|at| at >= facts.card.status_since);
    let is_late = is_told && facts.card.status == Status::Ready;
    condition::causes(facts).into_iter().find(|cause| cause.is_stuck() || is_late)
}

fn pending(tx: &Tx, caller: &Caller, board: Option<&str>) -> Result<Vec<LinkedCard>> {
    let query = on_boards(tx, caller, "board", board)?;
    tx.all(&format!("WHERE id IN (SELECT card_id FROM write_backs {query}) ORDER BY seq"), &query.params)
}

fn answered_today(tx: &Tx, person: &str) -> Result<i64> {
    let midnight = tx.now.timestamp().to_zoned_datetime(tx.settings.zone_of(person).clone()).start_of_day();
    let midnight = midnight.map_or(tx.now, |midnight| midnight.timestamp().into());
    let sql = "SELECT count(*) FROM asks WHERE closed_at >= $1 AND answered_by = $2";
    Ok(tx.value(sql, params![midnight, person])?.unwrap_or(0))
}

/// A body may be long, and no evaluation reads it.
fn select_without_body(rest: &str) -> String {
    select::<Card>("", rest).replacen("cards.\"body\"", "CAST(NULL AS TEXT)", 1)
}

/// Gives what is wrong with each row that it can't read. The cards come without their bodies.
pub(super) fn each_open_case(
    tx: &Tx,
    caller: &Caller,
    board: Option<&str>,
    mut take: impl FnMut(&Case),
) -> Result<Vec<String>> {
    let mut query = on_boards(tx, caller, "board_slug", board)?;
    query.one_of("status", &Vec::from_iter(Status::open()));
    let (asks, damaged_asks) = tx.all_sound::<Ask>("WHERE closed_at IS NULL", &[])?;
    let (runs, damaged_runs) = tx.all_sound::<Run>("WHERE finished_at IS NULL", &[])?;
    let sql = format!(
        "SELECT child, id, title, status
         FROM (SELECT id AS waiting FROM cards {query}) AS open_cards CROSS JOIN links CROSS JOIN cards
         WHERE child = waiting AND id = parent AND {HOLDS_CHILD}"
    );
    let mut join = Case::joiner(asks, runs, tx.all("", &[])?, tx.query(&sql, &query.params)?)?;

    // In the table's order, each page of it is read once.
    let sql = select_without_body(&format!("WHERE seq IN (SELECT seq FROM cards {query})"));
    let mut damaged = Vec::new();
    tx.each(&sql, &query.params, |card: Result<Card>| match card {
        Ok(card) => take(&join(card)),
        Err(error) => damaged.push(error.to_string()),
    })?;
    Ok([damaged, damaged_asks, damaged_runs].concat())
}

/// The `todo` children of each open card.
#[derive(Default)]
struct Chains(HashMap<String, Vec<String>>);

impl Chains {
    fn add(&mut self, case: &Case) {
        for parent in case.parents.iter().filter(|_| case.card.status == Status::Todo) {
            self.0.entry(parent.id.clone()).or_default().push(case.card.id.clone());
        }
    }

    /// How many cards wait behind these, each counted once.
    fn behind<'a>(&'a self, roots: impl IntoIterator<Item = &'a str>) -> i64 {
        let (mut to_visit, mut seen) = (Vec::from_iter(roots), HashSet::new());
        while let Some(id) = to_visit.pop() {
            let children = self.0.get(id).into_iter().flatten().map(String::as_str);
            to_visit.extend(children.filter(|child| seen.insert(*child)));
        }
        seen.len() as i64
    }
}
