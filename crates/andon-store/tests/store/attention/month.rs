//! A month of 1,000 cards, each of which is stuck in some way or waits for a good reason.

use std::collections::HashMap;

use super::*;

const CARDS: usize = 1000;
const ALERT_AFTER: Period = Period::minutes(30);
const DIGEST: Period = Period::days(1);

/// What a card waits for, as the test sees it.
struct Plot {
    id: String,
    /// When its owner must first hear of it. Never, for a healthy wait.
    deadline: Option<Time>,
    /// When someone deals with it.
    ends: Time,
}

/// Files the cards of one way to wait, which lasts until `ends`.
fn file(world: &World, way: u64, owner: &str, ends: Time) -> Vec<Plot> {
    let (person, now) = (world.owner(), world.now());
    let card = |assignee: Option<&str>, deps: &[&str]| {
        person.file(req!(CreateCard { title: "Work", owner, assignee, deps, failure_limit: 1 }))
    };
    let stuck = |id, after| Plot { id, deadline: Some(now + after), ends };
    let healthy = |id| Plot { id, deadline: None, ends };
    let id = card((way != 0).then_some(if way == 1 { "lead" } else { "scout" }), &[]);
    match way {
        // Unassigned, with a paused agent, and with no lane.
        0..=2 => vec![stuck(id, ALERT_AFTER)],
        3 | 4 => {
            person.ok(req!(Move { id, status: if way == 3 { "triage" } else { "review" } }));
            vec![stuck(id, ALERT_AFTER)]
        }
        5 => {
            world.member("scout").claim(&id).ask(ASK);
            vec![healthy(card(Some("scout"), &[&id])), stuck(id, Period(0))]
        }
        6 => {
            let worker = person.try_claim(req!(Claim { task_id: id, lane: "lane" })).unwrap();
            worker.exit(Outcome::Crashed);
            vec![stuck(id, ALERT_AFTER)]
        }
        7 => {
            let child = card(Some("scout"), &[&id]);
            person.ok(req!(Archive { id }));
            vec![stuck(child, ALERT_AFTER), healthy(id)]
        }
        8 => {
            // Its agent vanishes, and the card is back in the queue when the lease runs out.
            world.member("scout").try_claim(req!(Claim { task_id: id, lease_minutes: 30 })).unwrap();
            vec![stuck(id, ALERT_AFTER.times(2))]
        }
        9 => {
            person.ok(req!(Schedule { id, at: ends }));
            vec![healthy(card(Some("scout"), &[&id])), healthy(id)]
        }
        10 => {
            world.member("scout").try_claim(req!(Claim { task_id: id, lease_minutes: 180 })).unwrap();
            let ends = now + Period::hours(2);
            [card(Some("scout"), &[&id]), id].map(|id| Plot { id, deadline: None, ends }).into()
        }
        _ => {
            world.member("scout").claim(&id).done("Done");
            vec![healthy(id)]
        }
    }
}

#[test]
fn in_a_month_every_stuck_card_reaches_its_owner_in_time_and_no_healthy_wait_alerts_anyone() {
    on_both_with("kanban.max_in_progress = 100", |world| {
        let (mut desk, mut seed) = (Desk::open(world), 2027_u64);
        let mut random = |below: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) % below
        };
        world.owner().ok(req!(EditMember { name: "lead", status: "paused" }));
        let mut plots: Vec<(Plot, &str)> = Vec::new();
        for step in 1..=360 {
            for (Plot { id, .. }, _) in plots.iter().filter(|(plot, _)| plot.ends == world.now()) {
                world.owner().ok(req!(Archive { id }));
            }
            world.owner().ok(req!(LaneBeat { name: "lane", agents: ["scout"] }));
            while plots.len() < CARDS.min(step * 3) {
                let hours = if random(25) == 0 { 1000 } else { 2 + 2 * random(40) as i64 };
                let (owner, ends) =
                    (["sponsor", "ana"][random(2) as usize], world.now() + Period::hours(hours));
                plots.extend(file(world, random(12), owner, ends).into_iter().map(|plot| (plot, owner)));
            }
            desk.run_for("2h");
        }
        assert!(plots.len() >= CARDS);

        let mut heard: HashMap<&str, Vec<&Heard>> = HashMap::new();
        for (wait, one) in desk.heard.iter().filter_map(|one| Some((one.wait()?, one))) {
            heard.entry(&wait.card.id).or_default().push(one);
        }
        for (Plot { id, deadline, ends }, owner) in &plots {
            let heard = heard.remove(id.as_str()).unwrap_or_default();
            let mut times = Vec::from_iter(heard.iter().map(|one| one.at));
            assert_eq!(times.first(), deadline.as_ref(), "{:#?}", world.event_kinds(id));
            assert!(heard.iter().all(|one| one.to == *owner && one.at <= *ends));
            times.push(world.now().min(*ends));
            assert!(
                times.windows(2).all(|pair| pair[1] - pair[0] <= DIGEST),
                "{id} was forgotten: {times:?}"
            );
        }
        let promise = world.owner().ok(Audit {}).findings.pop().unwrap();
        assert!(promise.ok, "{}", promise.message);
    });
}
