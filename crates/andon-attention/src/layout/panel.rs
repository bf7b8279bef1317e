//! The live panel, which is pinned in a chat and shown by `status`. It has times rather than ages,
//! so that it changes only when the board does.

use andon_core::catalog::Language;
use andon_core::request::{FleetStatus, StuckCard};
use andon_core::{Time, say, text};
use jiff::tz::TimeZone;

use super::item::{name, sample_reply, words};
use super::{BRAND, DIVIDER, fit};
use crate::channels::telegram::{LONGEST_TEXT, clip};

/// How many waits a pinned panel lists.
pub const PANEL_ITEMS: i64 = 10;
const MOST_RUNNING: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    /// People answer by number, and see no card ids in an ask.
    Chat,
    /// Each item has the command that ends it.
    Terminal,
}

struct Panel<'a> {
    status: &'a FleetStatus,
    language: Language,
    zone: &'a TimeZone,
    medium: Medium,
}

pub fn panel(status: &FleetStatus, zone: &TimeZone, medium: Medium) -> String {
    let (panel, language) = (Panel { status, language: status.language, zone, medium }, status.language);
    let counts = say!(
        language,
        "panel-counts",
        you = status.stuck,
        held = status.held,
        working = status.running.len(),
        incidents = status.incidents.len()
    );
    let mut blocks = vec![format!("{BRAND} {}\n{counts}", say!(language, "panel-title"))];
    // Above the list, which a chat may have to cut.
    blocks.push(panel.incidents().join("\n"));
    blocks.extend((status.stuck == 0 && status.incidents.is_empty()).then(|| say!(language, "panel-clear")));
    blocks.extend(status.needs_you.iter().enumerate().map(|(index, wait)| panel.wait(index + 1, wait)));
    let asks = status.needs_you.iter().take_while(|wait| wait.ask.is_some()).count();
    if asks > 0 && medium == Medium::Chat {
        let example = format!("1 — {}", sample_reply(&status.needs_you[0], language));
        let after_asks = blocks.len() - status.needs_you.len() + asks;
        blocks.insert(after_asks, say!(language, "footer-list", example = example));
    }
    let unlisted = status.stuck - status.needs_you.len() as i64;
    blocks.extend((unlisted > 0).then(|| say!(language, "panel-more", count = unlisted)));
    blocks.extend([panel.running(), panel.totals()].map(|lines| lines.join("\n")));
    blocks.retain(|block| !block.is_empty());
    clip(&blocks.join(DIVIDER), if medium == Medium::Chat { LONGEST_TEXT } else { usize::MAX })
}

impl Panel<'_> {
    fn since(&self, at: Time) -> String {
        let [then, now] =
            [at, self.status.at].map(|time| time.timestamp().to_zoned_datetime(self.zone.clone()));
        let form = if then.date() == now.date() { "%H:%M" } else { "%Y-%m-%d %H:%M" };
        say!(self.language, "panel-since", at = then.strftime(form).to_string())
    }

    fn wait(&self, number: usize, wait: &StuckCard) -> String {
        let (language, most) = (self.language, if self.medium == Medium::Chat { 120 } else { 400 });
        let holds = (wait.holds > 0).then(|| say!(language, "holds-up", count = wait.holds));
        let when = Vec::from_iter([self.since(wait.condition.since)].into_iter().chain(holds)).join(" · ");
        let mut lines = match &wait.ask {
            Some(ask) => {
                let options = Vec::from_iter(
                    ask.question.options.iter().map(|choice| format!("{} — {}", choice.letter, choice.label)),
                );
                let need = format!("👉 {}", words(&text::one_line(&ask.question.need), most, language));
                vec![
                    format!("{number}. {}", name(wait, language)),
                    when,
                    need,
                    words(&options.join(" · "), most, language),
                ]
            }
            None => vec![format!("⚠️ {}", name(wait, language)), when, fit(&wait.condition.message, most)],
        };
        lines.extend(
            (self.medium == Medium::Terminal || wait.ask.is_none())
                .then(|| format!("→ {}", wait.condition.fix)),
        );
        if self.medium == Medium::Terminal && !wait.condition.fix.contains(&wait.card.id) {
            lines[1].push_str(&format!(" · {}", wait.card.id));
        }
        lines.retain(|line| !line.is_empty());
        lines.join(if self.medium == Medium::Chat { "\n" } else { "\n   " })
    }

    fn incidents(&self) -> Vec<String> {
        let status = self.status;
        let incidents = status.incidents.iter().map(|incident| &incident.message).chain(&status.damaged);
        incidents.map(|message| format!("🚨 {}", fit(message, 400))).collect()
    }

    fn running(&self) -> Vec<String> {
        let most = if self.medium == Medium::Chat { MOST_RUNNING } else { usize::MAX };
        let lines = self.status.running.iter().take(most).map(|running| {
            let id = if self.medium == Medium::Terminal {
                format!(" · {}", running.card.id)
            } else {
                String::new()
            };
            let title = words(&text::one_line(&running.card.title), 60, self.language);
            format!("⚙️ {title} · {} · {}{id}", running.run.agent_name, self.since(running.run.claimed_at))
        });
        lines.collect()
    }

    fn totals(&self) -> Vec<String> {
        let (status, language) = (self.status, self.language);
        let answered = (status.answered_today > 0)
            .then(|| say!(language, "panel-answered", count = status.answered_today));
        let boards = fit(&Vec::from_iter(status.suspended.keys().cloned()).join(", "), 200);
        let suspended = (!boards.is_empty())
            .then(|| say!(language, "panel-suspended", count = status.suspended.len(), boards = boards));
        answered.into_iter().chain(suspended).collect()
    }
}
