//! Who may do what. Authority comes from the credential alone: no request names its author.

use crate::board::Board;
use crate::card::{BlockKind, Card, Kind, Status};
use crate::member::{DISPATCH, Member, Standing};
use crate::run::Purpose;
use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

#[derive(Clone)]
pub enum Credential {
    /// Access to the store itself, as the default owner or as the named member.
    Local(Option<String>),
    Token(String),
    /// A browser that has signed in. Without its key it may only read.
    Session {
        cookie: String,
        key: Option<String>,
    },
}

/// The member behind a request.
#[derive(Clone, Debug)]
pub struct Caller {
    pub member: Member,
    /// The default owner, who keeps the roster and sees every board.
    pub is_keeper: bool,
    pub is_local: bool,
    /// Set for a worker, whose token is good for one run and one board.
    pub run: Option<RunScope>,
}

#[derive(Clone, Debug)]
pub struct RunScope {
    pub id: i64,
    pub card_id: String,
    pub board: String,
}

impl Caller {
    pub fn name(&self) -> &str {
        &self.member.name
    }

    /// A run's token never has a person's authority, even if a person made the claim.
    pub fn is_person(&self) -> bool {
        self.member.human && self.run.is_none()
    }

    fn dispatches(&self) -> bool {
        self.is_person() || self.member.can(DISPATCH)
    }

    /// What a person filed is not theirs to change through the token of a run that they claimed.
    fn created(&self, card: &Card) -> bool {
        card.created_by.as_deref() == Some(self.name()) && !(self.member.human && self.run.is_some())
    }

    pub fn sees(&self, board: &Board, settings: &Settings) -> bool {
        match &self.run {
            Some(run) => run.board == board.slug,
            None => self.is_keeper || is_admitted(&self.member, board, settings),
        }
    }

    pub fn must_be_person(&self, action: &str) -> Result<()> {
        if self.is_person() {
            return Ok(());
        }
        Err(Error::forbidden(format!("{} can't {action}: only a person can", self.name()))
            .hint("Ask the card's owner, by blocking your card with a structured ask."))
    }

    pub fn must_be_keeper(&self, action: &str, settings: &Settings) -> Result<()> {
        if self.is_keeper {
            return Ok(());
        }
        let keeper = &*settings.waits.default_owner;
        Err(Error::forbidden(format!("{} can't {action}: only {keeper} can", self.name()))
            .hint(format!("Ask {keeper}.")))
    }

    /// A person or a dispatcher gives cards to any agent, a lead to its team, and anyone to itself.
    pub fn may_give_to(&self, agent: &Member) -> Result<()> {
        if self.dispatches() || self.member.leads(agent) || self.name() == agent.name {
            return Ok(());
        }
        Err(Error::forbidden(format!("{} can't give cards to {}", self.name(), agent.name))
            .hint("That takes a person, the lead of its team, or an agent with the dispatch capability."))
    }

    /// A run writes in the name of the member that it is for, so nobody claims for another person.
    pub fn may_claim_for(&self, agent: &Member) -> bool {
        self.run.is_none() && (self.name() == agent.name || (self.dispatches() && !agent.human))
    }

    /// Whether the caller's word that a check has passed counts. No agent's does for its own work.
    pub fn vouches_for(&self, agent: &Member) -> bool {
        self.may_claim_for(agent) && self.name() != agent.name
    }

    /// A dispatcher may claim and report for a reviewer, but not when the work is its own.
    pub fn would_review_itself(&self, card: &Card) -> bool {
        let is_review =
            card.step == Purpose::Review || (card.step == Purpose::Work && card.kind == Kind::Review);
        is_review && !self.is_person() && card.builders.iter().any(|name| name == self.name())
    }

    /// Whether the caller may change where a card stands or whom it is with.
    pub fn may_steer(
        &self,
        action: &str,
        card: &Card,
        assignee: Option<&Member>,
        has_ask: bool,
    ) -> Result<()> {
        if has_ask {
            return self.may_decide(action, card);
        }
        if self.is_person() {
            return Ok(());
        }
        if card.draft && !self.created(card) {
            return self.must_be_person(&format!("{action} the draft {}", card.id));
        }
        if rests_with_a_person(card) {
            return self.must_be_person(&format!("{action} {} while it is {}", card.id, card.status));
        }
        let is_own = match &self.run {
            Some(run) => run.card_id == card.id,
            None => card.assignee.as_deref() == Some(self.name()),
        };
        if is_own
            || self.dispatches()
            || self.created(card)
            || assignee.is_some_and(|agent| self.member.leads(agent))
        {
            return Ok(());
        }
        Err(Error::forbidden(format!("{} can't {action} {}: it is not its card", self.name(), card.id))
            .hint("Leave a comment on the card instead."))
    }

    /// Whether the caller may settle what a card asks of its owner.
    pub fn may_decide(&self, action: &str, card: &Card) -> Result<()> {
        if self.is_person() && (self.is_keeper || self.name() == card.owner) {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "{} can't {action} {}: it waits on {}",
            self.name(),
            card.id,
            card.owner
        ))
        .hint(format!("Only {} can. You may leave a comment.", card.owner)))
    }

    /// Whether the caller may change what a card says, or what it waits for.
    pub fn may_edit(&self, card: &Card) -> Result<()> {
        if card.gate {
            return self.may_decide("edit the gate", card);
        }
        if card.step == Purpose::Review {
            return self.must_be_person(&format!("edit {} while it is under review", card.id));
        }
        if card.ship_now {
            return self.must_be_person(&format!("edit {}, which a person marked ship-now", card.id));
        }
        if self.dispatches() || self.created(card) {
            return Ok(());
        }
        Err(Error::forbidden(format!("{} can't edit {}: it did not create it", self.name(), card.id))
            .hint("Leave a comment on the card instead."))
    }

    /// Whether `agent` can do the work on `card`. A refusal says who can.
    pub fn check_fit(
        &self,
        card: &Card,
        agent: &Member,
        board: &Board,
        roster: &[Member],
        settings: &Settings,
    ) -> Result<()> {
        if agent.human {
            return Err(Error::forbidden(format!(
                "{} is a person, and cards are given to agents",
                agent.name
            ))
            .hint("To put a question to a person, block the card with an ask."));
        }
        if let Some(lack) = lack(card, agent, board, settings) {
            let able = roster
                .iter()
                .filter(|other| !other.human && self::lack(card, other, board, settings).is_none());
            let able: Vec<&str> = able.map(|other| other.name.as_str()).collect();
            return Err(Error::forbidden(format!("{} {lack}", agent.name)).hint(match able.is_empty() {
                true => "No agent fits this card yet; see `andon member edit --help`.".to_owned(),
                false => format!("These agents can take it: {}.", able.join(", ")),
            }));
        }
        check_repo(card, self.is_person(), settings)
    }
}

/// A coding card names a listed repo, which only a person may leave out.
fn check_repo(card: &Card, by_person: bool, settings: &Settings) -> Result<()> {
    match &card.repo {
        Some(repo) if card.is_coding() && !settings.repos.contains_key(repo) => {
            Err(Error::unknown("repo", repo, settings.repos.keys())
                .with_kind(ErrorKind::Forbidden)
                .hint("Repos are listed under [repos] in andon.toml."))
        }
        None if card.is_coding() && !by_person => Err(Error::forbidden("a coding card must name a repo")
            .hint("Add --repo with one of the [repos] in andon.toml.")),
        _ => Ok(()),
    }
}

/// The same for a card that leaves the pool with nobody giving it, where it counts who filed it.
pub fn check_pooled_repo(card: &Card, roster: &[Member], settings: &Settings) -> Result<()> {
    let filer = roster.iter().find(|member| card.created_by.as_ref() == Some(&member.name));
    check_repo(card, filer.is_none_or(|filer| filer.human), settings)
}

/// A team's board is seen by that team, and by the person who owns its cards.
fn is_admitted(member: &Member, board: &Board, settings: &Settings) -> bool {
    board.team_slug.is_none()
        || board.team_slug == member.team
        || member.name == settings.owner_of(&board.slug)
        || member.name == *settings.waits.default_owner
}

/// An owner must be there to be asked, and must see the card in order to answer.
pub fn can_own(member: &Member, board: &Board, settings: &Settings) -> bool {
    member.human && member.status != Standing::Retired && is_admitted(member, board, settings)
}

/// What keeps a member from working on a card.
#[derive(Clone, Debug)]
pub enum Lack {
    Retired,
    Team,
    Capability(String),
    /// It worked on what it would review.
    Distance,
    OtherProvider,
}

impl std::fmt::Display for Lack {
    /// Worded to follow the member's name.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Retired => f.write_str("is retired"),
            Self::Distance => f.write_str("worked on it, and so can't review it"),
            Self::OtherProvider => f.write_str("is not known to have another provider than its builders"),
            Self::Team => f.write_str("is not in the team that sees the board"),
            Self::Capability(needed) => write!(f, "lacks the capability \"{needed}\""),
        }
    }
}

pub fn lack(card: &Card, member: &Member, board: &Board, settings: &Settings) -> Option<Lack> {
    if card.kind == Kind::Review && card.builders.contains(&member.name) {
        return Some(Lack::Distance);
    }
    let missing = card.capability().filter(|needed| !member.human && !member.can(needed));
    lack_of_access(member, board, settings).or(missing.map(|needed| Lack::Capability(needed.to_owned())))
}

pub fn lack_of_access(member: &Member, board: &Board, settings: &Settings) -> Option<Lack> {
    match member.status {
        Standing::Retired => Some(Lack::Retired),
        _ => (!is_admitted(member, board, settings)).then_some(Lack::Team),
    }
}

/// Stops that an agent could otherwise use to lift a limit or to skip a person's look.
pub fn rests_with_a_person(card: &Card) -> bool {
    match card.status {
        _ if card.gate || card.held_by.is_some() || card.step == Purpose::Review => true,
        Status::Blocked => card.block_kind == Some(BlockKind::Breaker),
        Status::Scheduled => card.scheduled_for.is_none(),
        Status::Review | Status::Done | Status::Archived => true,
        Status::Triage | Status::Todo | Status::Ready | Status::Running => false,
    }
}
