//! Which card is next, for a claim that names none.

use andon_core::authority::Caller;
use andon_core::card::Card;
use andon_core::fleet::Fleet;
use andon_core::member::Member;
use andon_core::{ErrorKind, Result};

use super::{Refusal, Takers, refusal};
use crate::db::Stored;
use crate::desk::lines::{self, Line, Waiting};
use crate::tx::Tx;
use crate::{desk, flow};

fn lines(tx: &Tx, takers: &Takers) -> Result<Vec<Line>> {
    let kanban = &tx.settings.kanban;
    let agents = || takers.agents.iter().filter(|agent| !agent.human).map(|agent| agent.name.clone());
    let plans = agents().any(|name| kanban.orchestrator_profile.as_deref() == Some(name.as_str()));
    let work = agents().map(Some).chain(takers.pool.first().map(|_| None)).map(Line::Work);
    let planning = plans.then_some(Line::Planning { of_all: kanban.auto_decompose });
    let mut reviewers = Vec::from_iter(agents());
    // Each line of reviews goes through all the cards in review, so those that are empty are found in one pass.
    if reviewers.len() > 1 {
        let sql = "SELECT DISTINCT reviewer FROM cards WHERE status = 'review' AND reviewer IS NOT NULL";
        let wanted: Vec<String> = tx.query(sql, &[])?;
        reviewers.retain(|name| wanted.contains(name));
    }
    Ok(work.chain(reviewers.into_iter().map(Line::Review)).chain(planning).collect())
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
    let mut heads = lines::heads(tx, &boards, lines(tx, takers)?, i64::MIN)?;
    while let Some(first) = (0..heads.len()).min_by_key(|index| heads[*index].place) {
        let Waiting { line, place, card_id, .. } = heads.swap_remove(first);
        desk::fetch_cards(tx, std::slice::from_ref(&card_id))?;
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
            heads.extend(lines::heads(tx, &boards, vec![line], place)?);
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
