//! Deciding on gates and reviews.

use andon_core::history::Verdict;
use andon_core::request::{self, Finish, GiveVerdict, Reference};
use andon_core::run::{Metadata, Outcome};
use andon_core::{Error, Result};
use clap::Args;

use crate::args::{self, CardAndText, OneCard};
use crate::session::Session;

/// Approve a gate, which lets the cards behind it start
#[derive(Args)]
#[command(after_help = "Example: andon approve t_3fa9c2d41b07")]
pub struct Approve {
    #[command(flatten)]
    words: CardAndText,
    /// The letter of the option, if the gate has any
    #[arg(long, value_name = "LETTER")]
    option: Option<String>,
    /// Refuse if the gate has asked again since this revision
    #[arg(long, value_name = "N")]
    revision: Option<i64>,
}

impl Approve {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, mut note) = self.words.split()?;
        let option = self.option.or_else(|| note.take_if(|note| note.len() == 1));
        let answered = session.call(request::Approve { id, option, note, revision: self.revision }).await?;
        session.show(&answered, || answered.message.clone())
    }
}

/// Reject a gate, which sends the work back with your reason
#[derive(Args)]
#[command(after_help = "Example: andon reject t_3fa9c2d41b07 \"Too long; cut the second half\"")]
pub struct Reject {
    #[command(flatten)]
    words: CardAndText,
    /// Refuse if the gate has asked again since this revision
    #[arg(long, value_name = "N")]
    revision: Option<i64>,
}

impl Reject {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, reason) = self.words.split()?;
        let answered = session
            .call(request::Reject { id, reason: reason.unwrap_or_default(), revision: self.revision })
            .await?;
        session.show(&answered, || answered.message.clone())
    }
}

/// Let the cards behind a gate go on without an approval. It is recorded as a waiver
#[derive(Args)]
#[command(after_help = "Example: andon waive t_3fa9c2d41b07 \"Approved by phone\"")]
pub struct Waive {
    #[command(flatten)]
    words: CardAndText,
}

impl Waive {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, reason) = self.words.split()?;
        session.change(request::Waive { id, reason: reason.unwrap_or_default() }).await
    }
}

/// Close your run by handing the work to a reviewer
#[derive(Args)]
#[command(after_help = "Example: andon request-review t_3fa9c2d41b07 --summary \"Draft is in draft.md\"")]
pub struct RequestReview {
    #[command(flatten)]
    card: OneCard,
    /// What was done, for the reviewer
    #[arg(long, allow_hyphen_values = true)]
    summary: Option<String>,
    /// The agent to ask [default: the card's, or one with the review capability]
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
    /// Facts for the reviewer, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = args::metadata)]
    metadata: Option<Metadata>,
    /// Refuse if this run has ended
    #[arg(long, value_name = "N")]
    run: Option<i64>,
}

impl RequestReview {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { card, summary, reviewer, metadata, run } = self;
        let (outcome, run_id) = (Some(Outcome::Review), run.map(Reference::Number));
        session
            .change(Finish {
                id: card.id()?,
                outcome,
                run_id,
                summary,
                reviewer,
                metadata,
                ..Finish::default()
            })
            .await
    }
}

#[derive(Args)]
struct Judgement {
    #[command(flatten)]
    words: CardAndText,
    /// Refuse if this run has ended
    #[arg(long, value_name = "N")]
    run: Option<i64>,
}

/// Pass or fail a card that is under review
#[derive(Args)]
#[command(
    override_usage = "andon verdict [ID] <pass|fail> [REASON]",
    after_help = "Example: andon verdict t_3fa9c2d41b07 fail \"No sources\""
)]
pub struct GiveAVerdict {
    #[command(flatten)]
    judgement: Judgement,
}

impl GiveAVerdict {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, words) = self.judgement.words.split()?;
        let words =
            words.ok_or_else(|| Error::invalid("the verdict is missing").hint("Give pass or fail."))?;
        let (verdict, reason) = words.split_once(char::is_whitespace).unwrap_or((&words, ""));
        let (verdict, reason) = (Some(verdict.parse()?), Some(reason.to_owned()));
        session.change(GiveVerdict { id, verdict, reason, run_id: self.judgement.run }).await
    }
}

/// Fail a review, and say what must change
#[derive(Args)]
#[command(after_help = "Example: andon request-changes t_3fa9c2d41b07 \"Add the sources\"")]
pub struct RequestChanges {
    #[command(flatten)]
    judgement: Judgement,
}

impl RequestChanges {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, reason) = self.judgement.words.split()?;
        session
            .change(GiveVerdict { id, verdict: Some(Verdict::Fail), reason, run_id: self.judgement.run })
            .await
    }
}

/// From a review card, send the work back to its builder as a new card
#[derive(Args)]
#[command(after_help = "Example: andon redo t_3fa9c2d41b07 \"Handle the empty cart\"")]
pub struct Redo {
    #[command(flatten)]
    judgement: Judgement,
}

impl Redo {
    pub async fn run(self, session: &Session) -> Result<()> {
        let ((id, changes), run_id) =
            (self.judgement.words.split()?, self.judgement.run.map(Reference::Number));
        let redone = session.call(request::Redo { id, changes: changes.unwrap_or_default(), run_id }).await?;
        session.show(&redone, || match &redone.task_id {
            Some(id) => format!("The changes are to be made on {id}."),
            None => format!("The rounds are used up, so {} has been asked.", redone.card.owner),
        })
    }
}
