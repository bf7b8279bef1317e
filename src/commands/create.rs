//! Filing a card.

use andon_core::Result;
use andon_core::card::{Contract, Kind, Status, WorkType};
use andon_core::request::{CreateCard, GateOption};
use andon_core::review::ReviewRule;
use clap::Args;

use crate::args;
use crate::session::Session;

/// What a card is about, and what it takes to do it.
#[derive(Args)]
pub struct Routing {
    /// The project that it belongs to
    #[arg(long)]
    pub project: Option<String>,
    /// The feature that it belongs to
    #[arg(long)]
    pub feature: Option<String>,
    /// research, coding, design, media, writing, sales, education or ops
    #[arg(long = "type", alias = "work", value_name = "TYPE")]
    pub work: Option<WorkType>,
    /// The capability that the assignee must hold [default: code, deploy or web, by type]
    #[arg(long, value_name = "CAPABILITY")]
    pub needs: Option<String>,
    /// The repo to work in. A coding card's must be listed in andon.toml
    #[arg(long)]
    pub repo: Option<String>,
    /// Let the worker merge and deploy without asking. For people only
    #[arg(long)]
    pub ship_now: bool,
}

/// The rest of what both `create` and `edit` can set.
#[derive(Args)]
pub struct Details {
    /// What to do, why, and how to tell that it is done
    #[arg(long, allow_hyphen_values = true)]
    pub body: Option<String>,
    /// Higher goes first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub priority: Option<i64>,
    /// The person who is asked about it [default: the board's owner]
    #[arg(long, value_name = "NAME")]
    pub owner: Option<String>,
    /// The customer or namespace that it is for
    #[arg(long)]
    pub tenant: Option<String>,
    /// work, spec, build, review, verify, doc, status, improve or revert
    #[arg(long)]
    pub kind: Option<Kind>,
    /// A JSON file with objective, returns, budget, scope and verification
    #[arg(long, value_name = "FILE", value_parser = args::contract)]
    pub contract: Option<Contract>,
    /// The model that the worker should use
    #[arg(long)]
    pub model: Option<String>,
    /// A file that must be in the workspace before it can be done. It is stored on the card
    #[arg(long = "output", visible_alias = "outputs", value_name = "FILE,FILE", value_delimiter = ',')]
    pub outputs: Option<Vec<String>>,
    /// A shell command that must exit 0 in the workspace before it can be done
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// The review that it needs before it is done: optional, required or other-provider
    #[arg(long, value_name = "RULE", num_args = 0..=1, default_missing_value = "required")]
    pub review: Option<ReviewRule>,
    /// The agent that must review it
    #[arg(long, value_name = "NAME")]
    pub reviewer: Option<String>,
    /// One of the [resources] in andon.toml, which a run takes with its lease
    #[arg(long = "resource", visible_alias = "resources", value_name = "NAME,NAME", value_delimiter = ',')]
    pub resources: Option<Vec<String>>,
    /// The longest that one run may take, such as 30m
    #[arg(long, value_name = "LENGTH", value_parser = args::seconds)]
    pub max_runtime: Option<i64>,
    /// How many runs in a row may fail before it waits for its owner
    #[arg(long, value_name = "N")]
    pub max_retries: Option<i64>,
    /// How many runs it may have in all
    #[arg(long, value_name = "N")]
    pub max_runs: Option<i64>,
}

/// File a card
#[derive(Args)]
#[command(after_help = "Example: andon create \"Draft the post\" --to pen --after t_3fa9c2d41b07")]
pub struct Create {
    /// One line that says what the work is
    #[arg(allow_hyphen_values = true, value_parser = args::prose)]
    title: String,
    /// The agent to give it to. Without one, it waits for any member to claim it
    #[arg(long, visible_alias = "assignee", value_name = "NAME")]
    to: Option<String>,
    /// The cards that must be done first
    #[arg(long, visible_alias = "parent", value_name = "ID,ID", value_delimiter = ',')]
    after: Vec<String>,
    #[command(flatten)]
    details: Details,
    #[command(flatten)]
    routing: Routing,
    /// Make it a gate, which only the person in --to can finish, by approving it
    #[arg(long)]
    gate: bool,
    /// One of a gate's choices that approves. It can be repeated
    #[arg(long, value_name = "LABEL", requires = "gate")]
    option: Vec<String>,
    /// One of a gate's choices that rejects. It can be repeated
    #[arg(long, value_name = "LABEL", requires = "option")]
    reject_option: Vec<String>,
    /// The cards that a gate's rejection reopens [default: its parents]
    #[arg(long, value_name = "ID,ID", value_delimiter = ',', requires = "gate")]
    on_reject: Vec<String>,
    /// Keep it in triage, inert, until `andon submit`
    #[arg(long)]
    draft: bool,
    /// Park it in triage, as an idea
    #[arg(long)]
    triage: bool,
    /// "blocked" makes it wait for its owner first; "running" is the usual start
    #[arg(long, value_name = "STATUS", conflicts_with = "triage")]
    initial_status: Option<Status>,
    /// Repeating the command with this key gives the same card
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// scratch, dir:PATH for an existing folder, or worktree[:PATH] for a git worktree of its repo
    #[arg(long)]
    workspace: Option<String>,
    /// The branch to work on
    #[arg(long)]
    branch: Option<String>,
    /// A skill for the worker to load. It can be repeated
    #[arg(long)]
    skill: Vec<String>,
    /// Tell the worker to keep going until the objective is met
    #[arg(long)]
    goal: bool,
    /// The budget of turns to put in its contract
    #[arg(long, value_name = "N")]
    goal_max_turns: Option<u32>,
}

impl Create {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Details {
            body,
            priority,
            owner,
            tenant,
            kind,
            mut contract,
            model,
            outputs,
            check,
            review,
            reviewer,
            resources,
            max_runtime,
            max_retries,
            max_runs,
        } = self.details;
        let Routing { project, feature, work, needs, repo, ship_now } = self.routing;
        if self.goal_max_turns.is_some() {
            contract.get_or_insert_default().budget.get_or_insert_default().turns = self.goal_max_turns;
        }
        let workspace = match self.workspace.as_deref().and_then(|workspace| workspace.split_once(':')) {
            Some((kind, folder)) => Some(format!("{kind}:{}", args::absolute(folder)?)),
            None => self.workspace,
        };
        let status = self
            .initial_status
            .filter(|status| *status != Status::Running)
            .or(self.triage.then_some(Status::Triage));
        let options = |labels: Vec<String>, approves| {
            labels.into_iter().map(move |label| GateOption { label, approves })
        };
        let card = CreateCard {
            gate: self.gate,
            options: options(self.option, true).chain(options(self.reject_option, false)).collect(),
            on_reject: self.on_reject,
            draft: self.draft,
            resources: resources.unwrap_or_default(),
            review,
            reviewer,
            title: self.title,
            board: session.board(),
            assignee: self.to,
            deps: self.after,
            idempotency_key: self.idempotency_key,
            skills: self.skill,
            outputs: outputs.unwrap_or_default(),
            check,
            goal: self.goal,
            branch: self.branch,
            priority: priority.unwrap_or(0),
            failure_limit: max_retries,
            max_runtime_seconds: max_runtime,
            body,
            contract,
            owner,
            tenant,
            project,
            feature,
            kind,
            work,
            needs,
            repo,
            ship_now,
            status,
            model,
            workspace,
            max_runs,
        };
        session.change(card).await
    }
}
