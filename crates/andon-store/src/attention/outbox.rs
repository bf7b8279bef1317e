//! The outbox. A notice is queued with the change that causes it, and leaves only when it has been
//! delivered or has nothing left to say.

use andon_core::history::Event;
use andon_core::notice::{LAYOUT, Recipient, SentMessage};
use andon_core::{Period, Result, Time, say};

use super::{BATCH, incidents, messages, reach};
use crate::db::{Column, Memo, Value};
use crate::tx::Tx;
use crate::{Store, Term};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A rung of the ladder of the card in `subject`.
    Wait,
    /// The same in a new layout, which leaves the ladder alone.
    Resend,
    /// An escalation's copy.
    Copy,
    /// `text`, which quiet hours hold back. If it tells of an incident, `subject` is the cause.
    Alert,
    /// `text`, in answer to the Telegram message in `subject`.
    Receipt,
    /// An edit of the row of `messages` in `subject`.
    Refresh,
    /// The attachment in `subject`.
    File,
    /// The event in `subject`.
    Event,
}

impl Kind {
    const NAMES: [(Self, &str); 8] = [
        (Self::Wait, "wait"),
        (Self::Resend, "resend"),
        (Self::Copy, "copy"),
        (Self::Alert, "alert"),
        (Self::Receipt, "receipt"),
        (Self::Refresh, "refresh"),
        (Self::File, "file"),
        (Self::Event, "event"),
    ];
}

impl Column for Kind {
    fn to_value(&self) -> Value<'_> {
        Self::NAMES[*self as usize].1.to_value()
    }

    fn from_value(value: Value) -> Option<Self> {
        Self::NAMES.iter().find(|(_, name)| name.to_value() == value).map(|(kind, _)| *kind)
    }
}

#[derive(Clone)]
pub(super) struct Notice {
    pub id: i64,
    pub kind: Kind,
    pub subject: Option<String>,
    pub text: Option<String>,
    pub failures: i64,
}

record!(Notice in "notices" [id] kind, subject, text, failures);

/// A notice that is still waiting stands for a later one about the same subject, so an outage
/// builds up no flood. A new one joins its recipient's wait after a failure.
pub(crate) fn queue(
    tx: &Tx,
    to: &Recipient,
    kind: Kind,
    subject: Option<&str>,
    text: Option<&str>,
) -> Result<()> {
    // A recipient's notices fail together, so the first in the index speaks for them all.
    let first = "SELECT due_at, failures FROM notices WHERE recipient = $1 ORDER BY kind, subject LIMIT 1";
    let held = tx.query::<(Time, i64)>(first, params![to])?.pop().filter(|(_, failures)| *failures > 0);
    // Someone who has just written expects a response, whatever else is held back.
    let (due_at, failures) = held.filter(|_| kind != Kind::Receipt).unwrap_or((tx.now, 0));
    let sql = "INSERT INTO notices (recipient, kind, subject, text, created_at, due_at, failures)
               VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
    tx.announce();
    tx.execute(sql, params![to, kind, subject, text, tx.now, due_at, failures]).map(drop)
}

/// Queues a notice that no earlier one can stand for, since that may be on its way with old news.
pub(crate) fn replace(tx: &Tx, to: &Recipient, kind: Kind, subject: &str) -> Result<()> {
    let sql = "DELETE FROM notices WHERE recipient = $1 AND kind = $2 AND subject = $3";
    tx.execute(sql, params![to, kind, subject])?;
    queue(tx, to, kind, Some(subject), None)
}

pub(crate) fn alert(tx: &Tx, person: &str, text: &str) -> Result<()> {
    queue(tx, &Recipient::Person(person.to_owned()), Kind::Alert, None, Some(text))
}

pub(crate) fn has_subscribers(tx: &Tx) -> Result<bool> {
    const ANY: Memo<bool> = Memo::new("any subscription", &["subscriptions"]);
    tx.recall(&ANY, "", || Ok(tx.value::<i64>("SELECT id FROM subscriptions LIMIT 1", &[])?.is_some()))
}

pub(crate) fn tell_subscribers(tx: &Tx, event: &Event) -> Result<()> {
    let sql = "SELECT id FROM subscriptions WHERE board = $1 AND card_id IS NULL
               UNION ALL SELECT id FROM subscriptions WHERE card_id = $2";
    for id in tx.query(sql, params![event.board, event.card_id])? {
        queue(tx, &Recipient::Subscription(id), Kind::Event, Some(&event.id.to_string()), None)?;
    }
    Ok(())
}

/// Tries a recipient again at once, as when it has a new route.
pub(crate) fn retry(tx: &Tx, to: &Recipient) -> Result<()> {
    tx.announce();
    tx.execute("UPDATE notices SET due_at = $1 WHERE recipient = $2", params![tx.now, to]).map(drop)
}

/// A new leader may have a route that the last one lacked. Short pauses that a service asked for stand.
pub(crate) fn retry_long_waits(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE notices SET due_at = $1 WHERE due_at > $2", params![tx.now, tx.now + Period::hours(1)])
        .map(drop)
}

pub(crate) fn route_cause(to: &Recipient) -> String {
    format!("route {to}")
}

fn strike_off(tx: &Tx, id: i64) -> Result<()> {
    let gone: Option<(Kind, Option<String>)> =
        tx.query("DELETE FROM notices WHERE id = $1 RETURNING kind, subject", params![id])?.pop();
    if let Some((kind @ (Kind::Wait | Kind::Resend), card)) = gone {
        // The next digest counts from the delivery, however late that was.
        let sql = "UPDATE watches SET layout = $1, told_at = coalesce($2, told_at)
                   WHERE card_id = $3 AND told_at IS NOT NULL";
        tx.execute(sql, params![LAYOUT, (kind == Kind::Wait).then_some(tx.now), card])?;
    }
    Ok(())
}

fn postpone(tx: &Tx, to: &Recipient, pause: Period, failed: bool) -> Result<()> {
    let sql = "UPDATE notices SET due_at = $1, failures = failures + $2 WHERE recipient = $3 AND due_at < $1";
    tx.execute(sql, params![tx.now + pause, failed, to]).map(drop)
}

impl Store {
    /// Those who are owed something now, and how long until the next is.
    pub async fn due_recipients(&self) -> Result<(Vec<Recipient>, Option<Period>)> {
        self.read(|tx| {
            let due =
                tx.query("SELECT DISTINCT recipient FROM notices WHERE due_at <= $1", params![tx.now])?;
            let next: Option<Time> =
                tx.value("SELECT min(due_at) FROM notices WHERE due_at > $1", params![tx.now])?;
            Ok((due, next.map(|at| at - tx.now)))
        })
        .await
    }

    /// Takes delivered notices out of the outbox. `sent` is their message, if replies can point at it.
    pub async fn delivered(
        &self,
        term: Term,
        to: Recipient,
        notices: Vec<i64>,
        sent: Option<SentMessage>,
    ) -> Result<()> {
        let strike_all = |tx: &Tx, ids: Vec<i64>| ids.into_iter().try_for_each(|id| strike_off(tx, id));
        let mut batches = notices.chunks(BATCH).map(<[i64]>::to_vec);
        let first = batches.next().unwrap_or_default();
        self.lead(term, move |tx| {
            strike_all(tx, first)?;
            sent.map_or(Ok(()), |sent| messages::record(tx, &to.to_string(), sent))
        })
        .await?;
        for batch in batches {
            self.lead(term, move |tx| strike_all(tx, batch)).await?;
        }
        Ok(())
    }

    /// The recipient's own route works again.
    pub async fn reached(&self, term: Term, to: Recipient) -> Result<()> {
        self.lead(term, move |tx| {
            tx.execute("UPDATE notices SET failures = 0 WHERE recipient = $1 AND failures > 0", params![to])?;
            incidents::close(tx, &route_cause(&to))
        })
        .await
    }

    /// Keeps all that a recipient is owed for another try after `pause`.
    pub async fn postpone(&self, term: Term, to: Recipient, pause: Period, failed: bool) -> Result<()> {
        self.lead(term, move |tx| postpone(tx, &to, pause, failed)).await
    }

    /// The same for a person who could not be reached at `chat`, unless they have been given a route since.
    pub async fn await_route(
        &self,
        term: Term,
        person: String,
        chat: Option<i64>,
        pause: Period,
    ) -> Result<()> {
        self.lead(term, move |tx| {
            let has_none = reach::chat_of(tx, &person)? == chat && reach::fallbacks(tx, &person)?.is_empty();
            if has_none { postpone(tx, &Recipient::Person(person), pause, true) } else { Ok(()) }
        })
        .await
    }

    /// Raises the incident of a route that does not work, which is told by the other routes.
    pub async fn unreachable(&self, term: Term, to: Recipient, cause: String) -> Result<()> {
        self.lead(term, move |tx| {
            let language = tx.settings.language;
            let message = match &to {
                Recipient::Person(name) => say!(language, "incident-person", person = name, cause = cause),
                Recipient::Subscription(id) => {
                    // It may have been removed while its message was on the way.
                    if tx.value::<i64>("SELECT id FROM subscriptions WHERE id = $1", params![id])?.is_none() {
                        return Ok(());
                    }
                    say!(language, "incident-subscription", id = id.to_string(), cause = cause)
                }
            };
            let (cause, waits) = (route_cause(&to), &tx.settings.waits);
            let is_new = incidents::open(tx, &cause, message.clone(), None)?;
            match &waits.escalate_to {
                Some(contact) if is_new && to.to_string() == *waits.default_owner => {
                    incidents::tell(tx, contact, &cause, &message)
                }
                _ => Ok(()),
            }
        })
        .await
    }
}
