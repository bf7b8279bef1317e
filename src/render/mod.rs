//! Output for a terminal. All text passes through here, and none of it can steer the terminal.

pub mod card;
pub mod pipeline;
pub mod status;

use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use andon_core::error::Attempt;
use andon_core::{Error, Result, Time, text};
use comfy_table::{ContentArrangement, Table, presets};
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::home::Home;

pub fn print(text: &str) -> Result<()> {
    write_out(format!("{}\n", text::inert(text.trim_end_matches('\n'))).as_bytes())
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

/// A table that fits the terminal, or `empty` if there are no rows.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    empty: &str,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| text::inert(&text::one_line(&cell)))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    if table.is_empty() { empty.to_owned() } else { table.trim_fmt() }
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
