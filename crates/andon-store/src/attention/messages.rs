//! What the numbers in each Telegram message stood for, and each person's panel.

use andon_core::card::Card;
use andon_core::notice::{AskRef, Panel, Recipient, SentMessage};
use andon_core::{Period, Result, Time};

use super::outbox::{self, Kind};
use super::reach;
use crate::tx::Tx;
use crate::{Store, Term};

/// A reply this soon after a panel changed may have been typed against the list before.
const PANEL_DOUBT: Period = Period::seconds(30);
/// Telegram keeps an update for a day.
const REMEMBER_UPDATES: Period = Period::days(7);

pub(super) struct Message {
    pub id: i64,
    pub person: String,
    pub chat: i64,
    pub message_id: i64,
    pub panel: bool,
    pub asks: Vec<AskRef>,
    pub footnote: String,
    pub sent_at: Time,
}

record!(Message in "messages" [id] person, chat, message_id, panel, asks, footnote, sent_at);

pub(super) fn record(tx: &Tx, person: &str, sent: SentMessage) -> Result<()> {
    let SentMessage { chat, message_id, asks, footnote } = sent;
    let message = Message {
        id: 0,
        person: person.to_owned(),
        chat,
        message_id,
        panel: false,
        asks,
        footnote,
        sent_at: tx.now,
    };
    let id = tx.insert_numbered(&message, Vec::new())?;
    for ask in &message.asks {
        tx.execute("INSERT INTO mentions VALUES ($1, $2, $3)", params![ask.card_id, ask.revision, id])?;
        // It may have been answered while the message was on its way.
        let sql = "SELECT closed_at FROM asks WHERE card_id = $1 AND revision = $2";
        if tx.value::<Time>(sql, params![ask.card_id, ask.revision])?.is_some() {
            outbox::queue(
                tx,
                &Recipient::Person(message.person.clone()),
                Kind::Refresh,
                Some(&id.to_string()),
                None,
            )?;
        }
    }
    Ok(())
}

/// Queues an edit of each message that shows the card's open ask, which is about to close.
pub(crate) fn refresh(tx: &Tx, card: &Card) -> Result<()> {
    let sql = "SELECT person, messages.id FROM asks JOIN mentions USING (card_id, revision) JOIN messages ON messages.id = message
               WHERE card_id = $1 AND closed_at IS NULL ORDER BY messages.id DESC";
    for (person, id) in tx.query::<(Recipient, i64)>(sql, params![card.id])? {
        outbox::replace(tx, &person, Kind::Refresh, &id.to_string())?;
    }
    Ok(())
}

/// The lists that a message may have shown to someone who replied `at`, the newest last.
pub(super) fn shown(tx: &Tx, chat: i64, message_id: i64, at: Time) -> Result<Vec<Message>> {
    let mut lists: Vec<Message> =
        tx.all("WHERE chat = $1 AND message_id = $2 ORDER BY id", params![chat, message_id])?;
    // Telegram's dates are whole seconds, by a clock of its own.
    let before_reply = lists.iter().filter(|list| list.sent_at <= at + Period::seconds(2)).count();
    lists.truncate(before_reply.max(1));
    let settled = lists.iter().filter(|list| list.sent_at <= at - PANEL_DOUBT).count();
    Ok(lists.split_off(settled.saturating_sub(1)))
}

/// Forgets what no reply can need any more.
pub(crate) fn prune(tx: &Tx) -> Result<()> {
    let too_old = tx.now - tx.settings.telegram.reply_ttl - REMEMBER_UPDATES;
    let sql = "DELETE FROM messages WHERE sent_at < $1 AND (panel = 0 OR EXISTS (
                   SELECT 1 FROM messages AS later WHERE later.chat = messages.chat AND later.panel = 1
                   AND later.id > messages.id AND later.sent_at < $1))";
    tx.execute(sql, params![too_old])?;
    tx.execute("DELETE FROM updates WHERE at < $1", params![too_old]).map(drop)
}

impl Store {
    /// The panel of each person who has a chat. One that has to be sent anew has no message.
    pub async fn panels(&self) -> Result<Vec<Panel>> {
        self.read(|tx| {
            let panel = |(person, chat): (String, i64)| {
                let stored = tx.one("WHERE person = $1 AND chat = $2", params![person, chat])?;
                Ok(stored.unwrap_or(Panel { person, chat, ..Panel::default() }))
            };
            reach::chats(tx)?.into_iter().map(panel).collect()
        })
        .await
    }

    /// Records the list that a panel shows. That comes before an edit, whose outcome may stay unknown.
    pub async fn list_on_panel(&self, term: Term, panel: Panel, asks: Vec<AskRef>) -> Result<()> {
        self.lead(term, move |tx| {
            let Panel { person, chat, message_id: Some(message_id), .. } = panel else { return Ok(()) };
            let last: Option<Message> = tx.one(
                "WHERE chat = $1 AND message_id = $2 ORDER BY id DESC LIMIT 1",
                params![chat, message_id],
            )?;
            if last.is_none_or(|last| last.asks != asks) {
                let list = Message {
                    id: 0,
                    person,
                    chat,
                    message_id,
                    panel: true,
                    asks,
                    footnote: String::new(),
                    sent_at: tx.now,
                };
                tx.insert_numbered(&list, Vec::new())?;
            }
            Ok(())
        })
        .await
    }

    /// Saves what a panel now says. Only a new message meets a wish for one.
    pub async fn save_panel(&self, term: Term, panel: Panel, is_new: bool) -> Result<()> {
        self.lead(term, move |tx| {
            let sql = "INSERT INTO panels VALUES ($1, $2, $3, $4, 0) ON CONFLICT (person)
                       DO UPDATE SET chat = $2, message_id = $3, text = $4, wanted = panels.wanted * $5";
            tx.execute(sql, params![panel.person, panel.chat, panel.message_id, panel.text, !is_new])
                .map(drop)
        })
        .await
    }
}
