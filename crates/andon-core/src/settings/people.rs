//! The settings for who is told what, when, and by which route.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Name, Zone};
use crate::Period;
use crate::budget::Budget;
use crate::card::BlockKind;
use crate::hours::QuietHours;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Telegram {
    /// Each person's user id, which is also the id of their chat with the bot.
    pub owner_ids: BTreeMap<Name, i64>,
    pub api_url: Option<String>,
    pub pin_live_panel: bool,
    /// How long a message can still be answered.
    pub reply_ttl: Period,
    /// Addresses to try when Telegram's host name leads nowhere.
    pub fallback_ips: Vec<std::net::Ipv4Addr>,
    /// With no such addresses, whether to ask public DNS-over-HTTPS resolvers for some.
    pub discover_ips: bool,
    /// The id of a bot that Hermes' gateway polls, and that Andon therefore only sends through.
    #[serde(skip)]
    pub shared_bot: Option<String>,
}

impl Default for Telegram {
    fn default() -> Self {
        Self {
            owner_ids: BTreeMap::new(),
            api_url: None,
            pin_live_panel: true,
            reply_ttl: Period::days(7),
            fallback_ips: Vec::new(),
            discover_ips: true,
            shared_bot: None,
        }
    }
}

/// An outside monitor that alarms when the coordinator's pings stop.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Watchdog {
    pub url: Option<String>,
    /// The least time between two pings.
    pub every: Period,
}

impl Default for Watchdog {
    fn default() -> Self {
        Self { url: None, every: Period::seconds(30) }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Waits {
    pub default_owner: Name,
    pub reminders: Vec<Period>,
    pub escalate_after: Period,
    pub escalate_to: Option<Name>,
    pub digest: Period,
    /// The digest period of waits that hold up other cards.
    pub blocking_digest_every: Option<Period>,
    /// More block kinds that open an ask.
    pub human_kinds: Vec<BlockKind>,
    pub require_structured_ask: bool,
    /// For people who set none of their own.
    pub quiet_hours: Option<QuietHours>,
}

impl Default for Waits {
    fn default() -> Self {
        Self {
            default_owner: Name("sponsor".into()),
            reminders: vec![Period::minutes(30), Period::hours(2)],
            escalate_after: Period::hours(8),
            escalate_to: None,
            digest: Period::days(1),
            blocking_digest_every: None,
            human_kinds: vec![BlockKind::NeedsInput],
            require_structured_ask: true,
            quiet_hours: None,
        }
    }
}

impl Waits {
    /// Whether a block of this kind waits on a person.
    pub fn asks(&self, kind: BlockKind) -> bool {
        kind.is_question() || self.human_kinds.contains(&kind)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guards {
    pub alert_after: Period,
    /// With less free space than this, no new work starts.
    pub min_free_mb: Option<i64>,
}

impl Guards {
    /// Whether a disk is too full for new work. The sizes are in bytes.
    pub fn is_low(&self, free: u64, size: u64) -> bool {
        free < self.min_free_mb.map_or((size / 10).min(500 << 20), |least| least.unsigned_abs() << 20)
    }
}

impl Default for Guards {
    fn default() -> Self {
        Self { alert_after: Period::minutes(30), min_free_mb: None }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InfraFailures {
    pub undo_budget: UndoBudget,
    /// This many failures of the host within `alert_window` are an incident. 0 turns that off.
    pub alert_count: i64,
    pub alert_window: Period,
    /// Text in a crashed worker's last output that marks the failure as the host's.
    pub patterns: Vec<String>,
}

impl Default for InfraFailures {
    fn default() -> Self {
        let patterns = [
            "Kanban execution unknown",
            "retained by owner",
            "Gateway connection failed",
            "WorkerPersistenceError",
        ];
        Self {
            undo_budget: UndoBudget::default(),
            alert_count: 3,
            alert_window: Period::hours(1),
            patterns: patterns.map(str::to_owned).into(),
        }
    }
}

impl InfraFailures {
    pub fn blames_the_host(&self, output: &str) -> bool {
        let output = output.to_lowercase();
        self.patterns.iter().any(|pattern| !pattern.is_empty() && output.contains(&pattern.to_lowercase()))
    }
}

/// How many of a card's runs may end through the host's fault before the card is parked.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UndoBudget {
    pub count: i64,
    pub window: Period,
}

impl Default for UndoBudget {
    fn default() -> Self {
        Self { count: 2, window: Period::hours(24) }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoardSettings {
    pub waits: BoardWaits,
    pub budget: Option<Budget>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BoardWaits {
    pub default_owner: Option<Name>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Person {
    pub description: Option<String>,
    pub team: Option<Name>,
    pub time_zone: Option<Zone>,
    pub quiet_hours: Option<QuietHours>,
}
