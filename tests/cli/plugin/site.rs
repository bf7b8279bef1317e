//! A user's machine: a Hermes folder with the plugin installed, and a home that Andon has yet to make.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use andon_testkit::Telegram;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Andon, eventually};

pub const OWNER: i64 = 1001;
pub const TOKEN: &str = "4242:made-up_token-of-the-gateway";
/// Names the model mock's folder, in a test that is offline.
const MODEL: &str = "ANDON_TEST_MODEL";

pub fn offline(path: &str, test: fn()) {
    if std::env::var_os(MODEL).is_some() {
        return test();
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("model.json"), "[]").unwrap();
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/serve-offline"))
        .args([folder.path(), &std::env::current_exe().unwrap()])
        .args(["--exact", path.split_once("::").unwrap().1])
        .env(MODEL, folder.path())
        .output()
        .unwrap();
    assert!(said(&output).contains("test result: ok. 1 passed"), "{}", said(&output));
}

fn variable(name: &str) -> PathBuf {
    std::env::var_os(name).expect("run the tests with scripts/test").into()
}

/// Holds Hermes' program and its Python.
pub fn hermes_folder() -> PathBuf {
    variable("ANDON_TEST_HERMES").join("bin")
}

/// Gives the model its script.
pub fn play(scenarios: Value) {
    fs::write(variable(MODEL).join("model.json"), json!({"scenarios": scenarios}).to_string()).unwrap();
}

/// What users and tools have told the model so far.
pub fn heard() -> String {
    let log = fs::read_to_string(variable(MODEL).join("requests")).unwrap_or_default();
    let requests = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let messages =
        requests.flat_map(|entry| entry["request"]["messages"].as_array().cloned().unwrap_or_default());
    let told = messages.filter(|message| message["role"] == "user" || message["role"] == "tool");
    told.map(|message| format!("{}\n", message["content"])).collect()
}

#[track_caller]
pub fn wait_to_hear(words: &str) {
    eventually(&format!("the model to hear {words:?}"), || heard().contains(words).then_some(()));
}

pub fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

pub struct Site {
    pub andon: Andon,
}

impl Site {
    /// Hermes with the profiles `default` and `pen`, and no plugin.
    pub fn bare() -> Self {
        let path = format!("{}:{}", hermes_folder().display(), std::env::var("PATH").unwrap());
        let site = Self { andon: Andon::without_home().with("PATH", &path) };
        for profile in ["default", "pen"] {
            fs::create_dir_all(site.folder(profile)).unwrap();
            let config = json!({
                "model": {"provider": "custom", "default": "mock", "base_url": "http://127.0.0.1:8099/v1"},
                "security": {"allow_lazy_installs": false, "tirith_enabled": false},
                "agent": {"api_max_retries": 1},
                "platform_toolsets": {"cli": ["terminal"], "telegram": ["terminal"]},
                "kanban": {"dispatch_interval_seconds": 1, "auto_decompose": false},
            });
            fs::write(site.folder(profile).join("config.yaml"), config.to_string()).unwrap();
        }
        site
    }

    pub fn new() -> Self {
        let site = Self::bare();
        site.andon.ok(&["hermes", "install", ".hermes"]);
        site
    }

    pub fn folder(&self, profile: &str) -> PathBuf {
        self.andon.folder().join(if profile == "default" {
            ".hermes".into()
        } else {
            format!(".hermes/profiles/{profile}")
        })
    }

    /// Sets one key of a profile's config.yaml.
    pub fn configure(&self, profile: &str, key: &str, value: Value) {
        let file = self.folder(profile).join("config.yaml");
        self.script("configure", &[file.to_str().unwrap(), key, &value.to_string()]);
    }

    pub fn set(&self, profile: &str, settings: Value) {
        self.configure(profile, "plugins.entries.andon.settings", settings);
    }

    pub fn give_bot(&self, profile: &str, telegram: &Telegram, token: &str) {
        let extra = json!({"base_url": format!("{}/bot", telegram.url())});
        self.configure(profile, "platforms.telegram", json!({"enabled": true, "extra": extra}));
        let secrets = format!(
            "TELEGRAM_BOT_TOKEN={token}\nTELEGRAM_ALLOWED_USERS={OWNER}\nTELEGRAM_HOME_CHANNEL={OWNER}\n\
             HERMES_TELEGRAM_DISABLE_FALLBACK_IPS=1\n"
        );
        fs::write(self.folder(profile).join(".env"), secrets).unwrap();
    }

    /// A program in the user's environment. Only the plugin's record says where Andon's home is.
    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let (user, mut command) = (self.andon.command(&[]), Command::new(program));
        command.args(arguments).current_dir(self.andon.folder()).stdin(Stdio::null()).env_clear();
        command
            .envs(user.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .env_remove("ANDON_HOME");
        command
    }

    pub fn hermes(&self, arguments: &[&str]) -> Output {
        self.command("hermes", arguments).output().unwrap()
    }

    /// Runs a verb of `tests/hermes/plugin.py`, and gives all that it printed.
    #[track_caller]
    pub fn script(&self, verb: &str, arguments: &[&str]) -> String {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hermes/plugin.py");
        let output = self.command("python", &[&[script, verb], arguments].concat()).output().unwrap();
        assert!(output.status.success(), "{}", said(&output));
        said(&output).trim().to_owned()
    }

    /// Files a card in Hermes and, given a reason, blocks it on a person.
    pub fn card(&self, board: &str, title: &str, reason: Option<&str>) -> String {
        self.script("card", &[&[board, title], reason.as_slice()].concat())
    }

    pub fn status_in_hermes(&self, id: &str) -> String {
        let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
        let board =
            rusqlite::Connection::open_with_flags(self.folder("default").join("kanban.db"), flags).unwrap();
        board.query_row("SELECT status FROM tasks WHERE id = ?", [id], |row| row.get(0)).unwrap()
    }

    pub fn start(&self, profile: &str, arguments: &[&str]) -> Daemon {
        let output = self.folder(profile).join(format!("{}.out", arguments[0]));
        let file = fs::File::create(&output).unwrap();
        let mut command = self.command("hermes", &[&["-p", profile], arguments].concat());
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Daemon { child, logs: [output, self.folder(profile).join("logs/andon.log")] }
    }

    /// A gateway whose bot is being polled.
    pub fn gateway(&self, profile: &str, telegram: &Telegram) -> Daemon {
        let gateway = self.start(profile, &["gateway", "run"]);
        // The mock records a poll when it answers it.
        eventually("the gateway to poll", || {
            telegram.push("poll_answer", json!({"poll_id": "1", "option_ids": []}));
            std::thread::sleep(std::time::Duration::from_millis(200));
            telegram.calls("getUpdates").first().map(drop)
        });
        gateway
    }

    /// The process id of the coordinator, if one is present.
    pub fn coordinator(&self) -> Option<i32> {
        let status: Value = serde_json::from_slice(&self.andon.run(&["--json", "status"]).stdout).ok()?;
        let holder =
            status["coordinator"]["holder"].as_str().filter(|_| status["coordinator"]["present"] == true)?;
        holder.rsplit(':').next()?.parse().ok()
    }
}

/// One of Hermes' servers. It is killed when the test ends, and its logs are shown if that failed.
pub struct Daemon {
    child: Child,
    logs: [PathBuf; 2],
}

impl Daemon {
    pub fn log(&self) -> String {
        self.logs.iter().filter_map(|file| fs::read_to_string(file).ok()).collect()
    }

    pub fn stop(&mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        eventually("Hermes to exit", || self.child.try_wait().unwrap());
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("{}\nThe model heard:\n{}", self.log(), andon_core::text::tail(&heard(), 5_000));
        }
    }
}

/// Whether a process that nobody may be left to reap has ended.
pub fn has_ended(process: i32) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

/// The files under a folder that hold these bytes.
pub fn files_with(folder: PathBuf, text: &str) -> Vec<PathBuf> {
    let look = |path: PathBuf| match fs::read(&path) {
        _ if path.is_dir() => files_with(path, text),
        Ok(bytes) if String::from_utf8_lossy(&bytes).contains(text) => vec![path],
        _ => Vec::new(),
    };
    folder.read_dir().unwrap().flat_map(|entry| look(entry.unwrap().path())).collect()
}
