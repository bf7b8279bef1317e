//! What the requests of one commit share of the cards and the runs.
//!
//! Claims and finishes come by the thousand, and on PostgreSQL every read that one waits for is a
//! round trip. So their rows are read together, and the few writes that they make keep the rest
//! fresh. Any other write makes the transaction forget, and read again.

pub(crate) mod lines;

use std::collections::BTreeMap;
use std::sync::Arc;

use andon_core::authority::Credential;
use andon_core::card::{Card, card_id};
use andon_core::fleet::Slot;
use andon_core::member::{Member, Token};
use andon_core::request::{Claim, Request};
use andon_core::run::{Purpose, Run};
use andon_core::{Result, Time};

use crate::db::{Db, Fields, FromRow, Lookup, Memo, Stored, Value};
use crate::secret;

pub(crate) const CARD: Lookup<Card> = Lookup::new("id", "");
pub(crate) const OPEN_RUN: Lookup<Run> = Lookup::new("card_id", "AND finished_at IS NULL");
pub(crate) const MEMBER: Lookup<Member> = Lookup::new("name", "");
pub(crate) const TOKEN: Lookup<Token> = Lookup::new("hash", "AND revoked_at IS NULL AND key_hash IS NULL");

const TIES: Memo<Ties> = Memo::new("ties", &["links", "comments"]);
/// By the id of the run, each with its end.
const SLOTS: Memo<BTreeMap<i64, (Time, Arc<Slot>)>> = Memo::new("slots", &["runs", "cards"]);
const STOPS: Memo<Vec<(String, String)>> = Memo::new("stops", &["cards"]);
const LAST_RUN: Memo<i64> = Memo::new("last id", &["runs"]);

/// What a request is known to read, before it runs.
#[derive(Default)]
pub(crate) struct Needs {
    token_hash: Option<String>,
    card: Option<String>,
    /// It is a claim for whatever is next for the token's holder.
    wants_next: bool,
}

impl Needs {
    pub fn of(credential: &Credential, request: &Request) -> Self {
        let token_hash = match credential {
            Credential::Token(token) if secret::read_run_token(token).is_none() => Some(secret::hash(token)),
            _ => None,
        };
        let card = match request {
            Request::Finish(finish) => card_id(&finish.id).ok(),
            _ => None,
        };
        let is_open =
            |claim: &Claim| claim.task_id.is_none() && claim.agent.is_none() && claim.lane.is_none();
        Self { token_hash, card, wants_next: matches!(request, Request::Claim(claim) if is_open(claim)) }
    }
}

/// Reads what several requests need, in as few queries as for one.
pub(crate) fn prepare<'a>(db: &Db, needs: impl Iterator<Item = &'a Needs> + Clone) -> Result<()> {
    let hashes = Vec::from_iter(needs.clone().filter_map(|needs| needs.token_hash.clone()));
    db.look_ahead(&TOKEN, &hashes)?;
    let holder =
        |needs: &Needs| db.recalled(&TOKEN.memo, needs.token_hash.as_ref()?)?.map(|token| token.agent_name);
    db.look_ahead(&MEMBER, &Vec::from_iter(needs.clone().filter_map(holder)))?;
    let claimers = Vec::from_iter(needs.clone().filter(|needs| needs.wants_next).filter_map(holder));
    let finishing = Vec::from_iter(needs.filter_map(|needs| needs.card.clone()));
    let next = if claimers.len() > 1 { lines::read_ahead(db, &claimers)? } else { Vec::new() };
    fetch_cards(db, &[&finishing[..], &next].concat())?;
    db.look_ahead(&OPEN_RUN, &finishing)
}

/// Reads the cards that are not on the desk yet, with their ties.
pub(crate) fn fetch_cards(db: &Db, ids: &[String]) -> Result<()> {
    let found = db.look_ahead_with::<_, Ties>(&CARD, ids, &[Ties::SELECTED])?;
    found.into_iter().for_each(|(id, ties)| db.remember(&TIES, &id, ties));
    Ok(())
}

/// What hangs on a card. Read along with it, this spares the queries that would find nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Ties {
    pub has_parents: bool,
    pub has_children: bool,
    pub newest_comment: i64,
}

impl Ties {
    const SELECTED: &str = "(SELECT CAST(1 AS BIGINT) FROM links WHERE child = cards.id LIMIT 1),
        (SELECT CAST(1 AS BIGINT) FROM links WHERE parent = cards.id LIMIT 1),
        (SELECT max(comments.id) FROM comments WHERE card_id = cards.id)";

    /// Nothing unless they came with the card.
    pub fn known(db: &Db, card: &Card) -> Result<Option<Self>> {
        db.recall_if_kept(&TIES, &card.id, || {
            let sql = format!("SELECT {} FROM cards WHERE id = $1", Self::SELECTED);
            Ok(db.query(&sql, params![card.id])?.pop().unwrap_or_default())
        })
    }
}

impl FromRow for Ties {
    fn from_row(row: &mut Fields) -> Result<Self> {
        let (parent, child, comment): (Option<i64>, Option<i64>, Option<i64>) = FromRow::from_row(row)?;
        Ok(Self {
            has_parents: parent.is_some(),
            has_children: child.is_some(),
            newest_comment: comment.unwrap_or(0),
        })
    }
}

/// The runs that count against the limits at this time.
pub(crate) fn slots(db: &Db, now: Time) -> Result<Vec<Arc<Slot>>> {
    // Both ends of the range, and the order, only keep PostgreSQL to the index of the slots.
    let sql =
        "SELECT runs.id, slot_until, card_id, agent_name, purpose, claimed_at, workdir, worktree, resources
               FROM runs JOIN cards ON cards.id = card_id WHERE slot_until > $1 AND slot_until < $2
               ORDER BY slot_until";
    let entry = |(id, until, run, holdings)| (id, (until, slot(run, holdings)));
    let read = || Ok(db.query(sql, params![0, i64::MAX])?.into_iter().map(entry).collect());
    let all = db.recall(&SLOTS, "", read)?.into_values();
    Ok(all.filter(|(until, _)| *until > now).map(|(_, slot)| slot).collect())
}

fn slot(
    (card_id, agent, purpose, claimed_at): (String, String, Purpose, Time),
    (workdir, worktree, resources): (Option<String>, bool, Vec<String>),
) -> Arc<Slot> {
    let works = purpose == Purpose::Work;
    let resources = if works { resources } else { Vec::new() };
    let workdir = workdir.filter(|_| works && !worktree);
    Arc::new(Slot { card_id, agent, purpose, claimed_at, workdir, resources })
}

/// The scope of each open ask about a budget or a provider, with its card.
pub(crate) fn stops(db: &Db) -> Result<Vec<(String, String)>> {
    let sql = "SELECT ask_scope, id FROM cards WHERE ask_scope IS NOT NULL AND archived_from IS NULL";
    db.recall(&STOPS, "", || db.query(sql, &[]))
}

pub(crate) fn save_card(db: &Db, card: &mut Stored<Card>) -> Result<()> {
    /// What the slots and the stops are made of.
    fn shared(card: &Card) -> impl PartialEq {
        (&card.workdir, card.worktree, &card.resources, &card.ask_scope, card.archived_from)
    }
    if shared(card) != shared(card.stored()) {
        return db.update(card);
    }
    db.write_about("cards", &card.id.clone(), || db.update(card))?;
    lines::follow(db, card);
    Ok(())
}

/// Stores a run that starts, and gives it its id.
pub(crate) fn add_run(db: &Db, card: &Card, run: &mut Run, extra: Vec<(&str, Value)>) -> Result<()> {
    let last = db.recalled(&LAST_RUN, "");
    run.id = last.map_or(0, |last| last + 1);
    run.id = db.write_about("runs", &card.id, || match last {
        Some(_) => db.insert_counted(run, extra).map(|()| run.id),
        None => db.insert_numbered(run, extra),
    })?;
    db.remember(&LAST_RUN, "", run.id);
    let slot = slot(
        (card.id.clone(), run.agent_name.clone(), run.purpose, run.claimed_at),
        (card.workdir.clone(), card.worktree, card.resources.clone()),
    );
    db.change_memo(&SLOTS, "", |slots| slots.extend(run.slot_until.map(|until| (run.id, (until, slot)))));
    Ok(())
}

/// Saves a card's open run, which has now ended. One of a lane's keeps its slot until its process is gone.
pub(crate) fn save_ended_run(db: &Db, run: &mut Stored<Run>) -> Result<()> {
    let (id, card_id, until) = (run.id, run.card_id.clone(), run.slot_until);
    debug_assert!(run.stored().finished_at.is_none());
    if until.is_some() && until != run.stored().slot_until {
        return db.update(run);
    }
    db.write_about("runs", &card_id, || db.update(run))?;
    db.remember(&OPEN_RUN.memo, &card_id, None);
    db.change_memo(&SLOTS, "", |slots| slots.retain(|other, _| *other != id || until.is_some()));
    Ok(())
}
