//! Tools that end a run. None waits for a person: a question is stored, and the worker stops.

use andon_core::card::{BlockKind, Kind};
use andon_core::history::Verdict;
use andon_core::request::*;
use andon_core::run::{Metadata, Outcome, Purpose};
use andon_core::{Error, Result, text};
use serde_json::{Value, json};

use super::table::one_or_many;
use super::{Seat, files};

arguments! {
    /// Close a card whose work is done. Give a summary or a result. If the card has a check or
    /// outputs and they fail, the call is refused and the card is still yours: mend it and call again.
    pub struct Complete {
        /// The default is your own card.
        task_id: Option<String>,
        /// What you did, in a few sentences, for the person and the next agent.
        summary: Option<String>,
        /// Facts for the next agent, such as the files changed and the tests run.
        metadata: Option<Metadata>,
        /// The outcome itself. The default is the summary.
        result: Option<String>,
        /// The ids that kanban_create gave you. The call is refused if one does not exist.
        #[serde(default, deserialize_with = "one_or_many")]
        created_cards: Vec<String>,
        /// Paths of files in your workspace, to store on the card.
        #[serde(default, deserialize_with = "one_or_many")]
        artifacts: Vec<String>,
    }

    /// Hand finished work to a reviewer, in place of kanban_complete. Then stop.
    pub struct RequestReview {
        /// The default is your own card.
        task_id: Option<String>,
        /// What you did, and how you checked it.
        summary: String,
        /// The agent to ask. By default the board picks one.
        reviewer: Option<String>,
        /// Facts for the reviewer, such as the files changed and the tests run.
        metadata: Option<Metadata>,
        /// Paths of files in your workspace, to store on the card.
        #[serde(default, deserialize_with = "one_or_many")]
        artifacts: Vec<String>,
    }

    /// Stop work on a card because you can't go on. To ask a person, give `need`, `why` and
    /// `how_to_reply`; they read it on a phone, without the card. The call returns at once. Then
    /// stop: the card is run again with the answer.
    pub struct Stop {
        /// The default is your own card.
        task_id: Option<String>,
        /// What the person should do or decide, in one sentence.
        need: Option<String>,
        /// What it holds up.
        why: Option<String>,
        /// The word or the kind of answer to send.
        how_to_reply: Option<String>,
        /// For a choice, the options, without letters. They are shown as A, B and so on.
        #[serde(default, deserialize_with = "one_or_many")]
        options: Vec<String>,
        /// What is in the way, if it is not a question. Or the ask as text, in lines that start
        /// Need:, Why: and How to reply:.
        reason: Option<String>,
        /// needs_input asks a person. dependency waits for the card's parents, capability is for
        /// access that you lack, and transient is for a fault that may pass.
        #[schemars(with = "Option<String>", extend("enum" = ["needs_input", "dependency", "capability", "transient"]))]
        kind: Option<BlockKind>,
    }

    /// Pass or fail the card that you are reviewing. A fail sends it back to its builder.
    pub struct Judge {
        /// The default is your own card.
        task_id: Option<String>,
        #[schemars(with = "String", extend("enum" = ["pass", "fail"]))]
        verdict: Verdict,
        /// What you checked or, for a fail, what must change.
        reason: Option<String>,
    }

    /// Send the work that you are reviewing back to its builder.
    pub struct RequestChanges {
        /// The default is your own card.
        task_id: Option<String>,
        /// What must change, exactly enough to act on.
        reason: String,
    }

    /// Close a planning run. Rewrite the card with `title`, `body` and `assignee`, or split it
    /// into `cards`. The plan is applied whole, or refused with the reason.
    pub struct Plan {
        /// The default is your own card.
        task_id: Option<String>,
        title: Option<String>,
        /// The spec: what to do, and how to tell that it is done.
        body: Option<String>,
        assignee: Option<String>,
        #[serde(default)]
        cards: Vec<Part>,
    }

    struct Part {
        /// A short name by which the other cards of this plan wait for it.
        id: Option<String>,
        title: String,
        body: Option<String>,
        /// One of the agents in the briefing.
        assignee: Option<String>,
        /// The names of the cards that must be done first.
        #[serde(default, deserialize_with = "one_or_many")]
        after: Vec<String>,
    }
}

impl Complete {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let id = seat.card(self.task_id)?;
        let (summary, result) = (text::filled(self.summary), text::filled(self.result));
        if summary.is_none() && result.is_none() {
            return Err(
                Error::invalid("there is no summary and no result").hint("Say what you did in `summary`.")
            );
        }
        for created in &self.created_cards {
            seat.client.call(ShowCard { id: created.clone() }).await.map_err(|error| {
                error
                    .at("created_cards")
                    .hint("Your card is still open. List only ids that kanban_create gave you.")
            })?;
        }
        let stored = files::store_artifacts(seat, &id, &self.artifacts).await?;
        let metadata =
            noting(noting(self.metadata, "created_cards", self.created_cards), "artifacts", stored);
        let finish =
            Finish { id, outcome: Some(Outcome::Done), result, summary, metadata, ..Finish::default() };
        close(seat, finish).await
    }
}

impl RequestReview {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let id = seat.card(self.task_id)?;
        let stored = files::store_artifacts(seat, &id, &self.artifacts).await?;
        let finish = Finish {
            id,
            outcome: Some(Outcome::Review),
            summary: Some(self.summary),
            metadata: noting(self.metadata, "artifacts", stored),
            reviewer: text::filled(self.reviewer),
            ..Finish::default()
        };
        close(seat, finish).await
    }
}

impl Stop {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let (ask, reason) = (self.ask()?, text::filled(self.reason));
        let kind = self.kind.or(ask.is_some().then_some(BlockKind::NeedsInput));
        let reason = Vec::from_iter(reason.into_iter().chain(ask)).join("\n\n");
        if reason.is_empty() {
            return Err(Error::invalid("the block says nothing")
                .hint("Give need, why and how_to_reply, or a reason."));
        }
        close(seat, Block { id: seat.card(self.task_id)?, reason: Some(reason), kind, run_id: None }).await
    }

    /// The fields as the text of an ask. The board says what it lacks.
    fn ask(&self) -> Result<Option<String>> {
        andon_core::limits::within("the number of options", Some(self.options.len() as i64), 0, 26)?;
        let fields = [("Need", &self.need), ("Why", &self.why), ("How to reply", &self.how_to_reply)];
        let line = |(label, value): (&str, &Option<String>)| {
            text::filled(value.clone()).map(|value| format!("{label}: {}", text::one_line(&value)))
        };
        let mut lines = Vec::from_iter(fields.into_iter().filter_map(line));
        lines.extend(self.options.first().map(|_| "Options:".to_owned()));
        let options = ('A'..='Z').zip(&self.options);
        lines.extend(options.map(|(letter, label)| format!("{letter} — {}", text::one_line(label))));
        Ok(text::filled(Some(lines.join("\n"))))
    }
}

impl Judge {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let id = seat.card(self.task_id)?;
        close(seat, GiveVerdict { id, verdict: Some(self.verdict), reason: self.reason, run_id: None }).await
    }
}

impl RequestChanges {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let card = seat.client.call(ShowCard { id: seat.card(self.task_id)? }).await?.card;
        if card.kind != Kind::Review || card.step == Purpose::Review {
            return Judge { task_id: Some(card.id), verdict: Verdict::Fail, reason: Some(self.reason) }
                .run(seat)
                .await;
        }
        let redone = seat.client.call(Redo { id: card.id, changes: self.reason, run_id: None }).await?;
        Ok(json!({
            "ok": true, "task_id": redone.card.id, "run_id": seat.run, "status": redone.card.status,
            "changes_task_id": redone.task_id,
        }))
    }
}

impl Plan {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let Self { task_id, title, body, assignee, cards } = self;
        let card =
            |Part { id, title, body, assignee, after }| PlannedCard { id, title, body, assignee, after };
        let cards = cards.into_iter().map(card).collect();
        close(seat, SubmitPlan { id: seat.card(task_id)?, run_id: None, title, body, assignee, cards }).await
    }
}

fn noting(mut metadata: Option<Metadata>, key: &str, items: Vec<String>) -> Option<Metadata> {
    if !items.is_empty() {
        metadata.get_or_insert_default().insert(key.to_owned(), items.into());
    }
    metadata
}

async fn close(seat: &Seat, report: impl Operation<Reply = CardReply>) -> Result<Value> {
    let CardReply { card, message } = seat.client.call(report).await?;
    // The report stands whether or not its run can be looked up.
    let last_run = async || seat.client.call(ShowCard { id: card.id.clone() }).await.ok()?.runs.pop();
    let run_id = match seat.run {
        None => last_run().await.map(|run| run.id),
        own => own,
    };
    Ok(json!({
        "ok": true, "task_id": card.id, "run_id": run_id, "status": card.status, "block_kind": card.block_kind,
        "message": message,
    }))
}
