//! What the demo says about each thing that happens.

use std::path::Path;

use andon_core::ask::Ask;
use andon_core::card::Card;
use andon_core::history::{Event, EventKind};
use andon_core::request::StuckCard;
use andon_core::{Result, text};
use console::Style;

use crate::render::{self, Styled};

const GOOD: Style = Style::new().green();
const BAD: Style = Style::new().red();
const CALL: Style = Style::new().yellow().bold();
const QUIET: Style = Style::new().dim();

pub fn opening(link: &str, home: &Path) -> Result<()> {
    let home = text::shell_word(&home.to_string_lossy());
    render::print_styled(&[
        (Style::new().bold(), "Andon's demo.".into()),
        (Style::new(), " Five scripted agents write a blog post, and you decide four\n".into()),
        (Style::new(), "things. Answer here, or in the page:\n\n".into()),
        (Style::new().cyan().underlined(), link.into()),
        (QUIET, format!("\n\nIn another terminal: ANDON_HOME={home} andon status")),
        (QUIET, "\nCtrl-C ends it at any time, and nothing is left behind.\n\n".into()),
    ])
}

pub fn event(event: &Event, card: &Card) -> Result<()> {
    let said = |field: &str| text::one_line(event.payload[field].as_str().unwrap_or_default());
    let agent = card.assignee.as_deref().unwrap_or_default();
    let (style, mark, words) = match event.kind.parse() {
        Ok(EventKind::Claimed) if event.actor.as_deref() != Some(agent) => {
            (QUIET, "▶", format!("Review {agent}'s work"))
        }
        Ok(EventKind::Claimed) => (QUIET, "▶", card.title.clone()),
        Ok(EventKind::Finished) if !said("result").is_empty() && said("outcome") != "changes_requested" => {
            (GOOD, "✔", said("result"))
        }
        Ok(EventKind::ReviewPassed) => (GOOD, "✔", "Passed.".into()),
        Ok(EventKind::ChangesRequested) => (BAD, "↺", format!("Back to {agent}: {}", said("reason"))),
        Ok(EventKind::Crashed) => (BAD, "✖", format!("{} Andon saw it, and tries again.", said("error"))),
        Ok(EventKind::Approved) => (GOOD, "✔", format!("Approved. {}", said("reason"))),
        Ok(EventKind::Rejected) => (BAD, "↺", format!("Rejected: {}", said("reason"))),
        _ => return Ok(()),
    };
    render::print_styled(&line(style, mark, event.actor.as_deref().unwrap_or(agent), words.trim_end()))
}

fn line(style: Style, mark: &str, who: &str, words: &str) -> Vec<Styled> {
    let plain = if style == QUIET { QUIET } else { Style::new() };
    vec![(style, format!("{mark} {who:7}")), (plain, format!("{words}\n"))]
}

pub fn stuck(StuckCard { card, condition, .. }: &StuckCard) -> Result<()> {
    let mut parts = line(CALL, "■", "stuck", &card.title);
    parts.push((Style::new(), render::indent(&condition.message, 9) + "\n"));
    parts.push((QUIET, render::indent("No card waits in silence: the page offers the fix.", 9) + "\n\n"));
    render::print_styled(&parts)
}

pub fn question(stuck: &StuckCard, ask: &Ask, writing: &str) -> Result<()> {
    let question = &ask.question;
    let quoted = writing.trim_end().lines().take(12).map(|line| format!("  │ {line}\n"));
    let options = question.options.iter().map(|choice| format!("{} — {}", choice.letter, choice.label));
    let details =
        Vec::from_iter(options.chain(question.how_to_reply.iter().map(|how| format!("Reply: {how}"))));
    let behind = match stuck.holds {
        0 => String::new(),
        1 => "  (1 card waits for you)".to_owned(),
        count => format!("  ({count} cards wait for you)"),
    };
    render::print_styled(&[
        (CALL, format!("\n◆ {}", question.need)),
        (QUIET, format!("{behind}\n")),
        (Style::new().cyan(), quoted.collect()),
        (Style::new(), render::indent(&details.join("\n"), 2) + "\n"),
    ])
}

pub fn prompt(suggestion: &str) -> Result<()> {
    render::print_styled(&[(QUIET, format!("  Enter for “{suggestion}” ")), (CALL, "› ".into())])
}

pub fn aside(words: &str) -> Result<()> {
    render::print_styled(&[(QUIET, format!("  {words}\n"))])
}

pub fn ending() -> Result<()> {
    render::print_styled(&[
        (GOOD.bold(), "\nPublished.".into()),
        (Style::new(), " A worker crashed and a review failed, and neither needed you.\n".into()),
        (Style::new(), "Each gate did: no agent and no timer can pass one.\n".into()),
    ])
}

pub fn linger() -> Result<()> {
    render::print_styled(&[(QUIET, "\nLook around the page if you like, and press Enter to end.".into())])
}
