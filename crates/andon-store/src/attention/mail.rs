//! Turns a recipient's notices into what there is to say now. A wait that has ended since its
//! notice was queued is dropped, so nobody gets old news after an outage.

use andon_core::ask::Ask;
use andon_core::condition::{self, Cause};
use andon_core::fleet::Fleet;
use andon_core::history::Event;
use andon_core::notice::{AskRef, Letter, Mail, Recipient};
use andon_core::request::StuckCard;
use andon_core::{ErrorKind, Result};

use super::messages::Message;
use super::outbox::{Kind, Notice};
use super::reach;
use crate::facts::{self, Case};
use crate::tx::Tx;
use crate::{Store, Term};

impl Store {
    /// Fenced, so that a deposed leader sends nothing.
    pub async fn mail(&self, term: Term, to: Recipient) -> Result<Mail> {
        self.lead(term, move |tx| mail(tx, &to)).await
    }

    pub async fn file(&self, attachment: i64) -> Result<Option<Vec<u8>>> {
        self.read(move |tx| tx.value("SELECT content FROM attachments WHERE id = $1", params![attachment]))
            .await
    }
}

fn mail(tx: &Tx, to: &Recipient) -> Result<Mail> {
    let (chat, routes) = match to {
        Recipient::Person(name) => (reach::chat_of(tx, name)?, reach::fallbacks(tx, name)?),
        Recipient::Subscription(id) => (None, tx.all("WHERE id = $1", params![id])?),
    };
    if let Recipient::Person(name) = to {
        let sql = "UPDATE notices SET due_at = $1 WHERE recipient = $2 AND due_at < $1 AND kind NOT IN ('receipt', 'refresh')";
        let awake_from = tx.settings.awake_from(name, tx.now);
        (awake_from > tx.now).then(|| tx.execute(sql, params![awake_from, to])).transpose()?;
    }
    let notices: Vec<Notice> =
        tx.all("WHERE recipient = $1 AND due_at <= $2 ORDER BY id", params![to, tx.now])?;
    let failures = notices.iter().map(|notice| notice.failures).max().unwrap_or(0);
    let (fleet, mut letters) = (facts::fleet(tx)?, Vec::new());
    for notice in &notices {
        let is_covered = notice.kind == Kind::Resend
            && notices.iter().any(|other| other.kind == Kind::Wait && other.subject == notice.subject);
        match letter(tx, &fleet, to, notice) {
            Ok(Some(letter)) if !is_covered => letters.push((notice.id, letter)),
            Err(error) if !matches!(error.kind, ErrorKind::NotFound | ErrorKind::Damaged) => {
                return Err(error);
            }
            _ => drop(tx.execute("DELETE FROM notices WHERE id = $1", params![notice.id])?),
        }
    }
    Ok(Mail { now: tx.now, chat, routes, failures, letters })
}

fn letter(tx: &Tx, fleet: &Fleet, to: &Recipient, notice: &Notice) -> Result<Option<Letter>> {
    let subject = notice.subject.as_deref().unwrap_or_default();
    let number = subject.parse::<i64>().ok();
    Ok(match notice.kind {
        Kind::Wait | Kind::Resend => wait(tx, fleet, subject)?
            .filter(|(_, owner)| *owner == to.to_string())
            .map(|(wait, _)| Letter::Wait(wait)),
        Kind::Copy => wait(tx, fleet, subject)?.map(|(wait, _)| Letter::Copy(wait)),
        Kind::Alert | Kind::Receipt => {
            notice.text.clone().map(|text| Letter::Text { text, reply_to: number })
        }
        Kind::Refresh => tx
            .one("WHERE id = $1", params![number])?
            .map(|message| refresh(tx, fleet, message))
            .transpose()?,
        Kind::File => tx.one("WHERE id = $1", params![number])?.map(Letter::File),
        Kind::Event => {
            tx.one("WHERE id = $1", params![number])?.map(|event| announcement(tx, event)).transpose()?
        }
    })
}

/// The card's wait and its owner, if it is still the one that was due.
fn wait(tx: &Tx, fleet: &Fleet, card_id: &str) -> Result<Option<(StuckCard, String)>> {
    let case = Case::load(tx, tx.any_card(card_id)?.into_inner())?;
    let facts = case.facts(tx, fleet);
    let told = case.watch.as_ref().filter(|watch| watch.told_at.is_some() && watch.snoozed_until.is_none());
    let alert = condition::alert(&facts)
        .filter(|alert| told.is_some_and(|watch| watch.wait.as_ref() == Some(&alert.wait)));
    let Some(alert) = alert else { return Ok(None) };
    Ok(Some((
        StuckCard::new(&facts, &alert.cause, facts::held_behind(tx, &case.card)?),
        case.card.owner.clone(),
    )))
}

fn refresh(tx: &Tx, fleet: &Fleet, message: Message) -> Result<Letter> {
    let item = |AskRef { card_id, revision }: &AskRef| {
        let case = Case::load(tx, tx.any_card(card_id)?.into_inner())?;
        let mut ask: Ask =
            tx.one("WHERE card_id = $1 AND revision = $2", params![card_id, revision])?.unwrap_or_default();
        // An archived card keeps its ask, but takes no answer.
        ask.closed_at = ask.closed_at.or((!case.card.status.is_open()).then_some(tx.now));
        Ok(StuckCard::new(&case.facts(tx, fleet), &Cause::Ask(&ask), facts::held_behind(tx, &case.card)?))
    };
    let asks = message.asks.iter().map(item).collect::<Result<_>>()?;
    Ok(Letter::Refresh { message_id: message.message_id, asks, footnote: message.footnote })
}

fn announcement(tx: &Tx, event: Event) -> Result<Letter> {
    let title = tx.any_card(event.card_id.as_deref().unwrap_or_default())?.into_inner().title;
    Ok(Letter::Event { event, title })
}
