//! By which routes each person can be reached.

use andon_core::member::Standing;
use andon_core::notice::Subscription;
use andon_core::{Result, say};

use super::incidents;
use crate::tx::Tx;
use crate::{Store, Term};

/// Each person's Telegram chat. The settings win over a pairing.
pub(crate) fn chats(tx: &Tx) -> Result<Vec<(String, i64)>> {
    let listed = &tx.settings.telegram.owner_ids;
    let mut paired: Vec<(String, i64)> =
        tx.query("SELECT person, chat FROM pairings WHERE chat IS NOT NULL ORDER BY person", &[])?;
    paired.retain(|(person, _)| !listed.contains_key(person.as_str()));
    let (roster, mut chats) =
        (tx.roster()?, Vec::from_iter(listed.iter().map(|(name, chat)| (name.0.clone(), *chat))));
    chats.extend(paired);
    chats.retain(|(name, _)| {
        roster.iter().any(|member| member.name == *name && member.human && member.status != Standing::Retired)
    });
    Ok(chats)
}

pub(crate) fn chat_of(tx: &Tx, person: &str) -> Result<Option<i64>> {
    Ok(chats(tx)?.into_iter().find(|(name, _)| name == person).map(|(_, chat)| chat))
}

pub(crate) fn fallbacks(tx: &Tx, person: &str) -> Result<Vec<Subscription>> {
    tx.all("WHERE fallback_for = $1 ORDER BY id", params![person])
}

/// The user name of the coordinator's bot, which is empty until it is known. Nothing if it has no bot.
pub(crate) fn bot(tx: &Tx) -> Result<Option<String>> {
    tx.value("SELECT bot FROM leader", &[])
}

/// The last way by which Telegram was reached.
pub(crate) fn telegram_path(tx: &Tx) -> Result<Option<String>> {
    tx.value("SELECT telegram_path FROM leader", &[])
}

/// The people who may have to be told something: those in the settings, and the owners of waiting cards.
pub(crate) fn people(tx: &Tx) -> Result<Vec<String>> {
    let mut people = Vec::from_iter(tx.settings.named_people().map(|name| name.0.clone()));
    people.extend(tx.query("SELECT DISTINCT recipient FROM notices WHERE recipient NOT LIKE '#%'", &[])?);
    people.sort();
    people.dedup();
    Ok(people)
}

pub(crate) fn unreachable(tx: &Tx) -> Result<Vec<String>> {
    let chats = if bot(tx)?.is_some() { chats(tx)? } else { Vec::new() };
    let covered: Vec<String> =
        tx.query("SELECT fallback_for FROM subscriptions WHERE fallback_for IS NOT NULL", &[])?;
    let mut people = people(tx)?;
    people.retain(|name| !covered.contains(name) && chats.iter().all(|(person, _)| person != name));
    Ok(people)
}

impl Store {
    /// Records which bot the leader has, and gives the people whom nothing can reach.
    pub async fn set_bot(&self, term: Term, bot: Option<String>) -> Result<Vec<String>> {
        self.lead(term, move |tx| {
            let sql = "UPDATE leader SET bot = CASE WHEN $1 = '' THEN coalesce(bot, '') ELSE $1 END";
            tx.execute(sql, params![bot])?;
            unreachable(tx)
        })
        .await
    }

    pub async fn telegram_path(&self) -> Result<Option<String>> {
        self.read(telegram_path).await
    }

    /// Polling works, by this path, so any trouble with it is over.
    pub async fn polled(&self, term: Term, path: Option<String>) -> Result<()> {
        self.lead(term, move |tx| {
            tx.execute("UPDATE leader SET telegram_path = $1", params![path])?;
            incidents::close(tx, "polling")
        })
        .await
    }

    /// Says that replies can't be read: because of a `rival`, or for another cause.
    pub async fn cannot_poll(&self, term: Term, rival: bool, cause: String) -> Result<()> {
        self.lead(term, move |tx| {
            let language = tx.settings.language;
            let message = if rival {
                say!(language, "incident-rival")
            } else {
                say!(language, "incident-polling", cause = cause)
            };
            incidents::open(tx, "polling", message, None).map(drop)
        })
        .await
    }
}
