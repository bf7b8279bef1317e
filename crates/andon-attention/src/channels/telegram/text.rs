//! Telegram's limits on text, and what it finds in text that has no markup.

/// In UTF-16 units, like every length here.
pub const LONGEST_TEXT: usize = 4096;
pub(super) const LONGEST_CAPTION: usize = 1024;

/// Invisible, and dropped by `andon_core::text::normalise` if a person pastes it back.
const WORD_JOINER: char = '\u{2060}';

pub fn utf16_len(text: &str) -> usize {
    text.encode_utf16().count()
}

/// At most `most` UTF-16 units, with a mark where the rest was cut.
pub fn clip(text: &str, most: usize) -> String {
    crate::channels::cut(text, most, char::len_utf16)
}

/// Text that reads the same, but forms no @mention and no /command.
///
/// Mail addresses, links and paths such as /etc/hosts form neither, and are left fit to copy. Cut
/// the text first, since a cut path can become a command.
pub fn disarm(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for word in text.split_inclusive(char::is_whitespace) {
        let is_link = word.starts_with("https://") || word.starts_with("http://");
        for (at, c) in word.char_indices() {
            let (before, after) = (&word[..at], &word[at + c.len_utf8()..]);
            let opens = || !before.ends_with(in_name) && after.starts_with(in_name);
            let in_path = || before.ends_with('/') || after.trim_start_matches(in_name).starts_with('/');
            match c {
                '@' if is_link && before.ends_with('/') => safe.push_str("%40"),
                '@' if opens() => safe.extend([c, WORD_JOINER]),
                '/' if opens() && !in_path() => safe.extend([c, WORD_JOINER]),
                _ => safe.push(c),
            }
        }
    }
    safe
}

fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_and_commands_are_broken_invisibly() {
        let text = "@sponsor, (@ops) a/@bob\n/start /new@mock_bot 页/status";
        let safe = disarm(text);
        assert_eq!(
            safe.replace(WORD_JOINER, "|"),
            "@|sponsor, (@|ops) a/@|bob\n/|start /|new@mock_bot 页/|status"
        );
        assert_eq!(disarm(&safe), safe);
        assert_eq!(andon_core::text::normalise(&safe), text);
    }

    #[test]
    fn addresses_links_and_paths_stay_fit_to_copy() {
        let text = "ana@example.test https://example.test/a/b /etc/hosts and/or 1 / 2 @ 3";
        assert_eq!(disarm(text), text);
        assert_eq!(disarm("https://example.test/@ana"), "https://example.test/%40ana");
    }

    #[test]
    fn an_emoji_counts_twice_and_is_never_split() {
        assert_eq!(utf16_len("é😀"), 3);
        assert_eq!(clip("😀😀", 4), "😀😀");
        assert_eq!(clip("😀😀!", 4), "😀…");
    }
}
