//! One ask, alert or event within a message, and its buttons.

use andon_core::ask::{Ask, Offer, Question};
use andon_core::catalog::Language;
use andon_core::condition::ConditionKind;
use andon_core::history::Event;
use andon_core::notice::{on_board, sentence};
use andon_core::request::StuckCard;
use andon_core::{say, text};

use super::{FRAME, Owed, Reader, fit};
use crate::channels::telegram::{Button, clip, utf16_len};

/// With more cards than this held for the same reason, one alert speaks for them all.
const MOST_ALIKE: usize = 3;
pub(super) const LONGEST_MORE: usize = 500;

/// An agent's or a person's words, for someone who does not think in card ids.
pub(super) fn words(text: &str, most: usize, language: Language) -> String {
    let plain = text::without_ids(text, language);
    let opened_with_id = text.starts_with("t_") && !plain.starts_with("t_");
    fit(&if opened_with_id { sentence(&plain) } else { plain }, most)
}

/// The board and the subject.
pub(super) fn name(wait: &StuckCard, language: Language) -> String {
    let subject = wait.ask.as_ref().and_then(|ask| ask.question.subject.as_ref()).unwrap_or(&wait.card.title);
    fit(&on_board(&wait.board_name, &words(&text::one_line(subject), 80, language)), 130)
}

fn age(wait: &StuckCard, reader: &Reader) -> String {
    let age = reader.language.length(reader.now - wait.condition.since);
    match wait.holds {
        0 => format!("⏳ {age}"),
        count => format!("⏳ {age} · {}", say!(reader.language, "holds-up", count = count)),
    }
}

pub(super) fn ask(number: Option<usize>, wait: &StuckCard, reader: &Reader) -> String {
    let (Some(ask), language) = (&wait.ask, reader.language) else { return String::new() };
    let head =
        format!("{}{}", number.map(|number| format!("{number}. ")).unwrap_or_default(), name(wait, language));
    if ask.closed_at.is_some() {
        return format!("{head}\n{}", ending(ask, language));
    }
    let mut lines = vec![head, age(wait, reader)];
    // A gate with no body asks only its title, which is the heading already.
    let repeats_head =
        wait.gate && ask.question.need == wait.card.title && lines[0].ends_with(&wait.card.title);
    lines.extend(question(&ask.question, wait.gate, reader).into_iter().skip(repeats_head.into()));
    lines.extend((!reader.can_reply).then(|| format!("→ {}", wait.condition.fix)));
    lines.join("\n")
}

fn ending(ask: &Ask, language: Language) -> String {
    let need = words(&text::one_line(&ask.question.need), 60, language);
    match ask.answer.as_ref().zip(ask.answered_by.as_ref()) {
        Some((answer, person)) => say!(
            language,
            "item-answered",
            need = need,
            person = person,
            answer = words(&text::one_line(answer), 60, language)
        ),
        None => say!(language, "item-withdrawn", need = need),
    }
}

/// Each part has its share of a message, so that the need, the options and the way to reply always
/// arrive. The background gets whatever they leave.
fn question(question: &Question, gate: bool, reader: &Reader) -> Vec<String> {
    let (language, room) = (reader.language, reader.longest - FRAME - 250);
    let mut lines = vec![format!("👉 {}", words(&question.need, room * 3 / 10, language))];
    let each_option = (room * 4 / 10 / question.options.len().max(1)).saturating_sub(5).min(200);
    lines.extend(
        question
            .options
            .iter()
            .map(|choice| format!("{} — {}", choice.letter, words(&choice.label, each_option, language))),
    );
    let labelled = |id: &str, text: &Option<String>, most: usize| {
        let text = words(text.as_ref()?, most, language);
        let gap = if text.starts_with('\n') { "" } else { " " };
        Some(format!("{}{gap}{text}", language.say(id, &Default::default())))
    };
    let reply = labelled("label-reply", &question.how_to_reply, room / 10);
    let next = labelled("label-next", &question.next_step, room / 20);
    let taken: usize = lines.iter().chain(&reply).chain(&next).map(|line| utf16_len(line) + 1).sum();
    let for_why = room.saturating_sub(taken + 30).min(if gate { room } else { 600 });
    lines.extend(
        labelled(if gate { "label-subject" } else { "label-why" }, &question.why, for_why)
            .into_iter()
            .chain(next)
            .chain(reply),
    );
    lines
}

pub(super) fn sample_reply(wait: &StuckCard, language: Language) -> String {
    let question = wait.ask.as_ref().map(|ask| &ask.question);
    let letter = question.and_then(|question| question.options.first()).map(|choice| choice.letter.clone());
    let word = question.and_then(|question| question.reply_words.first()).map(|word| clip(word, 30));
    letter.or(word).unwrap_or_else(|| say!(language, "your-answer"))
}

/// A button stands for a typed reply to its item, and is checked like one.
pub(super) fn buttons(index: usize, is_list: bool, wait: &StuckCard, reader: &Reader) -> Vec<Button> {
    let Some(Ask { question, .. }) = wait.ask.as_ref().filter(|_| reader.can_reply) else {
        return Vec::new();
    };
    let language = reader.language;
    let number = if is_list { format!("{}. ", index + 1) } else { String::new() };
    let button = |offer: Offer| {
        let label = match offer {
            Offer::Choice(choice) => {
                format!("{} — {}", choice.letter, text::without_ids(&choice.label, language))
            }
            Offer::Word(word) => word.to_owned(),
            Offer::Approve => say!(language, "button-approve"),
            Offer::Reject => say!(language, "button-reject"),
        };
        Button { label: clip(&format!("{number}{label}"), 60), data: format!("{index}:{}", offer.reply()) }
    };
    question.offers(wait.gate).into_iter().map(button).collect()
}

/// The item, counted from 0, and the reply that a button's data stands for.
pub fn read_button(data: &str) -> Option<(usize, String)> {
    let (index, reply) = data.split_once(':')?;
    Some((index.parse().ok()?, reply.replace('\0', "")))
}

pub(super) fn copy(wait: &StuckCard, reader: &Reader) -> String {
    let (language, need) = (reader.language, wait.ask.as_ref().map_or("", |ask| &ask.question.need));
    let waits = say!(language, "copy-waits-on", person = &wait.condition.waiting_on);
    format!("{}\n{}\n{waits} {}", name(wait, language), age(wait, reader), words(need, 600, language))
}

/// A block for each alert, with the notices that it delivers.
pub(super) fn alerts(alerts: &[Owed], reader: &Reader) -> Vec<(Vec<i64>, String)> {
    let mut groups: Vec<(ConditionKind, Vec<Owed>)> = Vec::new();
    for alert @ (_, wait) in alerts.iter().copied() {
        match groups.iter_mut().find(|(kind, _)| *kind == wait.condition.kind) {
            Some((_, group)) => group.push(alert),
            None => groups.push((wait.condition.kind, vec![alert])),
        }
    }
    let mut blocks = Vec::new();
    for (_, group) in groups {
        let (shown, rest) =
            group.split_at(if group.len() > MOST_ALIKE * 2 { MOST_ALIKE } else { group.len() });
        blocks.extend(shown.iter().map(|(id, wait)| (vec![*id], alert(wait, reader))));
        blocks.extend(more(rest, reader));
    }
    blocks
}

/// The block that names the waits for which there is no room, with their notices.
pub(super) fn more(rest: &[Owed], reader: &Reader) -> Option<(Vec<i64>, String)> {
    let title = |(_, wait): &Owed| words(&text::one_line(&wait.card.title), 50, reader.language);
    let titles = fit(&Vec::from_iter(rest.iter().take(30).map(title)).join("; "), LONGEST_MORE - 100);
    let block = say!(reader.language, "alerts-more", count = rest.len(), titles = titles);
    (!rest.is_empty()).then(|| (rest.iter().map(|(id, _)| *id).collect(), block))
}

fn alert(wait: &StuckCard, reader: &Reader) -> String {
    let condition = &wait.condition;
    format!(
        "⚠️ {}\n{}\n{}\n→ {}",
        name(wait, reader.language),
        age(wait, reader),
        fit(&condition.message, 600),
        condition.fix
    )
}

pub(super) fn event(event: &Event, title: &str, language: Language) -> String {
    let detail =
        ["summary", "reason", "error"].iter().find_map(|key| event.payload[key].as_str()).unwrap_or_default();
    let what = say!(language, "news-event", kind = &event.kind, title = text::one_line(title));
    format!("{what} ({})\n{}", event.card_id.as_deref().unwrap_or_default(), text::clip(detail, 600))
        .trim_end()
        .to_owned()
}
