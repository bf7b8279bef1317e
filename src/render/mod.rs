//! Output for a terminal. All text passes through here, and none of it can steer the terminal.

pub mod card;
pub mod pipeline;
pub mod status;
mod table;

use std::borrow::Cow;
use std::io::{ErrorKind, Write};
use std::sync::OnceLock;
use std::time::Duration;

use andon_core::error::Attempt;
use andon_core::{Error, Result, Time, text};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::tz::TimeZone;
use serde::Serialize;

pub use self::table::table;
use crate::home::Home;

pub fn print(text: &str) -> Result<()> {
    write_out(format!("{}\n", text::inert(text.trim_end_matches('\n'))).as_bytes())
}

pub type Styled = (console::Style, String);

/// In colour on a terminal, unless `NO_COLOR` is set. It adds no line end.
pub fn print_styled(parts: &[Styled]) -> Result<()> {
    let styled = parts.iter().map(|(style, words)| style.apply_to(text::inert(words)).to_string());
    write_out(styled.collect::<String>().as_bytes())
}

pub fn print_json(data: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_vec_pretty(data).trying("write JSON")?;
    json.push(b'\n');
    write_out(&json)
}

pub fn write_out(bytes: &[u8]) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(141),
        result => result.trying("write the output"),
    }
}

/// A remark on standard error, which keeps standard output to the result.
pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::inert(text));
}

pub fn complain(error: &Error) {
    note(&format!("error: {}", error.message));
    error.hint.iter().for_each(|hint| note(hint));
}

/// Shows on a terminal that something is going on, until it is dropped.
pub fn spinner(doing: impl Into<Cow<'static, str>>) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(doing).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}

pub fn progress_bar(unit: &str) -> ProgressBar {
    // indicatif draws on standard error, and only if that is a terminal.
    let style =
        ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {{human_pos}}/{{human_len}} {unit}"));
    ProgressBar::no_length()
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

pub fn age(since: Time) -> String {
    (crate::args::now() - since).rough().to_string()
}

pub fn local(time: Time) -> String {
    time.local(&zone())
}

/// The zone that this machine's settings give their owner, or else the system's.
pub fn zone() -> TimeZone {
    static ZONE: OnceLock<TimeZone> = OnceLock::new();
    let of_owner =
        || Home::find()?.settings().map(|settings| settings.zone_of(&settings.waits.default_owner).clone());
    ZONE.get_or_init(|| of_owner().unwrap_or_else(|_| TimeZone::system())).clone()
}

pub fn indent(text: &str, by: usize) -> String {
    Vec::from_iter(text.lines().map(|line| format!("{:by$}{line}", ""))).join("\n")
}
