//! What stands between a card in a queue and its next run.

use std::path::Path;
use std::sync::Arc;

use super::{Cause, Facts};
use crate::authority::{self, Lack};
use crate::budget::Scope;
use crate::member::Standing;
use crate::review;
use crate::run::Purpose;

pub(super) fn causes<'a>(facts: &Facts<'a>) -> Vec<Cause<'a>> {
    let Some((purpose, agent)) = facts.card.next_run(facts.settings) else { return Vec::new() };
    let mut causes =
        Vec::from_iter(agent.map_or(Some(Cause::Unassigned), |name| of_agent(facts, purpose, name)));
    causes.extend(agent.and_then(|name| of_allowance(facts, name)));
    causes.extend(facts.card.retry_at.filter(|at| *at > facts.now).map(Cause::Retry));
    causes.extend(facts.fleet.lacks_disk(agent.unwrap_or_default(), facts.now).then_some(Cause::LowDisk));
    causes.extend(of_holders(facts, purpose));
    causes.extend(of_capacity(facts, purpose, agent));
    causes
}

fn of_agent<'a>(facts: &Facts<'a>, purpose: Purpose, name: &str) -> Option<Cause<'a>> {
    let Facts { card, board, fleet, settings, now, .. } = *facts;
    let Some(agent) = fleet.member(name) else { return Some(Cause::Unfit(Lack::Retired)) };
    let lack = match purpose {
        Purpose::Work => authority::lack(card, agent, board, settings),
        Purpose::Review => review::lack(card, agent, board, settings),
        Purpose::Specify | Purpose::Decompose => authority::lack_of_access(agent, board, settings),
    };
    match lack {
        Some(lack) => Some(Cause::Unfit(lack)),
        None if agent.status == Standing::Paused => Some(Cause::Paused),
        None if purpose == Purpose::Work && card.is_checked() => {
            (!fleet.has_lane(agent, now)).then_some(Cause::NoLane(agent))
        }
        None => (!fleet.is_served(agent, now)).then_some(Cause::NoLane(agent)),
    }
}

fn of_allowance<'a>(facts: &Facts<'a>, agent: &'a str) -> Option<Cause<'a>> {
    let Facts { card, fleet, settings, now, .. } = *facts;
    let stopped = fleet.stops.iter().find_map(|(key, asking)| {
        let scope = Scope::all(card, agent, settings).find(|scope| scope.key() == *key)?;
        Some(Cause::Stopped(scope, asking))
    });
    let account = settings.account_of(agent);
    let pause = fleet.pauses.iter().find(|pause| pause.provider == account).filter(|pause| {
        let is_probe = |slot: &Arc<super::Slot>| {
            slot.claimed_at >= pause.probe_at && settings.account_of(&slot.agent) == account
        };
        now < pause.probe_at || fleet.slots.iter().any(is_probe)
    });
    stopped.or(pause.map(Cause::OutOfQuota))
}

fn of_holders<'a>(facts: &Facts<'a>, purpose: Purpose) -> Vec<Cause<'a>> {
    let Facts { card, fleet, settings, .. } = *facts;
    if fleet.slots.iter().any(|slot| slot.card_id == card.id) {
        return vec![Cause::Stopping];
    }
    if purpose != Purpose::Work {
        return Vec::new();
    }
    let folder = card.workdir.as_ref().filter(|_| !card.worktree);
    let overlap = |(a, b): (&String, &String)| Path::new(a).starts_with(b) || Path::new(b).starts_with(a);
    let slots = || fleet.slots.iter().map(Arc::as_ref);
    let in_folder = slots().find(|slot| slot.workdir.as_ref().zip(folder).is_some_and(overlap));
    let resources = card.resources.iter().filter_map(|name| {
        let holders = Vec::from_iter(slots().filter(|slot| slot.resources.contains(name)));
        // One that has left the settings is still safest used by one card at a time.
        let capacity = settings.resources.get(name.as_str()).copied().unwrap_or(1);
        (holders.len() as i64 >= capacity).then_some(Cause::ResourceHeld(name, holders))
    });
    in_folder.map(Cause::WorkdirHeld).into_iter().chain(resources).collect()
}

fn of_capacity<'a>(facts: &Facts<'a>, purpose: Purpose, agent: Option<&str>) -> Option<Cause<'a>> {
    let (slots, settings) = (&facts.fleet.slots, facts.settings);
    if slots.len() as i64 >= settings.kanban.max_in_progress {
        return Some(Cause::FleetFull);
    }
    let planning = slots.iter().filter(|slot| slot.purpose.is_planning()).count() as i64;
    if purpose.is_planning() && planning >= settings.kanban.auto_decompose_per_tick {
        return Some(Cause::PlannersBusy);
    }
    let taken = slots.iter().filter(|slot| Some(slot.agent.as_str()) == agent).count() as i64;
    settings.slots_of(agent?).filter(|most| taken >= *most).map(Cause::AgentFull)
}
