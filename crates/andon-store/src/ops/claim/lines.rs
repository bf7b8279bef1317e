//! Which card is next, for a claim that names none.

use andon_core::authority::Caller;
use andon_core::card::Card;
use andon_core::fleet::Fleet;
use andon_core::member::Member;
use andon_core::{ErrorKind, Result};

use super::{Refusal, Takers, refusal};
use crate::db::{Query, Stored};
use crate::flow;
use crate::tx::Tx;

/// The cards that wait for one kind of run by one agent.
#[derive(Clone, Copy)]
enum Line<'a> {
    /// With no agent, the pool.
    Work(Option<&'a str>),
    Review(&'a str),
    Planning,
}

/// A line, and the first card in it that has not been looked at.
struct Head<'a> {
    line: Line<'a>,
    place: i64,
    card_id: String,
}

fn lines<'a>(tx: &Tx, takers: &Takers<'a>) -> Result<Vec<Line<'a>>> {
    let agents = || takers.agents.iter().filter(|agent| !agent.human).map(|agent| agent.name.as_str());
    let any_reviews =
        tx.value::<i64>("SELECT place FROM cards WHERE status = 'review' LIMIT 1", &[])?.is_some();
    let plans = agents().any(|name| tx.settings.kanban.orchestrator_profile.as_deref() == Some(name));
    let work = agents().map(Some).chain(takers.pool.first().map(|_| None)).map(Line::Work);
    Ok(work
        .chain(agents().filter(|_| any_reviews).map(Line::Review))
        .chain(plans.then_some(Line::Planning))
        .collect())
}

pub(super) fn next<'a>(
    tx: &Tx,
    caller: &Caller,
    fleet: &Fleet,
    takers: &Takers<'a>,
    board: Option<&str>,
) -> Result<Option<(Card, &'a Member)>> {
    let boards = Vec::from_iter(
        tx.scope(caller, board)?
            .into_iter()
            .filter(|board| board.is_active() && board.mirror.is_none())
            .map(|board| board.slug),
    );
    let mut heads = Vec::new();
    for line in lines(tx, takers)? {
        heads.extend(head(tx, &boards, line, i64::MIN)?);
    }
    while let Some(first) = (0..heads.len()).min_by_key(|index| heads[*index].place) {
        let Head { line, place, card_id } = heads.swap_remove(first);
        let card = match tx.any_card(&card_id) {
            Err(error) if error.kind == ErrorKind::Damaged => None,
            card => Some(card?.into_inner()),
        };
        let mut worth_going_on = card.is_none();
        for (card, taker) in
            card.iter().flat_map(|card| takers.of(tx, card).into_iter().map(move |taker| (card, taker)))
        {
            match refusal(tx, fleet, takers, card, taker)? {
                Some(Refusal { over_budget: true, .. }) => {
                    worth_going_on = true;
                    if ask_for_more(tx, card)? {
                        break;
                    }
                }
                Some(refusal) => worth_going_on |= !refusal.holds_the_agent,
                None => return Ok(Some((card.clone(), taker))),
            }
        }
        if worth_going_on {
            heads.extend(head(tx, &boards, line, place)?);
        }
    }
    Ok(None)
}

/// Has a card ask for more, which holds whatever else draws on that budget. A card in the pool does
/// not ask about the budget of one who might have taken it.
fn ask_for_more(tx: &Tx, card: &Card) -> Result<bool> {
    let mut card = Stored::new(card.clone());
    card.step = card.next_run(tx.settings).map_or(card.step, |(purpose, _)| purpose);
    let agent = card.agent_of_step(tx.settings).unwrap_or_default();
    if flow::budgets::exhausted(tx, &card, agent, true)?.is_none() {
        return Ok(false);
    }
    flow::enter(&tx.as_board(), &mut card, flow::QUEUE).map(|()| true)
}

/// The filters only spare the evaluation cards that it would refuse anyway.
fn head<'a>(tx: &Tx, boards: &[String], line: Line<'a>, after: i64) -> Result<Option<Head<'a>>> {
    let mut query = Query::default();
    match line {
        Line::Work(None) => query.and("status = 'ready' AND assignee IS NULL"),
        Line::Work(agent) => query.filter("status = 'ready' AND assignee = ?", agent),
        Line::Review(agent) => {
            query.filter("status = 'review' AND step = 'review' AND reviewer = ?", Some(agent))
        }
        Line::Planning if tx.settings.kanban.auto_decompose => query.and("status = 'triage' AND draft = 0"),
        Line::Planning => query.and("status = 'triage' AND draft = 0 AND step <> 'work'"),
    };
    query.filter("place > ?", Some(&after)).one_of("board_slug", boards).and("retry_at IS NULL");
    let first = tx
        .query(&format!("SELECT place, id FROM cards {query} ORDER BY place LIMIT 1"), &query.params)?
        .pop();
    Ok(first.map(|(place, card_id)| Head { line, place, card_id }))
}
