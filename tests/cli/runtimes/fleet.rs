//! A board whose agents are the real Hermes, Claude Code and Codex, with a scripted model.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::Andon;

/// Each agent is named after its runtime.
pub const HERMES: &str = "hermes";
pub const CLAUDE: &str = "claude-code";
pub const CODEX: &str = "codex";

const MODEL: &str = "http://127.0.0.1:8099";
pub const KEY: &str = "sk-made-up-0123456789";

pub struct Fleet {
    pub andon: Andon,
    server: Child,
}

fn tool_folder(variable: &str) -> PathBuf {
    std::env::var_os(variable).expect("run the tests with scripts/test, which installs the agents").into()
}

pub fn hermes_program() -> PathBuf {
    tool_folder("ANDON_TEST_HERMES").join("bin/hermes")
}

/// Gives the user the three programs' own settings, and names the three agents.
pub fn board(settings: &str) -> Andon {
    let (hermes, npm) = (hermes_program(), tool_folder("ANDON_TEST_AGENTS"));
    let andon = Andon::new(&format!(
        "{settings}
        [agents]
        hermes = {{ runtime = 'hermes', profile = 'pen', command = [{hermes:?}] }}
        claude-code = {{ runtime = 'claude-code', command = [{:?}] }}
        codex = {{ runtime = 'codex', command = [{:?}] }}",
        npm.join("claude"),
        npm.join("codex"),
    ));
    let hermes = format!(
        "model: {{provider: custom, default: mock, base_url: '{MODEL}/v1'}}
security: {{allow_lazy_installs: false, tirith_enabled: false}}
agent: {{api_max_retries: 1}}
platform_toolsets: {{cli: [terminal, delegation, clarify]}}"
    );
    for (file, text) in
        [(".hermes/profiles/pen/config.yaml", hermes), (".codex/config.toml", codex_settings())]
    {
        let file = andon.folder().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    andon.with("ANTHROPIC_BASE_URL", MODEL).with("ANTHROPIC_API_KEY", KEY).with("OPENAI_API_KEY", KEY)
}

pub fn codex_settings() -> String {
    format!(
        "model_provider = 'mock'
        analytics.enabled = false
        model_providers.mock = {{ name = 'mock', base_url = '{MODEL}/v1', wire_api = 'responses', env_key = 'OPENAI_API_KEY' }}"
    )
}

impl Fleet {
    /// A running board on which `agent` can work. `script` is the mock's.
    pub fn start(agent: &str, settings: &str, script: Value) -> Self {
        let andon = board(settings);
        if agent == HERMES {
            andon.ok(&["hermes", "install", ".hermes"]);
        }
        Self::serve(andon, script)
    }

    pub fn serve(andon: Andon, script: Value) -> Self {
        write_script(&andon, &script);
        let serve = andon.command(&["serve"]);
        let server = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/serve-offline"))
            .arg(andon.folder())
            .arg(serve.get_program())
            .args(serve.get_args())
            .env_clear()
            .envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        Self { andon, server }
    }

    pub fn play(&self, script: Value) {
        write_script(&self.andon, &script);
    }

    /// The requests that the model has had from agents, leaving out those for a title and the like.
    pub fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.andon.folder().join("requests")).unwrap_or_default();
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter(|entry| entry["tools"] != json!([])).map(|entry| entry["request"].clone()).collect()
    }

    /// What `show` says once the card's last run has this outcome and its processes are gone.
    #[track_caller]
    pub fn wait_for_exit(&self, id: &str, outcome: &str) -> Value {
        let has_exited = |run: &Value| run["outcome"] == outcome && run["slot_until"].is_null();
        self.andon.wait_until(id, |shown| shown["runs"].as_array().unwrap().last().is_some_and(has_exited))
    }

    /// The processes whose working directory is in the card's workspace.
    pub fn processes_of(&self, id: &str) -> Vec<PathBuf> {
        let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let works_there = |folder: PathBuf| folder.iter().any(|part| part == id);
        processes.filter(|process| fs::read_link(process.join("cwd")).is_ok_and(works_there)).collect()
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::TERM);
        let _ = self.server.wait();
        if std::thread::panicking() {
            for id in crate::harness::column(&self.andon.json(&["list"]), "id") {
                eprintln!("The log of {id}:\n{}", self.andon.ok(&["log", &id]));
            }
        }
    }
}

fn write_script(andon: &Andon, script: &Value) {
    fs::write(andon.folder().join("model.new"), script.to_string()).unwrap();
    fs::rename(andon.folder().join("model.new"), andon.folder().join("model.json")).unwrap();
}

/// A step of the mock's script that uses the agent's own shell.
pub fn shell(agent: &str, command: &str) -> Value {
    match agent {
        HERMES => json!({"tool": "terminal", "args": {"command": command}}),
        CLAUDE => json!({"tool": "Bash", "args": {"command": command}}),
        _ => {
            json!({"tool": "exec", "input": format!("text(await tools.exec_command({}))", json!({"cmd": command}))})
        }
    }
}

pub fn complete(summary: &str) -> Value {
    json!({"tool": "kanban_complete", "args": {"summary": summary}})
}
