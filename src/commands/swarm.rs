//! Hermes' fan-out, verify and synthesize graph, as a pipeline.

use andon_core::card::Kind;
use andon_core::request::{CreateCard, RunPipeline, Stage};
use andon_core::{Error, Result, text};
use clap::Args;

use super::pipeline::filed;
use crate::session::Session;

/// File workers in parallel, a verifier behind them, and a synthesizer behind that
#[derive(Args)]
#[command(
    after_help = "Example: andon swarm \"Size the market\" --worker scout:Europe --worker scout:Asia --verifier sub --synthesizer pen"
)]
pub struct Swarm {
    /// What they are all working toward
    goal: String,
    /// One worker's card. It can be repeated
    #[arg(long, required = true, value_name = "AGENT:TITLE[:SKILL,SKILL]")]
    worker: Vec<String>,
    /// The agent that checks the workers' results
    #[arg(long, value_name = "AGENT")]
    verifier: String,
    /// The agent that puts them together
    #[arg(long, value_name = "AGENT")]
    synthesizer: String,
    /// The customer or namespace that it is for
    #[arg(long)]
    tenant: Option<String>,
    /// Higher goes first
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    priority: i64,
    /// Repeating the command with this key gives the same cards
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Swarm {
    pub async fn run(self, session: &Session) -> Result<()> {
        let mut stages = Vec::new();
        for (index, worker) in self.worker.iter().enumerate() {
            let parts = Vec::from_iter(worker.splitn(3, ':').map(str::trim));
            let [agent, title, skills @ ..] = &parts[..] else {
                return Err(Error::invalid(format!("the worker \"{worker}\" has no title"))
                    .hint("Write it like scout:Europe."));
            };
            let mut stage = self.stage(
                &format!("worker-{}", index + 1),
                agent,
                title,
                "Do your part, and hand on what you found.",
                &[],
            );
            stage.card.skills = skills.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect();
            stages.push(stage);
        }
        let (workers, goal) = (
            Vec::from_iter(stages.iter().map(|stage| stage.id.clone())),
            text::clip(&text::one_line(&self.goal), 150),
        );
        let check = "Check each result handed to you against the goal. Finish only if they hold; otherwise block with what is missing.";
        let mut verifier =
            self.stage("verifier", &self.verifier, &format!("Verify: {goal}"), check, &workers);
        verifier.card.kind = Some(Kind::Verify);
        let (join, all) = (
            "Put the verified results together into one answer.",
            [workers, vec![verifier.id.clone()]].concat(),
        );
        stages.extend([
            verifier,
            self.stage("synthesizer", &self.synthesizer, &format!("Synthesize: {goal}"), join, &all),
        ]);
        let swarm = RunPipeline {
            name: "swarm".into(),
            board: session.board(),
            stages,
            idempotency_key: self.idempotency_key,
            dry_run: false,
        };
        filed(session, session.call(swarm).await?).await
    }

    fn stage(&self, id: &str, agent: &str, title: &str, task: &str, after: &[String]) -> Stage {
        let card = CreateCard {
            title: title.to_owned(),
            body: Some(format!("Goal: {}\n\n{task}", self.goal)),
            assignee: Some(agent.to_owned()),
            tenant: self.tenant.clone(),
            priority: self.priority,
            ..CreateCard::default()
        };
        Stage { id: id.to_owned(), after: after.to_vec(), card, ..Stage::default() }
    }
}
