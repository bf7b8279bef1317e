//! A unit with which the system keeps Andon running.

use std::path::Path;

use andon_core::error::Attempt;
use andon_core::{Error, Result};
use clap::{Args, Parser};
use serde_json::json;

use crate::cli::{Cli, Command};
use crate::home::variable;
use crate::session::Session;

/// The time beyond the drain that a process needs to stop its workers and report.
const STOPPING_SECONDS: i64 = 20;

/// Print a systemd or launchd unit that keeps `serve` or `lane` running
#[derive(Args)]
#[command(
    after_help = "It holds no secret: put variables such as TELEGRAM_BOT_TOKEN in .env in the home.\n\n\
    Example: andon unit serve --listen 127.0.0.1:8080 > ~/.config/systemd/user/andon.service"
)]
pub struct Unit {
    /// For systemd, which is the default but on macOS
    #[arg(long, conflicts_with = "launchd")]
    systemd: bool,
    /// For launchd
    #[arg(long)]
    launchd: bool,
    /// `serve` or `lane`, and its flags
    #[arg(value_name = "COMMAND", default_value = "serve", trailing_var_arg = true)]
    command: Vec<String>,
}

struct Service<'a> {
    name: &'a str,
    words: Vec<String>,
    home: &'a Path,
    /// Where relative paths among the flags start.
    folder: String,
    variables: [(&'static str, String); 2],
    stop_seconds: i64,
}

impl Unit {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (home, program) = (&session.home.path, std::env::current_exe().trying("find this program")?);
        let mut words = [vec![program.display().to_string()], self.command].concat();
        let name = name_of(&words)?;
        // A service's output goes to a log, which its workers can read.
        if name == "andon" && !words.iter().any(|word| word == "--no-link") {
            words.push("--no-link".to_owned());
        }
        let service = Service {
            name,
            words,
            home,
            folder: std::env::current_dir().trying("find the current folder")?.display().to_string(),
            // Agents' programs are found on it, and a service's own is short.
            variables: [
                ("ANDON_HOME", home.display().to_string()),
                ("PATH", variable(&["PATH"]).unwrap_or_default()),
            ],
            stop_seconds: session.home.settings()?.kanban.drain_timeout.as_seconds() + STOPPING_SECONDS,
        };
        let is_launchd = self.launchd || (cfg!(target_os = "macos") && !self.systemd);
        let unit = if is_launchd { service.launchd() } else { service.systemd() };
        session.show(&json!({"unit": unit}), || unit.clone())
    }
}

fn name_of(words: &[String]) -> Result<&'static str> {
    let refusal =
        |cause: &str| Error::invalid(cause).hint("A unit runs `serve` or `lane`, with that command's flags.");
    match Cli::try_parse_from(words).map(|cli| cli.command) {
        Ok(Command::Serve(_)) => Ok("andon"),
        Ok(Command::Lane(_)) => Ok("andon-lane"),
        Ok(_) => Err(refusal("that command does not keep running")),
        Err(error) => {
            Err(refusal(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ")))
        }
    }
}

impl Service<'_> {
    fn systemd(&self) -> String {
        let Self { name, stop_seconds, .. } = self;
        let plain = |text: &str| text.replace('%', "%%");
        let quoted = |text: &str| json!(plain(text)).to_string();
        let words = Vec::from_iter(self.words.iter().map(|word| quoted(&word.replace('$', "$$")))).join(" ");
        let variables =
            self.variables.each_ref().map(|(name, value)| quoted(&format!("{name}={value}"))).join(" ");
        let (folder, secrets) = (plain(&self.folder), plain(&self.home.join(".env").to_string_lossy()));
        format!(
            "# Save as ~/.config/systemd/user/{name}.service, and run:
#   systemctl --user enable --now {name} && loginctl enable-linger
[Unit]
Description={name}
StartLimitIntervalSec=0

[Service]
ExecStart={words}
ExecReload=/bin/kill -HUP $MAINPID
WorkingDirectory={folder}
Environment={variables}
EnvironmentFile=-{secrets}
Restart=always
RestartSec=2
# Only Andon gets the SIGTERM, so that its workers can finish.
KillMode=mixed
TimeoutStopSec={stop_seconds}
# A worker that runs out of memory must not take the others with it.
OOMPolicy=continue

[Install]
WantedBy=default.target"
        )
    }

    /// launchd reads no file of variables and never rotates a log, so a shell sees to both.
    fn launchd(&self) -> String {
        let Self { name, stop_seconds, .. } = self;
        let string = |text: &str| {
            format!(
                "<string>{}</string>",
                text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
            )
        };
        let script = format!(
            r#"set -a; [ -f "$ANDON_HOME/.env" ] && . "$ANDON_HOME/.env"; exec "$0" "$@" 2> >(logger -t {name})"#
        );
        let words = ["/bin/bash", "-c", &script].into_iter().chain(self.words.iter().map(String::as_str));
        let words = Vec::from_iter(words.map(string)).join("\n    ");
        let variables =
            self.variables.each_ref().map(|(name, value)| format!("<key>{name}</key>{}", string(value)));
        let (variables, folder) = (variables.join("\n    "), string(&self.folder));
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- Save as ~/Library/LaunchAgents/{name}.plist, and run: launchctl bootstrap gui/$UID THAT_FILE -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{name}</string>
  <key>ProgramArguments</key>
  <array>
    {words}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    {variables}
  </dict>
  <key>WorkingDirectory</key>{folder}
  <key>KeepAlive</key><true/>
  <key>ExitTimeOut</key><integer>{stop_seconds}</integer>
</dict>
</plist>"#
        )
    }
}
