//! A pipeline run's progress.

use andon_core::card::Status;
use andon_core::request::CardDetail;

use super::{or_dash, table};

pub fn draw(stages: &[CardDetail]) -> String {
    let node = |id: &str| {
        stages
            .iter()
            .find(|stage| stage.card.id == id)
            .and_then(|stage| stage.card.node.clone())
            .unwrap_or(id.to_owned())
    };
    let row = |stage: &CardDetail| {
        let card = &stage.card;
        let mark = match card.status {
            _ if card.releases_children() => "✔",
            Status::Running => "▶",
            Status::Blocked => "◆",
            Status::Archived => "✖",
            Status::Todo => "·",
            _ => "○",
        };
        let who = if card.gate { format!("gate: {}", card.owner) } else { or_dash(card.assignee.as_ref()) };
        let after = Vec::from_iter(stage.depends_on.iter().map(|parent| node(&parent.id))).join(", ");
        [
            format!("{mark} {}", node(&card.id)),
            card.status.to_string(),
            who,
            after,
            card.id.clone(),
            card.title.clone(),
        ]
    };
    let done = stages.iter().filter(|stage| stage.card.releases_children()).count();
    let filled = done * 20 / stages.len().max(1);
    let name = stages.first().and_then(|stage| stage.card.graph.as_deref()).unwrap_or_default();
    let bar =
        format!("{name}  {}{}  {done} of {} done", "█".repeat(filled), "░".repeat(20 - filled), stages.len());
    format!(
        "{bar}\n\n{}",
        table(["STAGE", "STATUS", "WHO", "AFTER", "CARD", "TITLE"], stages.iter().map(row), "")
    )
}
