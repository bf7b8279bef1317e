//! Turns a recipient's notices into what there is to say now. A wait that has ended since its
//! notice was queued is dropped, so nobody gets old news after an outage.

use std::collections::HashSet;

use andon_core::ask::Ask;
use andon_core::condition::{self, Cause};
use andon_core::fleet::Fleet;
use andon_core::history::Event;
use andon_core::notice::{AskRef, LAYOUT, Letter, Mail, Recipient};
use andon_core::request::StuckCard;
use andon_core::{ErrorKind, Result};

use super::messages::Message;
use super::outbox::{self, Kind, Notice};
use super::{BATCH, reach, watches};
use crate::facts::{self, Case};
use crate::tx::Tx;
use crate::{Store, Term};

impl Store {
    /// Fenced, so that a deposed leader sends nothing.
    pub async fn mail(&self, term: Term, to: Recipient) -> Result<Mail> {
        let (sleeper, reader) = (to.clone(), to.clone());
        self.lead(term, move |tx| hold_for_quiet_hours(tx, &sleeper)).await?;
        // A long backlog takes a while to read, so that is done without holding up writers.
        let (mail, mut void) = self.read(move |tx| mail(tx, &reader)).await?;
        while !void.is_empty() {
            let (to, batch) = (to.clone(), void.split_off(void.len().saturating_sub(BATCH)));
            self.lead(term, move |tx| discard(tx, &to, &batch)).await?;
        }
        Ok(mail)
    }

    pub async fn file(&self, attachment: i64) -> Result<Option<Vec<u8>>> {
        self.read(move |tx| tx.value("SELECT content FROM attachments WHERE id = $1", params![attachment]))
            .await
    }
}

fn hold_for_quiet_hours(tx: &Tx, to: &Recipient) -> Result<()> {
    let Recipient::Person(name) = to else { return Ok(()) };
    let sql = "UPDATE notices SET due_at = $1
               WHERE recipient = $2 AND due_at < $1 AND kind NOT IN ('receipt', 'refresh')";
    let awake_from = tx.settings.awake_from(name, tx.now);
    (awake_from > tx.now).then(|| tx.execute(sql, params![awake_from, to])).transpose().map(drop)
}

/// What is due, and the notices that have nothing left to say.
fn mail(tx: &Tx, to: &Recipient) -> Result<(Mail, Vec<Notice>)> {
    let (chat, routes) = match to {
        Recipient::Person(name) => (reach::chat_of(tx, name)?, reach::fallbacks(tx, name)?),
        Recipient::Subscription(id) => (None, tx.all("WHERE id = $1", params![id])?),
    };
    let mut notices: Vec<Notice> =
        tx.all("WHERE recipient = $1 AND due_at <= $2 ORDER BY id", params![to, tx.now])?;
    if matches!(to, Recipient::Person(name) if tx.settings.awake_from(name, tx.now) > tx.now) {
        // Some may have been queued since the rest were held.
        notices.retain(|notice| matches!(notice.kind, Kind::Receipt | Kind::Refresh));
    }
    let failures = notices.iter().map(|notice| notice.failures).max().unwrap_or(0);
    let rungs: HashSet<_> = notices
        .iter()
        .filter(|notice| notice.kind == Kind::Wait)
        .map(|notice| notice.subject.clone())
        .collect();
    let (fleet, own_route, mut void) = (facts::fleet(tx)?, Some(outbox::route_cause(to)), Vec::new());
    let mut mail = Mail { now: tx.now, chat, routes, failures, letters: Vec::new(), outage: None };
    for notice in notices {
        let is_covered = notice.kind == Kind::Resend && rungs.contains(&notice.subject);
        match sound_letter(tx, &fleet, to, &notice)?.filter(|_| !is_covered) {
            Some(letter) if notice.subject == own_route => mail.outage = Some((notice.id, letter)),
            Some(letter) => mail.letters.push((notice.id, letter)),
            None => void.push(notice),
        }
    }
    Ok((mail, void))
}

fn discard(tx: &Tx, to: &Recipient, notices: &[Notice]) -> Result<()> {
    let fleet = facts::fleet(tx)?;
    for notice in notices {
        // It may have come to stand for a new rung since it was read. A re-send can be asked for again.
        if notice.kind != Kind::Resend && sound_letter(tx, &fleet, to, notice)?.is_some() {
            continue;
        }
        tx.execute("DELETE FROM notices WHERE id = $1", params![notice.id])?;
        if let (Kind::Wait, Some(card_id)) = (notice.kind, &notice.subject) {
            // The card may now be held for another reason, of which nobody has heard.
            watches::check_now(tx, card_id)?;
        }
    }
    Ok(())
}

/// Nothing if its subject is gone or damaged, which must not hold up the rest.
fn sound_letter(tx: &Tx, fleet: &Fleet, to: &Recipient, notice: &Notice) -> Result<Option<Letter>> {
    match letter(tx, fleet, to, notice) {
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Damaged) => Ok(None),
        result => result,
    }
}

fn letter(tx: &Tx, fleet: &Fleet, to: &Recipient, notice: &Notice) -> Result<Option<Letter>> {
    let subject = notice.subject.as_deref().unwrap_or_default();
    let number = subject.parse::<i64>().ok();
    Ok(match notice.kind {
        Kind::Wait | Kind::Resend => wait(tx, fleet, subject)?
            .filter(|(_, case)| case.card.owner == to.to_string())
            .map(|(wait, case)| match case.watch.is_some_and(|watch| watch.layout == LAYOUT) {
                true if wait.ask.is_some() => Letter::Reminder(wait),
                _ => Letter::Wait(wait),
            }),
        Kind::Copy => wait(tx, fleet, subject)?
            .filter(|(_, case)| case.watch.as_ref().is_some_and(|watch| watch.escalated))
            .map(|(wait, _)| Letter::Copy(wait)),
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

/// The card's wait, if it is still the one that was due.
fn wait(tx: &Tx, fleet: &Fleet, card_id: &str) -> Result<Option<(StuckCard, Case)>> {
    let case = Case::load(tx, tx.any_card(card_id)?.into_inner())?;
    let facts = case.facts(tx, fleet);
    let told = case.watch.as_ref().filter(|watch| watch.told_at.is_some() && watch.snoozed_until.is_none());
    let alert = condition::alert(&facts)
        .filter(|alert| told.is_some_and(|watch| watch.wait.as_ref() == Some(&alert.wait)));
    let Some(alert) = alert else { return Ok(None) };
    let wait = StuckCard::new(&facts, &alert.cause, facts::held_behind(tx, &case.card)?);
    Ok(Some((wait, case)))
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
