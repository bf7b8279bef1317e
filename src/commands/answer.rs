//! Answering an ask.

use andon_core::{Result, request};
use clap::Args;

use crate::args::{CardAndText, OneCard};
use crate::session::Session;

/// Answer a card's question, which puts the card back in the queue
///
/// Send an option's letter, a word such as "done", or your answer in words. "Not yet" only leaves
/// a comment.
#[derive(Args)]
#[command(after_help = "Example: andon answer t_3fa9c2d41b07 \"Use the staging key\"")]
pub struct Answer {
    #[command(flatten)]
    words: CardAndText,
    /// Refuse if the card has asked something else since this revision
    #[arg(long, value_name = "N")]
    revision: Option<i64>,
}

impl Answer {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, text) = self.words.split()?;
        show(
            session,
            &session
                .call(request::Answer {
                    id,
                    text: text.unwrap_or_default(),
                    revision: self.revision,
                    note: None,
                })
                .await?,
        )
    }
}

/// Say that you have done what a card asked for
#[derive(Args)]
#[command(after_help = "To close the card itself, use `complete`.\n\nExample: andon done t_3fa9c2d41b07")]
pub struct Done {
    #[command(flatten)]
    card: OneCard,
    /// Refuse if the card has asked something else since this revision
    #[arg(long, value_name = "N")]
    revision: Option<i64>,
}

impl Done {
    pub async fn run(self, session: &Session) -> Result<()> {
        show(session, &session.call(request::Confirm { id: self.card.id()?, revision: self.revision }).await?)
    }
}

fn show(session: &Session, answered: &request::Answered) -> Result<()> {
    session.show(answered, || answered.message.clone())
}
