//! Empties the outbox. Each recipient is served on its own, so one bad route holds up no other.
//!
//! A notice leaves the outbox only after its message has been accepted. A crash in between may
//! repeat a message, and can't lose one.

mod chat;
mod routes;

use std::collections::HashSet;
use std::time::Duration;

use andon_core::notice::{Mail, Recipient};
use andon_core::{Error, Period, Result, say};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::Instant;

use crate::channels::Failure;
use crate::office::{Office, backoff, shrug};

/// After so many failures in a row a route counts as down, and the fallback is tried.
const PATIENCE: i64 = 3;
/// Giving a person a route, or a restart, tries again at once.
const WITHOUT_ROUTE: Period = Period::days(1);

/// Why a delivery stopped.
enum Setback {
    Route(Failure),
    Store(Error),
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Route(failure)
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

pub(crate) async fn run(office: &Office) {
    let (mut changes, mut busy, mut rounds) =
        (office.store.changes().for_a_chore(), HashSet::new(), FuturesUnordered::new());
    loop {
        let (due, next) = office.store.due_recipients().await.unwrap_or_default();
        for to in due.into_iter().filter(|to| busy.insert(to.clone())) {
            rounds.push(async move {
                shrug("deliver", round(office, &to).await).await;
                to
            });
        }
        let wake_at = Instant::now() + next.map_or(Duration::from_secs(60), Duration::from);
        tokio::select! {
            Some(served) = rounds.next() => drop(busy.take(&served)),
            _ = changes.wait_until(wake_at) => {}
        }
    }
}

async fn round(office: &Office, to: &Recipient) -> Result<()> {
    let Office { store, term, .. } = office;
    drop(office.passing.lock().await);
    let mut mail = store.mail(*term, to.clone()).await?;
    if mail.letters.is_empty() {
        // With nothing else to send, it is what finds out whether the route works again.
        mail.letters.extend(mail.outage.take());
    }
    if mail.letters.is_empty() {
        return Ok(());
    }
    let sent = match (to, mail.chat.filter(|_| office.bot.is_some())) {
        (Recipient::Person(_), Some(chat)) => chat::deliver(office, to, chat, &mail).await,
        (Recipient::Person(name), None) if mail.routes.is_empty() => {
            return no_route(office, to, name, mail.chat).await;
        }
        _ => routes::deliver(office, to, &mail).await,
    };
    match sent {
        Ok(()) => store.reached(*term, to.clone()).await,
        Err(Setback::Store(error)) => Err(error),
        Err(Setback::Route(Failure::RetryAfter(pause)))
            if mail.failures < PATIENCE * 3 && pause <= Period::minutes(5) =>
        {
            store.postpone(*term, to.clone(), pause, true).await
        }
        Err(Setback::Route(failure)) => failed(office, to, &mail, failure).await,
    }
}

async fn no_route(office: &Office, to: &Recipient, person: &str, chat: Option<i64>) -> Result<()> {
    let (Office { store, term, .. }, settings) = (office, office.store.settings());
    // Nobody could be told of the default owner's own lack of a route; `status` and `doctor` say it.
    if person != &*settings.waits.default_owner {
        store.unreachable(*term, to.clone(), say!(settings.language, "no-route", person = person)).await?;
    }
    store.await_route(*term, person.to_owned(), chat, WITHOUT_ROUTE).await
}

async fn failed(office: &Office, to: &Recipient, mail: &Mail, failure: Failure) -> Result<()> {
    let Office { store, term, .. } = office;
    if mail.failures == 0 {
        tracing::warn!("can't deliver to {to}: {failure}");
    }
    if mail.failures + 1 >= PATIENCE || !matches!(failure, Failure::Transient { .. }) {
        store.unreachable(*term, to.clone(), failure.to_string()).await?;
        if mail.chat.is_some() && office.bot.is_some() && !mail.routes.is_empty() {
            // Read again: some of it may have gone out, and the incident may be in it now.
            let mut rest = store.mail(*term, to.clone()).await?;
            rest.letters.extend(rest.outage.take());
            if let Err(Setback::Store(error)) = routes::deliver(office, to, &rest).await {
                return Err(error);
            }
        }
    }
    let pause = if let Failure::RetryAfter(pause) = failure { pause } else { backoff(mail.failures) };
    store.postpone(*term, to.clone(), pause, true).await
}
