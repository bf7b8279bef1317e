//! Cards, runs and events as text.

use andon_core::ask::Question;
use andon_core::card::{Card, LinkedCard};
use andon_core::history::{Attachment, Event, Verification};
use andon_core::mirror::Action;
use andon_core::request::CardDetail;
use andon_core::review::ReviewRule;
use andon_core::run::Run;
use andon_core::text;

use super::{age, indent, local, or_dash, table};

pub fn list(cards: &[Card]) -> String {
    let row = |card: &Card| {
        let Card { id, status, priority, assignee, board_slug, title, status_since, .. } = card;
        [
            id.clone(),
            status.to_string(),
            age(*status_since),
            priority.to_string(),
            or_dash(assignee.as_ref()),
            board_slug.clone(),
            title.clone(),
        ]
    };
    table(["ID", "STATUS", "FOR", "PRI", "ASSIGNEE", "BOARD", "TITLE"], cards.iter().map(row), "No cards.")
}

pub fn detail(detail: &CardDetail) -> String {
    let card = &detail.card;
    let lines = |lines: Vec<String>| lines.join("\n");
    let linked = |cards: &[LinkedCard]| {
        lines(
            cards
                .iter()
                .map(|card| format!("{}  {:9}  {}", card.id, card.status, text::one_line(&card.title)))
                .collect(),
        )
    };
    let comments = detail.comments.iter().map(|comment| {
        format!(
            "{} ({}), {}\n{}",
            comment.author,
            comment.origin,
            local(comment.created_at),
            indent(&comment.body, 2)
        )
    });
    let ask = detail.asks.iter().find(|ask| ask.closed_at.is_none());
    let sections = [
        ("Body", card.body.clone().unwrap_or_default()),
        ("Contract", card.contract.iter().flat_map(serde_json::to_string_pretty).collect()),
        ("Asks", ask.map(|ask| question(&ask.question, card.gate)).unwrap_or_default()),
        ("Reason", card.block_reason.clone().filter(|_| ask.is_none()).unwrap_or_default()),
        ("Result", card.result.clone().unwrap_or_default()),
        ("Waits for", linked(&detail.depends_on)),
        ("Comes before", linked(&detail.dependants)),
        ("Comments", lines(comments.collect())),
        ("Attachments", attachments(&detail.attachments, "")),
        ("Verifications", verifications(&detail.verifications, "")),
        ("Runs", runs(&detail.runs, "")),
        ("Events", lines(detail.events.iter().map(event).collect())),
    ];
    let sections = sections.iter().filter(|(_, text)| !text.is_empty());
    let sections: String =
        sections.map(|(title, text)| format!("\n\n{title}\n{}", indent(text, 2))).collect();
    format!("{}  {}\n{}{sections}", card.id, text::one_line(&card.title), indent(&fields(card), 2))
}

fn fields(card: &Card) -> String {
    let fields = [
        ("status", Some(format!("{} for {}", card.status, age(card.status_since)))),
        ("blocked as", card.block_kind.map(|kind| kind.to_string())),
        ("wakes at", card.scheduled_for.map(local)),
        ("board", Some(card.board_slug.clone())),
        ("in Hermes", card.mirror.as_ref().map(|mirror| format!("{} on {}", mirror.id, mirror.board))),
        ("pending", card.mirror.as_ref().and_then(|mirror| text::filled(Some(pending(&mirror.pending))))),
        ("assignee", Some(or_dash(card.assignee.as_ref()))),
        ("owner", Some(card.owner.clone())),
        ("gate", card.gate.then(|| format!("for {}", card.owner))),
        ("draft", card.draft.then(|| "yes".to_owned())),
        ("review", (card.review != ReviewRule::Optional).then(|| card.review.to_string())),
        ("reviewer", card.reviewer.clone()),
        ("outputs", text::filled(Some(card.outputs.join(", ")))),
        ("check", card.check.clone()),
        ("resources", text::filled(Some(card.resources.join(", ")))),
        ("pipeline", card.graph.clone()),
        ("priority", Some(card.priority.to_string())),
        ("kind", Some(card.kind.to_string())),
        ("work type", card.work_type.map(|work| work.to_string())),
        ("needs", card.needs.clone()),
        ("tenant", card.tenant.clone()),
        ("project", card.project_slug.clone()),
        ("feature", card.feature_slug.clone()),
        ("repo", card.repo.clone()),
        ("folder", card.workdir.clone()),
        ("ship now", card.ship_now.then(|| "yes".to_owned())),
        ("created", Some(format!("{} by {}", local(card.created_at), or_dash(card.created_by.as_ref())))),
        ("version", Some(card.version.to_string())),
    ];
    let filled = fields
        .into_iter()
        .filter_map(|(label, value)| Some(format!("{label:11}{}", text::one_line(&value?))));
    Vec::from_iter(filled).join("\n")
}

pub fn pending(actions: &[Action]) -> String {
    let describe = |action: &Action| match &action.error {
        Some(error) => format!("{} (tried {} times: {error})", action.deed, action.tries),
        None => action.deed.to_string(),
    };
    Vec::from_iter(actions.iter().map(describe)).join(", ")
}

pub fn question(question: &Question, gate: bool) -> String {
    let labelled = |label: &str, value: &Option<String>| {
        value.as_ref().map(|value| format!("{label}: {value}").replacen(": \n", ":\n", 1))
    };
    let options = question.options.iter().map(|choice| format!("  {} — {}", choice.letter, choice.label));
    let lines = (labelled("Subject", &question.subject).into_iter())
        .chain([format!("Need: {}", question.need)])
        .chain(options)
        .chain(labelled(if gate { "What you are approving" } else { "Why" }, &question.why))
        .chain(labelled("How to reply", &question.how_to_reply))
        .chain(labelled("Next step", &question.next_step));
    Vec::from_iter(lines).join("\n")
}

pub fn runs(runs: &[Run], empty: &str) -> String {
    let row = |run: &Run| {
        let took = (run.finished_at.unwrap_or_else(crate::args::now) - run.claimed_at).rough();
        let outcome = run
            .outcome
            .map_or_else(|| format!("leased to {}", local(run.lease_until)), |outcome| outcome.to_string());
        let words = text::clip(run.summary.as_ref().or(run.error.as_ref()).map_or("", String::as_str), 200);
        [
            run.id.to_string(),
            run.agent_name.clone(),
            or_dash(run.runtime.as_ref()),
            outcome,
            took.to_string(),
            or_dash(run.tokens),
            or_dash(run.turns),
            words,
        ]
    };
    table(
        ["RUN", "AGENT", "RUNTIME", "OUTCOME", "TOOK", "TOKENS", "TURNS", "SUMMARY"],
        runs.iter().map(row),
        empty,
    )
}

pub fn attachments(files: &[Attachment], empty: &str) -> String {
    let row = |file: &Attachment| {
        [
            file.id.to_string(),
            file.filename.clone(),
            file.size.to_string(),
            or_dash(file.uploaded_by.as_ref()),
        ]
    };
    table(["ID", "NAME", "BYTES", "BY"], files.iter().map(row), empty)
}

pub fn verifications(checks: &[Verification], empty: &str) -> String {
    let row = |check: &Verification| {
        let (feature, evidence) = (or_dash(check.feature_slug.as_ref()), or_dash(check.evidence.as_ref()));
        [check.card_id.clone(), feature, check.result.to_string(), check.check.clone(), evidence]
    };
    table(["CARD", "FEATURE", "RESULT", "CHECK", "EVIDENCE"], checks.iter().map(row), empty)
}

pub fn event(event: &Event) -> String {
    let told = event
        .payload
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null() && **value != serde_json::json!([]));
    let details = Vec::from_iter(told.map(|(key, value)| {
        format!("{key}={}", value.as_str().map_or_else(|| value.to_string(), text::one_line))
    }));
    let line = format!(
        "{}  {:10} {:10} {}",
        local(event.at),
        event.kind,
        or_dash(event.actor.as_ref()),
        text::clip(&details.join(" "), 100)
    );
    line.trim_end().to_owned()
}
