//! The whole fleet at a glance. It reads the open cards in a few queries and evaluates them in memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use andon_core::ask::Ask;
use andon_core::authority::Caller;
use andon_core::card::{Card, LinkedCard, Status};
use andon_core::condition::{self, Cause};
use andon_core::request::{FleetStatus, GetStatus, RunningCard, StuckCard};
use andon_core::run::Run;
use andon_core::{Result, limits};

use super::list::on_boards;
use crate::attention::{incidents, reach};
use crate::db::{FromRow, Record, sort_out};
use crate::facts::{self, Case, HOLDS_CHILD};
use crate::tx::Tx;

pub(super) fn status(tx: &Tx, caller: &Caller, request: GetStatus) -> Result<FleetStatus> {
    limits::within("the limit", request.limit, 0, i64::MAX)?;
    let fleet = facts::fleet(tx)?;
    let (cases, damaged) = open_cases(tx, caller, request.board.as_deref())?;
    let owner = request.owner.map(|name| tx.member(&name)).transpose()?;
    let chains = Chains::new(&cases);
    let (mut open, mut suspended, mut running, mut stuck) =
        (BTreeMap::new(), BTreeMap::new(), Vec::new(), Vec::new());
    for case in &cases {
        let (card, facts) = (&case.card, case.facts(tx, &fleet));
        if let Some(run) = case.run.as_deref().filter(|run| run.is_live(tx.now)) {
            running.push(RunningCard { card: card.link(), board: card.board_slug.clone(), run: run.clone() });
        }
        if !facts.board.is_active() {
            *suspended.entry(card.board_slug.clone()).or_default() += 1;
            continue;
        }
        *open.entry(card.status).or_default() += 1;
        let is_theirs = owner.as_ref().is_none_or(|owner| owner.name == card.owner);
        if let Some(cause) =
            condition::causes(&facts).into_iter().find(|cause| is_theirs && needs_a_person(cause, case))
        {
            stuck.push((chains.behind([card.id.as_str()]), cause, facts));
        }
    }
    running.sort_by_key(|running| running.run.claimed_at);
    stuck.sort_by_cached_key(|(holds, cause, facts)| {
        let holds = Reverse(*holds);
        (request.by_holds.then_some(holds), facts.ask.is_none(), holds, cause.since(facts))
    });
    let needs_you = stuck
        .iter()
        .take(request.limit.unwrap_or(50) as usize)
        .map(|(holds, cause, facts)| StuckCard::new(facts, cause, *holds));
    Ok(FleetStatus {
        at: tx.now,
        needs_you: needs_you.collect(),
        stuck: stuck.len() as i64,
        held: chains.behind(stuck.iter().map(|(_, _, facts)| facts.card.id.as_str())),
        running,
        pending: pending(tx, caller, request.board.as_deref())?,
        open,
        suspended,
        answered_today: answered_today(tx, owner.as_ref().map_or(caller.name(), |owner| &owner.name))?,
        incidents: if caller.is_person() { incidents::all_open(tx)? } else { Vec::new() },
        unreachable: reach::unreachable(tx)?,
        language: tx.settings.language,
        lanes: fleet.lanes.clone(),
        coordinator: fleet.coordinator.clone(),
        damaged,
    })
}

/// It is stuck, or has waited so long that its owner has been told.
pub(super) fn needs_a_person(cause: &Cause, case: &Case) -> bool {
    let is_told =
        case.watch.as_ref().and_then(|watch| watch.told_at).is_some_and(|at| at >= case.card.status_since);
    cause.is_stuck() || (is_told && case.card.status == Status::Ready)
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

/// The cards come without their bodies, which may be long and which no evaluation reads.
pub(super) fn open_cases(tx: &Tx, caller: &Caller, board: Option<&str>) -> Result<(Vec<Case>, Vec<String>)> {
    let mut query = on_boards(tx, caller, "board_slug", board)?;
    query.one_of("status", &Vec::from_iter(Status::open()));
    let (asks, damaged_asks) = tx.all_sound::<Ask>("WHERE closed_at IS NULL", &[])?;
    let (runs, damaged_runs) = tx.all_sound::<Run>("WHERE finished_at IS NULL", &[])?;
    let sql = format!(
        "SELECT child, id, title, status
         FROM (SELECT id AS waiting FROM cards {query}) AS open_cards CROSS JOIN links CROSS JOIN cards
         WHERE child = waiting AND id = parent AND {HOLDS_CHILD}"
    );
    let link = |(child, id, title, status)| (child, Ok(LinkedCard { id, title, status }));
    let links = tx.query(&sql, &query.params)?.into_iter().map(link).collect();
    let mut join = Case::joiner(asks, runs, tx.all("", &[])?, links)?;

    // In the table's order, each page of it is read once.
    let select = Card::SELECT.replace("cards.\"body\"", "CAST(NULL AS TEXT)");
    let sql = format!("{select} WHERE seq IN (SELECT seq FROM cards {query})");
    let cases = tx.map_rows(&sql, &query.params, |row| Ok(Card::from_row(row).map(&mut join)))?;
    let (cases, damaged) = sort_out(cases.into_iter());
    Ok((cases, [damaged, damaged_asks, damaged_runs].concat()))
}

/// The `todo` children of each open card.
struct Chains<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Chains<'a> {
    fn new(cases: &'a [Case]) -> Self {
        let mut children: HashMap<&str, Vec<&str>> = HashMap::new();
        for case in cases.iter().filter(|case| case.card.status == Status::Todo) {
            case.parents
                .iter()
                .for_each(|parent| children.entry(&parent.id).or_default().push(&case.card.id));
        }
        Self(children)
    }

    /// How many cards wait behind these, each counted once.
    fn behind(&self, roots: impl IntoIterator<Item = &'a str>) -> i64 {
        let (mut to_visit, mut seen) = (Vec::from_iter(roots), HashSet::new());
        while let Some(id) = to_visit.pop() {
            to_visit.extend(self.0.get(id).into_iter().flatten().filter(|child| seen.insert(**child)));
        }
        seen.len() as i64
    }
}
