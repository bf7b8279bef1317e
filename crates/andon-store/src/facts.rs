//! Gathers the facts that the core's one evaluation looks at.

use std::collections::HashMap;

use andon_core::Result;
use andon_core::ask::Ask;
use andon_core::card::{Card, LinkedCard, Status};
use andon_core::condition::Facts;
use andon_core::fleet::Fleet;
use andon_core::ladder::Watch;
use andon_core::run::Run;

use crate::db::{Query, Stored};
use crate::desk::{self, Ties};
use crate::tx::Tx;
use crate::{disk, leader};

/// Keeps the links whose parent, joined as `cards`, has not released the child. It is
/// `Card::releases_children` in SQL, so that no query has to load the parents that are done.
pub(crate) const HOLDS_CHILD: &str =
    "links.waived = 0 AND coalesce(cards.archived_from, cards.status) <> 'done'";

/// A card with the facts that are its own.
pub(crate) struct Case {
    pub card: Card,
    pub parents: Vec<LinkedCard>,
    pub ask: Option<Ask>,
    pub run: Option<Run>,
    pub watch: Option<Watch>,
}

impl Case {
    pub fn load(tx: &Tx, card: Card) -> Result<Self> {
        Ok(Self { watch: tx.one("WHERE card_id = $1", params![card.id])?, ..Self::without_watch(tx, card)? })
    }

    /// Enough to tell what holds the card, but not when a person hears of it.
    pub fn without_watch(tx: &Tx, card: Card) -> Result<Self> {
        let is_asking = matches!(card.status, Status::Blocked | Status::Triage);
        let ask = if is_asking { tx.open_ask(&card)?.map(Stored::into_inner) } else { None };
        let run =
            if card.status == Status::Running { tx.open_run(&card)?.map(Stored::into_inner) } else { None };
        Ok(Self {
            parents: open_parents(tx, &card)?,
            watch: None,
            ask,
            run: run.or_else(|| card.mirrored_run()),
            card,
        })
    }

    /// The same for a few hundred cards, in as few queries as for one.
    pub fn load_all(tx: &Tx, cards: Vec<Card>) -> Result<Vec<Self>> {
        let open = || cards.iter().filter(|card| card.status.is_open()).map(|card| &card.id);
        let (own, children) = (Query::among("card_id", open()), Query::among("child", open()));
        let (asks, _) = tx.all_sound(&format!("{own} AND closed_at IS NULL"), &own.params)?;
        let (runs, _) = tx.all_sound(&format!("{own} AND finished_at IS NULL"), &own.params)?;
        let watches = tx.all(&own.to_string(), &own.params)?;
        let links = format!("JOIN links ON links.parent = cards.id {children} AND {HOLDS_CHILD}");
        let join = Self::joiner(asks, runs, watches, tx.all_with("child", &links, &children.params)?)?;
        Ok(cards.into_iter().map(join).collect())
    }

    /// A function that gives each card its own of these facts.
    pub fn joiner(
        asks: Vec<Ask>,
        runs: Vec<Run>,
        watches: Vec<Watch>,
        links: Vec<(String, Result<LinkedCard>)>,
    ) -> Result<impl FnMut(Card) -> Self> {
        let mut asks: HashMap<_, _> = asks.into_iter().map(|ask| (ask.card_id.clone(), ask)).collect();
        let mut runs: HashMap<_, _> = runs.into_iter().map(|run| (run.card_id.clone(), run)).collect();
        let mut watches: HashMap<_, _> =
            watches.into_iter().map(|watch| (watch.card_id.clone(), watch)).collect();
        let mut parents: HashMap<String, Vec<LinkedCard>> = HashMap::new();
        for (child, parent) in links {
            parents.entry(child).or_default().push(parent?);
        }
        Ok(move |card: Card| Self {
            parents: parents.remove(&card.id).unwrap_or_default(),
            ask: asks.remove(&card.id),
            run: runs.remove(&card.id).or_else(|| card.mirrored_run()),
            watch: watches.remove(&card.id),
            card,
        })
    }

    pub fn facts<'a>(&'a self, tx: &Tx<'a>, fleet: &'a Fleet) -> Facts<'a> {
        Facts {
            card: &self.card,
            board: fleet.board(&self.card.board_slug).expect("a foreign key keeps every card's board"),
            parents: &self.parents,
            ask: self.ask.as_ref(),
            run: self.run.as_ref(),
            watch: self.watch.as_ref(),
            fleet,
            settings: tx.settings,
            now: tx.now,
        }
    }
}

pub(crate) fn open_parents(tx: &Tx, card: &Card) -> Result<Vec<LinkedCard>> {
    if Ties::known(tx, card)?.is_some_and(|ties| !ties.has_parents) {
        return Ok(Vec::new());
    }
    tx.all(
        &format!(
            "JOIN links ON links.parent = cards.id WHERE links.child = $1 AND {HOLDS_CHILD} ORDER BY seq"
        ),
        params![card.id],
    )
}

pub(crate) fn has_open_parent(tx: &Tx, card: &Card) -> Result<bool> {
    if Ties::known(tx, card)?.is_some_and(|ties| !ties.has_parents) {
        return Ok(false);
    }
    let sql = format!(
        "SELECT parent FROM links JOIN cards ON links.parent = cards.id WHERE child = $1 AND {HOLDS_CHILD} LIMIT 1"
    );
    Ok(tx.value::<String>(&sql, params![card.id])?.is_some())
}

/// How many cards wait behind this one, each counted once.
pub(crate) fn held_behind(tx: &Tx, card: &Card) -> Result<i64> {
    let sql = "WITH RECURSIVE behind (id) AS (
                   SELECT id FROM cards WHERE id = $1
                   UNION SELECT child FROM behind JOIN links ON links.parent = behind.id
                   WHERE waived = 0 AND (SELECT status FROM cards WHERE cards.id = child) = 'todo')
               SELECT count(*) - 1 FROM behind";
    Ok(tx.value(sql, params![card.id])?.unwrap_or(0))
}

/// An unapproved gate among the cards that this one waits for, however far up.
pub(crate) fn gate_above(tx: &Tx, card: &Card) -> Result<Option<String>> {
    // Nearly every card that is finished has none, and the walk is dear even to start.
    if !has_open_parent(tx, card)? {
        return Ok(None);
    }
    let sql = format!(
        "WITH RECURSIVE above (id, gate) AS (
             SELECT id, gate FROM links JOIN cards ON cards.id = parent WHERE child = $1 AND {HOLDS_CHILD}
             UNION SELECT cards.id, cards.gate FROM above JOIN links ON child = above.id JOIN cards ON cards.id = parent
             WHERE {HOLDS_CHILD})
         SELECT id FROM above WHERE gate = 1 LIMIT 1"
    );
    tx.value(&sql, params![card.id])
}

pub(crate) fn fleet(tx: &Tx) -> Result<Fleet> {
    Ok(Fleet {
        members: tx.roster()?,
        boards: tx.recall_all("ORDER BY slug")?,
        lanes: tx.recall_all("ORDER BY name")?,
        slots: desk::slots(tx, tx.now)?,
        pauses: tx.recall_all("ORDER BY provider")?,
        stops: desk::stops(tx)?,
        coordinator: leader::coordinator(tx)?,
        low_disk: disk::is_low_for(tx),
    })
}
