//! One request's view of its transaction, and the look-ups that every operation needs.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use andon_core::ask::Ask;
use andon_core::authority::Caller;
use andon_core::board::Board;
use andon_core::card::{Card, card_id};
use andon_core::history::{Event, EventKind};
use andon_core::member::Member;
use andon_core::notice::ANNOUNCED;
use andon_core::run::Run;
use andon_core::settings::Settings;
use andon_core::{Error, ErrorKind, Result, Time, text};
use serde_json::Value as Json;

use crate::attention::{outbox, watches};
use crate::db::{Db, Lookup, Stored};
use crate::desk::{self, CARD, MEMBER, OPEN_RUN};
use crate::ops::mirror;

#[derive(Clone, Copy)]
pub(crate) struct Tx<'a> {
    db: &'a Db,
    pub now: Time,
    pub settings: &'a Settings,
    /// Whose name goes on the events. Nobody's when the board itself acts.
    pub actor: Option<&'a str>,
    effects: &'a Effects,
}

/// What a request leaves for the writer to do.
#[derive(Default)]
pub(crate) struct Effects {
    pub announce: Cell<bool>,
    /// Events that are written even though the request is refused.
    kept: RefCell<Vec<Event>>,
}

impl std::ops::Deref for Tx<'_> {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.db
    }
}

impl<'a> Tx<'a> {
    pub fn new(db: &'a Db, now: Time, settings: &'a Settings, effects: &'a Effects) -> Self {
        Self { db, now, settings, actor: None, effects }
    }

    pub fn acting(&self, member: &'a str) -> Self {
        Self { actor: Some(member), ..*self }
    }

    pub fn with_settings(&self, settings: &'a Settings) -> Self {
        Self { settings, ..*self }
    }

    pub fn as_board(&self) -> Self {
        Self { actor: None, ..*self }
    }

    /// Whether the member who acts is a person. Nothing if it is the board.
    pub fn by_person(&self) -> Result<Option<bool>> {
        self.actor.map(|name| Ok(self.member(name)?.human)).transpose()
    }

    /// Wakes lanes and watchers once this commits. Writing an event does it too.
    pub fn announce(&self) {
        self.effects.announce.set(true);
    }

    pub fn event(&self, card: &Card, kind: EventKind, payload: Json) -> Result<()> {
        mirror::refuse_change(card, kind, &payload)?;
        let mut event = self.new_event(&card.board_slug, Some(&card.id), kind, payload);
        if ANNOUNCED.contains(&kind) && outbox::has_subscribers(self)? {
            event.id = self.append(&event)?;
            return outbox::tell_subscribers(self, &event);
        }
        self.announce();
        self.append_later(&event)
    }

    /// An event that outlasts the refusal of this request.
    pub fn keep_event(&self, card: &Card, kind: EventKind, payload: Json) {
        self.effects.kept.borrow_mut().push(self.new_event(&card.board_slug, Some(&card.id), kind, payload));
    }

    pub fn new_event(&self, board: &str, card_id: Option<&str>, kind: EventKind, payload: Json) -> Event {
        Event {
            id: 0,
            board: board.to_owned(),
            card_id: card_id.map(str::to_owned),
            kind: kind.as_str().to_owned(),
            actor: self.actor.map(str::to_owned),
            payload,
            at: self.now,
        }
    }

    pub fn append(&self, event: &Event) -> Result<i64> {
        self.announce();
        self.insert_numbered(event, Vec::new())
    }

    /// Tries one part of a request. If that is refused, it is undone and the rest can go on.
    pub fn attempt<T>(&self, part: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
        self.execute("SAVEPOINT part", &[])?;
        let had_news = self.effects.announce.get();
        let result = part().and_then(|done| self.flush().map(|()| done));
        match &result {
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error.clone()),
            Err(_) => {
                self.undo("ROLLBACK TO part")?;
                // Or a claim that waits would wake itself, and try the same part again.
                self.effects.announce.set(had_news);
            }
            Ok(_) => {}
        }
        self.execute("RELEASE part", &[]).map(|_| result)
    }

    /// Does something only to see whether it can be done.
    pub fn rehearse<T>(&self, part: impl FnOnce() -> Result<T>) -> Result<T> {
        self.execute("SAVEPOINT rehearsal", &[])?;
        let result = part()?;
        self.batch("ROLLBACK TO rehearsal; RELEASE rehearsal").map(|()| result)
    }

    pub fn after_refusal(&self) -> Result<()> {
        self.effects.announce.set(false);
        self.effects.kept.take().iter().try_for_each(|event| self.append(event).map(drop))
    }

    pub fn save(&self, card: &mut Stored<Card>) -> Result<()> {
        if **card == *card.stored() {
            return Ok(());
        }
        if card.title != card.stored().title || card.body != card.stored().body {
            self.index(card)?;
        }
        if card.status == card.stored().status
            && (&card.assignee, &card.owner) != (&card.stored().assignee, &card.stored().owner)
        {
            watches::arm(self, card)?;
        }
        card.version += 1;
        card.updated_at = self.now;
        desk::save_card(self, card)
    }

    pub fn index(&self, card: &Card) -> Result<()> {
        index_words(self, &card.id, &card.title, card.body.as_deref())
    }

    /// A card, whoever is asking.
    pub fn any_card(&self, id: &str) -> Result<Stored<Card>> {
        self.look_up(&CARD, id)?.map(Stored::new).ok_or_else(|| no_card(id))
    }

    /// A card that the caller can see. A hidden card looks just like one that does not exist.
    pub fn card(&self, caller: &Caller, id: &str) -> Result<Stored<Card>> {
        let card = self.any_card(&card_id(id)?)?;
        let sees = caller.is_keeper || caller.sees(&self.board_of(&card)?, self.settings);
        if sees { Ok(card) } else { Err(no_card(&card.id)) }
    }

    /// Refuses a part of a card that the caller can't see, such as a run, as if that part were `missing`.
    pub fn must_see_card(&self, caller: &Caller, id: &str, missing: impl Fn() -> Error) -> Result<()> {
        let hide = |error: Error| if error.kind == ErrorKind::NotFound { missing() } else { error };
        self.card(caller, id).map(drop).map_err(hide)
    }

    pub fn board_of(&self, card: &Card) -> Result<Board> {
        const BOARD: Lookup<Board> = Lookup::new("slug", "");
        self.look_up(&BOARD, &card.board_slug)?.ok_or_else(|| no_card(&card.id))
    }

    pub fn boards(&self, caller: &Caller) -> Result<Vec<Board>> {
        let boards = self.recall_all("ORDER BY slug")?;
        Ok(boards.iter().filter(|board| caller.sees(board, self.settings)).cloned().collect())
    }

    pub fn board(&self, caller: &Caller, slug: &str) -> Result<Board> {
        let (boards, wanted) = (self.boards(caller)?, text::fold(slug.trim()));
        boards.iter().find(|board| board.slug == wanted).cloned().ok_or_else(|| {
            Error::unknown("board", slug, boards.iter().map(|board| &board.slug))
                .hint("`andon boards create` makes one.")
        })
    }

    /// The named board or, with no name, every board that the caller sees and that is not archived.
    pub fn scope(&self, caller: &Caller, slug: Option<&str>) -> Result<Vec<Board>> {
        match slug {
            Some(slug) => Ok(vec![self.board(caller, slug)?]),
            None => Ok(self.boards(caller)?.into_iter().filter(|board| !board.archived).collect()),
        }
    }

    pub fn roster(&self) -> Result<Arc<[Member]>> {
        self.recall_all("ORDER BY name")
    }

    pub fn member(&self, name: &str) -> Result<Member> {
        let wanted = text::fold(name.trim());
        if let Some(member) = self.look_up(&MEMBER, &wanted)? {
            return Ok(member);
        }
        if self.settings.agents.contains_key(&*wanted)
            || self.settings.named_people().any(|person| **person == wanted)
        {
            return Err(Error::not_found(format!(
                "\"{wanted}\" is in andon.toml, but not yet on the roster"
            ))
            .hint("Run `andon init`, or start `andon serve`."));
        }
        Err(Error::unknown("member", name, self.roster()?.iter().map(|member| &member.name))
            .hint("`andon member add` adds one."))
    }

    pub fn open_run(&self, card: &Card) -> Result<Option<Stored<Run>>> {
        Ok(self.look_up(&OPEN_RUN, &card.id)?.map(Stored::new))
    }

    pub fn open_ask(&self, card: &Card) -> Result<Option<Stored<Ask>>> {
        self.load("WHERE card_id = $1 AND closed_at IS NULL", params![card.id])
    }

    /// Loads a card whose status or assignee the caller is about to change, if it may.
    pub fn card_to_steer(&self, caller: &Caller, id: &str, action: &str) -> Result<Stored<Card>> {
        let card = self.card(caller, id)?;
        let assignee = card.assignee.as_deref().map(|name| self.member(name)).transpose()?;
        caller.may_steer(action, &card, assignee.as_ref(), self.open_ask(&card)?.is_some())?;
        Ok(card)
    }
}

pub(crate) fn index_words(db: &Db, card: &str, title: &str, body: Option<&str>) -> Result<()> {
    db.defer(db.dialect().index_words, params![card, words(title, body)])
}

pub(crate) fn words(title: &str, body: Option<&str>) -> String {
    text::search_words(&format!("{title} {}", body.unwrap_or_default())).join(" ")
}

fn no_card(id: &str) -> Error {
    Error::not_found(format!("there is no card {id}"))
        .hint("`andon list --all` shows the cards that you can see.")
}
