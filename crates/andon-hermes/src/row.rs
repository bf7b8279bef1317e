//! Hermes' records, from its database or its JSON. Columns come and go between its releases, so
//! each is read by name and may be missing.

use andon_core::{Error, Result, Time, text};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Seconds would be past the year 5000 from here on, and milliseconds are past 1973.
const FIRST_MILLISECONDS: f64 = 1e11;

/// One card, and all that the source keeps beside it, oldest first.
#[derive(Default)]
pub(crate) struct Task {
    pub row: Row,
    /// None if the source does not say.
    pub parents: Option<Vec<String>>,
    pub comments: Vec<Row>,
    pub events: Vec<Row>,
    pub runs: Vec<Row>,
    pub attachments: Vec<Row>,
    /// Whether Hermes tells a chat about it.
    pub is_followed: bool,
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Row(pub Map<String, Value>);

impl Row {
    /// Text as it was written, unless it is blank. No database of ours can hold a NUL.
    pub fn text(&self, column: &str) -> Option<String> {
        let text = match self.0.get(column)? {
            Value::Null => return None,
            Value::String(text) => text.replace('\0', "\u{fffd}"),
            other => other.to_string(),
        };
        (!text.trim().is_empty()).then_some(text)
    }

    pub fn word(&self, column: &str) -> Option<String> {
        text::filled(self.text(column))
    }

    pub fn number(&self, column: &str) -> Result<Option<i64>> {
        let Some(written) = self.word(column) else { return Ok(None) };
        let whole = written.parse::<f64>().ok().filter(|number| number.fract() == 0.0);
        whole.map(|number| Some(number as i64)).ok_or_else(|| unreadable(column, &written, "a whole number"))
    }

    pub fn flag(&self, column: &str) -> bool {
        self.word(column).is_some_and(|word| word == "1" || word.eq_ignore_ascii_case("true"))
    }

    pub fn time(&self, column: &str) -> Result<Option<Time>> {
        let Some(written) = self.word(column) else { return Ok(None) };
        let expected = "a time in Unix seconds or like 2027-03-01T14:00:00Z";
        read_time(&written).map(Some).ok_or_else(|| unreadable(column, &written, expected))
    }

    /// The database holds JSON as text, and an export holds it as it is.
    pub fn json(&self, column: &str) -> Value {
        match self.0.get(column) {
            Some(Value::String(text)) => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
            other => other.cloned().unwrap_or_default(),
        }
    }
}

fn unreadable(column: &str, written: &str, expected: &str) -> Error {
    Error::invalid(format!("its {column}, \"{}\", is not {expected}", text::clip(written, 80)))
}

/// Seconds, milliseconds or ISO 8601 text. Text with no offset is in UTC.
fn read_time(written: &str) -> Option<Time> {
    let timestamp = if let Ok(number) = written.parse::<f64>() {
        let milliseconds = if number < FIRST_MILLISECONDS { number * 1000.0 } else { number };
        Timestamp::from_millisecond(Some(milliseconds).filter(|count| *count >= 0.0)?.round() as i64).ok()?
    } else if let Ok(exact) = written.parse() {
        exact
    } else {
        TimeZone::UTC.to_ambiguous_timestamp(written.parse::<DateTime>().ok()?).unambiguous().ok()?
    };
    Some(timestamp.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_moment_is_read_in_every_form() {
        for written in [
            "1795003200",
            "1795003200.0",
            "1795003200000",
            "2026-11-18T12:00:00Z",
            "2026-11-18T09:00:00-03:00",
            "2026-11-18 12:00:00",
        ] {
            assert_eq!(read_time(written), Some(Time(1_795_003_200_000)), "{written}");
        }
    }

    #[test]
    fn what_is_not_one_moment_is_refused() {
        for written in ["01/02/2027", "soon", "NaN", "inf", "-5", "1e300"] {
            assert_eq!(read_time(written), None, "{written}");
        }
    }
}
