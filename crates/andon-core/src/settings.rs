//! `andon.toml`. Every key is optional, and a key that Andon doesn't know is an error.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de};

use crate::budget::Budget;
use crate::card::BlockKind;
use crate::catalog::Language;
use crate::error::unreadable;
use crate::hours::QuietHours;
pub use crate::hours::Zone;
use crate::member::EXTERNAL;
use crate::{Error, ErrorKind, Period, Result, Time, limits, text};

/// The runtime whose worker is any program that the settings name.
pub const COMMAND: &str = "command";
const RUNTIMES: &[&str] = &[COMMAND, EXTERNAL, "hermes", "claude-code", "codex"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub language: Language,
    /// The default is the system's.
    pub time_zone: Option<Zone>,
    pub telegram: Telegram,
    pub watchdog: Watchdog,
    pub waits: Waits,
    pub guards: Guards,
    pub infra_failures: InfraFailures,
    pub kanban: Kanban,
    pub boards: BTreeMap<Name, BoardSettings>,
    pub people: BTreeMap<Name, Person>,
    pub agents: BTreeMap<Name, Agent>,
    /// The repos that coding cards may name, each with its path or URL.
    pub repos: BTreeMap<String, String>,
    /// Scarce things that cards take with their lease, each with how many there are.
    pub resources: BTreeMap<Name, i64>,
    /// The system's time zone. Whoever loads the settings fills it in.
    #[serde(skip)]
    pub zone: Zone,
}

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

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guards {
    pub alert_after: Period,
}

impl Default for Guards {
    fn default() -> Self {
        Self { alert_after: Period::minutes(30) }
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

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kanban {
    pub failure_limit: i64,
    pub retry_delay: Period,
    pub max_in_progress: i64,
    pub max_in_progress_per_profile: Option<i64>,
    pub max_runs: i64,
    pub max_runtime: Period,
    /// The lease of a claim from outside that asks for none.
    pub lease: Period,
    /// The longest lease that a claim may ask for.
    pub dispatch_stale_timeout_seconds: Period,
    /// Whether `serve` runs a lane of its own.
    pub dispatch_in_gateway: bool,
    pub worker_log_rotate_bytes: i64,
    /// How long a worker that has closed its card may take to exit.
    pub exit_grace: Period,
    /// How long a worker may go without printing anything or calling the board.
    pub max_idle: Period,
    /// How long a card's check may take.
    pub check_timeout: Period,
    /// How long `gc` keeps the workspace of a card that is done or archived.
    pub workspace_retention: Period,
    /// Whether the store, the settings and the lane's secrets are hidden from workers, where the system allows.
    pub isolate_workers: bool,
    /// The agent that specifies and decomposes triage cards.
    pub orchestrator_profile: Option<Name>,
    pub auto_decompose: bool,
    /// How many cards are planned at once.
    pub auto_decompose_per_tick: i64,
    /// The agent that gets the cards that name none.
    pub default_assignee: Option<Name>,
    /// How long a line of cards, each filed by a run of the one before, may be.
    pub max_depth: i64,
    /// How many cards the runs of one card may file.
    pub max_fan_out: i64,
    /// The first pause of a provider that names no reset time. It doubles, up to an hour.
    pub quota_backoff: Period,
    /// The time over which an agent's or a board's budget is counted.
    pub budget_window: Period,
}

impl Default for Kanban {
    fn default() -> Self {
        Self {
            failure_limit: 2,
            retry_delay: Period::seconds(10),
            max_in_progress: 4,
            max_in_progress_per_profile: None,
            max_runs: 20,
            max_runtime: Period::hours(4),
            lease: Period::minutes(60),
            dispatch_stale_timeout_seconds: Period::hours(4),
            dispatch_in_gateway: true,
            worker_log_rotate_bytes: 2 * 1024 * 1024,
            exit_grace: Period::seconds(30),
            max_idle: Period::minutes(30),
            check_timeout: Period::minutes(10),
            workspace_retention: Period::days(7),
            isolate_workers: true,
            orchestrator_profile: None,
            auto_decompose: true,
            auto_decompose_per_tick: 3,
            default_assignee: None,
            max_depth: 4,
            max_fan_out: 20,
            quota_backoff: Period::minutes(1),
            budget_window: Period::days(1),
        }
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

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    pub runtime: Option<String>,
    /// The program and its arguments. A relative path starts at the folder of the settings.
    pub command: Vec<String>,
    /// The variables that reach the worker, beside `PATH`, `HOME` and the locale.
    pub env: Vec<String>,
    pub provider: Option<String>,
    pub profile: Option<String>,
    /// The model for cards that name none.
    pub model: Option<String>,
    /// More arguments for a runtime's program.
    pub args: Vec<String>,
    pub description: Option<String>,
    pub team: Option<Name>,
    pub lead: Option<bool>,
    pub capabilities: Option<Vec<Name>>,
    pub max_in_progress: Option<i64>,
    pub budget: Option<Budget>,
}

impl Agent {
    pub fn runtime(&self) -> &str {
        self.runtime.as_deref().unwrap_or(if self.command.is_empty() { EXTERNAL } else { COMMAND })
    }

    fn check(&self) -> Result<()> {
        let runtime = self.runtime();
        // An outside runtime may have any name, but this one looks like a slip of the finger.
        if !RUNTIMES.contains(&runtime)
            && (!self.command.is_empty() || text::nearest(runtime, RUNTIMES).is_some())
        {
            return Err(Error::unknown("runtime", runtime, RUNTIMES));
        }
        if runtime == COMMAND && self.command.is_empty() {
            return Err(Error::invalid("there is no command to run")
                .hint("Add one, such as command = [\"./work.sh\"]."));
        }
        limits::within("max_in_progress", self.max_in_progress, 1, 100_000)
    }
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
        unreadable(error.message()).at(format_args!("line {}", before.matches('\n').count() + 1))
    })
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
        &own.or(self.time_zone.as_ref()).unwrap_or(&self.zone).0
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
