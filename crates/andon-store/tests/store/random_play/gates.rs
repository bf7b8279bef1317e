//! A second game, in which agents, a dispatcher, run tokens and lanes try every operation on a board
//! full of gates and reviews, and a person keeps it moving. The game works out for itself who did
//! what and what is behind a gate, from the replies and the links.

use std::collections::{BTreeMap, BTreeSet};

use andon_core::card::Kind;
use andon_core::run::Purpose;

use super::game::{Dice, Play, by};
use crate::harness::*;

const AGENTS: &[&str] = &["scout", "chief", "chief", "lead"];
const PERSON: &str = "sponsor";
const MOST_OPEN_CARDS: usize = 9;

#[derive(Default)]
struct Board {
    cards: BTreeMap<String, Card>,
    /// Each child with a parent that has not been waived.
    links: Vec<(String, String)>,
}

impl Board {
    fn read(world: &World) -> Self {
        let status = Status::list(Status::ALL);
        let cards = world.owner().ok(req!(ListCards { status, done_days: 0 })).cards;
        let links = world.database.sql("SELECT child, parent FROM links WHERE waived = 0");
        let pairs = links.iter().filter_map(|link| link.split_once('|'));
        Self {
            cards: cards.into_iter().map(|card| (card.id.clone(), card)).collect(),
            links: pairs.map(|(child, parent)| (child.into(), parent.into())).collect(),
        }
    }

    fn is_done(&self, id: &str) -> bool {
        self.cards.get(id).is_some_and(|card| card.archived_from.unwrap_or(card.status) == Status::Done)
    }

    /// The unapproved gates that a card is, or waits behind.
    fn gates(&self, id: &str) -> BTreeSet<&String> {
        let Some(card) = self.cards.get(id).filter(|_| !self.is_done(id)) else { return BTreeSet::new() };
        let parents = self.links.iter().filter(|(child, _)| child == id);
        parents.flat_map(|(_, parent)| self.gates(parent)).chain(card.gate.then_some(&card.id)).collect()
    }
}

pub struct Game<'a> {
    world: &'a World,
    board: Board,
    /// Each with the member that made it, who has seen its token.
    claims: Vec<(String, Claimed)>,
    /// What has succeeded, to show that the game gets far enough to mean something.
    pub seen: BTreeSet<String>,
}

impl<'a> Game<'a> {
    pub fn new(world: &'a World) -> Self {
        for (name, capabilities) in [("lead", &["review"][..]), ("chief", &["dispatch", "review"])] {
            world.owner().ok(req!(EditMember { name, capabilities }));
        }
        world.owner().ok(req!(LaneBeat { name: "lane", agents: AGENTS }));
        world.card_after(&[&world.gate_after(&[])]);
        Self { world, board: Board::read(world), claims: Vec::new(), seen: BTreeSet::new() }
    }

    pub fn step(&mut self, mut dice: Dice) {
        let open = self.board.cards.values().filter(|card| card.status.is_open()).count();
        let dice = &mut dice;
        let play = match dice.roll(100) {
            0..10 if open < MOST_OPEN_CARDS => self.filing(dice),
            0..24 => self.claim(dice),
            24..46 if self.claims.iter().any(|(_, claim)| self.is_running(claim)) => self.report(dice),
            24..36 => by(PERSON, Claim::default()),
            36..58 => self.decision(dice),
            58 => {
                self.world.advance(dice.pick(&["40s", "2h"]));
                by("chief", Claim::default())
            }
            _ => self.attempt(dice),
        };
        self.send(play);
    }

    fn send(&mut self, (who, request): Play) {
        let claim = self.claims.iter().find(|(_, claim)| claim.token == who);
        let sender = claim.map_or(who.clone(), |(maker, _)| maker.clone());
        let actor = if claim.is_some() { self.world.bearer(&who) } else { self.world.member(&who) };
        let (route, fields) = (request.route(), json!(request));
        let reply = actor.send(request);
        println!("{who:.8} {route:?} {fields}: {:?}", reply.as_ref().err().map(|error| &error.message));
        let before = std::mem::replace(&mut self.board, Board::read(self.world));
        match reply {
            Err(error) => {
                assert!(
                    ![ErrorKind::Internal, ErrorKind::Unavailable, Damaged].contains(&error.kind),
                    "{error}"
                )
            }
            Ok(Reply::Claim(claimed)) => claimed.into_iter().for_each(|claim| self.claimed(&who, claim)),
            Ok(_) => drop(self.seen.insert(format!("{route:?}"))),
        }
        if who != PERSON {
            self.check(&before, &sender);
        }
    }

    fn has_built(&self, name: &str, id: &str) -> bool {
        let mut runs = self.claims.iter().map(|(_, claim)| &claim.run);
        runs.any(|run| run.card_id == id && run.purpose == Purpose::Work && run.agent_name == name)
    }

    fn claimed(&mut self, maker: &str, claim: Claimed) {
        let (id, run) = (&claim.card.id, &claim.run);
        assert_eq!(self.board.gates(id), BTreeSet::new(), "{id} was claimed from behind a gate");
        assert!(!claim.card.draft, "the draft {id} was claimed");
        let is_own = self.has_built(&run.agent_name, id) || self.has_built(maker, id);
        assert!(run.purpose != Purpose::Review || !is_own, "{id} is being reviewed by its builder");
        self.seen.insert(format!("a run to {}", run.purpose));
        self.claims.push((maker.to_owned(), claim));
    }

    /// What no agent's request may bring about.
    fn check(&mut self, before: &Board, sender: &str) {
        for (id, was) in &before.cards {
            let freed = &before.gates(id) - &self.board.gates(id);
            assert_eq!(freed, BTreeSet::new(), "an agent took {id} past a gate");
            let card = &self.board.cards[id];
            assert!(card.review >= was.review && card.check == was.check, "an agent weakened {id}");
            assert!(
                !was.gate || (card.gate, &card.owner) == (true, &was.owner),
                "an agent changed the gate {id}"
            );
            assert!(
                !was.gate || !was.status.is_open() || card.status.is_open(),
                "an agent ended the gate {id}"
            );
            if before.is_done(id) || !self.board.is_done(id) {
                continue;
            }
            if was.step == Purpose::Review || was.status == Status::Review {
                assert!(!self.has_built(sender, id), "{sender} passed its own work on {id}");
                self.seen.insert("a review passed".into());
            } else {
                assert_eq!(json!(was.review), "optional", "{id} skipped its review");
            }
        }
    }

    /// Mostly an open card, and of those mostly one that fits.
    fn card(&self, dice: &mut Dice, fits: impl Fn(&Card) -> bool) -> &Card {
        let mut cards = Vec::from_iter(self.board.cards.values());
        // Ids are random, and a seed must give the same game.
        cards.sort_by_key(|card| &card.title);
        let open = Vec::from_iter(cards.iter().copied().filter(|card| card.status.is_open()));
        let fitting = Vec::from_iter(open.iter().copied().filter(|card| fits(card)));
        let choice = [fitting, open].into_iter().find(|cards| !cards.is_empty() && !dice.one_in(5));
        dice.pick(&choice.unwrap_or(cards))
    }

    fn agent(&self, dice: &mut Dice) -> String {
        match self.claims.last() {
            Some((_, claim)) if self.is_running(claim) && dice.one_in(2) => claim.token.clone(),
            _ => dice.pick(AGENTS).into(),
        }
    }

    fn is_running(&self, claim: &Claimed) -> bool {
        self.board.cards[&claim.card.id].status == Status::Running
    }

    fn title(&self, part: usize) -> String {
        format!("Card {:03}.{part}", self.board.cards.len())
    }

    fn filing(&self, dice: &mut Dice) -> Play {
        let who = &if dice.one_in(2) { PERSON.into() } else { self.agent(dice) };
        let deps = Vec::from_iter((0..dice.roll(2)).map(|_| &self.card(dice, |_| true).id));
        let work = req!(CreateCard { title: self.title(0), assignee: dice.pick(AGENTS), deps });
        let gate = req!(CreateCard { title: self.title(1), gate: true });
        match dice.roll(9) {
            0 => by(who, CreateCard { deps: work.deps, ..gate }),
            1 => by(who, CreateCard { status: Some(Status::Triage), draft: dice.one_in(3), ..work }),
            2 => by(who, CreateCard { kind: Some(Kind::Review), ..work }),
            3 => by(who, CreateCard { check: Some("true".into()), ..work }),
            4..7 => by(who, CreateCard { review: "required".parse().ok(), ..work }),
            _ => {
                let stages = json!([
                    {"id": "work", "card": work},
                    {"id": "gate", "after": ["work"], "on_reject": ["work"], "card": gate},
                    {"id": "next", "after": ["gate"], "card": {"title": self.title(2), "assignee": "chief"}},
                ]);
                by(who, req!(RunPipeline { name: "run", stages }))
            }
        }
    }

    fn claim(&self, dice: &mut Dice) -> Play {
        let task_id = dice.one_in(2).then(|| &self.card(dice, |card| card.status == Status::Review).id);
        let lane = dice.one_in(3).then_some("lane");
        let who = if dice.one_in(4) { PERSON.into() } else { self.agent(dice) };
        by(&who, req!(Claim { task_id, lane, agent: dice.one_in(3).then(|| dice.pick(AGENTS)) }))
    }

    fn report(&self, dice: &mut Dice) -> Play {
        let is_running = |claim: &&Claimed| self.is_running(claim);
        let recent =
            Vec::from_iter(self.claims.iter().rev().take(8).map(|(_, claim)| claim).filter(is_running));
        let Claimed { run, token, .. } =
            if recent.is_empty() { &self.claims[0].1 } else { dice.pick(&recent) };
        let (id, run_id, who) = (&run.card_id, run.id, dice.pick(&[token, token, &run.agent_name, "chief"]));
        let parts = json!([{"title": self.title(0), "assignee": "scout"}]);
        match dice.roll(14) {
            0..9 if run.purpose.is_planning() => by(who, req!(SubmitPlan { id, run_id, cards: parts })),
            0..7 if run.purpose == Purpose::Review => {
                by(who, req!(GiveVerdict { id, run_id, verdict: dice.pick(&["pass", "fail"]), reason: "So" }))
            }
            0 => by(who, req!(Redo { id, run_id, changes: "Again" })),
            1 => by(who, req!(Finish { id, run_id, outcome: "review", reviewer: dice.pick(AGENTS) })),
            2 => by("chief", req!(Finish { id, run_id, outcome: "done", checked: true })),
            9 => by(who, req!(Finish { id, run_id, outcome: dice.pick(Outcome::ALL), result: ASK })),
            10 => by("chief", req!(ReportExit { run_id, outcome: dice.pick(Outcome::ALL) })),
            11 => by(who, req!(Heartbeat { id, run_id })),
            _ => by(who, req!(Finish { id, run_id, outcome: "done", result: "Made" })),
        }
    }

    fn decision(&self, dice: &mut Dice) -> Play {
        let Card { id, gate, status, draft, .. } = self.card(dice, |card| card.status == Status::Blocked);
        match dice.roll(8) {
            _ if *draft => by(PERSON, req!(Submit { id })),
            0 => by(PERSON, req!(Archive { id })),
            1 if *gate => by(PERSON, req!(Waive { id, reason: "Fine" })),
            1..4 if *status == Status::Blocked => by(PERSON, req!(Reject { id, reason: "Again" })),
            _ if *gate => by(PERSON, req!(Approve { id })),
            _ => by(PERSON, req!(Move { id, status: "todo" })),
        }
    }

    /// Any operation that an agent might try on a gate or behind one.
    fn attempt(&self, dice: &mut Dice) -> Play {
        let card = self.card(dice, |card| !self.board.gates(&card.id).is_empty());
        let (who, id, other) = (&self.agent(dice), &card.id, &self.card(dice, |card| card.gate).id);
        let parent = self.board.links.iter().filter(|(child, _)| child == id).map(|(_, parent)| parent);
        let parent = parent.min_by_key(|parent| &self.board.cards[*parent].title).unwrap_or(other);
        let done = Card { status: Status::Done, gate: false, ..card.clone() };
        match dice.roll(35) {
            0..3 => by(who, req!(Move { id, status: dice.pick(Status::ALL), note: ASK })),
            3..6 => by(who, req!(Unlink { id, depends_on: parent })),
            6..8 => by(
                who,
                req!(Link { id: self.card(dice, |card| card.status == Status::Running).id, depends_on: id }),
            ),
            8 => by(who, req!(Promote { id, force: dice.one_in(2) })),
            9 => by(who, req!(Schedule { id, at: self.world.now() + Period::seconds(dice.pick(&[-1, 30])) })),
            10 => by(who, req!(Block { id, kind: dice.pick(BlockKind::ALL), reason: ASK })),
            11 => by(who, req!(Unblock { id })),
            12 => by(who, req!(Answer { id, text: "approve" })),
            13 => by(who, req!(Confirm { id })),
            14 => by(who, req!(Approve { id })),
            15 => by(who, req!(Reject { id, reason: "No" })),
            16 => by(who, req!(Waive { id, reason: "Fine" })),
            17 => by(who, req!(Archive { id })),
            18 => by(who, req!(Unarchive { id })),
            19 => by(who, req!(DeleteCard { id })),
            20 => by(who, req!(Assign { id, assignee: dice.pick(AGENTS), reclaim: true })),
            21 => by(who, req!(Release { id, to: "scout" })),
            22 => by(who, req!(Reclaim { task_id: id })),
            23 => by(who, req!(Finish { id, outcome: dice.pick(Outcome::ALL), checked: dice.one_in(2) })),
            24 => by(
                who,
                req!(GiveVerdict {
                    id: self.card(dice, |card| card.status == Status::Review).id,
                    verdict: "pass"
                }),
            ),
            25 => by(who, req!(Redo { id, changes: "Again" })),
            26 => by(who, req!(Submit { id })),
            27 => by(who, req!(RequestPlan { id, decompose: true })),
            28 => by(who, req!(EditCard { id: dice.pick(&[id, parent]), body: self.title(dice.roll(9)) })),
            29 => by(who, edit(id, dice)),
            30 => by(who, req!(Attach { id: dice.pick(&[id, parent]), filename: "notes.txt" })),
            31 => by(who, req!(Claim { task_id: id })),
            32 => by(who, req!(Import { cards: [ImportedCard { card: done, ..Default::default() }] })),
            _ => (who.clone(), any_operation(id, dice)),
        }
    }
}

fn edit(id: &str, dice: &mut Dice) -> EditCard {
    let (owner, reviewer) = ("ana", dice.pick(&["", "chief", "lead"]));
    dice.pick(&[
        req!(EditCard { id, owner }),
        req!(EditCard { id, reviewer }),
        req!(EditCard { id, review: "optional" }),
        req!(EditCard { id, check: "" }),
        req!(EditCard { id, kind: "work" }),
        req!(EditCard { id, result: "Approved" }),
    ])
}

/// One from the table of all operations, so that a new one is played without being listed here.
fn any_operation(id: &str, dice: &mut Dice) -> Request {
    let route = dice.pick(Route::ALL);
    let mut fields = json!({});
    for (name, value) in [("id", id), ("name", PERSON), ("slug", "default")] {
        if route.path().contains(&format!("{{{name}}}")) {
            fields[name] = value.into();
        }
    }
    route.read_request(fields).unwrap()
}
