//! Where a card's time goes. Waiting for another card or for a date counts as nobody's.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::card::{BlockKind, Card, Status};
use crate::settings::Settings;

/// In milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TimeSpent {
    pub working: i64,
    pub queued: i64,
    pub on_a_person: i64,
}

impl TimeSpent {
    /// The time that the card has waited up to `now`. The time worked is in its runs.
    pub fn waiting(card: &Card, now: Time, settings: &Settings) -> Self {
        let mut spent = Self { working: 0, queued: card.queued_ms, on_a_person: card.on_a_person_ms };
        let stretch = (now - card.status_since).0.max(0);
        match card.status {
            _ if card.next_run(settings).is_some() => spent.queued += stretch,
            Status::Blocked if card.block_kind == Some(BlockKind::Dependency) => {}
            Status::Scheduled if card.scheduled_for.is_some() => {}
            Status::Triage | Status::Scheduled | Status::Blocked | Status::Review => {
                spent.on_a_person += stretch;
            }
            Status::Todo | Status::Ready | Status::Running | Status::Done | Status::Archived => {}
        }
        spent
    }

    pub fn total(self) -> i64 {
        self.working + self.queued + self.on_a_person
    }
}

impl std::ops::Add for TimeSpent {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            working: self.working + other.working,
            queued: self.queued + other.queued,
            on_a_person: self.on_a_person + other.on_a_person,
        }
    }
}
