//! Pipelines and chains, as graphs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use andon_core::Result;
use andon_core::authority::Caller;
use andon_core::card::{Card, Status};
use andon_core::request::{Flow, FlowList, FlowSummary, GetFlow, ListFlows, Step};
use andon_core::stretch::TimeSpent;

use super::columns::{HAS_ENDED, tiles};
use super::list::on_boards;
use crate::db::Query;
use crate::tx::Tx;

const MOST_FLOWS: usize = 40;
const MOST_STEPS: usize = 200;

pub(super) fn get(tx: &Tx, caller: &Caller, request: GetFlow) -> Result<Flow> {
    let card = tx.card(caller, &request.id)?.into_inner();
    let mut ids = nearest(tx, &card)?;
    let is_cut = ids.len() > MOST_STEPS;
    ids.truncate(MOST_STEPS);
    let query = Query::among("id", &ids);
    let cards: Vec<Card> = tx.all(&format!("{query} ORDER BY seq"), &query.params)?;
    let query = Query::among("child", &ids);
    let links = tx.query(&format!("SELECT child, parent FROM links {query}"), &query.params)?;
    let (cards, parents) = in_order(cards, &links);

    let query = Query::among("card_id", &ids);
    let sql = format!("SELECT card_id, claimed_at, finished_at FROM runs {query}");
    let mut worked = HashMap::<String, i64>::new();
    for (id, from, to) in tx.query::<(String, i64, Option<i64>)>(&sql, &query.params)? {
        *worked.entry(id).or_default() += (to.unwrap_or(tx.now.0) - from).max(0);
    }
    let spent = Vec::from_iter(cards.iter().map(|card| TimeSpent {
        working: worked.get(&card.id).copied().unwrap_or(0),
        ..TimeSpent::waiting(card, tx.now, tx.settings)
    }));
    let steps = tiles(tx, cards)?.into_iter().zip(parents).zip(spent);
    let steps = Vec::from_iter(steps.map(|((tile, parents), spent)| Step { tile, parents, spent }));
    Ok(Flow { graph: card.graph, holder: holder(&steps), steps, is_cut })
}

/// The card, its pipeline, and the cards that links lead to from it: one more than are shown, at most.
fn nearest(tx: &Tx, card: &Card) -> Result<Vec<String>> {
    let limit = MOST_STEPS + 1;
    let walk = |from: &str, to: &str| {
        format!(
            "WITH RECURSIVE walk (id) AS (
                 SELECT id FROM cards WHERE id = $1 UNION SELECT {to} FROM walk JOIN links ON {from} = walk.id)
             SELECT id FROM walk LIMIT {limit}"
        )
    };
    let above: Vec<String> = tx.query(&walk("child", "parent"), params![card.id])?;
    let below: Vec<String> = tx.query(&walk("parent", "child"), params![card.id])?;
    let query = Query::among("child", &below);
    let beside = tx.query(&format!("SELECT parent FROM links {query} LIMIT {limit}"), &query.params)?;
    let sql = format!("SELECT id FROM cards WHERE graph = $1 AND board_slug = $2 LIMIT {limit}");
    let pipeline = tx.query(&sql, params![card.graph, card.board_slug])?;

    // Upwards and downwards in turn, so that a long chain is cut at both ends.
    let turns = (0..limit).flat_map(|step| [above.get(step), below.get(step)]).flatten().cloned();
    let mut seen = HashSet::new();
    Ok(turns.chain(pipeline).chain(beside).filter(|id| seen.insert(id.clone())).take(limit).collect())
}

/// Puts each card after its parents, and gives the places of each one's parents.
fn in_order(cards: Vec<Card>, links: &[(String, String)]) -> (Vec<Card>, Vec<Vec<usize>>) {
    let mut waiting: Vec<(Vec<&str>, &Card)> = Vec::new();
    let known: HashSet<&str> = cards.iter().map(|card| card.id.as_str()).collect();
    for card in &cards {
        let own = links.iter().filter(|(child, parent)| *child == card.id && known.contains(parent.as_str()));
        waiting.push((own.map(|(_, parent)| parent.as_str()).collect(), card));
    }
    let (mut places, mut ordered) = (HashMap::<&str, usize>::new(), (Vec::new(), Vec::new()));
    while !waiting.is_empty() {
        let is_free = |(parents, _): &(Vec<&str>, _)| parents.iter().all(|id| places.contains_key(id));
        let (parents, card) = waiting.remove(waiting.iter().position(is_free).unwrap_or(0));
        ordered.1.push(parents.iter().filter_map(|id| places.get(id).copied()).collect());
        places.insert(&card.id, ordered.0.len());
        ordered.0.push(card.clone());
    }
    ordered
}

/// Of the cards that wait for no other and that others wait for: a stuck one first, then the one with most behind it.
fn holder(steps: &[Step]) -> Option<String> {
    let is_waiting = |step: &Step| step.tile.card.status == Status::Todo;
    let behind = |root: usize| {
        let mut held = HashSet::from([root]);
        for (place, step) in steps.iter().enumerate().filter(|(_, step)| is_waiting(step)) {
            if step.parents.iter().any(|parent| held.contains(parent)) {
                held.insert(place);
            }
        }
        held.len() - 1
    };
    let is_cancelled = |place: usize| {
        let names = |step: &Step| step.tile.condition.as_ref().is_some_and(|condition| condition.stuck);
        steps.iter().any(|step| step.parents.contains(&place) && is_waiting(step) && names(step))
    };
    let roots = steps.iter().enumerate().filter(|(place, step)| match step.tile.card.status {
        Status::Todo | Status::Done => false,
        Status::Archived => is_cancelled(*place),
        _ => true,
    });
    let weighed = roots.map(|(place, step)| {
        let is_stuck = step.tile.condition.as_ref().is_some_and(|condition| condition.stuck);
        (is_stuck || step.tile.card.status == Status::Archived, behind(place), Reverse(place))
    });
    let (.., Reverse(place)) = weighed.filter(|(_, behind, _)| *behind > 0).max()?;
    Some(steps[place].tile.card.id.clone())
}

pub(super) fn list(tx: &Tx, caller: &Caller, request: ListFlows) -> Result<FlowList> {
    let mut groups = open_groups(tx, caller, request.board.as_deref())?;
    groups.sort_by_key(|(head, open)| (Reverse(*open), head.clone()));
    groups.truncate(MOST_FLOWS);
    let mut query = on_boards(tx, caller, "board_slug", request.board.as_deref())?;
    query.and(HAS_ENDED).and("status = 'done'");
    let sql = format!("SELECT id, graph FROM cards {query} ORDER BY status_since DESC LIMIT 300");
    let is_open = "SELECT id FROM cards WHERE graph = $1 AND completed_at IS NULL AND archived_from IS NULL";
    let mut seen = HashSet::new();
    for (id, graph) in tx.query::<(String, Option<String>)>(&sql, &query.params)? {
        if let Some(graph) = graph.filter(|graph| seen.len() < 10 && seen.insert(graph.clone()))
            && tx.value::<String>(&format!("{is_open} LIMIT 1"), params![graph])?.is_none()
        {
            groups.push((id, 0));
        }
    }
    let query = Query::among("id", groups.iter().map(|(head, _)| head));
    let (mut heads, _) = tx.all_sound::<Card>(&query.to_string(), &query.params)?;
    let place = |card: &Card| groups.iter().position(|(head, _)| *head == card.id).unwrap_or_default();
    heads.sort_by_key(place);
    let facts = Vec::from_iter(heads.iter().map(|card| (card.graph.clone(), groups[place(card)].1)));
    let flows = tiles(tx, heads)?.into_iter().zip(facts);
    Ok(FlowList { flows: flows.map(|(head, (graph, open))| FlowSummary { head, graph, open }).collect() })
}

/// The open cards that links or a pipeline join: for each group, a card that waits for no other, and its size.
fn open_groups(tx: &Tx, caller: &Caller, board: Option<&str>) -> Result<Vec<(String, i64)>> {
    let mut query = on_boards(tx, caller, "board_slug", board)?;
    query.one_of("status", &Vec::from_iter(Status::open()));
    let cards: Vec<(String, Status, Option<String>)> = tx.query(
        &format!("SELECT id, status, graph FROM cards WHERE seq IN (SELECT seq FROM cards {query})"),
        &query.params,
    )?;
    query.and("status = 'todo'");
    let sql = format!("SELECT child, parent FROM links WHERE child IN (SELECT id FROM cards {query})");
    let links: Vec<(String, String)> = tx.query(&sql, &query.params)?;

    let mut neighbours = HashMap::<&str, Vec<&str>>::new();
    let open: HashMap<&str, Status> = cards.iter().map(|(id, status, _)| (id.as_str(), *status)).collect();
    let linked = links.iter().map(|(child, parent)| (child, parent));
    // A pipeline's name stands in the graph as one more point, joined to each of its cards.
    let filed = cards.iter().filter_map(|(id, _, graph)| Some((id, graph.as_ref()?)));
    for (one, other) in linked.filter(|(_, parent)| open.contains_key(parent.as_str())).chain(filed) {
        neighbours.entry(one).or_default().push(other);
        neighbours.entry(other).or_default().push(one);
    }
    let (mut groups, mut seen) = (BTreeMap::new(), HashSet::new());
    let (free, waiting): (Vec<_>, Vec<_>) = cards.iter().partition(|(_, status, _)| *status != Status::Todo);
    for (head, ..) in free.into_iter().chain(waiting).filter(|(id, ..)| neighbours.contains_key(id.as_str()))
    {
        let mut to_visit = Vec::from_iter(seen.insert(head.as_str()).then_some(head.as_str()));
        while let Some(point) = to_visit.pop() {
            *groups.entry(head.clone()).or_default() += i64::from(open.contains_key(point));
            to_visit.extend(neighbours[point].iter().filter(|next| seen.insert(**next)));
        }
    }
    Ok(groups.into_iter().collect())
}
