//! Faults of the fleet. Each cause has one open record, of which the default owner is told once.

use andon_core::notice::{Incident, Recipient};
use andon_core::{Error, Period, Result, Time, say};

use super::outbox::{self, Kind};
use crate::Store;
use crate::tx::Tx;

/// The outcomes that the host pays for, as the index `runs_ended_by_hosts` lists them.
pub(crate) const BY_HOST: &str = "outcome IN ('lost', 'interrupted', 'host_failed')";

const IS_OPEN: &str = "(ends_at IS NULL OR ends_at > $1)";

pub(crate) fn all_open(tx: &Tx) -> Result<Vec<Incident>> {
    tx.all(&format!("WHERE {IS_OPEN} ORDER BY id"), params![tx.now])
}

/// Opens an incident that lasts until `ends_at` or until it is closed, and says whether it is new.
pub(crate) fn open(tx: &Tx, cause: &str, message: String, ends_at: Option<Time>) -> Result<bool> {
    if tx.one::<Incident>(&format!("WHERE {IS_OPEN} AND cause = $2"), params![tx.now, cause])?.is_some() {
        return Ok(false);
    }
    tell(tx, &tx.settings.waits.default_owner, cause, &message)?;
    tx.insert_numbered(
        &Incident { id: 0, cause: cause.to_owned(), message, opened_at: tx.now, ends_at },
        Vec::new(),
    )?;
    Ok(true)
}

/// Reports a card that can't be acted on, unless another has been reported lately.
pub(crate) fn damaged(tx: &Tx, fault: &Error) -> Result<()> {
    let message = say!(tx.settings.language, "incident-damaged", fault = fault.to_string());
    open(tx, "damaged", message, Some(tx.now + tx.settings.waits.digest)).map(drop)
}

/// Like [`open`] with no end, but one that is open already gets the new message.
pub(crate) fn open_or_reword(tx: &Tx, cause: &str, message: String) -> Result<()> {
    let sql = format!("UPDATE incidents SET message = $3 WHERE {IS_OPEN} AND cause = $2");
    tx.execute(&sql, params![tx.now, cause, message])?;
    open(tx, cause, message, None).map(drop)
}

/// Opens or prolongs an incident that ends by itself, `linger` after its cause was last seen.
pub(crate) fn keep_open(tx: &Tx, cause: &str, message: String, linger: Period) -> Result<()> {
    let sql = format!("UPDATE incidents SET ends_at = $3 WHERE {IS_OPEN} AND cause = $2");
    if tx.execute(&sql, params![tx.now, cause, tx.now + linger])? == 0 {
        open(tx, cause, message, Some(tx.now + linger))?;
    }
    Ok(())
}

pub(crate) fn tell(tx: &Tx, person: &str, cause: &str, message: &str) -> Result<()> {
    let (to, text) = (Recipient::Person(person.to_owned()), format!("🚨 {message}"));
    outbox::queue(tx, &to, Kind::Alert, Some(cause), Some(&text))
}

pub(crate) fn close(tx: &Tx, cause: &str) -> Result<()> {
    let sql = format!("UPDATE incidents SET ends_at = $1 WHERE {IS_OPEN} AND cause = $2");
    if tx.execute(&sql, params![tx.now, cause])? > 0 {
        // Word of it that has not gone out yet is no longer true.
        tx.execute("DELETE FROM notices WHERE kind = 'alert' AND subject = $1", params![cause])?;
        tx.announce();
    }
    Ok(())
}

/// A route's incident ends when the route goes, with its card, its board or its person.
pub(crate) fn close_orphans(tx: &Tx) -> Result<()> {
    let sql = "SELECT cause FROM incidents WHERE ends_at IS NULL AND cause LIKE 'route %'
               AND cause NOT IN (SELECT 'route #' || subscriptions.id FROM subscriptions)
               AND cause NOT IN (SELECT 'route ' || name FROM members WHERE status <> 'retired')";
    tx.query::<String>(sql, &[])?.iter().try_for_each(|cause| close(tx, cause))
}

/// Advice on the set-up, which a person gets once in the life of the store.
pub(crate) fn advise_once(tx: &Tx, topic: &str, person: &str, message: String) -> Result<()> {
    let cause = format!("{topic} {person}");
    if tx.one::<Incident>("WHERE cause = $1", params![cause])?.is_none() {
        outbox::alert(tx, person, &message)?;
        tx.insert_numbered(
            &Incident { id: 0, cause, message, opened_at: tx.now, ends_at: Some(tx.now) },
            Vec::new(),
        )?;
    }
    Ok(())
}

/// Raises one incident when the host has ended too many runs of late.
pub(crate) fn check_host(tx: &Tx, error: &str) -> Result<()> {
    let (rules, language) = (&tx.settings.infra_failures, tx.settings.language);
    let sql = format!("SELECT count(*) FROM runs WHERE {BY_HOST} AND finished_at > $1");
    let count = tx.value(&sql, params![tx.now - rules.alert_window])?.unwrap_or(0_i64);
    if rules.alert_count > 0 && count >= rules.alert_count {
        let error = andon_core::text::clip(&andon_core::text::one_line(error), 300);
        let message = say!(
            language,
            "incident-host",
            count = count,
            window = language.length(rules.alert_window),
            error = error
        );
        open(tx, "host", message, Some(tx.now + rules.alert_window))?;
    }
    Ok(())
}

impl Store {
    /// Opens the incident of a cause that any process may find or, with no message, closes it.
    pub async fn set_incident(&self, cause: String, message: Option<String>) -> Result<()> {
        self.write(move |tx| {
            let Some(message) = message else { return close(tx, &cause) };
            tx.announce();
            open_or_reword(tx, &cause, message)
        })
        .await
    }
}
