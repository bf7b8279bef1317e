//! `explain` and `status` as text.

use andon_core::condition::{Condition, ConditionKind};
use andon_core::fleet::Coordinator;
use andon_core::request::{Explanation, FleetStatus, RunningCard, StuckCard};
use andon_core::text;

use super::{age, card, indent, local, or_dash};

pub fn explanation(explanation: &Explanation) -> String {
    let Explanation { card, stuck, conditions, run, ask, coordinator } = explanation;
    let verdict = match run {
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
        match ask.as_ref().filter(|_| condition.kind == ConditionKind::Ask) {
            Some(ask) => format!(
                "{head} (revision {})\n{}\n  → {}",
                ask.revision,
                indent(&card::question(&ask.question), 2),
                condition.fix
            ),
            None => format!("{head}\n{}", indent(&reason(condition), 2)),
        }
    }));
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
    let StuckCard { card, board, condition, holds } = stuck;
    let holds = if *holds > 0 { format!(" · holds up {holds}") } else { String::new() };
    let title = text::clip(&text::one_line(&card.title), 60);
    format!(
        "{}  {title} · {board} · {}{holds}\n{}",
        card.id,
        age(condition.since),
        indent(&reason(condition), 2)
    )
}

fn running_card(RunningCard { card, run, .. }: &RunningCard) -> String {
    format!(
        "{}  {} · {} · {}",
        card.id,
        text::clip(&text::one_line(&card.title), 60),
        run.agent_name,
        age(run.claimed_at)
    )
}

pub fn fleet(status: &FleetStatus) -> String {
    let list = |title: String, lines: Vec<String>| {
        (!lines.is_empty()).then(|| format!("{title}\n{}", indent(&lines.join("\n"), 2)))
    };
    let unlisted = status.stuck - status.needs_you.len() as i64;
    let more = (unlisted > 0).then(|| format!("… and {unlisted} more; `andon diagnostics` lists them all."));
    let held = if status.held > 0 { format!(", holding up {} more", status.held) } else { String::new() };
    let needs_you = list(
        format!("Needs you: {}{held}", status.stuck),
        status.needs_you.iter().map(stuck_card).chain(more).collect(),
    );
    let suspended = status
        .suspended
        .iter()
        .map(|(board, open)| format!("{board}, with {open} open → andon board-status {board} active"));
    let lanes = status
        .lanes
        .iter()
        .map(|lane| format!("{} runs {}, seen {} ago", lane.name, lane.agents.join(", "), age(lane.seen_at)));
    let open = Vec::from_iter(status.open.iter().map(|(status, count)| format!("{count} {status}")));
    let parts = [
        needs_you.or(Some("Nothing needs you.".to_owned())),
        list("Damaged".to_owned(), status.damaged.clone()),
        list(format!("Running: {}", status.running.len()), status.running.iter().map(running_card).collect()),
        list("Not active".to_owned(), suspended.collect()),
        list("Lanes".to_owned(), lanes.collect()),
        Some(format!(
            "Open: {}\n{}",
            if open.is_empty() { "none".to_owned() } else { open.join(", ") },
            coordinator_line(&status.coordinator)
        )),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
}

fn coordinator_line(coordinator: &Coordinator) -> String {
    let last_pass =
        coordinator.last_pass_at.map(|at| format!(" (last pass {} ago)", age(at))).unwrap_or_default();
    match coordinator.present {
        true => format!("Coordinator: {}{last_pass}", or_dash(coordinator.holder.as_ref())),
        false => format!("No coordinator is running{last_pass}, so nothing acts on deadlines → andon serve"),
    }
}
