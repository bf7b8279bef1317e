//! Whom a claim is for.

use andon_core::authority::Caller;
use andon_core::card::Card;
use andon_core::fleet::{Fleet, Lane};
use andon_core::member::Member;
use andon_core::request::Claim;
use andon_core::{Error, Result, text};

use crate::tx::Tx;

/// The members that a claim is made for.
pub(super) struct Takers<'a> {
    /// Those whose own cards may be taken.
    pub agents: Vec<&'a Member>,
    /// Those who may be given a card that has no assignee.
    pub pool: Vec<&'a Member>,
    pub caller: &'a Caller,
    pub is_lane: bool,
}

impl<'a> Takers<'a> {
    pub fn find(tx: &Tx, caller: &'a Caller, fleet: &'a Fleet, request: &Claim) -> Result<Self> {
        let named = request.agent.as_deref().map(|name| tx.member(name)).transpose()?;
        if caller.run.is_some() || named.as_ref().is_some_and(|agent| !caller.may_claim_for(agent)) {
            return Err(Error::forbidden(format!("{} can't make this claim", caller.name()))
                .hint("An agent claims its own cards, with its own token rather than a run's."));
        }
        let lane = request.lane.as_deref().map(|name| own_lane(tx, caller, name)).transpose()?;
        let lane = lane.as_ref();
        let runtime = request.runtime.as_deref().map(|runtime| known_runtime(fleet, runtime)).transpose()?;
        let is_open_ended = named.is_none() && lane.is_none() && runtime.is_none();
        let agents: Vec<&Member> = (fleet.members.iter())
            .filter(|agent| caller.may_claim_for(agent))
            .filter(|agent| named.as_ref().is_none_or(|named| named.name == agent.name))
            .filter(|agent| lane.is_none_or(|lane| !lane.low_disk && lane.agents.contains(&agent.name)))
            .filter(|agent| named.is_some() || runtime.is_none() || agent.runtime == runtime)
            .filter(|agent| {
                !is_open_ended
                    || caller.is_person()
                    || request.task_id.is_some()
                    || agent.name == caller.name()
            })
            .collect();
        let pool = match lane {
            Some(_) => Vec::new(),
            None if is_open_ended => vec![&caller.member],
            None => agents.clone(),
        };
        Ok(Self { agents, pool, caller, is_lane: lane.is_some() })
    }

    pub fn of(&self, tx: &Tx, card: &Card) -> Vec<&'a Member> {
        match card.next_run(tx.settings).map_or(card.assignee.as_deref(), |(_, agent)| agent) {
            Some(name) => self.agents.iter().copied().filter(|agent| agent.name == name).collect(),
            None => self.pool.clone(),
        }
    }
}

/// Another member may have a lane of the same name.
fn own_lane(tx: &Tx, caller: &Caller, name: &str) -> Result<Lane> {
    let lane = tx.one("WHERE name = $1 AND member = $2", params![name, caller.name()])?;
    lane.ok_or_else(|| Error::conflict(format!("the lane {} has not announced itself", text::clip(name, 80))))
}

fn known_runtime(fleet: &Fleet, typed: &str) -> Result<String> {
    let known = std::collections::BTreeSet::from_iter(
        fleet.members.iter().filter_map(|member| member.runtime.as_ref()),
    );
    let runtime = text::fold(typed.trim());
    if known.contains(&runtime) { Ok(runtime) } else { Err(Error::unknown("runtime", typed, known)) }
}
