//! Drafts, and planning.

use std::io::Read;
use std::path::PathBuf;

use andon_core::error::{Attempt, unreadable};
use andon_core::request::{self, ListCards, RequestPlan, SubmitPlan};
use andon_core::{Result, limits};
use clap::Args;

use crate::args::{ManyCards, card_or_own};
use crate::home::read_text;
use crate::session::Session;

/// Let drafts take part in the board
#[derive(Args)]
#[command(after_help = "Example: andon submit t_3fa9c2d41b07")]
pub struct Submit {
    #[command(flatten)]
    cards: ManyCards,
}

impl Submit {
    pub async fn run(self, session: &Session) -> Result<()> {
        session.change_each(self.cards.ids()?, |id| request::Submit { id }).await
    }
}

#[derive(Args)]
struct TriageCards {
    /// The card
    #[arg(required_unless_present = "all")]
    id: Option<String>,
    /// Every card in triage that is no draft
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// With --all, only this tenant's
    #[arg(long, requires = "all")]
    tenant: Option<String>,
}

impl TriageCards {
    async fn plan(self, session: &Session, decompose: bool) -> Result<()> {
        let mut ids = Vec::from_iter(self.id);
        if self.all {
            let list = ListCards {
                board: session.board(),
                status: Some("triage".into()),
                tenant: self.tenant,
                limit: Some(limits::PAGE),
                ..Default::default()
            };
            let cards = session.call(list).await?.cards.into_iter();
            ids.extend(cards.filter(|card| !card.draft && card.block_reason.is_none()).map(|card| card.id));
        }
        session.change_each(ids, |id| RequestPlan { id, decompose }).await
    }
}

/// Have the orchestrator agent rewrite a triage card as a proper spec
#[derive(Args)]
#[command(after_help = "Example: andon specify t_3fa9c2d41b07")]
pub struct Specify {
    #[command(flatten)]
    cards: TriageCards,
}

impl Specify {
    pub async fn run(self, session: &Session) -> Result<()> {
        self.cards.plan(session, false).await
    }
}

/// Have the orchestrator agent split a triage card among the agents
#[derive(Args)]
#[command(after_help = "Example: andon decompose t_3fa9c2d41b07")]
pub struct Decompose {
    #[command(flatten)]
    cards: TriageCards,
}

impl Decompose {
    pub async fn run(self, session: &Session) -> Result<()> {
        self.cards.plan(session, true).await
    }
}

/// Close your planning run with its plan
#[derive(Args)]
#[command(
    allow_missing_positional = true,
    after_help = "`andon context` shows the plan's form.\n\nExample: andon plan plan.json"
)]
pub struct Plan {
    /// The card [default: ANDON_CARD]
    id: Option<String>,
    /// The plan in JSON, or - for standard input
    file: PathBuf,
}

impl Plan {
    pub async fn run(self, session: &Session) -> Result<()> {
        let mut json = String::new();
        match self.file.as_os_str() == "-" {
            true => drop(
                std::io::stdin()
                    .take(limits::REQUEST as u64)
                    .read_to_string(&mut json)
                    .trying("read the plan")?,
            ),
            false => json = read_text(&self.file)?,
        }
        let plan: SubmitPlan = serde_json::from_str(&json)
            .map_err(|error| unreadable(&error.to_string()).at("this is not a plan in JSON"))?;
        session.change(SubmitPlan { id: card_or_own(self.id)?, ..plan }).await
    }
}
