//! The fleet under test: three servers on one store, each with a lane of its own, and two remote
//! lanes. Every connection between them goes through a proxy.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use andon_testkit::Recorder;
use tempfile::TempDir;
use tokio::process::Command;

use crate::disk::{Disk, as_user, succeed};
use crate::door::Door;
use crate::postgres::Postgres;
use crate::process::{DIES_WITH_US, Process};
use crate::proxy::{Proxy, Target};
use crate::record::Record;

pub const OWNER: &str = "sponsor";
/// The agent that files cards.
pub const CHIEF: &str = "chief";
/// The agent that claims its own cards, the one that the servers run, and the remote lanes'.
pub const OUTSIDE: &str = "outside";
pub const NEAR: &str = "near";
pub const FAR: &str = "far";
/// The board that has a subscriber.
pub const WATCHED: &str = "watched";

const DISK_MEBIBYTES: u64 = 768;

/// There are no reminders, which would make up for a first message that was lost.
const SETTINGS: &str = r#"
waits = { reminders = [], escalate_after = "1d" }
guards.alert_after = "5s"
infra_failures.undo_budget.count = 100

[kanban]
max_in_progress = 1000
max_runs = 100
lane_lease = "10s"
drain_timeout = "2s"
retry_delay = "1s"
exit_grace = "2s"

[agents]
chief = { capabilities = ["dispatch"] }
outside = {}
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Sqlite,
    Postgres,
}

pub struct Cluster {
    pub servers: Vec<Arc<Process>>,
    pub lanes: Vec<Arc<Process>>,
    pub postgres: Option<Postgres>,
    /// Every proxy, by what it links.
    pub client_links: Vec<Arc<Proxy>>,
    pub lane_links: Vec<Arc<Proxy>>,
    pub database_links: Vec<Arc<Proxy>>,
    pub person_link: Arc<Proxy>,
    /// Takes the messages for the person and for the subscriber.
    pub inbox: Recorder,
    pub disk: Arc<Disk>,
    pub record: Arc<Record>,
    tokens: Vec<(&'static str, String)>,
    folder: TempDir,
}

/// A machine's way to run `andon`.
#[derive(Clone)]
struct Host {
    /// The disk that its home is on, if that is the small one.
    disk: Option<Arc<Disk>>,
    home: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl Host {
    fn command(&self, words: &[&str]) -> Command {
        let mut command = self.disk.as_ref().map_or_else(|| as_user("env", None), |disk| disk.guest("env"));
        command.args(DIES_WITH_US).args(words).env("ANDON_HOME", &self.home).envs(self.variables.clone());
        command
    }

    fn andon(&self, arguments: &[&str]) -> Command {
        let program = std::env::var("ANDON_TEST_BINARY").map_or(env!("CARGO_BIN_EXE_andon").into(), |path| {
            std::path::absolute(path).unwrap().display().to_string()
        });
        self.command(&[&[&*program], arguments].concat())
    }

    fn with(&self, name: &'static str, value: String) -> Self {
        let mut other = self.clone();
        other.variables.push((name, value));
        other
    }

    /// Writes the settings of a host that runs one agent, and leaves another to others.
    async fn settle(&self, folder: &Path, runs: &str, leaves: &str) {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults/worker.sh");
        let settings = format!("{SETTINGS}{leaves} = {{}}\n{runs}.command = [{script:?}, {folder:?}]\n");
        let write = "mkdir \"$ANDON_HOME\" && printf %s \"$0\" >\"$ANDON_HOME/andon.toml\"";
        succeed(&mut self.command(&["sh", "-c", write, &settings])).await;
    }
}

impl Cluster {
    pub async fn start(engine: Engine, record: &Arc<Record>) -> Arc<Self> {
        let folder = tempfile::Builder::new().prefix("andon-faults.").tempdir().unwrap();
        ["logs", "locks"].iter().for_each(|name| std::fs::create_dir(folder.path().join(name)).unwrap());
        let disk = Arc::new(Disk::mount(DISK_MEBIBYTES, engine == Engine::Postgres).await);
        let postgres = match engine {
            Engine::Postgres => Some(Postgres::start(&disk, &folder.path().join("logs"), record).await),
            Engine::Sqlite => None,
        };
        let inbox = Recorder::start();
        let address = inbox.url("").trim_start_matches("http://").parse().unwrap();
        let mut cluster = Self {
            servers: Vec::new(),
            lanes: Vec::new(),
            postgres,
            client_links: Vec::new(),
            lane_links: Vec::new(),
            database_links: Vec::new(),
            person_link: Proxy::start(move || Some(Target::Tcp(address))).await,
            inbox,
            disk,
            record: record.clone(),
            tokens: Vec::new(),
            folder,
        };
        for number in 1..=3 {
            cluster.add_server(number).await;
        }
        for number in 1..=2 {
            cluster.add_lane(number).await;
        }
        Arc::new(cluster)
    }

    fn host(&self, name: &str) -> Host {
        let variables = vec![("TMPDIR", self.folder.path().display().to_string())];
        Host { disk: None, home: self.folder.path().join(name), variables }
    }

    async fn add_server(&mut self, number: usize) {
        let name = format!("server-{number}");
        let mut host = self.host(&name);
        if let Some(postgres) = &self.postgres {
            let (link, url) = postgres.link().await;
            self.database_links.push(link);
            host = host.with("ANDON_DATABASE_URL", url);
        } else {
            (host.disk, host.home) = (Some(self.disk.clone()), self.disk.path.join("home"));
        }
        if number == 1 || host.disk.is_none() {
            host.settle(self.folder.path(), NEAR, FAR).await;
        }
        if number == 1 {
            self.make_board(&host).await;
        }
        let server = self
            .keep(&name, "is listening on", move || host.andon(&["serve", "--listen", "127.0.0.1:0"]))
            .await;
        self.servers.push(server.clone());
        self.client_links.push(Proxy::start(move || server.life().address.map(Target::Tcp)).await);
    }

    async fn make_board(&mut self, host: &Host) {
        let url = self.person_link.url();
        let subscribe = format!("notify-subscribe --platform webhook --url {url}");
        for line in [
            "init".to_owned(),
            format!("boards create {WATCHED}"),
            format!("{subscribe} --fallback-for {OWNER}"),
            format!("{subscribe} --board {WATCHED}"),
        ] {
            succeed(&mut host.andon(&Vec::from_iter(line.split(' ')))).await;
        }
        for member in [OWNER, CHIEF, OUTSIDE, FAR] {
            self.tokens.push((member, succeed(&mut host.andon(&["token", "create", member])).await));
        }
    }

    /// Its link shares connections among the servers that are up, as a load balancer would.
    async fn add_lane(&mut self, number: usize) {
        let (name, servers, turn) =
            (format!("lane-{number}"), self.servers.clone(), AtomicUsize::new(number));
        let link = Proxy::start(move || {
            let in_turn = servers.iter().cycle().skip(turn.fetch_add(1, Ordering::Relaxed) % servers.len());
            in_turn.take(servers.len()).find_map(|server| server.life().address).map(Target::Tcp)
        })
        .await;
        let host = self.host(&name).with("ANDON_URL", link.url()).with("ANDON_TOKEN", self.token(FAR));
        host.settle(self.folder.path(), FAR, NEAR).await;
        let lane = self.keep(&name, "The lane runs", move || host.andon(&["lane"])).await;
        self.lanes.push(lane);
        self.lane_links.push(link);
    }

    async fn keep(
        &self,
        name: &str,
        greeting: &'static str,
        command: impl Fn() -> Command + Send + 'static,
    ) -> Arc<Process> {
        let process = Process::keep(name, greeting, &self.folder.path().join("logs"), &self.record, command);
        process.until_ready().await;
        process
    }

    fn token(&self, member: &str) -> String {
        self.tokens.iter().find(|(name, _)| *name == member).unwrap().1.clone()
    }

    pub fn door(&self, member: &str) -> Door {
        Door::new(self.client_links.iter().map(|link| link.url()).collect(), self.token(member), &self.record)
    }

    /// What the lanes' workers wrote down, each line with its card.
    pub fn journal(&self) -> Vec<(String, String)> {
        let text = std::fs::read_to_string(self.folder.path().join("journal")).unwrap_or_default();
        let lines = text.lines().filter_map(|line| line.split_once(' '));
        lines.map(|(card, entry)| (card.to_owned(), entry.to_owned())).collect()
    }

    pub fn keep_logs(&self) -> PathBuf {
        let kept = self.folder.path().with_added_extension("logs");
        std::fs::rename(self.folder.path().join("logs"), &kept).unwrap();
        kept
    }
}
