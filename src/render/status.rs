//! `explain` and `status` as text.

use andon_attention::layout::{self, Medium};
use andon_core::condition::{Condition, ConditionKind};
use andon_core::fleet::Coordinator;
use andon_core::request::{Explanation, FleetStatus, StuckCard};
use andon_core::{say, text};

use super::{age, card, indent, local, or_dash};

pub fn explanation(explanation: &Explanation) -> String {
    let Explanation { card, stuck, conditions, run, ask, coordinator } = explanation;
    let verdict = match run {
        Some(run) if card.mirror.is_some() => format!(
            "Running in Hermes for {}: {} has it, with a claim until {}.",
            age(run.claimed_at),
            run.agent_name,
            local(run.lease_until)
        ),
        Some(run) => format!(
            "Running for {}: {} has run {}, leased to {}.",
            age(run.claimed_at),
            run.agent_name,
            run.id,
            local(run.lease_until)
        ),
        None if *stuck => format!("Stuck ({}): it won't move unless a person acts.", card.status),
        None if card.status.is_open() => format!("Waiting ({}), and nobody needs to act.", card.status),
        None => format!("It is {}.", card.status),
    };
    let mut parts = vec![format!("{}  {}\n{verdict}", card.id, text::one_line(&card.title))];
    parts.extend(conditions.iter().map(|condition| {
        let head = format!("{} for {}, on {}", condition.kind, age(condition.since), condition.waiting_on);
        match ask.as_ref().filter(|_| matches!(condition.kind, ConditionKind::Ask | ConditionKind::Gate)) {
            Some(ask) => format!(
                "{head} (revision {})\n{}\n  → {}",
                ask.revision,
                indent(&card::question(&ask.question, card.gate), 2),
                condition.fix
            ),
            None => format!("{head}\n{}", indent(&reason(condition), 2)),
        }
    }));
    // A card that runs or is done has no conditions, but may have a comment on its way.
    let pending = card.mirror.as_ref().filter(|mirror| conditions.is_empty() && !mirror.pending.is_empty());
    parts.extend(pending.map(|mirror| format!("Pending for Hermes: {}", card::pending(&mirror.pending))));
    if !coordinator.present
        && card.status.is_open()
        && conditions.iter().all(|condition| condition.kind != ConditionKind::NoCoordinator)
    {
        parts.push(coordinator_line(coordinator));
    }
    parts.join("\n\n")
}

fn reason(condition: &Condition) -> String {
    format!("{}\n→ {}", condition.message, condition.fix)
}

pub fn stuck_card(stuck: &StuckCard) -> String {
    let StuckCard { card, board, condition, holds, .. } = stuck;
    let holds = if *holds > 0 { format!(" · holds up {holds}") } else { String::new() };
    let title = text::clip(&text::one_line(&card.title), 60);
    format!(
        "{}  {title} · {board} · {}{holds}\n{}",
        card.id,
        age(condition.since),
        indent(&reason(condition), 2)
    )
}

/// The same panel as in a chat, and below it what only someone at a terminal can mend.
pub fn fleet(status: &FleetStatus) -> String {
    let open = Vec::from_iter(status.open.iter().map(|(status, count)| format!("{count} {status}")));
    let lanes = status.lanes.iter().map(|lane| {
        let disk = if lane.low_disk { ", but its disk is nearly full" } else { "" };
        format!("Lane: {} runs {} (seen {} ago){disk}", lane.name, lane.agents.join(", "), age(lane.seen_at))
    });
    let unreachable =
        status.unreachable.iter().map(|person| say!(status.language, "setup-unreachable", person = person));
    let footer = (Some(format!("Open: {}", open.join(", "))).filter(|_| !open.is_empty()).into_iter())
        .chain(status.pending.iter().map(|card| {
            format!(
                "Pending for Hermes: {} → andon explain {}",
                text::clip(&text::one_line(&card.title), 60),
                card.id
            )
        }))
        .chain(lanes)
        .chain([coordinator_line(&status.coordinator)])
        .chain(unreachable);
    format!(
        "{}\n\n{}",
        layout::panel(status, &super::zone(), Medium::Terminal),
        Vec::from_iter(footer).join("\n")
    )
}

fn coordinator_line(coordinator: &Coordinator) -> String {
    let last_pass =
        coordinator.last_pass_at.map(|at| format!(" (last pass {} ago)", age(at))).unwrap_or_default();
    match coordinator.present {
        true => format!("Coordinator: {}{last_pass}", or_dash(coordinator.holder.as_ref())),
        false => format!("No coordinator is running{last_pass}, so nothing acts on deadlines → andon serve"),
    }
}
