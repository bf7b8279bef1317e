//! What a worker types: claim, heartbeat, finish.

use andon_core::history::Verdict;
use andon_core::request::{self, Claimed, NewVerification, Reference};
use andon_core::run::{Metadata, Outcome};
use andon_core::{Error, Result};
use clap::{ArgGroup, Args};
use serde_json::json;

use crate::args::{self, ManyCards, OneCard};
use crate::session::Session;
use crate::{home, render};

/// Take the next ready card, or a named one
#[derive(Args)]
#[command(after_help = "Example: andon claim --agent scout --json")]
pub struct Claim {
    /// The same as --task
    #[arg(conflicts_with = "task")]
    id: Option<String>,
    /// This card, or fail
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Claim for this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Claim for any agent with this runtime
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
    /// How long the lease lasts without a heartbeat [default: kanban.lease]
    #[arg(long, value_name = "SECONDS", value_parser = args::seconds)]
    ttl: Option<i64>,
    /// Wait this long for a card, up to 5m
    #[arg(long, value_name = "SECONDS", value_parser = args::seconds)]
    wait: Option<i64>,
}

impl Claim {
    pub async fn run(self, session: &Session) -> Result<()> {
        let claim = request::Claim {
            agent: self.agent,
            runtime: self.runtime,
            board: session.board(),
            task_id: self.task.or(self.id),
            lease_seconds: self.ttl,
            lease_minutes: home::lease_minutes()?,
            wait: self.wait.map(|seconds| seconds as f64),
            ..Default::default()
        };
        let Some(Claimed { card, run, .. }) = session.call(claim).await? else {
            return session.show(&(), || "No card can be claimed now; `andon status` says why.".to_owned());
        };
        session.show(&json!({"card": card, "run": run}), || {
            format!(
                "{} has {} as run {}, leased to {}.\n{}",
                run.agent_name,
                card.id,
                run.id,
                render::local(run.lease_until),
                card.title
            )
        })
    }
}

#[derive(Args)]
struct Counters {
    /// Refuse if this run has ended
    #[arg(long, value_name = "N")]
    run: Option<i64>,
    /// The tokens that the run has used so far
    #[arg(long, value_name = "N")]
    tokens: Option<i64>,
    /// The turns that it has taken so far
    #[arg(long, value_name = "N")]
    turns: Option<i64>,
}

/// Renew the lease of a card that you claimed
#[derive(Args)]
#[command(after_help = "Example: andon heartbeat t_3fa9c2d41b07 --tokens 1200 --turns 8")]
pub struct Heartbeat {
    #[command(flatten)]
    card: OneCard,
    #[command(flatten)]
    counters: Counters,
    /// What the run is doing
    #[arg(long)]
    note: Option<String>,
}

impl Heartbeat {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (Counters { run, tokens, turns }, id) = (self.counters, self.card.id()?);
        let run = session
            .call(request::Heartbeat { id, run_id: run, tokens, turns, note: self.note, lease_minutes: None })
            .await?
            .run;
        // A lane holds that lease, and would take a line of output for progress.
        if run.lane.is_some() && !session.json {
            return Ok(());
        }
        session.show(&run, || format!("Run {} is leased to {}.", run.id, render::local(run.lease_until)))
    }
}

/// What a run leaves behind.
#[derive(Args)]
struct HandOff {
    /// What the next agent should know [default: the result]
    #[arg(long, allow_hyphen_values = true)]
    summary: Option<String>,
    /// Facts for the next agent, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = args::metadata)]
    metadata: Option<Metadata>,
    /// Record that this check was made
    #[arg(long, value_name = "CHECK")]
    verify: Option<String>,
    /// What the check showed
    #[arg(long, requires = "verify", allow_hyphen_values = true)]
    evidence: Option<String>,
    /// Record that the check failed
    #[arg(long, requires = "verify")]
    fail: bool,
    #[command(flatten)]
    counters: Counters,
}

impl HandOff {
    fn report(self, outcome: Outcome, result: Option<String>) -> request::Finish {
        let Self { summary, metadata, verify, evidence, fail, counters: Counters { run, tokens, turns } } =
            self;
        let verdict = if fail { Verdict::Fail } else { Verdict::Pass };
        let verification =
            verify.map(|check| NewVerification { kind: None, check, result: verdict, evidence });
        let (outcome, run_id) = (Some(outcome), run.map(Reference::Number));
        request::Finish {
            outcome,
            run_id,
            result,
            summary,
            metadata,
            verification,
            tokens,
            turns,
            ..Default::default()
        }
    }
}

/// Close your run on a card
#[derive(Args)]
#[command(group(ArgGroup::new("verdict").required(true)))]
#[command(after_help = "Example: andon finish t_3fa9c2d41b07 --done \"Shipped; 992 tests pass\"")]
pub struct Finish {
    #[command(flatten)]
    card: OneCard,
    /// The work is done, with this result
    #[arg(long, group = "verdict", value_name = "RESULT", allow_hyphen_values = true, value_parser = args::prose)]
    done: Option<String>,
    /// The work is stuck; `andon block --help` lists the kinds
    #[arg(long, group = "verdict", num_args = 2, value_names = ["KIND", "REASON"], allow_hyphen_values = true, value_parser = args::prose)]
    blocked: Vec<String>,
    /// The run hit a cap, and its owner should decide
    #[arg(long, group = "verdict", value_name = "REASON")]
    budget: Option<String>,
    /// Hand the card back to the queue
    #[arg(long, group = "verdict", value_name = "PROGRESS")]
    partial: Option<String>,
    #[command(flatten)]
    hand_off: HandOff,
}

impl Finish {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (outcome, result, block_kind) = match (self.done, self.budget, &self.blocked[..]) {
            (Some(result), ..) => (Outcome::Done, Some(result), None),
            (_, Some(reason), _) => (Outcome::Budget, Some(reason), None),
            (.., [kind, reason, ..]) => (Outcome::Blocked, Some(reason.clone()), Some(kind.parse()?)),
            _ => (Outcome::Partial, self.partial, None),
        };
        session
            .change(request::Finish {
                id: self.card.id()?,
                block_kind,
                ..self.hand_off.report(outcome, result)
            })
            .await
    }
}

/// Mark cards as done
#[derive(Args)]
#[command(after_help = "Example: andon complete t_3fa9c2d41b07 --result \"Done by hand\"")]
pub struct Complete {
    #[command(flatten)]
    cards: ManyCards,
    /// The result, in a line
    #[arg(long, allow_hyphen_values = true)]
    result: Option<String>,
    #[command(flatten)]
    hand_off: HandOff,
}

impl Complete {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (ids, report) = (self.cards.ids()?, self.hand_off.report(Outcome::Done, self.result));
        if ids.len() > 1 && (report.summary.is_some() || report.metadata.is_some()) {
            return Err(Error::invalid("a summary or metadata belongs to one card")
                .hint("Complete the cards one at a time."));
        }
        session.change_each(ids, |id| request::Finish { id, ..report.clone() }).await
    }
}

/// End a card's run and put it back in the queue or, with no card, every expired run
#[derive(Args)]
#[command(after_help = "Example: andon reclaim t_3fa9c2d41b07 --reason \"wrong model\"")]
pub struct Reclaim {
    /// The card
    id: Option<String>,
    /// Why, for the event log
    #[arg(long)]
    reason: Option<String>,
}

impl Reclaim {
    pub async fn run(self, session: &Session) -> Result<()> {
        let reply = session.call(request::Reclaim { task_id: self.id, reason: self.reason }).await?;
        session.show(&reply, || format!("Runs ended: {}.", reply.reclaimed))
    }
}
