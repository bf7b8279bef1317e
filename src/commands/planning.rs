//! Drafts, and planning.

use std::io::Read;
use std::path::PathBuf;

use andon_core::card::{Card, Status};
use andon_core::condition::ConditionKind;
use andon_core::error::{Attempt, unreadable};
use andon_core::request::{
    self, CardReply, Explain, Explanation, ListCards, ListEvents, RequestPlan, SubmitPlan,
};
use andon_core::run::Purpose;
use andon_core::{Result, limits};
use clap::Args;

use crate::args::{ManyCards, card_or_own};
use crate::home::read_text;
use crate::render;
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
    /// Wait for the plan, for as long as a lane is on its way to making it
    #[arg(long)]
    wait: bool,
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
        let plan = async |id: String| {
            let CardReply { card, message } = session.call(RequestPlan { id, decompose }).await?;
            if self.wait { planned(session, card.id).await } else { Ok((card, message)) }
        };
        session.for_each(ids, plan).await
    }
}

async fn planned(session: &Session, id: String) -> Result<(Card, String)> {
    let _spinner = render::spinner(format!("Planning {id}"));
    loop {
        let after = Some(session.call(ListEvents::default()).await?.next);
        let Explanation { card, stuck, conditions, coordinator, .. } =
            session.call(Explain { id: id.clone() }).await?;
        if card.step == Purpose::Work {
            let message = format!("{id} is planned: {}", card.title);
            return Ok((card, message));
        }
        // Each of these may last for days.
        let is_held = |kind| {
            matches!(kind, ConditionKind::Dependency | ConditionKind::Scheduled | ConditionKind::Quota)
        };
        if stuck
            || !coordinator.present
            || !card.status.is_open()
            || conditions.iter().any(|one| is_held(one.kind))
        {
            if card.status == Status::Blocked {
                session.fail(1);
            }
            return Ok((card, format!("{id} has no plan yet; `andon explain {id}` says why.")));
        }
        session
            .call(ListEvents { after, card: Some(id.clone()), wait: Some(5.0), ..Default::default() })
            .await?;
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
