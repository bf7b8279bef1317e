//! A card is a unit of work.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ask::Choice;
use crate::budget::Budget;
use crate::mirror::CardMirror;
use crate::review::ReviewRule;
use crate::run::{Purpose, Run};
use crate::settings::Settings;
use crate::{Error, Period, Result, Time, limits, text};

words! {
    #[derive(Default)]
    pub enum Status as "status" {
        Triage = "triage",
        #[default]
        Todo = "todo",
        Scheduled = "scheduled",
        Ready = "ready",
        Running = "running",
        Blocked = "blocked",
        Review = "review",
        Done = "done",
        Archived = "archived",
    }
}

impl Status {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Archived)
    }

    /// As a request's `status` takes them.
    pub fn list(statuses: &[Status]) -> String {
        Vec::from_iter(statuses.iter().map(|status| status.as_str())).join(",")
    }

    pub fn open() -> impl Iterator<Item = Status> {
        Self::ALL.iter().copied().filter(|status| status.is_open())
    }
}

words! {
    #[derive(Default)]
    pub enum Kind as "kind" {
        #[default]
        Work = "work",
        Spec = "spec",
        Build = "build",
        Review = "review",
        Verify = "verify",
        Doc = "doc",
        Status = "status",
        Improve = "improve",
        Revert = "revert",
    }
}

words! {
    pub enum WorkType as "work type" {
        Research = "research",
        Coding = "coding",
        Design = "design",
        Media = "media",
        Writing = "writing",
        Sales = "sales",
        Education = "education",
        Ops = "ops",
    }
}

words! {
    /// Why a card is blocked. The first three open an ask; the others are holds.
    pub enum BlockKind as "block kind" {
        NeedsInput = "needs_input",
        NeedsOwner = "needs-owner",
        MissingInput = "missing-input",
        Dependency = "dependency",
        Capability = "capability",
        Transient = "transient",
        ToolError = "tool-error",
        ReviewChanges = "review-changes",
        HostDown = "host-down",
        Other = "other",
        Budget = "budget",
        /// Too many runs failed in a row. Only the board sets it.
        Breaker = "breaker",
    }
}

impl BlockKind {
    pub fn is_question(self) -> bool {
        matches!(self, Self::NeedsInput | Self::NeedsOwner | Self::MissingInput)
    }
}

/// What a card asks for, as fields rather than prose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Contract {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub returns: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scope: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Card {
    pub id: String,
    pub board_slug: String,
    pub title: String,
    pub body: Option<String>,
    pub contract: Option<Contract>,
    pub status: Status,
    /// Higher goes first.
    pub priority: i64,
    pub assignee: Option<String>,
    /// The person who is asked when the card needs someone.
    pub owner: String,
    pub created_by: Option<String>,
    pub tenant: Option<String>,
    pub project_slug: Option<String>,
    pub feature_slug: Option<String>,
    pub kind: Kind,
    pub work_type: Option<WorkType>,
    /// The capability that the assignee must hold.
    pub needs: Option<String>,
    /// A person has said that the work may merge and deploy without a further question.
    pub ship_now: bool,
    /// Only its owner can finish it, by approving it.
    pub gate: bool,
    /// The choices that a gate offers.
    pub options: Vec<Choice>,
    /// The cards that a gate's rejection reopens. With none, its parents.
    pub on_reject: Vec<String>,
    /// Nothing moves or plans it until it is submitted.
    pub draft: bool,
    /// What its next run is for.
    pub step: Purpose,
    pub review: ReviewRule,
    pub reviewer: Option<String>,
    /// Who has worked on it, or on what it reviews, and so can't review it.
    pub builders: Vec<String>,
    /// The named resources that a run takes with its lease.
    pub resources: Vec<String>,
    /// For a card that a run filed: the card at the top of that line, whose allowance it spends.
    pub root: Option<String>,
    /// The card whose run filed it.
    pub filed_from: Option<String>,
    /// The budget or provider that its ask is about. Other cards that need it wait for the answer too.
    pub ask_scope: Option<String>,
    pub repo: Option<String>,
    /// The workflow that the card is a step of.
    pub graph: Option<String>,
    /// Which step.
    pub node: Option<String>,
    /// How many times a review has sent the card back.
    pub rounds: i64,
    pub session_id: Option<String>,
    pub skills: Vec<String>,
    pub model: Option<String>,
    /// The worker should keep going until the card's objective is met.
    pub goal: bool,
    /// A folder to work in, in place of a private workspace.
    pub workdir: Option<String>,
    pub branch: Option<String>,
    /// Work in a git worktree of the card's repo, or of `workdir`, with a branch of its own.
    pub worktree: bool,
    /// Files that must be in the workspace before the card can be done. They are stored on it.
    pub outputs: Vec<String>,
    /// A shell command that must exit 0 in the workspace before the card can be done.
    pub check: Option<String>,
    pub idempotency_key: Option<String>,
    pub scheduled_for: Option<Time>,
    /// A ready card is not claimed before this.
    pub retry_at: Option<Time>,
    /// The person who blocked it, scheduled it or put it in triage. No agent undoes that.
    pub held_by: Option<String>,
    pub block_kind: Option<BlockKind>,
    /// Why the card is blocked, or the note of a scheduled one.
    pub block_reason: Option<String>,
    pub result: Option<String>,
    /// Failed runs in a row.
    pub failures: i64,
    pub failure_limit: Option<i64>,
    pub runs_used: i64,
    pub max_runs: Option<i64>,
    pub max_runtime_seconds: Option<i64>,
    /// The status to which `unarchive` returns the card.
    pub archived_from: Option<Status>,
    /// Goes up with every change, so that an edit can refuse to overwrite another.
    pub version: i64,
    pub status_since: Time,
    /// How long it waited before `status_since`, in a queue and on a person.
    #[serde(skip)]
    pub queued_ms: i64,
    #[serde(skip)]
    pub on_a_person_ms: i64,
    pub created_at: Time,
    pub started_at: Option<Time>,
    pub completed_at: Option<Time>,
    pub updated_at: Time,
    /// Set if it is a copy of a Hermes card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mirror: Option<Box<CardMirror>>,
}

impl Card {
    /// Only a card that was done releases its children. Archiving it afterwards changes nothing.
    pub fn releases_children(&self) -> bool {
        self.status == Status::Done || self.archived_from == Some(Status::Done)
    }

    /// The capability that the card names, or else the one that its work type implies.
    pub fn capability(&self) -> Option<&str> {
        self.needs.as_deref().or(match self.work_type {
            Some(WorkType::Coding) => Some("code"),
            Some(WorkType::Ops) => Some("deploy"),
            Some(WorkType::Research) => Some("web"),
            _ => None,
        })
    }

    /// Whether the card is done only with a lane's word that it has passed its checks.
    pub fn is_checked(&self) -> bool {
        self.check.is_some() || !self.outputs.is_empty()
    }

    /// What a claim would start, and for whom. Nothing if the card is not in a queue.
    pub fn next_run<'a>(&'a self, settings: &'a Settings) -> Option<(Purpose, Option<&'a str>)> {
        let planner = settings.kanban.orchestrator_profile.as_deref().filter(|_| !self.draft);
        match (self.status, self.step) {
            _ if self.mirror.is_some() => None,
            (Status::Ready, _) => Some((Purpose::Work, self.assignee.as_deref())),
            (Status::Review, Purpose::Review) => Some((Purpose::Review, Some(self.reviewer.as_deref()?))),
            (Status::Triage, Purpose::Specify | Purpose::Decompose) => Some((self.step, Some(planner?))),
            (Status::Triage, _) if settings.kanban.auto_decompose => {
                Some((Purpose::Decompose, Some(planner?)))
            }
            _ => None,
        }
    }

    /// The run that has a mirrored card in Hermes. It is no row here, so no deadline or limit of ours sees it.
    pub fn mirrored_run(&self) -> Option<Run> {
        self.mirror.as_ref()?.run.clone()
    }

    /// The agent whose step it is, whatever the card's status.
    pub fn agent_of_step<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        match self.step {
            Purpose::Work => self.assignee.as_deref(),
            Purpose::Review => self.reviewer.as_deref(),
            Purpose::Specify | Purpose::Decompose => settings.kanban.orchestrator_profile.as_deref(),
        }
    }

    /// Whether the card asks for more of an allowance, which only the word for that grants.
    pub fn asks_for_more(&self, settings: &Settings) -> bool {
        self.block_kind == Some(BlockKind::Budget)
            && (self.runs_are_spent(settings) || self.ask_scope.is_some())
    }

    pub fn is_coding(&self) -> bool {
        self.work_type == Some(WorkType::Coding) || self.capability() == Some("code")
    }

    pub fn run_allowance(&self, settings: &Settings) -> i64 {
        self.max_runs.unwrap_or(settings.kanban.max_runs)
    }

    pub fn runs_are_spent(&self, settings: &Settings) -> bool {
        self.runs_used >= self.run_allowance(settings)
    }

    pub fn max_runtime(&self, settings: &Settings) -> Period {
        self.max_runtime_seconds.map_or(settings.kanban.max_runtime, Period::seconds)
    }

    /// Checks everything that someone can type into a card against its limit.
    pub fn check_limits(&self) -> Result<()> {
        limits::required("title", &self.title, limits::TITLE)?;
        limits::optional("body", &self.body, limits::BODY)?;
        limits::optional("result", &self.result, limits::REPORT)?;
        let contract = serde_json::to_string(&self.contract).unwrap_or_default();
        limits::at_most("contract", &contract, limits::REPORT)?;
        limits::at_most("list of skills", &self.skills.join(", "), limits::COMMENT)?;
        limits::optional("check", &self.check, limits::COMMENT)?;
        check_outputs(&self.outputs)?;
        if self.review != ReviewRule::Optional {
            crate::review::refuse_review_card(self)?;
        }
        self.options
            .iter()
            .try_for_each(|choice| limits::required("option", &choice.label, limits::LABEL))?;
        limits::optional("workspace", &self.workdir, limits::COMMENT)?;
        for (what, label) in [
            ("tenant", &self.tenant),
            ("project", &self.project_slug),
            ("feature", &self.feature_slug),
            ("repo", &self.repo),
            ("model", &self.model),
            ("branch", &self.branch),
            ("idempotency key", &self.idempotency_key),
        ] {
            limits::optional(what, label, limits::LABEL)?;
        }
        limits::within("the priority", Some(self.priority), -limits::PRIORITY, limits::PRIORITY)?;
        limits::within("the number of runs", self.max_runs, 1, 1_000_000)?;
        limits::within("the number of retries", self.failure_limit, 1, 1_000)?;
        limits::within("the runtime in seconds", self.max_runtime_seconds, 1, Period::days(365).as_seconds())
    }

    pub fn link(&self) -> LinkedCard {
        LinkedCard { id: self.id.clone(), title: self.title.clone(), status: self.status }
    }
}

/// Just enough of a card to name it from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LinkedCard {
    pub id: String,
    pub title: String,
    pub status: Status,
}

/// The stored form of a card id: `t_` and 6 to 32 hex digits, in lower case.
pub fn card_id(typed: &str) -> Result<String> {
    let id = typed.trim().to_lowercase();
    match id.strip_prefix("t_") {
        Some(hex) if (6..=32).contains(&hex.len()) && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            Ok(id)
        }
        _ => Err(Error::not_found(format!("\"{}\" is not a card id", text::clip(typed, 80)))
            .hint("Ids look like t_3fa9c2d41b07; `andon list` shows them.")),
    }
}

/// The name under which an output is stored.
pub fn output_name(output: &str) -> &str {
    output.rsplit('/').next().unwrap_or(output)
}

fn check_outputs(outputs: &[String]) -> Result<()> {
    limits::within("the number of outputs", Some(outputs.len() as i64), 0, 100)?;
    for (index, output) in outputs.iter().enumerate() {
        limits::required("output's name", output_name(output), 255)?;
        if output.starts_with('/') || output.split('/').any(|part| part == "..") || output.contains('\\') {
            return Err(Error::invalid(format!("the output {output:?} is not a path inside the workspace"))
                .hint("Write it like draft.md or site/index.html."));
        }
        if outputs[..index].iter().any(|earlier| output_name(earlier) == output_name(output)) {
            return Err(Error::invalid(format!("two outputs are both called {}", output_name(output)))
                .hint("Outputs are stored by name, so rename one."));
        }
    }
    Ok(())
}

/// Reads `scratch`, `dir:PATH`, `worktree` or `worktree:PATH` into a card's `workdir` and `worktree`.
pub fn workspace(typed: &str) -> Result<(Option<String>, bool)> {
    match typed.trim().split_once(':') {
        None if matches!(typed.trim(), "scratch" | "worktree") => Ok((None, typed.trim() == "worktree")),
        Some((kind @ ("dir" | "worktree"), path)) if path.starts_with('/') => {
            Ok((Some(path.trim_end_matches('/').to_owned()), kind == "worktree"))
        }
        _ => Err(Error::invalid(format!("\"{}\" is not a workspace", text::clip(typed, 80)))
            .hint("Use scratch, dir:PATH, worktree or worktree:PATH, with an absolute path.")),
    }
}

/// The folder of a `dir:PATH` workspace.
pub fn workdir(typed: &str) -> Result<Option<String>> {
    workspace(typed).map(|(folder, _)| folder)
}
