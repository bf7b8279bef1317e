//! A routine files a card or a pipeline on a cron schedule.

use croner::Cron;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::request::RunPipeline;
use crate::settings::Settings;
use crate::{Error, Result, Time, text};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Routine {
    pub name: String,
    pub cron: String,
    /// Null stands for its owner's.
    pub time_zone: Option<String>,
    pub pipeline: RunPipeline,
    pub owner: String,
    pub next_at: Option<Time>,
    /// The cards that it last filed. While one is open, due times are skipped.
    pub last_cards: Vec<String>,
    /// Skipped due times in a row.
    pub skips: i64,
}

/// One due time of a routine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Occurrence {
    pub routine: String,
    pub due_at: Time,
    pub ran: bool,
    /// The cards that it filed, or why it was skipped.
    pub detail: String,
}

pub struct Schedule(Cron, TimeZone);

impl Routine {
    pub fn schedule(&self, settings: &Settings) -> Result<Schedule> {
        let cron = self.cron.trim().parse().map_err(|error| {
            Error::invalid(format!("\"{}\" is not a cron schedule: {error}", text::clip(&self.cron, 80)))
                .hint("Write it like \"0 9 * * MON-FRI\": minute, hour, day, month and weekday.")
        })?;
        let zone = match &self.time_zone {
            Some(name) => TimeZone::get(name.trim()).map_err(|_| {
                Error::invalid(format!("unknown time zone \"{}\"", text::clip(name, 80)))
                    .hint("Write it like Europe/Lisbon.")
            })?,
            None => settings.zone_of(&self.owner).clone(),
        };
        Ok(Schedule(cron, zone))
    }
}

impl Schedule {
    pub fn after(&self, time: Time) -> Option<Time> {
        let whole_second = Time(time.0 - time.0.rem_euclid(1000));
        let from = whole_second.timestamp().to_zoned_datetime(self.1.clone());
        self.0
            .find_next_occurrence(&from, false)
            .ok()
            .map(|next| next.timestamp().into())
            .filter(|next| *next > time)
    }
}
