//! Running `write_back.py` in Hermes' own Python, which is the only way that Andon changes a board.
//!
//! The caller keeps a read-only connection open meanwhile. Without one, this second writer could
//! make Hermes lose a write.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use andon_core::card::Card;
use andon_core::error::Attempt;
use andon_core::mirror::{Applied, VIA};
use andon_core::settings::Settings;
use andon_core::{Error, Result, text};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{handover, standing};

const SCRIPT: &str = include_str!("write_back.py");
/// Hermes waits two minutes for a locked board.
const PATIENCE: Duration = Duration::from_secs(150);
/// The rest of our environment may hold secrets, or name another board.
const PASSED_ON: [&str; 7] = [
    "PATH",
    "HOME",
    "TMPDIR",
    "PYTHONPATH",
    "LD_LIBRARY_PATH",
    "HERMES_KANBAN_CRASH_GRACE_SECONDS",
    "HERMES_KANBAN_RATE_LIMIT_COOLDOWN_SECONDS",
];
const HOW_TO_NAME: &str = "Name the Python that has Hermes as hermes.python in andon.toml.";

pub struct Python {
    program: PathBuf,
    root: PathBuf,
}

impl Python {
    pub fn find(root: &Path, settings: &Settings) -> Self {
        let named = settings.hermes.python.clone().or(env::var("ANDON_HERMES_PYTHON").ok());
        let in_root = ["venv", ".venv"].map(|venv| root.join("hermes-agent").join(venv).join("bin/python"));
        let program = (text::filled(named).map(PathBuf::from))
            .or_else(|| in_root.into_iter().find(|python| python.is_file()))
            .or_else(behind_the_command)
            .unwrap_or_else(|| "python3".into());
        Self { program, root: root.to_owned() }
    }

    /// Fails unless it can load Hermes.
    pub async fn probe(&self) -> Result<()> {
        self.run(json!({"do": "probe"}), PATIENCE).await.map(drop)
    }

    /// Tries the first pending action of each card.
    pub(crate) async fn act(&self, database: &Path, cards: &[Card]) -> Vec<(String, Applied)> {
        let job = json!({
            "do": "act",
            "database": database,
            "moves": standing::MOVES,
            "actions": Vec::from_iter(cards.iter().map(order)),
        });
        let results = self.run(job, PATIENCE).await;
        let results =
            results.and_then(|results| serde_json::from_value(results).trying("read what Hermes did"));
        let results: Vec<Applied> =
            results.unwrap_or_else(|error| vec![Applied::Failed { error: error.to_string() }; cards.len()]);
        cards.iter().map(|card| card.id.clone()).zip(results).collect()
    }

    /// Ends the runs that have died or passed their limits, as a dispatcher's tick would.
    pub(crate) async fn tend(&self, database: &Path) -> Result<()> {
        self.run(json!({"do": "tend", "database": database}), PATIENCE).await.map(drop)
    }

    /// Finishes a checkpoint that was cut short. The jobs that change a board begin with that too.
    pub(crate) async fn mend(&self, database: &Path) -> Result<()> {
        self.run(json!({"do": "mend", "database": database}), PATIENCE).await.map(drop)
    }

    pub(crate) async fn hand_over(&self, database: &Path) -> Result<()> {
        let job = json!({"do": "hand_over", "database": database, "author": handover::AUTHOR, "note": handover::NOTE});
        self.run(job, Duration::from_secs(3600)).await.map(drop)
    }

    async fn run(&self, job: Value, patience: Duration) -> Result<Value> {
        let program = self.program.display();
        let mut command = Command::new(&self.program);
        // Python looks for modules in its working folder first.
        command.args(["-X", "utf8", "-c", SCRIPT]).current_dir("/").kill_on_drop(true).env_clear();
        command.envs(PASSED_ON.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.env("HERMES_HOME", &self.root).env("HERMES_KANBAN_HOME", &self.root);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child =
            child.trying(format_args!("run {program}")).map_err(|error| error.hint(HOW_TO_NAME))?;
        let talk = async {
            if let Some(mut input) = child.stdin.take() {
                // If it has gone already, its output says why.
                let _ = input.write_all(job.to_string().as_bytes()).await;
            }
            child.wait_with_output().await
        };
        let output = tokio::time::timeout(patience, talk)
            .await
            .trying("wait for Hermes")?
            .trying("wait for Hermes")?;
        let last_line =
            |bytes| String::from_utf8_lossy(bytes).trim().lines().last().unwrap_or_default().to_owned();
        if output.status.success() {
            return serde_json::from_str(&last_line(&output.stdout))
                .trying(format_args!("read what {program} said"));
        }
        let said = text::filled(Some(last_line(&output.stderr))).unwrap_or_else(|| output.status.to_string());
        let error = Error::unavailable(format!("{program} failed: {}", text::clip(&said, 300)));
        Err(if said.starts_with("ModuleNotFoundError") { error.hint(HOW_TO_NAME) } else { error })
    }
}

fn order(card: &Card) -> Value {
    let mirror = card.mirror.clone().unwrap_or_default();
    let action = mirror.pending.first().cloned().unwrap_or_default();
    let mut order = json!(action);
    order["id"] = mirror.id.into();
    order["author"] = action.by.map_or("Andon".to_owned(), |name| name + VIA).into();
    // The store's clock may be another host's.
    order["not_before"] = (action.at.0 / 1000 - 60).into();
    order
}

/// The Python of the `hermes` on PATH: the one of its virtual environment, or the one that its first line names.
fn behind_the_command() -> Option<PathBuf> {
    let command = env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join("hermes"))
        .find(|it| it.is_file())?;
    let command = command.canonicalize().ok()?;
    if command.parent()?.with_file_name("pyvenv.cfg").is_file() {
        return Some(command.with_file_name("python"));
    }
    let script = std::fs::read_to_string(command).ok()?;
    let interpreter = script.strip_prefix("#!")?.split_whitespace().next()?;
    interpreter.contains("python").then(|| interpreter.into())
}
