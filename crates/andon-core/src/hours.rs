//! A person's time zone and quiet hours.

use jiff::civil;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de};

use crate::time::read_clock;
use crate::{Time, text};

/// A time zone, written as its IANA name.
#[derive(Clone, Debug)]
pub struct Zone(pub TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let unknown =
            |_| de::Error::custom(format!("unknown time zone \"{name}\"; write it like \"Europe/Lisbon\""));
        TimeZone::get(name.trim()).map(Self).map_err(unknown)
    }
}

/// The part of each day in which a person gets no reminders, written like "22:00-07:00".
#[derive(Clone, Copy, Debug)]
pub struct QuietHours {
    from: civil::Time,
    until: civil::Time,
}

impl QuietHours {
    /// The first moment from `at` on that is not quiet.
    pub fn awake_from(self, at: Time, zone: &TimeZone) -> Time {
        let local = at.timestamp().to_zoned_datetime(zone.clone()).datetime();
        let is_quiet = match self.from < self.until {
            true => (self.from..self.until).contains(&local.time()),
            false => !(self.until..self.from).contains(&local.time()),
        };
        let day = if local.time() < self.until { Ok(local.date()) } else { local.date().tomorrow() };
        let end = day.and_then(|day| zone.to_timestamp(day.to_datetime(self.until)));
        end.ok().filter(|_| is_quiet).map_or(at, |end| Time::from(end).max(at))
    }
}

impl std::fmt::Display for QuietHours {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}", self.from.strftime("%H:%M"), self.until.strftime("%H:%M"))
    }
}

impl<'de> Deserialize<'de> for QuietHours {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let typed = text::fold(&String::deserialize(deserializer)?);
        let ends = typed
            .split_once(['-', '–', '—'])
            .and_then(|(from, until)| read_clock(from).zip(read_clock(until)));
        let hours = ends.filter(|(from, until)| from != until).map(|(from, until)| Self { from, until });
        hours.ok_or_else(|| {
            de::Error::custom("quiet hours are two different times of day, such as \"22:00-07:00\"")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quiet_hours_run_over_midnight_in_the_persons_own_zone() {
        let hours: QuietHours = serde_json::from_str("\"10pm – 7:00\"").unwrap();
        let sao_paulo = TimeZone::fixed(jiff::tz::offset(-3));
        let awake = |at: &str| {
            hours.awake_from(at.parse::<jiff::Timestamp>().unwrap().into(), &sao_paulo).to_string()
        };
        assert_eq!(awake("2027-01-02T00:59:00Z"), "2027-01-02T00:59:00.000Z");
        assert_eq!(awake("2027-01-02T01:00:00Z"), "2027-01-02T10:00:00.000Z");
        assert_eq!(awake("2027-01-02T09:59:00Z"), "2027-01-02T10:00:00.000Z");
        assert_eq!(awake("2027-01-02T10:00:00Z"), "2027-01-02T10:00:00.000Z");
    }
}
