//! How messages read. They are plain text, laid out for a phone, with the action first.

mod item;
mod panel;

use std::cmp::Reverse;

use andon_core::catalog::Language;
use andon_core::notice::{AskRef, Letter};
use andon_core::request::StuckCard;
use andon_core::{Time, say, text};
pub use panel::{Medium, PANEL_ITEMS, panel};

pub use self::item::read_button;
use crate::channels::telegram::{Button, clip, disarm, utf16_len};

const BRAND: &str = "[Andon]";
const DIVIDER: &str = "\n\n";
/// What the brand, the heading and the footer may take.
const FRAME: usize = 300;
const MOST_ASKS: usize = 20;
/// Telegram's limit is 100.
const MOST_BUTTONS: usize = 90;
/// The characters that fit in a row of buttons.
const ROW: usize = 30;
const MOST_NEWS: usize = 10;

pub struct Reader {
    pub language: Language,
    pub now: Time,
    /// Whether a reply to the message reaches Andon. If not, it says which command to run.
    pub can_reply: bool,
    /// The longest message, in UTF-16 units.
    pub longest: usize,
}

#[derive(Default)]
pub struct Draft {
    pub text: String,
    pub buttons: Vec<Vec<Button>>,
    /// The notices that it delivers.
    pub notices: Vec<i64>,
    /// What its numbers stand for.
    pub asks: Vec<AskRef>,
    /// The alerts below the asks.
    pub footnote: String,
}

/// Someone's words within a length, with any cut marked, and unable to mention or command anyone.
pub fn fit(words: &str, most: usize) -> String {
    disarm(&clip(&disarm(&text::inert(words)), most))
}

pub fn note(text: &str, reader: &Reader) -> String {
    // The help is the one text whose commands are meant to be tapped.
    let is_help = text == say!(reader.language, "receipt-help");
    format!("{BRAND}\n{}", if is_help { text.to_owned() } else { fit(text, reader.longest - FRAME) })
}

/// A wait, and the id of its notice.
type Owed<'a> = (i64, &'a StuckCard);

/// All of a person's waits in as few messages as hold them: asks first, those that hold up most
/// and then the oldest at the top. Copies of other people's asks go in messages of their own.
///
/// Every ask is sent in full once. Reminders and copies that would overflow one message are only named.
pub fn waits(letters: &[(i64, Letter)], reader: &Reader) -> Vec<Draft> {
    let [mut asks, mut reminders, mut alerts, mut copies] = [const { Vec::<Owed>::new() }; 4];
    for (id, letter) in letters {
        match letter {
            Letter::Wait(wait) if wait.ask.is_some() => asks.push((*id, wait)),
            Letter::Wait(wait) => alerts.push((*id, wait)),
            Letter::Reminder(wait) => reminders.push((*id, wait)),
            Letter::Copy(wait) => copies.push((*id, wait)),
            _ => {}
        }
    }
    let rank = |(id, wait): &Owed| (Reverse(wait.holds), wait.condition.since, *id);
    for list in [&mut reminders, &mut alerts, &mut copies] {
        list.sort_by_key(rank);
    }
    let longest_form = |wait: &StuckCard| item::ask(Some(MOST_ASKS), wait, reader);
    let (shown, named) = one_message_of(&reminders, reader, longest_form);
    asks.extend(shown);
    asks.sort_by_key(rank);

    let mut parts = Vec::<Part>::new();
    for (id, wait) in asks {
        let buttons = item::buttons(0, true, wait, reader).len();
        let part = room_for(&mut parts, reader, &longest_form(wait), buttons);
        part.asks.push(wait);
        part.notices.push(id);
    }
    add_blocks(
        &mut parts,
        reader,
        item::more(named, reader).into_iter().chain(item::alerts(&alerts, reader)),
    );
    let finish =
        |part: Part| Draft { notices: part.notices, ..again(&part.asks, &part.alerts.join(DIVIDER), reader) };
    parts.into_iter().map(finish).chain(escalations(&copies, reader)).collect()
}

/// Splits a list into what one message shows, and what it has room only to name.
fn one_message_of<'l, 'a>(
    list: &'l [Owed<'a>],
    reader: &Reader,
    block: impl Fn(&StuckCard) -> String,
) -> (&'l [Owed<'a>], &'l [Owed<'a>]) {
    let mut length = FRAME + item::LONGEST_MORE;
    let fits = |(_, wait): &&Owed| {
        length += utf16_len(&block(wait)) + DIVIDER.len();
        length <= reader.longest
    };
    list.split_at(list.iter().take(MOST_ASKS - 1).take_while(fits).count().max(1).min(list.len()))
}

fn add_blocks(parts: &mut Vec<Part>, reader: &Reader, blocks: impl Iterator<Item = (Vec<i64>, String)>) {
    for (ids, block) in blocks {
        let part = room_for(parts, reader, &block, 0);
        part.alerts.push(block);
        part.notices.extend(ids);
    }
}

#[derive(Default)]
struct Part<'a> {
    asks: Vec<&'a StuckCard>,
    alerts: Vec<String>,
    notices: Vec<i64>,
    length: usize,
    buttons: usize,
}

/// The message that takes one more block. An item is never split.
fn room_for<'p, 'a>(
    parts: &'p mut Vec<Part<'a>>,
    reader: &Reader,
    block: &str,
    buttons: usize,
) -> &'p mut Part<'a> {
    let length = utf16_len(block) + DIVIDER.len();
    let fits = |part: &Part| {
        part.length + length + FRAME <= reader.longest
            && part.buttons + buttons <= MOST_BUTTONS
            && part.asks.len() < MOST_ASKS
    };
    if !parts.last().is_some_and(fits) {
        parts.push(Part::default());
    }
    let last = parts.len() - 1;
    let part = &mut parts[last];
    (part.length, part.buttons) = (part.length + length, part.buttons + buttons);
    part
}

/// One message, as it is first sent or as it reads once some of its asks have closed.
pub fn again<T: std::borrow::Borrow<StuckCard>>(asks: &[T], footnote: &str, reader: &Reader) -> Draft {
    let (asks, language) = (Vec::from_iter(asks.iter().map(T::borrow)), reader.language);
    let is_list = asks.len() > 1;
    let open = Vec::from_iter(
        asks.iter()
            .enumerate()
            .filter(|(_, wait)| wait.ask.as_ref().is_some_and(|ask| ask.closed_at.is_none())),
    );
    let heading = match open.len() {
        0 if asks.is_empty() => say!(language, "heading-stuck"),
        0 => say!(language, "heading-settled"),
        count => say!(language, "heading-waiting", count = count),
    };
    let mut blocks = vec![format!("{BRAND}\n{heading}")];
    blocks.extend(
        asks.iter().enumerate().map(|(index, wait)| item::ask(is_list.then_some(index + 1), wait, reader)),
    );
    if let Some((index, wait)) = open.first().filter(|_| reader.can_reply) {
        blocks.push(match is_list {
            true => say!(
                language,
                "footer-list",
                example = format!("{} — {}", index + 1, item::sample_reply(wait, language))
            ),
            false => say!(language, "footer-single"),
        });
    }
    blocks.extend((!footnote.is_empty()).then(|| footnote.to_owned()));
    Draft {
        text: clip(&blocks.join(DIVIDER), reader.longest),
        buttons: open
            .iter()
            .flat_map(|(index, wait)| rows(item::buttons(*index, is_list, wait, reader)))
            .collect(),
        asks: asks.into_iter().filter_map(AskRef::of).collect(),
        footnote: footnote.to_owned(),
        notices: Vec::new(),
    }
}

/// An item's buttons share a row if a phone can show them side by side.
fn rows(buttons: Vec<Button>) -> Vec<Vec<Button>> {
    let widest = buttons.iter().map(|button| button.label.chars().count()).max().unwrap_or(0);
    match (1..=ROW).contains(&(widest * buttons.len())) && buttons.len() <= 3 {
        true => vec![buttons],
        false => buttons.into_iter().map(|button| vec![button]).collect(),
    }
}

fn escalations(copies: &[Owed], reader: &Reader) -> Vec<Draft> {
    let (shown, named) = one_message_of(copies, reader, |wait| item::copy(wait, reader));
    let (mut parts, blocks) =
        (Vec::new(), shown.iter().map(|(id, wait)| (vec![*id], item::copy(wait, reader))));
    add_blocks(&mut parts, reader, blocks.chain(item::more(named, reader)));
    let heading = say!(reader.language, "heading-escalated");
    let draft = |part: Part| Draft {
        text: format!("{BRAND}\n{heading}{DIVIDER}{}", part.alerts.join(DIVIDER)),
        notices: part.notices,
        ..Draft::default()
    };
    parts.into_iter().map(draft).collect()
}

/// Everything that is not a wait, for a route that only sends: each alert, and one summary of the
/// events. A draft with no text stands for notices that mean nothing there.
pub fn news(letters: &[(i64, Letter)], reader: &Reader) -> Vec<Draft> {
    let (mut drafts, mut summary, mut lines) = (Vec::new(), Draft::default(), Vec::new());
    for (id, letter) in letters {
        match letter {
            Letter::Text { text, .. } => {
                drafts.push(Draft { text: note(text, reader), notices: vec![*id], ..Draft::default() })
            }
            Letter::Event { event, title } => {
                lines.push((event, title));
                summary.notices.push(*id);
            }
            Letter::Refresh { .. } | Letter::File(_) => summary.notices.push(*id),
            Letter::Wait(_) | Letter::Reminder(_) | Letter::Copy(_) => {}
        }
    }
    if !lines.is_empty() {
        let (earlier, latest) = lines.split_at(lines.len().saturating_sub(MOST_NEWS));
        let each = (reader.longest - FRAME) / latest.len() - DIVIDER.len();
        let more =
            (!earlier.is_empty()).then(|| say!(reader.language, "news-earlier", count = earlier.len()));
        let latest =
            latest.iter().map(|(event, title)| fit(&item::event(event, title, reader.language), each));
        summary.text = format!("{BRAND}\n{}", Vec::from_iter(more.into_iter().chain(latest)).join(DIVIDER));
    }
    drafts.extend((!summary.notices.is_empty()).then_some(summary));
    drafts
}
