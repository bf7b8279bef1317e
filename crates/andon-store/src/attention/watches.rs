//! The ladder of each waiting card. A change of the card arms its watch in the same transaction,
//! and the coordinator looks only at the watches that are due.

use andon_core::card::{Card, Status};
use andon_core::condition::{self, Alert, Facts};
use andon_core::fleet::Fleet;
use andon_core::ladder::{Ladder, Watch};
use andon_core::notice::{LAYOUT, Recipient};
use andon_core::{Error, ErrorKind, Period, Result, Time, say};

use super::outbox::{self, Kind};
use super::{BATCH, incidents};
use crate::db::Stored;
use crate::facts::{self, Case};
use crate::ops::{context, mirror};
use crate::tx::Tx;

const LONGEST_SNOOZE: Period = Period::days(366);
/// How many of a gate's files are sent with its first message.
const MOST_FILES: usize = 10;

/// Makes sure that the coordinator looks at the card no later than an alert could be due.
pub(crate) fn arm(tx: &Tx, card: &Card) -> Result<()> {
    let check_at = match card.status {
        // Hermes' claims and guards have times of their own, and may be old when they are first seen.
        _ if card.mirror.is_some() && card.status.is_open() => tx.now,
        Status::Running | Status::Done | Status::Archived => {
            return tx.defer("DELETE FROM watches WHERE card_id = $1", params![card.id]);
        }
        Status::Blocked | Status::Triage => tx.now,
        _ => tx.now + tx.settings.guards.alert_after,
    };
    let sql = "INSERT INTO watches (card_id, check_at) VALUES ($1, $2) ON CONFLICT (card_id)
               DO UPDATE SET check_at = $2 WHERE watches.check_at IS NULL OR watches.check_at > $2";
    tx.defer(sql, params![card.id, check_at])
}

/// A board that is active again starts its ladders afresh, with no burst of what was missed.
pub(crate) fn restart(tx: &Tx, board: &str) -> Result<()> {
    let sql = "UPDATE watches SET check_at = $1, escalated = 0, told_at = CASE WHEN wait LIKE '% ask %' AND told_at IS NOT NULL THEN CAST($1 AS BIGINT) END
               WHERE (SELECT board_slug FROM cards WHERE cards.id = card_id) = $2";
    tx.execute(sql, params![tx.now, board]).map(drop)
}

/// A new leader may have other settings, or another layout, so it looks at every watch once.
/// It also gives one to any waiting card that lacks it, as after a change made by hand.
pub(crate) fn review_all(tx: &Tx) -> Result<()> {
    let sql = "INSERT INTO watches (card_id) SELECT id FROM cards
               WHERE status IN ('triage', 'todo', 'scheduled', 'ready', 'blocked', 'review') ON CONFLICT DO NOTHING";
    tx.execute(sql, &[])?;
    tx.execute("UPDATE watches SET check_at = $1", params![tx.now]).map(drop)
}

pub(super) fn check_now(tx: &Tx, card_id: &str) -> Result<()> {
    tx.announce();
    tx.execute("UPDATE watches SET check_at = $1 WHERE card_id = $2", params![tx.now, card_id]).map(drop)
}

pub(crate) fn next_check(tx: &Tx) -> Result<Option<Time>> {
    tx.value("SELECT min(check_at) FROM watches WHERE check_at IS NOT NULL", &[])
}

/// Queues a notice for the waits whose rung had come `by` then, and says whether more may be left.
pub(crate) fn check_due(tx: &Tx, by: Time) -> Result<bool> {
    let soonest = "WHERE check_at <= $1 ORDER BY check_at LIMIT $2";
    let due = tx.all_with::<Watch, String>("card_id", soonest, params![by, BATCH as i64])?;
    if due.is_empty() {
        return Ok(false);
    }
    let is_full = due.len() == BATCH;
    let fleet = facts::fleet(tx)?;
    for (card_id, watch) in due {
        let mut watch = Stored::new(watch.or_else(|_| start_afresh(tx, card_id))?);
        match check(tx, &fleet, &mut watch) {
            Err(error) if error.kind == ErrorKind::Damaged => {
                watch.check_at = Some(tx.now + tx.settings.guards.alert_after);
                incidents::damaged(tx, &error)?;
            }
            result => result?,
        }
        tx.update(&mut watch)?;
    }
    Ok(is_full)
}

/// Replaces a watch that can't be read. At worst, its card's owner hears of the wait once more.
fn start_afresh(tx: &Tx, card_id: String) -> Result<Watch> {
    tx.execute("DELETE FROM watches WHERE card_id = $1", params![card_id])?;
    let watch = Watch { card_id, ..Watch::default() };
    tx.insert(&watch).map(|()| watch)
}

fn check(tx: &Tx, fleet: &Fleet, watch: &mut Watch) -> Result<()> {
    let case = Case::load(tx, tx.any_card(&watch.card_id)?.into_inner())?;
    if case.card.mirror.is_none() {
        return climb(tx, fleet, &case, watch);
    }
    let next_undo = mirror::actions::undo_park(tx, &case.card)?;
    climb(tx, fleet, &Case::load(tx, tx.any_card(&watch.card_id)?.into_inner())?, watch)?;
    // Nothing of ours ends a run in Hermes, so its watch is what notices that the claim has died.
    let claim_ends = case.run.map(|run| run.lease_until).filter(|at| *at > tx.now);
    watch.check_at = [watch.check_at, next_undo, claim_ends].into_iter().flatten().min();
    Ok(())
}

fn climb(tx: &Tx, fleet: &Fleet, case: &Case, watch: &mut Watch) -> Result<()> {
    let facts = case.facts(tx, fleet);
    let Some(alert) = condition::alert(&facts) else {
        watch.check_at = None;
        return Ok(());
    };
    follow(watch, &alert);
    if alert.due <= tx.now {
        tell(tx, &facts, &alert, watch)?;
    } else if alert.ladder == Ladder::Ask
        && watch.snoozed_until.is_none()
        && ![0, LAYOUT].contains(&watch.layout)
    {
        outbox::queue(
            tx,
            &Recipient::Person(case.card.owner.clone()),
            Kind::Resend,
            Some(&watch.card_id),
            None,
        )?;
    }
    watch.check_at = Some(alert.ladder.due(alert.start, Some(watch), tx.settings).max(alert.due));
    Ok(())
}

/// Starts a new ladder if the card has moved on to another wait.
fn follow(watch: &mut Watch, alert: &Alert) {
    if watch.wait.as_ref() != Some(&alert.wait) {
        *watch = Watch { card_id: watch.card_id.clone(), wait: Some(alert.wait.clone()), ..Watch::default() };
    }
}

fn tell(tx: &Tx, facts: &Facts, alert: &Alert, watch: &mut Watch) -> Result<()> {
    let (card, owner) = (facts.card, Recipient::Person(facts.card.owner.clone()));
    match watch.told_at {
        None => outbox::replace(tx, &owner, Kind::Wait, &card.id)?,
        Some(_) => outbox::queue(tx, &owner, Kind::Wait, Some(&card.id), None)?,
    }
    if card.gate && alert.ladder == Ladder::Ask && watch.told_at.is_none() {
        for file in
            context::hand_offs(tx, card)?.iter().flat_map(|hand_off| &hand_off.attachments).take(MOST_FILES)
        {
            outbox::queue(tx, &owner, Kind::File, Some(&file.id.to_string()), None)?;
        }
    }
    if alert.ladder == Ladder::Ask
        && !watch.escalated
        && tx.now >= alert.start + tx.settings.waits.escalate_after
    {
        escalate(tx, card)?;
        watch.escalated = true;
    }
    (watch.told_at, watch.snoozed_until, watch.holds) =
        (Some(tx.now), None, facts::held_behind(tx, card)? > 0);
    Ok(())
}

fn escalate(tx: &Tx, card: &Card) -> Result<()> {
    match &tx.settings.waits.escalate_to {
        Some(contact) if **contact == card.owner => Ok(()),
        Some(contact) => {
            outbox::queue(tx, &Recipient::Person(contact.0.clone()), Kind::Copy, Some(&card.id), None)
        }
        None => incidents::advise_once(
            tx,
            "no-contact",
            &card.owner,
            say!(tx.settings.language, "setup-no-contact"),
        ),
    }
}

pub(crate) fn snooze(tx: &Tx, card: &Card, until: Time) -> Result<()> {
    if until <= tx.now || until - tx.now > LONGEST_SNOOZE {
        return Err(Error::invalid("a snooze must end in the future, and within a year")
            .hint("Write it like 2h or \"tomorrow 9:00\"."));
    }
    let (fleet, case) = (facts::fleet(tx)?, Case::load(tx, card.clone())?);
    let facts = case.facts(tx, &fleet);
    let (alert, mut watch) =
        condition::alert(&facts).zip(case.watch.clone().map(Stored::new)).ok_or_else(|| {
            Error::conflict(format!("nobody is due to hear about {}, so there is nothing to snooze", card.id))
                .hint(format!("`andon explain {}` says what it waits for.", card.id))
        })?;
    follow(&mut watch, &alert);
    (watch.snoozed_until, watch.check_at) = (Some(until), Some(until));
    tx.update(&mut watch)
}
