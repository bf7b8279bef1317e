//! Reads what a person typed in reply to one ask, or to a numbered list of them.

use crate::ask::Question;
use crate::catalog::Language;
use crate::text;

pub(crate) const CONFIRMATIONS: &[&str] = &[
    "feito",
    "conectei",
    "validado",
    "liguei",
    "ok",
    "aprovado",
    "pronto",
    "done",
    "connected",
    "validated",
    "approved",
];
const APPROVALS: &[&str] = &["approve", "approved", "aprovo", "aprovado"];
const REJECTIONS: &[&str] = &["reject", "rejected", "rejeito", "rejeitar", "rejeitado", "reprovado"];
const REFUSALS: &[&str] = &["no", "nao", "deny", "cancel", "stop", "wait", "hold", "cancelar"];
const NEGATIONS: &[&str] = &["nao", "negativo", "not", "nope", "never"];

/// What a reply is read against.
#[derive(Clone, Debug, Default)]
pub struct Item {
    pub options: Vec<String>,
    pub reply_words: Vec<String>,
    pub gate: bool,
}

impl Item {
    pub fn new(question: &Question, gate: bool) -> Self {
        let options = question.options.iter().map(|choice| choice.letter.clone()).collect();
        Self { options, reply_words: question.reply_words.clone(), gate }
    }

    /// Whether only an explicit approval ends the wait.
    pub fn needs_approval(&self) -> bool {
        self.gate || self.reply_words.iter().any(|word| APPROVALS.contains(&text::fold(word).as_str()))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// One of the listed letters.
    Option(String),
    Confirm,
    /// Free text that answers the question.
    Answer,
    /// Only a comment. The ask stays open.
    NotYet,
    /// A refusal to approve, with its reason.
    Reject(String),
    /// It can't be told which option was meant, so the person is asked again.
    Unclear,
}

/// One line of a reply: the item that it names, counted from 0, and the text after the number.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub item: usize,
    pub text: String,
    pub meaning: Meaning,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// Not a reply to the asks at all.
    Ignore,
    /// It can't be told which item was meant.
    WhichItem,
    Lines(Vec<Line>),
}

/// Reads a reply to a message that listed `items`. The live `panel` takes numbered replies only.
pub fn read(reply: &str, items: &[Item], panel: bool, language: Language) -> Reading {
    let normalised = text::normalise(reply);
    let whole = unquoted(normalised.trim());
    if whole.is_empty() || items.is_empty() {
        return Reading::Ignore;
    }
    let line = |item: usize, text: &str| Line {
        item,
        text: text.to_owned(),
        meaning: meaning(text, &items[item], language),
    };
    let only_one = items.len() == 1 && !panel;
    let numbered_lines = numbered_lines(whole, items.len());
    if numbered_lines.len() > 1 {
        return Reading::Lines(numbered_lines.iter().map(|(item, text)| line(*item, text)).collect());
    }
    match numbered(whole) {
        // In "1 hour is enough" the number may be part of the answer, so it is kept.
        Some(start)
            if (1..=items.len()).contains(&start.number)
                && !start.punctuated
                && snooze(start.rest).is_none()
                && meaning(start.rest, &items[start.number - 1], language) == Meaning::Answer
                && start.rest.contains(' ') =>
        {
            Reading::Lines(vec![Line { text: whole.to_owned(), ..line(start.number - 1, start.rest) }])
        }
        Some(start) if (1..=items.len()).contains(&start.number) => {
            Reading::Lines(vec![line(start.number - 1, start.rest)])
        }
        Some(start) if start.punctuated || !only_one => Reading::WhichItem,
        // Nothing was taken off the front, so the answer can be kept exactly as it was typed.
        _ if only_one => Reading::Lines(vec![Line { text: reply.trim().to_owned(), ..line(0, whole) }]),
        _ if panel => Reading::Ignore,
        _ => Reading::WhichItem,
    }
}

/// Splits a reply at each line that names another item. Other lines stay with the one above.
fn numbered_lines(reply: &str, count: usize) -> Vec<(usize, String)> {
    let mut found: Vec<(usize, String)> = Vec::new();
    for line in reply.lines() {
        let start = numbered(line.trim()).filter(|start| {
            (1..=count).contains(&start.number) && found.iter().all(|(item, _)| item + 1 != start.number)
        });
        match (start, found.last_mut()) {
            (Some(start), _) => found.push((start.number - 1, start.rest.to_owned())),
            (None, Some((_, text))) => text.extend(["\n", line]),
            (None, None) => break,
        }
    }
    found
}

struct Numbered<'a> {
    number: usize,
    /// Whether a dash, colon, dot or bracket follows the number, rather than only a space.
    punctuated: bool,
    rest: &'a str,
}

fn numbered(text: &str) -> Option<Numbered<'_>> {
    let after = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &text[..text.len() - after.len()];
    let number = digits.parse().ok().filter(|_| digits.len() <= 4)?;
    let spaced = after.trim_start();
    let dashless = spaced.trim_start_matches(['-', '—', '–', '−']);
    let separated =
        if dashless.len() < spaced.len() { Some(dashless) } else { spaced.strip_prefix([':', '.', ')']) };
    match separated {
        // "1.5 GB" and "1:30" name no item.
        Some(rest) if rest.starts_with(|c: char| c.is_ascii_digit()) => None,
        Some(rest) => Some(Numbered { number, punctuated: true, rest: rest.trim() }),
        None if after.is_empty() || spaced.len() < after.len() => {
            Some(Numbered { number, punctuated: false, rest: spaced })
        }
        None => None,
    }
}

fn unquoted(text: &str) -> &str {
    let inner = text
        .strip_prefix(['"', '“', '\'', '‘', '«'])
        .and_then(|rest| rest.strip_suffix(['"', '”', '\'', '’', '»']));
    inner.map_or(text, str::trim)
}

/// The time that a reply such as "snooze 2h" or "adiar até amanhã 9:00" names, as it was typed.
pub fn snooze(text: &str) -> Option<String> {
    let folded = text::fold(&text::normalise(text));
    let (verb, rest) = folded.trim().split_once(' ').unwrap_or((folded.trim(), ""));
    let time = ["until ", "till ", "for ", "ate ", "por "]
        .iter()
        .find_map(|word| rest.strip_prefix(word))
        .unwrap_or(rest);
    matches!(verb, "snooze" | "adiar" | "adie").then(|| time.trim_end_matches(['.', '!']).to_owned())
}

/// What `text`, without any item number, says about one item.
pub fn meaning(text: &str, item: &Item, language: Language) -> Meaning {
    let normalised = text::normalise(text);
    let text = unquoted(normalised.trim());
    let folded = text::fold(text);
    if text.is_empty() || text::is_placeholder(text) {
        return Meaning::Unclear;
    }
    let own_words: Vec<String> = item.reply_words.iter().map(|word| text::fold(word)).collect();
    let needs_approval = item.needs_approval();
    let word = if needs_approval { without_assent_marks(&folded) } else { without_trailing_marks(&folded) };

    if word.len() == 1 && word.chars().all(|c| c.is_ascii_alphabetic()) {
        let letter = word.to_uppercase();
        if item.options.contains(&letter) {
            return Meaning::Option(letter);
        } else if !item.options.is_empty() || !own_words.iter().any(|own| own == word) {
            return Meaning::Unclear;
        }
    }
    let is_own = own_words.iter().any(|own| own == word);
    let confirms = is_own || CONFIRMATIONS.contains(&word);
    if !item.options.is_empty()
        && (names_several_letters(&folded) || (confirms && !REJECTIONS.contains(&word)))
    {
        return Meaning::Unclear;
    }
    match needs_approval {
        true if REJECTIONS.contains(&first_word(&folded)) => Meaning::Reject(after_first_word(text)),
        true if APPROVALS.contains(&word) && !item.options.is_empty() => Meaning::Unclear,
        true if APPROVALS.contains(&word) || (is_own && !REFUSALS.contains(&word)) => Meaning::Confirm,
        true => Meaning::NotYet,
        false if confirms => Meaning::Confirm,
        false if negates(&folded, language) => Meaning::NotYet,
        false => Meaning::Answer,
    }
}

/// Drops closing punctuation and emoji, but not a question mark, which changes the meaning.
fn without_trailing_marks(text: &str) -> &str {
    text.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '?')
}

/// Drops only the marks that can't turn an approval into something else.
fn without_assent_marks(text: &str) -> &str {
    text.trim_end_matches(|c| {
        matches!(c, ' ' | '.' | '!' | ')' | '✅' | '👍' | '🚀' | '🎉' | '\u{1f3fb}'..='\u{1f3ff}')
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn first_word(text: &str) -> &str {
    words(text).next().unwrap_or_default()
}

fn after_first_word(text: &str) -> String {
    let rest =
        text.trim_start_matches(|c: char| !c.is_alphanumeric()).trim_start_matches(char::is_alphanumeric);
    rest.trim_start_matches([' ', '\n', ',', '.', ';', ':', '!', '-', '—', '–']).to_owned()
}

fn names_several_letters(text: &str) -> bool {
    let letters: Vec<&str> = words(text).filter(|word| !matches!(*word, "or" | "ou" | "and")).collect();
    letters.len() > 1
        && letters.iter().all(|word| word.len() == 1 && word.chars().all(|c| c.is_ascii_alphabetic()))
}

fn negates(text: &str, language: Language) -> bool {
    match first_word(text) {
        "ainda" => words(text).nth(1) == Some("nao"),
        // In Portuguese "no" is also "in the", as in "no servidor".
        "no" if language != Language::English => {
            without_trailing_marks(text) == "no"
                || text.strip_prefix("no").is_some_and(|rest| rest.starts_with([',', '.', ';', ':', '!']))
        }
        word => word == "no" || NEGATIONS.contains(&word),
    }
}
