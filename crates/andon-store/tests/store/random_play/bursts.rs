//! Requests that share a commit must come out as they do when each has its own.

use andon_core::authority::Credential;
use futures_util::future::join_all;

use super::game::Dice;
use crate::harness::*;

const SETTINGS: &str = "kanban.max_in_progress = 6\nresources = { gpu = 1 }";
const AGENTS: [&str; 3] = ["scout", "coder", "lead"];
const CARDS: usize = 40;
const BURST: usize = 25;

/// One of two boards that are played alike. Their ids differ, so cards are known by their titles.
struct Table {
    world: World,
    tokens: Vec<String>,
    cards: Vec<String>,
}

/// Gives how many of the claims and finishes succeeded.
pub fn play(engine: Engine, steps: Vec<Dice>) -> usize {
    let (together, in_turn) = (Table::new(engine), Table::new(engine));
    let mut succeeded = 0;
    for burst in steps.chunks(BURST) {
        let running = in_turn.running();
        let plays =
            |table: &Table| Vec::from_iter(burst.iter().map(|dice| table.play(Dice(dice.0), &running)));
        let expected = plays(&in_turn).into_iter().map(|play| in_turn.world.wait_for(in_turn.send(play)));
        let expected = Vec::from_iter(expected);
        let replies = join_all(plays(&together).into_iter().map(|play| together.send(play)));
        assert_eq!(together.world.wait_for(replies), expected);
        assert_eq!(together.record(), in_turn.record());
        succeeded += expected.iter().filter(|reply| reply.contains(" is ")).count();
        // Long enough, now and then, for a lease to lapse.
        [&together, &in_turn].iter().for_each(|table| table.world.advance("25m"));
    }
    succeeded
}

impl Table {
    fn new(engine: Engine) -> Self {
        let world = World::new(Database::new(engine), SETTINGS);
        let tokens = AGENTS.map(|name| world.owner().ok(req!(CreateToken { name })).token).into();
        world.owner().ok(req!(CreateBoard { slug: "other" }));
        world.owner().ok(req!(LaneBeat { name: "lane", agents: AGENTS }));
        let mut cards: Vec<String> = Vec::new();
        for number in 0..CARDS {
            let (assignee, deps) = (AGENTS.get(number % 4), cards.last().filter(|_| number % 5 == 0));
            let deps = Vec::from_iter(deps);
            cards.push(world.owner().file(req!(CreateCard { title: number.to_string(), assignee, deps })));
        }
        Self { world, tokens, cards }
    }

    fn running(&self) -> Vec<usize> {
        let titles = self.world.database.sql("SELECT title FROM cards WHERE status = 'running' ORDER BY seq");
        titles.iter().filter_map(|title| title.parse().ok()).collect()
    }

    fn play(&self, mut dice: Dice, running: &[usize]) -> (Credential, Request) {
        let number = if running.is_empty() || dice.one_in(3) { dice.roll(CARDS) } else { dice.pick(running) };
        let (id, other) = (&self.cards[number], dice.pick(&self.cards));
        let (owner, anyone) = (Credential::Local(None), Credential::Token(dice.pick(&self.tokens)));
        let assignee = Credential::Token(self.tokens[number % 4 % 3].clone());
        let outcome = dice.pick(&["done", "done", "done", "partial", "review"]);
        match dice.roll(26) {
            0..9 => (anyone, Claim::default().into_request()),
            9 => (assignee, req!(Claim { task_id: id }).into_request()),
            10..16 => (assignee, req!(Finish { id, outcome, result: "Found" }).into_request()),
            16 => (owner, req!(Finish { id, outcome }).into_request()),
            17 => (assignee, req!(Heartbeat { id }).into_request()),
            18 => (owner, req!(AddComment { id, body: "Wait" }).into_request()),
            19 => (owner, req!(Link { id, depends_on: other }).into_request()),
            20 => (owner, req!(EditCard { id, resources: ["gpu"] }).into_request()),
            21 => (owner, req!(EditCard { id, priority: dice.roll(3) }).into_request()),
            22 => (owner, req!(Archive { id }).into_request()),
            23 => (owner, req!(Claim { lane: "lane" }).into_request()),
            // This is refused only after the card's row is written.
            24 => (owner, req!(CreateCard { title: "Astray", board: "other", deps: [id] }).into_request()),
            _ => (owner, req!(CreateCard { title: "New", assignee: dice.pick(&AGENTS) }).into_request()),
        }
    }

    async fn send(&self, (credential, request): (Credential, Request)) -> String {
        let tell = |card: &Card| format!("{} is {}", card.title, card.status);
        match self.world.store.send(&credential, request).await {
            Ok(Reply::Claim(claimed)) => claimed.map_or("nothing".into(), |claimed| tell(&claimed.card)),
            Ok(Reply::Finish(finished)) => tell(&finished.card),
            Ok(_) => "ok".into(),
            Err(error) => {
                assert_ne!(error.kind, ErrorKind::Internal, "{error}");
                format!("{:?}", error.kind)
            }
        }
    }

    fn record(&self) -> [Vec<String>; 3] {
        [
            "SELECT title || ' ' || status || ' ' || version FROM cards ORDER BY seq",
            "SELECT title || ' ' || events.kind FROM events JOIN cards ON cards.id = card_id ORDER BY seq, events.id",
            "SELECT title || ' ' || agent_name || ' ' || coalesce(outcome, 'open')
             FROM runs JOIN cards ON cards.id = card_id ORDER BY runs.id",
        ]
        .map(|sql| self.world.database.sql(sql))
    }
}
