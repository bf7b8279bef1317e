//! Taking in a Hermes board.

use std::path::PathBuf;

use andon_core::Result;
use andon_core::board::BoardStatus;
use andon_core::request::ImportReport;
use andon_hermes::{Options, Pass, Progress, Summary};
use clap::Args;
use indicatif::ProgressBar;
use serde_json::json;

use crate::render;
use crate::session::Session;

/// The exit code of a check that found work for an import, or for a person.
const DIFFERS: u8 = 3;
// How much of a long report is printed. The JSON has all of it.
const MOST_NAMED: usize = 20;
const MOST_REMARKS: usize = 50;

/// Take in a Hermes home, one kanban.db, or a JSON export
///
/// Each board arrives as hermes-SLUG, suspended. A repeat brings it up to date, and never
/// overwrites work done here. A board that is attached is taken over: Hermes puts its cards aside.
#[derive(Args)]
#[command(after_help = "Example: andon import ~/.hermes --check")]
pub struct Import {
    /// What to read. Unless it is attached, it is never written to
    path: PathBuf,
    /// Write nothing, report the differences, and exit 3 if a card is missing here or has another status
    #[arg(long)]
    check: bool,
    // Declared again so that ANDON_BOARD can't send Hermes' cards to an active board by accident.
    /// Put the cards on this existing board instead
    #[arg(long, value_name = "SLUG")]
    board: Option<String>,
}

impl Import {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { path, check, board } = self;
        let (client, mut boards, bar) =
            (session.client().await?, andon_hermes::open(&path)?, render::progress_bar("cards"));
        let options = Options { board, check, settings: session.home.settings()? };
        let summaries =
            andon_hermes::import(client, &mut boards, &options, |progress| show(&bar, progress)).await?;
        bar.finish_and_clear();
        if check && summaries.iter().any(Summary::differs) {
            session.fail(DIFFERS);
        }
        session.show(&json!({"check": check, "boards": summaries}), || {
            Vec::from_iter(summaries.iter().map(|summary| describe(summary, check))).join("\n\n")
        })
    }
}

fn show(bar: &ProgressBar, progress: Progress) {
    bar.set_length(progress.total as u64);
    bar.set_position(progress.done as u64);
    bar.set_message(if progress.pass == Pass::Checking { "Checking" } else { "Importing" });
}

fn describe(summary: &Summary, check: bool) -> String {
    let mut lines = vec![format!("{}, from {}", summary.board, summary.source)];
    let details = if check { differences(summary) } else { changes(summary) };
    lines.extend(details.into_iter().chain(remarks(summary)).map(|line| format!("  {line}")));
    if !check && summary.status == Some(BoardStatus::Suspended) {
        lines.push(match summary.taken_over {
            true => {
                "  Hermes has put its cards aside. Name its agents in andon.toml, and activate the board:"
                    .to_owned()
            }
            false => {
                "  The board is suspended. Once Hermes no longer runs its cards, activate it:".to_owned()
            }
        });
        lines.push(format!("    andon board-status {} active", summary.board));
    }
    lines.join("\n")
}

fn changes(summary: &Summary) -> Vec<String> {
    let ImportReport { added, updated, kept, deleted, unchanged, new_members, .. } = &summary.report;
    let counts = format!(
        "{} added, {} updated, {unchanged} unchanged, {} kept, {} skipped",
        added.len(),
        updated.len(),
        kept.len(),
        summary.skipped.len()
    );
    let lists = [
        ("Kept, being newer in Andon", kept),
        ("Left out, having been deleted in Andon", deleted),
        ("New on the roster", new_members),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
    [counts].into_iter().chain(lists.map(|(label, items)| listed(label, items))).collect()
}

fn differences(summary: &Summary) -> Vec<String> {
    let ImportReport { added, updated, unchanged, status_differs, .. } = &summary.report;
    let statuses = status_differs.iter();
    let statuses =
        statuses.map(|card| format!("{} ({} in the source, {} here)", card.id, card.source, card.andon));
    vec![
        listed("Only in the source", added),
        listed("Only in Andon", &summary.only_in_andon),
        listed("Status differs", &Vec::from_iter(statuses)),
        listed("Would be updated", updated),
        format!("Unchanged: {unchanged}"),
    ]
}

fn remarks(summary: &Summary) -> Vec<String> {
    let lacks =
        summary.lacks.map(|lacks| format!("This export has no {lacks}. The Hermes home has everything."));
    let skipped =
        summary.skipped.iter().map(|skipped| format!("Skipped {}: {}", skipped.card, skipped.reason));
    let notes = summary.notes.iter().map(|(note, cards)| format!("{}: {note}", first_few(cards)));
    let mut lines = Vec::from_iter(lacks.into_iter().chain(skipped).chain(notes));
    if lines.len() > MOST_REMARKS {
        let more = lines.split_off(MOST_REMARKS).len();
        lines.push(format!("And {more} more; --json gives them all."));
    }
    lines
}

fn listed(label: &str, items: &[String]) -> String {
    match items.len() {
        0 => format!("{label}: none"),
        count => format!("{label} ({count}): {}", first_few(items)),
    }
}

fn first_few(items: &[String]) -> String {
    match items.split_at_checked(MOST_NAMED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}
