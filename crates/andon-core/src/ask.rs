//! An ask is a stored question to a person. Agents write it as labelled lines, in English or
//! Portuguese, and this module reads them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::reply::{CONFIRMATIONS, Item};
use crate::{Error, Result, Time, text};

pub const TEMPLATE: &str = "Need: <what the person should do or decide>
Why: <what it holds up>
How to reply: <the word or the kind of answer to send>
Options:                (only for a choice)
A — <first choice>
B — <second choice>";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Question {
    pub need: String,
    pub why: Option<String>,
    pub how_to_reply: Option<String>,
    pub subject: Option<String>,
    pub next_step: Option<String>,
    pub options: Vec<Choice>,
    /// The words that confirm it, taken from `how_to_reply`.
    pub reply_words: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Choice {
    pub letter: String,
    pub label: String,
    /// Whether picking it opens a gate. Only a gate's options say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approves: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ask {
    pub card_id: String,
    /// Counts the card's asks from 1. An answer names the revision that the person saw.
    pub revision: i64,
    pub question: Question,
    pub asked_by: Option<String>,
    pub opened_at: Time,
    pub closed_at: Option<Time>,
    /// Null on a closed ask that was withdrawn rather than answered.
    pub answer: Option<String>,
    pub answered_by: Option<String>,
}

impl Question {
    /// Reads a structured ask, or gives the names of the required fields that it lacks.
    pub fn parse(reason: &str) -> Result<Self, Vec<&'static str>> {
        let mut fields = Fields::default();
        text::normalise(reason).lines().for_each(|line| fields.read(line.trim()));
        let [need, why, how_to_reply, subject, next_step] = fields
            .values
            .map(|values| values.into_iter().find(|value| !value.is_empty() && !text::is_placeholder(value)));
        let required = [("need", &need), ("why", &why), ("how_to_reply", &how_to_reply)];
        let missing: Vec<_> =
            required.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| *name).collect();
        if !missing.is_empty() {
            return Err(missing);
        }
        let reply_words = reply_words(how_to_reply.as_deref().unwrap_or_default());
        let (need, options) = (need.unwrap_or_default(), fields.options);
        Ok(Self { need, why, how_to_reply, subject, next_step, options, reply_words })
    }

    /// An agent's ask, which must be structured.
    pub fn from_agent(reason: &str) -> Result<Self> {
        Self::parse(reason).map_err(|missing| {
            let missing = missing.join(", ").replace('_', " ");
            Error::invalid(format!("a person can't act on this block, because it lacks: {missing}"))
                .hint(format!("Block again with a reason in this form, one field on each line:\n{TEMPLATE}"))
        })
    }

    /// An ask in whatever words it came. With no reason, or only a program's marker, it is worded
    /// from the card's title.
    pub fn from_anyone(reason: &str, title: &str) -> Self {
        let reason = reason.trim();
        let is_marker = reason.is_empty() || (reason.contains('_') && !reason.contains(' '));
        let need = if is_marker { title } else { reason }.to_owned();
        Self::parse(reason).unwrap_or(Self { need, ..Self::default() })
    }

    /// The replies that a button can stand for.
    pub fn offers(&self, is_gate: bool) -> Vec<Offer<'_>> {
        if !self.options.is_empty() {
            return self.options.iter().map(Offer::Choice).collect();
        }
        if Item::new(self, is_gate).needs_approval() {
            return vec![Offer::Approve, Offer::Reject];
        }
        // The board's own ask lists its word in every language.
        let how = self.how_to_reply.as_deref().unwrap_or_default().to_lowercase();
        let words = self.reply_words.iter().filter(|word| how.contains(*word) && word.len() <= 50);
        words.take(3).map(|word| Offer::Word(word)).collect()
    }

    pub fn choice(&self, letter: &str) -> Option<&Choice> {
        self.options.iter().find(|choice| choice.letter == letter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Offer<'a> {
    Choice(&'a Choice),
    Word(&'a str),
    Approve,
    Reject,
}

impl<'a> Offer<'a> {
    /// What a person would type for it.
    pub fn reply(self) -> &'a str {
        match self {
            Self::Choice(choice) => &choice.letter,
            Self::Word(word) => word,
            Self::Approve => "approve",
            Self::Reject => "reject",
        }
    }
}

/// A field that holds text. The order is that of [`Fields::values`].
#[derive(Clone, Copy)]
enum Field {
    Need,
    Why,
    HowToReply,
    Subject,
    NextStep,
}

/// What a line without a label belongs to.
#[derive(Clone, Copy, Default)]
enum Section {
    #[default]
    Prose,
    Value(Field),
    Options,
}

#[derive(Default)]
struct Fields {
    /// Every value given for each field. The first filled one stands.
    values: [Vec<String>; 5],
    options: Vec<Choice>,
    section: Section,
}

impl Fields {
    fn read(&mut self, line: &str) {
        let Some((section, value)) = labelled(line) else {
            return self.continue_with(line);
        };
        self.section = match section {
            Section::Options if !self.options.is_empty() => Section::Prose,
            section => section,
        };
        if let Section::Value(field) = section {
            self.values[field as usize].push(String::new());
        }
        if !value.is_empty() && (matches!(section, Section::Value(_)) || choice(value).is_some()) {
            self.continue_with(value);
        }
    }

    fn continue_with(&mut self, line: &str) {
        match self.section {
            Section::Value(field) => match self.values[field as usize].last_mut() {
                Some(value) if value.is_empty() && !line.is_empty() => value.push_str(line),
                Some(value) if !line.is_empty() => value.extend([" ", line]),
                _ => self.section = Section::Prose,
            },
            Section::Options if !line.is_empty() => match choice(line) {
                Some(new) if self.options.iter().any(|known| known.letter == new.letter) => {}
                Some(new) if text::is_placeholder(&new.label) => {}
                Some(new) => self.options.push(new),
                None => self.section = Section::Prose,
            },
            Section::Options | Section::Prose => {}
        }
    }
}

fn labelled(line: &str) -> Option<(Section, &str)> {
    let (label, value) = without_list_marker(line).split_once(':')?;
    let section = match text::fold(&text::one_line(label.trim_matches(['*', '_', ' ']))).as_str() {
        "need" | "preciso" => Section::Value(Field::Need),
        "why" | "por que" | "porque" => Section::Value(Field::Why),
        "how to reply" | "reply" | "como responder" => Section::Value(Field::HowToReply),
        "subject" | "assunto" => Section::Value(Field::Subject),
        "next step" | "proximo passo" => Section::Value(Field::NextStep),
        "options" | "opcoes" => Section::Options,
        _ => return None,
    };
    let bold_is_open = label.starts_with(['*', '_']) && !label.ends_with(['*', '_']);
    Some((section, if bold_is_open { value.trim_start_matches(['*', '_']) } else { value }.trim()))
}

fn without_list_marker(line: &str) -> &str {
    match line.split_once(char::is_whitespace) {
        Some(("-" | "*" | "+" | "•", rest)) => rest.trim_start(),
        Some((number, rest)) if number.strip_suffix(['.', ')']).is_some_and(|n| n.parse::<u8>().is_ok()) => {
            rest.trim_start()
        }
        _ => line,
    }
}

fn choice(line: &str) -> Option<Choice> {
    let mut chars = without_list_marker(line).trim_start_matches('*').chars();
    let letter = chars.next().filter(char::is_ascii_alphabetic)?;
    let rest = chars.as_str().trim_start_matches('*').trim_start();
    let label =
        ["—", "–", "−", "--", "- ", ":", ")", ". "].iter().find_map(|mark| rest.strip_prefix(mark))?;
    let label = label.trim_start_matches('*').trim();
    (!label.is_empty()).then(|| Choice {
        letter: letter.to_ascii_uppercase().to_string(),
        label: label.to_owned(),
        approves: None,
    })
}

fn reply_words(how_to_reply: &str) -> Vec<String> {
    const VERBS: &[&str] = &[
        "reply",
        "answer",
        "say",
        "type",
        "write",
        "send",
        "responda",
        "responder",
        "responde",
        "diga",
        "digite",
        "escreva",
        "envie",
    ];
    let line = how_to_reply.to_lowercase();
    let is_word = |word: &&str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '-');
    let bare = |word| str::trim_matches(word, |c: char| !c.is_alphanumeric());

    let mut words: Vec<&str> =
        line.split(['"', '“', '”', '«', '»', '`']).skip(1).step_by(2).find(is_word).into_iter().collect();
    for part in line.split(['/', ',', ';']) {
        let part: Vec<&str> = part.split_whitespace().map(bare).collect();
        for piece in part.split(|word| matches!(*word, "or" | "ou")) {
            match piece {
                [verb, word] if VERBS.contains(verb) => words.push(word),
                [word] => words.push(word),
                _ => {}
            }
        }
    }
    if words.is_empty() {
        words.extend(line.split_whitespace().next().map(bare).filter(|word| CONFIRMATIONS.contains(word)));
    }
    let mut seen = std::collections::HashSet::new();
    words.into_iter().filter(|word| is_word(word) && seen.insert(*word)).map(str::to_owned).collect()
}
