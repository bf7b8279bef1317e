//! Moments and lengths of time, both in whole milliseconds, and the ways people type them.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

use crate::{Error, Result, text};

/// A moment, written in RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub i64);

impl Time {
    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX)
    }

    /// As a person in `zone` would read it, to the minute.
    pub fn local(self, zone: &TimeZone) -> String {
        self.timestamp().to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M %Z").to_string()
    }

    /// Reads "2h", "tomorrow 9:00", "friday", "17:30", a date, a date and time, or RFC 3339.
    pub fn read(typed: &str, now: Time, zone: &TimeZone) -> Result<Time> {
        let typed = text::one_line(&text::normalise(typed));
        if let Ok(exact) = typed.parse::<Timestamp>() {
            return Ok(exact.into());
        }
        let lower = typed.to_lowercase();
        let length = lower.strip_prefix("in ").unwrap_or(&lower);
        if let (true, Ok(period)) = (length.ends_with(char::is_alphabetic), length.parse::<Period>()) {
            return Ok(now + period);
        }
        let today = now.timestamp().to_zoned_datetime(zone.clone()).datetime();
        let local = read_local(&lower, today).ok_or_else(|| {
            Error::invalid(format!("can't tell what time \"{}\" is", text::clip(&typed, 80)))
                .hint("Write it like 2h, 17:30, \"tomorrow 9:00\", 2027-03-01 or \"2027-03-01 14:00\".")
        })?;
        zone.to_ambiguous_timestamp(local).unambiguous().map(Time::from).map_err(|_| {
            Error::invalid(format!("the clocks change around {local}, so it is not one moment"))
                .hint("Add the offset from UTC, as in 2027-03-28T02:30+01:00.")
        })
    }
}

fn read_local(typed: &str, now: DateTime) -> Option<DateTime> {
    if let Some(clock) = read_clock(typed) {
        let day = if clock > now.time() { now.date() } else { now.date().tomorrow().ok()? };
        return Some(day.to_datetime(clock));
    }
    if let Ok(local) = typed.parse::<DateTime>() {
        return Some(local);
    }
    // The day is the words up to some space, and the rest is the time.
    let splits = typed.match_indices(' ').map(|(at, _)| (&typed[..at], &typed[at + 1..]));
    splits.chain([(typed, "0:00")]).find_map(|(day, clock)| {
        let clock = read_clock(clock.strip_prefix("at ").unwrap_or(clock))?;
        Some(read_day(&text::fold(day).replace(',', ""), now.date())?.to_datetime(clock))
    })
}

fn read_day(typed: &str, today: Date) -> Option<Date> {
    let is_named =
        |day: &Date| ["%A", "%a"].iter().any(|form| day.strftime(form).to_string().to_lowercase() == typed);
    match typed {
        "today" | "hoje" => Some(today),
        "tomorrow" | "amanha" => today.tomorrow().ok(),
        // Year first only: 01/02/2027 is two different days in two countries.
        _ if typed.find(['-', '/', '.']) == Some(4) => {
            Date::strptime("%Y-%m-%d", typed.replace(['/', '.'], "-")).ok()
        }
        // Six days only: on a Friday, "friday" may be today or a week away.
        _ => today.series(Span::new().days(1)).skip(1).take(6).find(is_named).or_else(|| {
            let forms = ["%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"];
            forms.iter().filter_map(|form| Date::strptime(form, typed).ok()).find(|day| day.year() > 999)
        }),
    }
}

/// Reads a time of day, such as "9:00", "17:30:15" or "9am".
pub fn read_clock(typed: &str) -> Option<jiff::civil::Time> {
    let typed = typed.replace(' ', "");
    ["%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p"]
        .iter()
        .find_map(|form| jiff::civil::Time::strptime(form, &typed).ok())
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_millisecond())
    }
}

impl Add<Period> for Time {
    type Output = Time;

    fn add(self, period: Period) -> Time {
        Time(self.0.saturating_add(period.0))
    }
}

impl Sub<Period> for Time {
    type Output = Time;

    fn sub(self, period: Period) -> Time {
        Time(self.0.saturating_sub(period.0))
    }
}

impl Sub for Time {
    type Output = Period;

    /// How long after `earlier` this is; zero if it is not after it.
    fn sub(self, earlier: Time) -> Period {
        Period(self.0.saturating_sub(earlier.0).max(0))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse::<Timestamp>().map(Time::from).map_err(de::Error::custom)
    }
}

/// A length of time, written like "30m", "2h" or "7d", or as plain seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Period(pub i64);

impl Period {
    const LONGEST: Period = Period::days(3650);

    pub const fn seconds(count: i64) -> Self {
        Self(count.saturating_mul(1000))
    }

    pub const fn minutes(count: i64) -> Self {
        Self::seconds(count.saturating_mul(60))
    }

    pub const fn hours(count: i64) -> Self {
        Self::minutes(count.saturating_mul(60))
    }

    pub const fn days(count: i64) -> Self {
        Self::hours(count.saturating_mul(24))
    }

    pub fn as_seconds(self) -> i64 {
        self.0 / 1000
    }

    pub fn times(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor))
    }

    /// Cut down to its largest unit, for showing an age.
    pub fn rough(self) -> Self {
        let units = [Self::days(1), Self::hours(1), Self::minutes(1)];
        let unit = units.into_iter().find(|unit| self >= *unit).unwrap_or(Self::seconds(1));
        unit.times(self.0 / unit.0)
    }
}

impl From<Period> for std::time::Duration {
    fn from(period: Period) -> Self {
        Self::from_millis(period.0.max(0).unsigned_abs())
    }
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let written = match typed.trim().to_lowercase().as_str() {
            "hourly" => "1h".to_owned(),
            "daily" => "1d".to_owned(),
            "weekly" => "7d".to_owned(),
            seconds if seconds.bytes().all(|byte| byte.is_ascii_digit()) => format!("{seconds}s"),
            other => other.to_owned(),
        };
        let span =
            written.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        let period = span.ok().and_then(|length| i64::try_from(length.as_millis()).ok()).map(Period);
        period.filter(|period| (Period(0)..=Self::LONGEST).contains(period)).ok_or_else(|| {
            Error::invalid(format!("\"{}\" is not a length of time", text::clip(typed, 80)))
                .hint("Write it like 90s, 30m, 2h or 7d, up to ten years.")
        })
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(Self::days(1), "d"), (Self::hours(1), "h"), (Self::minutes(1), "m")];
        match units.into_iter().find(|(unit, _)| self >= unit && self.0 % unit.0 == 0) {
            Some((unit, letter)) => write!(f, "{}{letter}", self.0 / unit.0),
            None => write!(f, "{}s", self.as_seconds()),
        }
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a length of time, such as \"30m\"")]
        enum Written {
            Seconds(i64),
            Text(String),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Seconds(seconds) => seconds.to_string(),
            Written::Text(text) => text,
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(typed: &str) -> Result<String> {
        let now = "2027-01-02T10:00:00Z".parse::<Timestamp>().unwrap().into();
        let lisbon = TimeZone::posix("WET0WEST,M3.5.0/1,M10.5.0").unwrap();
        Time::read(typed, now, &lisbon).map(|time| time.timestamp().to_string())
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        for (typed, meant) in [
            ("2h", "2027-01-02T12:00:00Z"),
            ("in 3 days", "2027-01-05T10:00:00Z"),
            ("17:30", "2027-01-02T17:30:00Z"),
            ("9:00", "2027-01-03T09:00:00Z"),
            ("Tomorrow 9am", "2027-01-03T09:00:00Z"),
            ("amanhã 9:00", "2027-01-03T09:00:00Z"),
            ("Friday at 9 am", "2027-01-08T09:00:00Z"),
            ("1 March 2027", "2027-03-01T00:00:00Z"),
            ("Mar 1, 2027 14:00", "2027-03-01T14:00:00Z"),
            ("2027-07-01", "2027-06-30T23:00:00Z"),
            ("2027/7/1 14:00", "2027-07-01T13:00:00Z"),
            ("2027-07-01T14:00:00+02:00", "2027-07-01T12:00:00Z"),
        ] {
            assert_eq!(read(typed).unwrap(), meant, "{typed}");
        }
    }

    #[test]
    fn ambiguous_times_are_refused() {
        for typed in [
            "01/02/2027",
            "9",
            "soon",
            "saturday",
            "next friday",
            "1 March 27",
            "March 1 9:00",
            "2027-10-31 01:30",
            "2027-03-28 01:30",
            "",
        ] {
            assert!(read(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn periods_take_units_words_and_plain_seconds() {
        for (typed, shown) in
            [("90", "90s"), ("30M", "30m"), ("1h 30m", "90m"), ("weekly", "7d"), ("0s", "0s")]
        {
            assert_eq!(typed.parse::<Period>().unwrap().to_string(), shown);
        }
        assert!("-5m".parse::<Period>().is_err());
        assert!("1 month".parse::<Period>().is_err());
    }
}
