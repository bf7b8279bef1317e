//! Small operations on text that people and agents wrote.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::catalog::Language;

/// Lower case without accents: the form in which words are compared.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect()
}

/// The same text however a keyboard or an editor encoded it: NFKC, without invisible marks.
pub fn normalise(text: &str) -> String {
    let invisible = |c: &char| {
        matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{20e3}' | '\u{fe0e}' | '\u{fe0f}' | '\u{feff}')
            || reorders(*c)
    };
    text.nfkc().filter(|c| !invisible(c)).collect()
}

fn reorders(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text that can't steer a terminal: control characters other than newline and tab become `�`.
pub fn inert(text: &str) -> String {
    let steers = |c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c);
    text.replace("\r\n", "\n").chars().map(|c| if steers(c) { '\u{fffd}' } else { c }).collect()
}

/// The first `most` characters, with a mark where the rest was cut.
pub fn clip(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// The last `most` bytes or just under, starting on a whole character.
pub fn tail(text: &str, most: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(most))..]
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Text for a person on a phone, to whom a card's id means nothing.
pub fn without_ids(text: &str, language: Language) -> String {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let replace = |piece: &str| {
        let word = piece.trim_end_matches(|c| !in_word(c));
        match word.starts_with("t_") && crate::card::card_id(word).is_ok() {
            true => format!("{}{}", say!(language, "a-card"), &piece[word.len()..]),
            false => piece.to_owned(),
        }
    };
    text.split_inclusive(|c| !in_word(c)).map(replace).collect()
}

/// The text as one word for a shell, which reads nothing in it.
pub fn shell_word(text: &str) -> String {
    match !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', "'\\''")),
    }
}

/// Trimmed text, or nothing if it is blank.
pub fn filled(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Whether the text is only a `<placeholder>` copied from a template.
pub fn is_placeholder(text: &str) -> bool {
    text.strip_prefix('<')
        .and_then(|rest| rest.strip_suffix('>'))
        .is_some_and(|inner| !inner.contains(['<', '>']))
}

/// The known word that `typed` was most likely meant to be.
pub fn nearest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed = fold(&clip(typed, 80));
    let scored = known.iter().map(|word| (strsim::normalized_damerau_levenshtein(&typed, word), *word));
    scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
}

/// The words by which text is indexed and searched. Doing this here, rather than in each
/// database, makes both find the same cards. Chinese and Japanese characters count as a word each.
pub fn search_words(text: &str) -> Vec<String> {
    let stands_alone = |c: char| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}');
    let mut spaced = String::with_capacity(text.len());
    for c in fold(text).chars() {
        match c {
            _ if stands_alone(c) => spaced.extend([' ', c, ' ']),
            _ if c.is_alphanumeric() => spaced.push(c),
            _ => spaced.push(' '),
        }
    }
    let mut words: Vec<&str> =
        spaced.split_whitespace().map(|word| &word[..word.floor_char_boundary(64)]).collect();
    words.sort_unstable();
    words.dedup();
    words.into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_cannot_reach_a_terminal() {
        assert_eq!(inert("a\x1b[2Jb\r\nc\rd\u{202e}e\tf"), "a�[2Jb\nc�d�e\tf");
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(clip("ação!", 4), "açã…");
        assert_eq!(clip("ação", 4), "ação");
        assert_eq!(tail("ação", 4), "ão");
    }

    #[test]
    fn search_ignores_case_accents_and_punctuation() {
        assert_eq!(
            search_words("Übersicht: the \"PAGE\", the 页面"),
            ["page", "the", "ubersicht", "面", "页"]
        );
    }
}
