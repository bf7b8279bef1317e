//! What a worker prints, held until the board has it. Memory stays bounded however much that is.

use std::sync::{Mutex, MutexGuard, PoisonError};

use andon_core::{limits, text};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// The most that one request to the board carries.
const MOST_UNSENT: usize = 4 * 1024 * 1024;

pub(crate) struct Output {
    secrets: Vec<String>,
    limit: usize,
    text: Mutex<Text>,
}

#[derive(Default)]
struct Text {
    unsent: String,
    last: String,
}

impl Output {
    pub fn new(secrets: Vec<String>, limit: usize) -> Self {
        Self { secrets, limit: limit.min(MOST_UNSENT), text: Mutex::default() }
    }

    /// Adds to the log, and gives the text as it stands there, without secrets.
    pub fn add(&self, line: &str) -> String {
        let line = self.mask(line);
        let mut text = self.text();
        append(&mut text.unsent, &line, self.limit);
        append(&mut text.last, &line, limits::OUTPUT_TAIL);
        line
    }

    pub fn mask(&self, text: &str) -> String {
        self.secrets
            .iter()
            .fold(text.replace('\0', "\u{fffd}"), |text, secret| text.replace(secret, "[secret]"))
    }

    /// How many bytes the board has yet to get.
    pub fn unsent(&self) -> usize {
        self.text().unsent.len()
    }

    /// Takes up to `most` bytes of it.
    pub fn take_unsent(&self, most: usize) -> String {
        let unsent = &mut self.text().unsent;
        unsent.drain(..unsent.floor_char_boundary(most)).collect()
    }

    /// Takes back text that could not be sent.
    pub fn put_back(&self, mut earlier: String) {
        let mut text = self.text();
        append(&mut earlier, &text.unsent, self.limit);
        text.unsent = earlier;
    }

    pub fn last(&self) -> String {
        self.text().last.clone()
    }

    fn text(&self) -> MutexGuard<'_, Text> {
        self.text.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reads until every process has closed the stream.
pub(crate) async fn read_lines(stream: impl AsyncRead + Unpin, longest: u64, mut take: impl FnMut(&str)) {
    let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
    while (&mut stream).take(longest).read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
        take(&String::from_utf8_lossy(&line));
        line.clear();
    }
}

/// Cuts only at twice the limit, so that the cost of cutting is spread over many lines.
pub(crate) fn append(kept: &mut String, new: &str, limit: usize) {
    kept.push_str(new);
    if kept.len() > 2 * limit {
        *kept = text::tail(kept, limit).to_owned();
    }
}
