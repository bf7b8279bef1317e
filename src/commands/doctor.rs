//! Checks the whole set-up.

use std::path::Path;

use andon_attention::coordinator;
use andon_core::Result;
use andon_core::request::{Audit, Finding};
use andon_core::settings::{Agent, Settings};
use clap::Args;
use serde_json::json;

use crate::home::variable;
use crate::session::Session;
use crate::{machine, render};

/// Check the settings, the store, the coordinator, the routes and the agents, and audit the live data
#[derive(Args)]
#[command(after_help = "It exits 1 if something needs mending.\n\nExample: andon doctor")]
pub struct Doctor {}

impl Doctor {
    pub async fn run(self, session: &Session) -> Result<()> {
        let settings = session.home.settings();
        let read = settings.as_ref().map(|_| format!("{} is valid.", session.home.settings_file().display()));
        let mut findings = vec![Finding::new("settings", read.map_err(ToString::to_string))];
        if let Ok(settings) = &settings {
            match session.call(Audit {}).await {
                Ok(audit) => findings.extend(audit.findings),
                Err(error) => findings.push(Finding::new("store", Err(error.to_string()))),
            }
            findings.extend(telegram(settings).await.map(|result| Finding::new("telegram", result)));
            let agents = settings.agents.iter().filter(|(_, agent)| andon_lanes::can_run(agent));
            findings.extend(agents.map(|(name, agent)| {
                Finding::new(format!("agent {}", name.0), program(&session.home.path, agent))
            }));
            findings
                .push(Finding::new("workers", Ok(andon_lanes::protection(settings).description().into())));
        }
        findings.extend(super::plugin::findings().await);
        let is_well = findings.iter().all(|finding| finding.ok);
        session.fail(u8::from(!is_well));
        session.show(&json!({"ok": is_well, "findings": findings}), || {
            let row = |finding: &Finding| {
                [
                    if finding.ok { "ok" } else { "MEND" }.into(),
                    finding.subject.clone(),
                    finding.message.clone(),
                ]
            };
            render::table(["", "CHECK", "FINDING"], findings.iter().map(row), "")
        })
    }
}

async fn telegram(settings: &Settings) -> Option<Result<String, String>> {
    let bot = match coordinator::bot(settings, None, |name| variable(&[name])) {
        Ok(bot) => bot?,
        Err(error) => return Some(Err(error.to_string())),
    };
    let me = bot
        .get_me()
        .await
        .map_err(|failure| format!("The bot does not answer: {failure}. Check TELEGRAM_BOT_TOKEN."));
    Some(me.map(|me| format!("The bot {} answers.", me.username)))
}

fn program(home: &Path, agent: &Agent) -> Result<String, String> {
    let usual = andon_lanes::runtime_programs().find(|(runtime, _)| *runtime == agent.runtime());
    let name = agent.command.first().map(String::as_str).or(usual.map(|(_, name)| name)).unwrap_or_default();
    match machine::program(home, name) {
        Some(path) => Ok(format!("It runs {}.", path.display())),
        None if name == "andon" => Ok("It runs andon.".into()),
        None => Err(format!(
            "Its program {name} is missing, or is not executable. Install it, or mend `command` in andon.toml."
        )),
    }
}
