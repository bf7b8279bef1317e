//! Tools that read, file and connect cards.

use andon_core::card::Status;
use andon_core::request::*;
use andon_core::{Error, Result, limits, text};
use serde_json::{Value, json};

use super::Seat;
use super::table::one_or_many;
use crate::shapes;

const EVENTS_SHOWN: usize = 50;
const USUAL_LIST: i64 = 50;
const LONGEST_LIST: i64 = 200;

arguments! {
    /// Read a card: its fields, links, comments, events and runs. `worker_context` is the whole
    /// briefing, with what the cards before it handed on and what people have answered.
    pub struct Show {
        /// The default is your own card.
        task_id: Option<String>,
    }

    /// Learn why a card is not moving: each condition that holds it, and who can lift it.
    pub struct TrueState {
        /// The default is your own card.
        task_id: Option<String>,
    }

    /// List cards, highest priority first and then oldest.
    pub struct List {
        assignee: Option<String>,
        /// triage, todo, scheduled, ready, running, blocked, review, done or archived.
        status: Option<String>,
        tenant: Option<String>,
        #[serde(default)]
        include_archived: bool,
        /// The default is 50, and the most is 200.
        limit: Option<i64>,
    }

    /// Take a card to work on, and get its briefing. You can close only a card that you have
    /// claimed. Call kanban_heartbeat before `lease_until`, or the card goes back to the queue.
    pub struct Take {
        /// The default is the next card that is ready for you. `task_id` is null if there is none.
        task_id: Option<String>,
    }

    /// Say that you are still working on a card. Call it every few minutes during long work.
    pub struct Beat {
        /// The default is your own card.
        task_id: Option<String>,
        /// How far you have got, in a few words.
        note: Option<String>,
    }

    /// Leave a note on a card, for its people and its later workers. It asks nobody: for that, use kanban_block.
    pub struct Comment {
        /// The default is your own card.
        task_id: Option<String>,
        /// Markdown.
        body: String,
    }

    /// File a new card. Its worker will know only what the card and its parents say.
    pub struct Create {
        title: String,
        /// The agent that is to do it. Without one, the card goes to the pool.
        assignee: Option<String>,
        /// What to do, and how to tell that it is done.
        body: Option<String>,
        /// The ids of the cards that must be done first.
        #[serde(default, deserialize_with = "one_or_many")]
        parents: Vec<String>,
        tenant: Option<String>,
        /// Higher goes first. The default is 0.
        #[serde(default)]
        priority: i64,
        #[schemars(extend("enum" = ["scratch", "dir", "worktree"]))]
        workspace_kind: Option<String>,
        /// The board's own folder, if given. Only a person can choose another.
        workspace_path: Option<String>,
        /// For a worktree, one of the repos in the board's settings.
        repo: Option<String>,
        project: Option<String>,
        /// File it as an idea that has yet to be specified.
        #[serde(default)]
        triage: bool,
        /// A second call with the same key gets the first card back.
        idempotency_key: Option<String>,
        max_runtime_seconds: Option<i64>,
        /// With `blocked`, the body must hold an ask: lines that start Need:, Why: and How to reply:.
        #[schemars(extend("enum" = ["running", "blocked"]))]
        initial_status: Option<String>,
        /// Skills for its worker to load.
        #[serde(default, deserialize_with = "one_or_many")]
        skills: Vec<String>,
        model: Option<String>,
        /// Its worker is to keep going until the objective is met.
        #[serde(default)]
        goal_mode: bool,
        /// The card's budget in turns.
        goal_max_turns: Option<u32>,
    }

    /// Make one card wait until another is done.
    pub struct Join {
        /// The card that goes first.
        parent_id: String,
        /// The card that waits.
        child_id: String,
    }

    /// Put a blocked or scheduled card back in the queue. A card that waits on a person stays for that person.
    pub struct Free {
        task_id: String,
    }
}

impl Show {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let id = seat.card(self.task_id)?;
        let context = seat.client.call(GetContext { id: id.clone() }).await?.context;
        let mut detail = seat.client.call(ShowCard { id }).await?;
        detail.events.drain(..detail.events.len().saturating_sub(EVENTS_SHOWN));
        let mut shown = shapes::detail(&detail);
        shown["worker_context"] = context.into();
        Ok(shown)
    }
}

impl TrueState {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let Explanation { card, stuck, conditions, ask, .. } =
            seat.client.call(Explain { id: seat.card(self.task_id)? }).await?;
        Ok(json!({
            "ok": true, "task_id": card.id, "status": card.status, "stuck": stuck, "conditions": conditions, "ask": ask,
        }))
    }
}

impl List {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        limits::within("the limit", self.limit, 1, LONGEST_LIST)?;
        let limit = self.limit.unwrap_or(USUAL_LIST);
        let every_status = || Status::list(Status::ALL);
        let request = ListCards {
            board: seat.board.clone(),
            status: text::filled(self.status).or(self.include_archived.then(every_status)),
            assignee: text::filled(self.assignee),
            tenant: text::filled(self.tenant),
            done_days: Some(0),
            limit: Some(limit),
            ..ListCards::default()
        };
        let page = seat.client.call(request).await?;
        let mut tasks = Vec::new();
        for card in page.cards {
            tasks.push(shapes::summary(&seat.client.call(ShowCard { id: card.id }).await?));
        }
        let truncated = page.next.is_some();
        let next_limit = (truncated && limit < LONGEST_LIST).then_some(LONGEST_LIST.min(limit * 2));
        // Cards are promoted when their parents finish, so a listing never finds one to promote.
        Ok(json!({
            "tasks": tasks, "count": tasks.len(), "limit": limit, "truncated": truncated, "next_limit": next_limit,
            "promoted": 0,
        }))
    }
}

impl Take {
    /// The run's token is not passed on: the agent's own is enough, and a model's context is no place for one.
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let task_id = text::filled(self.task_id);
        let board = seat.board.clone().filter(|_| task_id.is_none());
        let Some(Claimed { card, run, .. }) =
            seat.client.call(Claim { task_id, board, ..Claim::default() }).await?
        else {
            return Ok(json!({"ok": true, "task_id": null}));
        };
        let context = seat.client.call(GetContext { id: card.id.clone() }).await?.context;
        Ok(json!({
            "ok": true, "task_id": card.id, "run_id": run.id, "purpose": run.purpose,
            "lease_until": run.lease_until, "worker_context": context,
        }))
    }
}

impl Beat {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let id = seat.card(self.task_id)?;
        let run = seat.client.call(Heartbeat { id, note: self.note, ..Heartbeat::default() }).await?.run;
        Ok(json!({"ok": true, "task_id": run.card_id}))
    }
}

impl Comment {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let comment =
            seat.client.call(AddComment { id: seat.card(self.task_id)?, body: self.body }).await?.comment;
        Ok(json!({"ok": true, "task_id": comment.card_id, "comment_id": comment.id}))
    }
}

impl Create {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let status = match self.initial_status.as_deref() {
            Some("blocked") => Some(Status::Blocked),
            None | Some("running") => self.triage.then_some(Status::Triage),
            Some(other) => return Err(Error::unknown("initial_status", other, ["running", "blocked"])),
        };
        let workspace = match (text::filled(self.workspace_kind), text::filled(self.workspace_path)) {
            (kind, Some(path)) => Some(format!("{}:{path}", kind.as_deref().unwrap_or("dir"))),
            (kind, None) => kind,
        };
        let request = CreateCard {
            title: self.title,
            board: seat.board.clone(),
            body: self.body,
            contract: self.goal_max_turns.map(shapes::turn_budget),
            assignee: self.assignee,
            tenant: self.tenant,
            project: self.project,
            repo: self.repo,
            priority: self.priority,
            deps: self.parents,
            status,
            idempotency_key: self.idempotency_key,
            skills: self.skills,
            model: self.model,
            goal: self.goal_mode,
            workspace,
            max_runtime_seconds: self.max_runtime_seconds,
            ..CreateCard::default()
        };
        let card = seat.client.call(request).await?.card;
        Ok(json!({"ok": true, "task_id": card.id, "status": card.status, "subscribed": false}))
    }
}

impl Join {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        seat.client.call(Link { id: self.child_id.clone(), depends_on: self.parent_id.clone() }).await?;
        Ok(json!({"ok": true, "parent_id": self.parent_id, "child_id": self.child_id}))
    }
}

impl Free {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let card = seat.client.call(Unblock { id: self.task_id, reason: None }).await?.card;
        Ok(json!({"ok": true, "task_id": card.id, "status": card.status}))
    }
}
