//! Filing, showing and deleting a card.

use std::collections::HashMap;

use andon_core::ask::Question;
use andon_core::authority::{Caller, can_own};
use andon_core::board::{Board, DEFAULT_BOARD};
use andon_core::card::{BlockKind, Card, Status, workspace};
use andon_core::history::EventKind;
use andon_core::request::{CardDetail, CardReply, CreateCard, DeleteCard, OKAY, Okay, ShowCard};
use andon_core::{Error, Result, text};
use serde_json::json;

use super::{edit, gates, links, set_name};
use crate::db::Stored;
use crate::flow::{self, QUEUE, Stage};
use crate::secret;
use crate::tx::Tx;

pub(crate) fn create(tx: &Tx, caller: &Caller, request: CreateCard) -> Result<CardReply> {
    links::check_count(request.deps.len() as i64)?;
    let parents = request.deps.iter().map(|id| tx.card(caller, id)).collect::<Result<Vec<_>>>()?;
    let home = caller.run.as_ref().map(|run| &run.board).or(parents.first().map(|parent| &parent.board_slug));
    let board = tx.board(caller, request.board.as_ref().or(home).map_or(DEFAULT_BOARD, String::as_str))?;
    if board.archived {
        return Err(Error::conflict(format!("the board {} is archived", board.slug))
            .hint(format!("Bring it back first: andon boards unarchive {}", board.slug)));
    }
    if let Some(card) = filed_before(tx, &board, text::filled(request.idempotency_key.clone()))? {
        return Ok(CardReply { message: format!("{} was already filed with this key.", card.id), card });
    }

    let stage = first_stage(caller, &request)?;
    let card = draft(tx, caller, &board, request)?;
    card.check_limits()?;
    let card = file(tx, card, &Vec::from_iter(parents.into_iter().map(Stored::into_inner)), stage)?;
    gates::check_on_reject(tx, &card)?;
    Ok(CardReply::new(card))
}

/// Stores a new card behind its parents.
pub(super) fn file(tx: &Tx, card: Card, parents: &[Card], stage: Stage) -> Result<Card> {
    if let Some(mirror) = tx.board_of(&card)?.mirror {
        return Err(mirror.refuse_new_cards(&card.board_slug));
    }
    tx.insert(&card)?;
    tx.index(&card)?;
    parents.iter().try_for_each(|parent| links::add(tx, &card, parent).map(drop))?;
    let deps = Vec::from_iter(parents.iter().map(|parent| &parent.id));
    tx.event(&card, EventKind::Created, json!({"assignee": card.assignee, "deps": deps}))?;
    let mut card = Stored::new(card);
    flow::enter(tx, &mut card, stage)?;
    Ok(card.into_inner())
}

/// A card that an agent files during a run descends from that run's card, within bounds.
fn descend(tx: &Tx, caller: &Caller, card: &mut Card) -> Result<()> {
    let sql = "SELECT card_id FROM runs WHERE finished_at IS NULL AND lease_until > $1 AND agent_name = $2 ORDER BY id DESC LIMIT 1";
    let from = match &caller.run {
        Some(run) => Some(run.card_id.clone()),
        None if caller.is_person() => None,
        None => tx.value(sql, params![tx.now, caller.name()])?,
    };
    let Some(from) = from.map(|id| tx.any_card(&id)).transpose()? else { return Ok(()) };
    (card.root, card.filed_from) = (from.root.clone().or(Some(from.id.clone())), Some(from.id.clone()));
    let line: HashMap<String, Option<String>> = tx
        .query("SELECT id, filed_from FROM cards WHERE root = $1", params![card.root])?
        .into_iter()
        .collect();
    let depth = std::iter::successors(Some(&from.id), |id| line.get(*id)?.as_ref()).count() as i64;
    let siblings = line.values().filter(|above| **above == card.filed_from).count() as i64;
    let kanban = &tx.settings.kanban;
    let bound = match () {
        () if depth > kanban.max_depth => format!("kanban.max_depth is {}", kanban.max_depth),
        () if siblings >= kanban.max_fan_out => format!("kanban.max_fan_out is {}", kanban.max_fan_out),
        () => return Ok(()),
    };
    Err(Error::forbidden(format!("the runs of {} may file no more cards: {bound}", from.id))
        .hint("Do the rest here, or block with an ask."))
}

fn filed_before(tx: &Tx, board: &Board, key: Option<String>) -> Result<Option<Card>> {
    let Some(key) = key else { return Ok(None) };
    tx.one(
        "WHERE idempotency_key = $1 AND board_slug = $2 ORDER BY seq DESC LIMIT 1",
        params![key, board.slug],
    )
}

fn first_stage(caller: &Caller, request: &CreateCard) -> Result<Stage> {
    match request.status {
        _ if request.draft => Ok(Stage::Triage),
        None | Some(Status::Todo | Status::Ready) => Ok(QUEUE),
        Some(Status::Triage) => Ok(Stage::Triage),
        Some(Status::Blocked) => {
            let body = request.body.as_deref().unwrap_or_default();
            let question = match caller.is_person() {
                true => Question::parse(body).unwrap_or_else(|_| Question::from_anyone("", &request.title)),
                false => Question::from_agent(body)
                    .map_err(|error| error.hint("For a new card, the ask goes in its body."))?,
            };
            Ok(Stage::Blocked {
                kind: BlockKind::NeedsInput,
                reason: Some(question.need.clone()),
                question: Some(question),
            })
        }
        Some(status) => Err(Error::invalid(format!("a card can't start as {status}"))
            .hint("Use triage or blocked, or leave it out.")),
    }
}

fn draft(tx: &Tx, caller: &Caller, board: &Board, request: CreateCard) -> Result<Card> {
    let as_sent = request.clone();
    let (workdir, worktree) = request.workspace.as_deref().map_or(Ok((None, false)), workspace)?;
    let uses_default = request.workspace.is_none() || (worktree && request.repo.is_none());
    let mut card = Card {
        id: secret::card_id()?,
        board_slug: board.slug.clone(),
        title: request.title.trim().to_owned(),
        body: request.body.filter(|body| !body.trim().is_empty()),
        contract: request.contract,
        priority: request.priority,
        owner: owner(tx, caller, board, request.owner)?,
        created_by: Some(caller.name().to_owned()),
        tenant: text::filled(request.tenant),
        project_slug: text::filled(request.project),
        feature_slug: text::filled(request.feature),
        kind: request.kind.unwrap_or_default(),
        work_type: request.work,
        ship_now: request.ship_now,
        repo: text::filled(request.repo),
        skills: request.skills,
        model: text::filled(request.model),
        goal: request.goal,
        draft: request.draft,
        workdir: workdir.or(board.default_workdir.clone().filter(|_| uses_default)),
        worktree,
        outputs: request.outputs,
        check: text::filled(request.check),
        branch: text::filled(request.branch),
        idempotency_key: text::filled(request.idempotency_key),
        failure_limit: request.failure_limit,
        max_runs: request.max_runs,
        max_runtime_seconds: request.max_runtime_seconds,
        status_since: tx.now,
        created_at: tx.now,
        updated_at: tx.now,
        ..Card::default()
    };
    set_name(&mut card.needs, "capability", request.needs)?;
    if card.workdir.is_some() && card.workdir != board.default_workdir {
        caller.must_be_person("choose a card's folder")?;
    }
    if card.worktree
        && card.workdir.is_none()
        && card.repo.as_ref().is_none_or(|repo| !tx.settings.repos.contains_key(repo))
    {
        return Err(Error::invalid("a worktree needs a repository")
            .hint("Add --repo with one of the [repos] in andon.toml, or write --workspace worktree:PATH."));
    }
    edit::check_powers(tx, caller, &Card::default(), &card)?;
    descend(tx, caller, &mut card)?;
    if request.gate {
        gates::set_up(tx, caller, &mut card, &as_sent)?;
    } else if !request.options.is_empty() || !request.on_reject.is_empty() {
        return Err(Error::invalid("only a gate has options, or something to reopen").hint("Add --gate."));
    } else {
        edit::give(tx, caller, &mut card, request.assignee)?;
    }
    edit::set_review(tx, caller, &mut card, request.review, request.reviewer)?;
    edit::set_resources(tx, &mut card, request.resources)?;
    Ok(card)
}

/// The named person, or the owner of the card whose worker files this one, or the board's.
fn owner(tx: &Tx, caller: &Caller, board: &Board, named: Option<String>) -> Result<String> {
    match (named, &caller.run) {
        (Some(name), _) => named_owner(tx, caller, board, &name),
        (None, Some(run)) => Ok(tx.any_card(&run.card_id)?.into_inner().owner),
        (None, None) => Ok(tx.member(tx.settings.owner_of(&board.slug))?.name),
    }
}

pub(super) fn named_owner(tx: &Tx, caller: &Caller, board: &Board, name: &str) -> Result<String> {
    caller.must_be_person("choose a card's owner")?;
    able_owner(tx, board, name)
}

pub(super) fn able_owner(tx: &Tx, board: &Board, name: &str) -> Result<String> {
    let owner = tx.member(name)?;
    if can_own(&owner, board, tx.settings) {
        return Ok(owner.name);
    }
    Err(Error::forbidden(format!("{} can't own a card on {}", owner.name, board.slug))
        .hint("An owner is a person who is not retired and can see the board."))
}

pub(super) fn show(tx: &Tx, caller: &Caller, request: ShowCard) -> Result<CardDetail> {
    let card = tx.card(caller, &request.id)?.into_inner();
    let id = params![card.id];
    Ok(CardDetail {
        comments: tx.all("WHERE card_id = $1 ORDER BY id", id)?,
        events: tx.all("WHERE card_id = $1 ORDER BY id", id)?,
        depends_on: tx
            .all("JOIN links ON links.parent = cards.id WHERE links.child = $1 ORDER BY seq", id)?,
        dependants: tx
            .all("JOIN links ON links.child = cards.id WHERE links.parent = $1 ORDER BY seq", id)?,
        runs: tx.all("WHERE card_id = $1 ORDER BY id", id)?.into_iter().chain(card.mirrored_run()).collect(),
        asks: tx.all("WHERE card_id = $1 ORDER BY revision", id)?,
        attachments: tx.all("WHERE card_id = $1 ORDER BY id", id)?,
        verifications: tx.all("WHERE card_id = $1 ORDER BY id", id)?,
        card,
    })
}

pub(super) fn delete(tx: &Tx, caller: &Caller, request: DeleteCard) -> Result<Okay> {
    let card = tx.card(caller, &request.id)?;
    caller.may_decide("delete", &card)?;
    let id = &card.id;
    if card.status != Status::Archived {
        return Err(Error::conflict(format!(
            "only an archived card can be deleted, and {id} is {}",
            card.status
        ))
        .hint(format!("Archive it first: andon archive {id}")));
    }
    let sql = "SELECT child FROM links JOIN cards ON cards.id = links.child
               WHERE parent = $1 AND waived = 0 AND coalesce(archived_from, status) <> 'done'";
    if let Some(child) = tx.value::<String>(sql, params![id])?.filter(|_| !card.releases_children()) {
        return Err(Error::conflict(format!("{child} still waits for {id}"))
            .hint(format!("Let it go on without: andon unlink {child} --after {id}")));
    }
    erase(tx, id)?;
    tx.event(&card, EventKind::Deleted, json!({"title": card.title}))?;
    Ok(OKAY)
}

pub(super) fn erase(tx: &Tx, id: &str) -> Result<()> {
    tx.execute("DELETE FROM search WHERE rowid = (SELECT seq FROM cards WHERE id = $1)", params![id])?;
    tx.execute("DELETE FROM cards WHERE id = $1", params![id]).map(drop)
}
