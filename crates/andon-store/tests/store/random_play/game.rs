//! Turns random numbers into requests. Most are plausible, so that cards get far; the rest come
//! from anyone about any card.

use super::promises;
use crate::harness::*;

const AGENTS: &[&str] = &["scout", "scout", "coder", "chief", "lead"];
const BOARDS: &[&str] = &["default", "default", "default", "team"];
const MOST_OPEN_CARDS: usize = 7;

/// The random choices of one step.
pub struct Dice(pub u128);

impl Dice {
    pub fn roll(&mut self, sides: usize) -> usize {
        let side = self.0 % sides as u128;
        self.0 /= sides as u128;
        side as usize
    }

    pub fn one_in(&mut self, sides: usize) -> bool {
        self.roll(sides) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.roll(items.len())].clone()
    }
}

pub struct Game<'a> {
    world: &'a World,
    cards: Vec<Card>,
    claims: Vec<Claimed>,
    record: Vec<String>,
}

/// A member's name or a run's token, and what it sends.
pub type Play = (String, Request);

pub fn by(who: &str, operation: impl Operation) -> Play {
    (who.to_owned(), operation.into_request())
}

impl<'a> Game<'a> {
    pub fn new(world: &'a World) -> Self {
        world.owner().ok(req!(CreateBoard { slug: "team", team: "eng" }));
        world.owner().ok(req!(LaneBeat { name: "lane", agents: AGENTS }));
        Self { world, cards: Vec::new(), claims: Vec::new(), record: world.database.dump() }
    }

    pub fn step(&mut self, mut dice: Dice) {
        let open_asks = promises::open_asks(self.world);
        let by_a_person = match dice.roll(100) {
            _ if self.cards.len() < 2 => self.send(self.filing(&mut dice)),
            0..6 => self.pass_time(&mut dice),
            6..16 if self.open_cards().len() < MOST_OPEN_CARDS => self.send(self.filing(&mut dice)),
            6..34 => self.send(self.claim(&mut dice)),
            34..58 if !self.claims.is_empty() => self.send(self.report(&mut dice)),
            58..62 => self.send(self.upkeep(&mut dice)),
            62..72 => self.send(self.rescue(&mut dice)),
            _ => self.send(self.steering(&mut dice)),
        };
        let still_open = promises::open_asks(self.world);
        assert!(by_a_person || open_asks.is_subset(&still_open), "an ask was closed, and not by a person");
    }

    fn pass_time(&mut self, dice: &mut Dice) -> bool {
        let (period, coordinates) = (dice.pick(&["5s", "20s", "50s", "6m", "55m", "2d"]), dice.one_in(2));
        println!("{period} pass; coordinator: {coordinates}");
        self.world.advance(period);
        if coordinates {
            self.world.coordinate();
        }
        self.check(self.world.database.dump());
        false
    }

    /// Says whether the sender was a person.
    fn send(&mut self, (who, request): Play) -> bool {
        let actor = if who.starts_with("run_") { self.world.bearer(&who) } else { self.world.member(&who) };
        let (route, fields) = (request.route(), json!(request));
        let reply = actor.send(request);
        println!("{who:.8} {route:?} {fields}: {:?}", reply.as_ref().err().map(|error| &error.message));
        let record = self.world.database.dump();
        match reply {
            Err(error) => {
                assert!(
                    ![ErrorKind::Internal, ErrorKind::Unavailable, Damaged].contains(&error.kind),
                    "{error}"
                );
                assert_eq!(record, self.record, "a refusal changed the record");
            }
            Ok(_) if route.effect() == Effect::Read => assert_eq!(record, self.record),
            Ok(reply) => {
                if let Reply::Claim(claimed) = reply {
                    self.claims.extend(*claimed);
                }
                self.check(record);
            }
        }
        matches!(&*who, "sponsor" | "ana")
    }

    fn check(&mut self, record: Vec<String>) {
        self.record = record;
        self.cards = promises::check(self.world);
    }

    fn open_cards(&self) -> Vec<&Card> {
        self.cards.iter().filter(|card| card.status.is_open()).collect()
    }

    fn card(&self, dice: &mut Dice) -> &Card {
        match self.open_cards() {
            open if open.is_empty() || dice.one_in(4) => &self.cards[dice.roll(self.cards.len())],
            open => dice.pick(&open),
        }
    }

    fn anyone(&self, dice: &mut Dice) -> String {
        match (dice.roll(10), self.claims.last()) {
            (0..4, _) => "sponsor".into(),
            (4, _) => "ana".into(),
            (5, Some(claim)) => claim.token.clone(),
            (6, _) => "chief".into(),
            _ => dice.pick(AGENTS).into(),
        }
    }

    fn filing(&self, dice: &mut Dice) -> Play {
        let parents = if self.cards.is_empty() { 0 } else { dice.pick(&[0, 0, 1, 2]) };
        let request = req!(CreateCard {
            title: "Work",
            body: ASK,
            board: (parents == 0).then(|| dice.pick(BOARDS)),
            deps: Vec::from_iter((0..parents).map(|_| &self.card(dice).id)),
            assignee: (!dice.one_in(5)).then(|| dice.pick(AGENTS)),
            status: dice.one_in(6).then(|| dice.pick(&["triage", "blocked"])),
            owner: dice.one_in(8).then_some("ana"),
            workspace: dice.one_in(6).then_some("dir:/srv/site"),
            idempotency_key: dice.one_in(10).then_some("key"),
        });
        by(&self.anyone(dice), request)
    }

    fn claim(&self, dice: &mut Dice) -> Play {
        match dice.roll(6) {
            0..3 => by("sponsor", req!(Claim { lane: "lane" })),
            3 => by(&self.anyone(dice), req!(Claim { task_id: self.card(dice).id })),
            _ => by(&self.anyone(dice), req!(Claim { lease_seconds: dice.pick(&[30, 3600, 7200]) })),
        }
    }

    /// A report on one of the latest runs, which may well have ended.
    fn report(&self, dice: &mut Dice) -> Play {
        let Claimed { run, token, .. } =
            &self.claims[self.claims.len() - 1 - dice.roll(self.claims.len().min(3))];
        let (id, run_id) = (&run.card_id, run.id);
        let worker = if dice.one_in(4) { &run.agent_name } else { token };
        match dice.roll(12) {
            0 => by(worker, req!(Heartbeat { id })),
            1 => by("sponsor", req!(RenewRun { run_id, output: "Working\n" })),
            2..6 => {
                by("sponsor", req!(ReportExit { run_id, outcome: dice.pick(Outcome::ALL), exit_code: 1 }))
            }
            6 => by(worker, req!(Block { id, reason: ASK })),
            7 => by(worker, req!(Block { id, kind: dice.pick(BlockKind::ALL), reason: "Stuck" })),
            8 => by(worker, req!(Finish { id, outcome: dice.pick(&["partial", "partial", "budget"]) })),
            _ => by(worker, req!(Finish { id, outcome: "done", result: "Found" })),
        }
    }

    /// The owner gets a card going again, so that the game does not end with every card stopped.
    fn rescue(&self, dice: &mut Dice) -> Play {
        let Card { id, status, .. } = self.card(dice);
        match status {
            Status::Blocked if dice.one_in(2) => {
                by("sponsor", req!(Answer { id, text: dice.pick(&["A", "more"]) }))
            }
            Status::Archived => by("sponsor", req!(Unarchive { id })),
            Status::Ready => by("sponsor", req!(Assign { id, assignee: dice.pick(AGENTS) })),
            _ => by("sponsor", req!(Move { id, status: "todo" })),
        }
    }

    fn steering(&self, dice: &mut Dice) -> Play {
        let (who, id, other) = (&self.anyone(dice), &self.card(dice).id, &self.card(dice).id);
        let at = dice
            .pick(&[None, Some(-1), Some(1), Some(90)])
            .map(|minutes| self.world.now() + Period::minutes(minutes));
        match dice.roll(24) {
            0..3 => by(who, req!(Move { id, status: dice.pick(Status::ALL), note: ASK })),
            3 => by(who, req!(Promote { id, force: dice.one_in(2) })),
            4 => by(who, req!(Schedule { id, at })),
            5 => by(who, req!(Block { id, kind: dice.pick(BlockKind::ALL), reason: ASK })),
            6 | 7 => by(who, req!(Unblock { id })),
            8 => by(who, req!(Answer { id, text: dice.pick(&["A", "more", "not yet"]) })),
            9 => by(who, req!(Archive { id })),
            10 => by(who, req!(Unarchive { id })),
            11 => by(who, req!(DeleteCard { id })),
            12..15 => by(who, req!(Link { id, depends_on: other })),
            15 => by(who, req!(Unlink { id, depends_on: other })),
            16 => by(
                who,
                req!(Assign {
                    id,
                    assignee: dice.pick(&["none", "scout", "coder"]),
                    reclaim: dice.one_in(2)
                }),
            ),
            17 => by(who, req!(Reclaim { task_id: dice.one_in(2).then_some(id) })),
            18 => by(who, req!(Finish { id, outcome: dice.pick(&Outcome::ALL[..4]), result: ASK })),
            19 => by(who, req!(EditCard { id, max_runs: dice.pick(&[1, 2, 9]), failure_limit: 1 })),
            20 => by(who, req!(SetFlags { id, ship_now: dice.one_in(3), needs: dice.pick(&["", "web"]) })),
            21 => by(who, req!(AddComment { id, body: "A" })),
            22 => by(who, req!(Attach { id, filename: "notes.txt" })),
            _ => by(who, req!(GetContext { id })),
        }
    }

    fn upkeep(&self, dice: &mut Dice) -> Play {
        let (name, slug) = (dice.pick(AGENTS), dice.pick(&["default", "team"]));
        let who = &self.anyone(dice);
        match dice.roll(9) {
            0 | 1 => by(
                who,
                req!(EditMember { name, status: dice.pick(&["active", "active", "paused", "retired"]) }),
            ),
            2 => by(who, req!(EditMember { name: dice.pick(&[name, "ana"]), team: dice.pick(&["", "eng"]) })),
            3 => by(who, req!(EditBoard { slug: "team", status: "suspended", archived: dice.one_in(3) })),
            4 | 5 => by(who, req!(EditBoard { slug, status: "active", archived: false })),
            6 => by(who, GetStatus::default()),
            _ => by("sponsor", req!(LaneBeat { name: "lane", agents: AGENTS })),
        }
    }
}
