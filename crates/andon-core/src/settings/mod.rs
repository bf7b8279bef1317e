//! `andon.toml`. Every key is optional, and a key that Andon doesn't know is an error.

mod agents;
mod backups;
pub mod keys;
pub mod layers;
mod people;
mod server;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de};

pub use self::agents::*;
pub use self::backups::*;
pub use self::people::*;
pub use self::server::*;
use crate::catalog::Language;
use crate::error::unreadable;
use crate::hours::Zone;
use crate::{Error, ErrorKind, Period, Result, Time, limits};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub language: Language,
    /// The default is the system's.
    pub time_zone: Option<Zone>,
    pub backups: Backups,
    pub server: Server,
    pub telegram: Telegram,
    pub watchdog: Watchdog,
    pub waits: Waits,
    pub guards: Guards,
    pub infra_failures: InfraFailures,
    pub kanban: Kanban,
    pub hermes: Hermes,
    pub boards: BTreeMap<Name, BoardSettings>,
    pub people: BTreeMap<Name, Person>,
    pub agents: BTreeMap<Name, Agent>,
    /// The repos that coding cards may name, each with its path or URL.
    pub repos: BTreeMap<String, String>,
    /// Scarce things that cards take with their lease, each with how many there are.
    pub resources: BTreeMap<Name, i64>,
    /// The system's time zone, which whoever loads the settings fills in. Finding it reads many
    /// folders, so that is put off until a time has to be shown.
    #[serde(skip)]
    pub system_zone: Option<&'static LazyLock<TimeZone>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hermes {
    /// The Python in which Hermes is installed, if it is not found by itself.
    pub python: Option<String>,
}

/// The name of a member, board, team or capability, in its stored form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(pub String);

impl std::ops::Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::borrow::Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        limits::name("member, board or team", &String::deserialize(deserializer)?)
            .map(Name)
            .map_err(de::Error::custom)
    }
}

/// Reads a TOML file's text, naming the line of any fault.
pub fn read_toml<T: de::DeserializeOwned>(source: &str) -> Result<T> {
    toml::from_str(source).map_err(|error| {
        let before = error.span().and_then(|span| source.get(..span.start)).unwrap_or_default();
        let number = before.matches('\n').count();
        let error = unreadable(error.message()).at(format_args!("line {}", number + 1));
        source.split('\n').nth(number).and_then(pasted).into_iter().fold(error, Error::hint)
    })
}

/// What a line may have picked up on its way from a chat or a word processor, and is hard to see.
fn pasted(line: &str) -> Option<&'static str> {
    let faults = [
        (line.contains('\u{a0}'), "The line has a non-breaking space; type an ordinary one in its place."),
        (line.contains(['“', '”', '‘', '’']), "The line has curly quotes; values go in straight ones."),
        (line.trim_end().contains('\r'), "Its lines end in a bare carriage return; save it with LF or CRLF."),
        (line.trim_start().starts_with("```"), "Remove the Markdown fence around the text."),
    ];
    faults.into_iter().find_map(|(is_so, hint)| is_so.then_some(hint))
}

impl Settings {
    pub fn parse(source: &str) -> Result<Self> {
        let settings: Self = read_toml(source)?;
        settings.check().map_err(|error| error.with_kind(ErrorKind::Invalid))?;
        Ok(settings)
    }

    fn check(&self) -> Result<()> {
        let kanban = &self.kanban;
        for (key, value) in [
            ("kanban.failure_limit", Some(kanban.failure_limit)),
            ("kanban.max_in_progress", Some(kanban.max_in_progress)),
            ("kanban.max_in_progress_per_profile", kanban.max_in_progress_per_profile),
            ("kanban.max_runs", Some(kanban.max_runs)),
            ("kanban.worker_log_rotate_bytes", Some(kanban.worker_log_rotate_bytes)),
            ("kanban.max_runtime", Some(kanban.max_runtime.as_seconds())),
            ("kanban.max_idle", Some(kanban.max_idle.as_seconds())),
            ("kanban.check_timeout", Some(kanban.check_timeout.as_seconds())),
            ("kanban.auto_decompose_per_tick", Some(kanban.auto_decompose_per_tick)),
            ("kanban.log_retention", Some(kanban.log_retention.as_seconds())),
            ("kanban.max_depth", Some(kanban.max_depth)),
            ("kanban.max_fan_out", Some(kanban.max_fan_out)),
            ("kanban.quota_backoff", Some(kanban.quota_backoff.as_seconds())),
            ("kanban.budget_window", Some(kanban.budget_window.as_seconds())),
            ("a resource's capacity", self.resources.values().copied().min()),
            ("kanban.lease", Some(kanban.lease.as_seconds())),
            (
                "kanban.dispatch_stale_timeout_seconds",
                Some(kanban.dispatch_stale_timeout_seconds.as_seconds()),
            ),
            ("waits.digest", Some(self.waits.digest.as_seconds())),
            ("waits.blocking_digest_every", self.waits.blocking_digest_every.map(Period::as_seconds)),
            ("guards.alert_after", Some(self.guards.alert_after.as_seconds())),
        ] {
            limits::within(key, value, 1, 1_000_000_000)?;
        }
        limits::within("kanban.lane_lease, in seconds,", Some(kanban.lane_lease.as_seconds()), 10, 3_600)?;
        limits::within("guards.min_free_mb", self.guards.min_free_mb, 1, 1_000_000_000)?;
        for (name, agent) in &self.agents {
            agent.check().map_err(|error| error.at(format_args!("agents.{}", name.0)))?;
            if self.named_people().any(|person| person == name) {
                return Err(Error::invalid(format!("\"{}\" is named as both a person and an agent", name.0))
                    .hint("Give one of them another name."));
            }
        }
        Ok(())
    }

    /// Everyone whom the settings treat as a person. A name may come more than once.
    pub fn named_people(&self) -> impl Iterator<Item = &Name> {
        [&self.waits.default_owner]
            .into_iter()
            .chain(&self.waits.escalate_to)
            .chain(self.people.keys())
            .chain(self.telegram.owner_ids.keys())
            .chain(self.boards.values().filter_map(|board| board.waits.default_owner.as_ref()))
    }

    /// The person who owns the board's cards, unless a card names another.
    pub fn owner_of(&self, board: &str) -> &str {
        self.boards
            .get(board)
            .and_then(|board| board.waits.default_owner.as_ref())
            .unwrap_or(&self.waits.default_owner)
    }

    /// The zone in which times are shown to a person, and read from them.
    pub fn zone_of(&self, person: &str) -> &TimeZone {
        let own = self.people.get(person).and_then(|person| person.time_zone.as_ref());
        static UTC: TimeZone = TimeZone::UTC;
        let named = own.or(self.time_zone.as_ref()).map(|zone| &zone.0);
        named.or_else(|| self.system_zone.map(LazyLock::force)).unwrap_or(&UTC)
    }

    /// The first moment from `at` on that is outside the person's quiet hours.
    pub fn awake_from(&self, person: &str, at: Time) -> Time {
        let hours = self.people.get(person).and_then(|person| person.quiet_hours).or(self.waits.quiet_hours);
        hours.map_or(at, |hours| hours.awake_from(at, self.zone_of(person)))
    }

    /// Whose models an agent uses, if that is known.
    pub fn provider_of(&self, agent: &str) -> Option<&str> {
        let agent = self.agents.get(agent)?;
        agent.provider.as_deref().or(match agent.runtime() {
            "claude-code" => Some("anthropic"),
            "codex" => Some("openai"),
            _ => None,
        })
    }

    /// The name under which an agent's quota is shared. One with no known provider has its own.
    pub fn account_of<'a>(&'a self, agent: &'a str) -> &'a str {
        self.provider_of(agent).unwrap_or(agent)
    }

    /// How many runs one agent may have at once, if that is limited.
    pub fn slots_of(&self, agent: &str) -> Option<i64> {
        self.agents
            .get(agent)
            .and_then(|agent| agent.max_in_progress)
            .or(self.kanban.max_in_progress_per_profile)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(source: &str) -> String {
        Settings::parse(source).unwrap_err().to_string()
    }

    #[test]
    fn a_mistyped_key_gets_its_line_and_a_suggestion() {
        assert_eq!(
            refusal("[kanban]\nfailure_limt = 3"),
            "line 2: unknown field \"failure_limt\". Did you mean \"failure_limit\"?"
        );
        assert_eq!(
            refusal("[agents.scout]\nruntime = \"comand\""),
            "agents.scout: unknown runtime \"comand\". Did you mean \"command\"?"
        );
    }

    #[test]
    fn what_a_pasted_line_picked_up_is_named() {
        assert!(refusal("language\u{a0}= \"en\"").contains("non-breaking space"));
        assert!(refusal("language = “en”").contains("curly quotes"));
        assert!(refusal("```toml\nlanguage = \"en\"\n```").contains("Markdown fence"));
    }

    #[test]
    fn no_limit_can_be_switched_off() {
        assert!(refusal("kanban.max_in_progress = 0").contains("from 1 to"));
        assert!(refusal("kanban.max_runtime = \"0s\"").contains("from 1 to"));
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let settings =
            Settings::parse("\u{feff}[waits]\r\ndefault_owner = \"Zoë\"\r\ndigest = \"Weekly\"\r\n").unwrap();
        assert_eq!((&*settings.waits.default_owner, settings.waits.digest), ("zoe", Period::days(7)));
    }
}
