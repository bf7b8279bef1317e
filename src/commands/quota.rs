//! Providers that are out of quota.

use andon_core::Result;
use andon_core::request::{ListPauses, ResumeProvider};
use clap::Args;

use crate::render;
use crate::session::Session;

/// List the providers that are paused for lack of quota
#[derive(Args)]
#[command(after_help = "Example: andon quota --resume anthropic")]
pub struct Quota {
    /// End this provider's pause now
    #[arg(long, value_name = "PROVIDER")]
    resume: Option<String>,
}

impl Quota {
    pub async fn run(self, session: &Session) -> Result<()> {
        if let Some(provider) = self.resume {
            session.call(ResumeProvider { provider }).await?;
        }
        let list = session.call(ListPauses {}).await?;
        let rows = list.pauses.iter().map(|pause| {
            let held = list.held.iter().filter(|held| held.provider == pause.provider).count();
            [
                pause.provider.clone(),
                render::age(pause.since),
                render::local(pause.probe_at),
                held.to_string(),
                pause.evidence.clone(),
            ]
        });
        session.show(&list.pauses, || {
            render::table(["PROVIDER", "FOR", "NEXT TRY", "HELD", "IT SAID"], rows, "No provider is paused.")
        })
    }
}

/// List the cards that wait for a paused provider
#[derive(Args)]
#[command(after_help = "Example: andon held")]
pub struct Held {}

impl Held {
    pub async fn run(self, session: &Session) -> Result<()> {
        let held = session.call(ListPauses {}).await?.held;
        let rows = held.iter().map(|held| {
            [held.card.id.clone(), held.provider.clone(), held.agent.clone(), held.card.title.clone()]
        });
        session.show(&held, || {
            render::table(["ID", "PROVIDER", "AGENT", "TITLE"], rows, "No card waits for a provider.")
        })
    }
}
