//! Dependencies. They form one graph per board, and it never has a cycle.

use andon_core::authority::{self, Caller};
use andon_core::card::Card;
use andon_core::history::EventKind;
use andon_core::request::{Link, OKAY, Okay, Unlink};
use andon_core::{Error, Result, limits};
use serde_json::json;

use super::gates;
use crate::attention::watches;
use crate::flow;
use crate::tx::Tx;

pub(super) fn link(tx: &Tx, caller: &Caller, request: Link) -> Result<Okay> {
    let mut child = tx.card_to_steer(caller, &request.id, "link")?;
    let parent = tx.card(caller, &request.depends_on)?;
    refuse_cycle(tx, &child.id, &parent.id)?;
    if add(tx, &child, &parent)? {
        tx.event(&child, EventKind::Linked, json!({"depends_on": parent.id}))?;
        if child.gate {
            flow::gates::ask_again(tx, &mut child)?;
        }
        flow::reviews::bar_builders_of_parents(tx, &mut child)?;
        tx.save(&mut child)?;
        flow::settle(tx, &mut child)?;
        // The new parent may be one that was archived unfinished.
        watches::arm(tx, &child)?;
    }
    Ok(OKAY)
}

/// Adds a link that is known to close no cycle, and says whether it is new.
pub(super) fn add(tx: &Tx, child: &Card, parent: &Card) -> Result<bool> {
    if child.board_slug != parent.board_slug {
        return Err(Error::invalid(format!(
            "{} is on the board {}, not on {}",
            parent.id, parent.board_slug, child.board_slug
        ))
        .hint("A card can only wait for cards of its own board."));
    }
    let sql = "INSERT INTO links VALUES ($1, $2, 0) ON CONFLICT (child, parent) DO UPDATE SET waived = 0 WHERE links.waived = 1";
    let added = tx.execute(sql, params![child.id, parent.id])? > 0;
    if parent.releases_children() {
        flow::gates::hold_if_void_above(tx, child, parent)?;
    }
    let parents = tx.value("SELECT count(*) FROM links WHERE child = $1", params![child.id])?;
    check_count(parents.unwrap_or(0)).map(|()| added)
}

pub(super) fn check_count(parents: i64) -> Result<()> {
    limits::within("the number of cards that one waits for", Some(parents), 0, limits::PARENTS as i64)
}

pub(super) fn refuse_cycle(tx: &Tx, child: &str, parent: &str) -> Result<()> {
    let sql = "WITH RECURSIVE below (id) AS (
                   SELECT id FROM cards WHERE id = $1
                   UNION SELECT child FROM links JOIN below ON links.parent = below.id)
               SELECT id FROM below WHERE id = $2 LIMIT 1";
    if tx.value::<String>(sql, params![child, parent])?.is_none() {
        return Ok(());
    }
    let why =
        if child == parent { "itself".to_owned() } else { format!("{parent}, which already waits for it") };
    Err(Error::invalid(format!("{child} can't wait for {why}: that would be a cycle"))
        .hint(format!("`andon show {child}` lists its links.")))
}

pub(super) fn unlink(tx: &Tx, caller: &Caller, request: Unlink) -> Result<Okay> {
    let mut child = tx.card_to_steer(caller, &request.id, "unlink")?;
    caller.may_edit(&child)?;
    let parent = tx.card(caller, &request.depends_on)?;
    gates::before_dropping_link(tx, caller, &child, &parent)?;
    if !parent.releases_children()
        && (authority::rests_with_a_person(&parent) || tx.open_ask(&parent)?.is_some())
    {
        caller.must_be_person(&format!("let a card go on without {}, which waits on a person", parent.id))?;
    }
    if tx.execute("DELETE FROM links WHERE child = $1 AND parent = $2", params![child.id, parent.id])? == 0 {
        return Err(Error::not_found(format!("{} does not wait for {}", child.id, parent.id))
            .hint(format!("`andon show {}` lists its links.", child.id)));
    }
    tx.event(&child, EventKind::Unlinked, json!({"depends_on": parent.id}))?;
    if child.gate {
        flow::gates::ask_again(tx, &mut child)?;
    }
    flow::settle(tx, &mut child)?;
    Ok(OKAY)
}
