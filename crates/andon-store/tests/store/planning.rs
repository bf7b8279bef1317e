//! Specifying and decomposing, as runs of the orchestrator agent.

use andon_core::run::Purpose;
use serde_json::Value;

use crate::harness::*;
use crate::quota::start_for;

/// Runs a test with `planner` as the orchestrator.
fn with_planner(settings: &str, test: impl Fn(&World)) {
    on_both_with(&format!("kanban.orchestrator_profile = 'planner'\n{settings}\n[agents.planner]"), test);
}

fn idea(world: &World) -> String {
    world.owner().file(req!(CreateCard { title: "A shop", status: "triage" }))
}

fn start(world: &World) -> Option<Worker<'_>> {
    start_for(world, "planner")
}

fn plan(id: &str, cards: Value) -> SubmitPlan {
    req!(SubmitPlan { id, cards })
}

fn two_parts() -> Value {
    json!([
        {"id": "find", "title": "Find", "assignee": "scout"},
        {"title": "Build", "assignee": "coder", "after": ["find"]},
    ])
}

fn parts(world: &World, id: &str) -> Vec<Card> {
    let waits_for = world.show(id).depends_on.into_iter().map(|parent| world.card(&parent.id));
    waits_for.filter(|card| card.filed_from.as_deref() == Some(id)).collect()
}

#[test]
fn a_triage_card_is_split_into_a_graph_that_the_orchestrator_then_sums_up() {
    with_planner("", |world| {
        let idea =
            req!(CreateCard { title: "A shop", status: "triage", owner: "ana", priority: 7, repo: "site" });
        let (id, worker) = (world.owner().file(idea), start(world).unwrap());
        assert_says(&worker.briefing, "Finds things out");
        worker.refused(Conflict, req!(Finish { id, outcome: "done", result: "Did it myself" }));
        worker.refused(Forbidden, req!(CreateCard { title: "Outside the plan", assignee: "coder" }));
        assert_eq!(worker.ok(plan(&id, two_parts())).card.status, Status::Todo);
        worker.exit(Outcome::NoVerdict);

        let parts = parts(world, &id);
        assert_eq!(Vec::from_iter(parts.iter().map(|part| part.status)), [Status::Ready, Status::Todo]);
        for (part, agent) in parts.iter().zip(["scout", "coder"]) {
            assert_eq!((&*part.owner, part.priority, part.repo.as_deref()), ("ana", 7, Some("site")));
            assert_eq!(part.root.as_ref(), Some(&id));
            start_for(world, agent).unwrap().done(&format!("Word from {agent}"));
        }
        let worker = start(world).unwrap();
        assert_says(&worker.briefing, "Word from coder");
        assert_eq!(worker.done("All there").card.status, Status::Done);
    });
}

#[test]
fn without_auto_decompose_a_card_is_specified_only_on_request() {
    with_planner("kanban.auto_decompose = false", |world| {
        let id = idea(world);
        assert!(start(world).is_none());
        world.member("scout").refused(Forbidden, req!(RequestPlan { id }));
        world.owner().ok(req!(RequestPlan { id }));
        let worker = start(world).unwrap();
        worker.refused(Invalid, plan(&id, two_parts()));
        let card = worker
            .ok(req!(SubmitPlan { id, title: "Open a shop", body: "Sell teapots", assignee: "scout" }))
            .card;
        assert_eq!(
            (card.status, &*card.title, card.assignee.as_deref()),
            (Status::Ready, "Open a shop", Some("scout"))
        );
        assert_eq!(world.show(&id).runs[0].purpose, Purpose::Specify);
        assert_eq!(world.owner().list(req!(ListCards { q: "teapots" })), [id.as_str()]);
        world.owner().refused(Conflict, req!(RequestPlan { id }));
    });
}

#[test]
fn a_plan_is_applied_whole_or_not_at_all() {
    with_planner("", |world| {
        let (id, worker) = (idea(world), start(world).unwrap());
        for (kind, last, says) in [
            (NotFound, json!({"title": "B", "assignee": "scuot"}), "scout"),
            (Forbidden, json!({"title": "B", "assignee": "ana"}), "is a person"),
            (Invalid, json!({"title": " "}), "title"),
            (Invalid, json!({"title": "B", "after": ["nothing"]}), "nothing"),
            (Invalid, json!({"id": "b", "title": "B", "after": ["b"]}), "cycle"),
            (Invalid, json!({"id": "a", "title": "B"}), "same id"),
        ] {
            let cards = json!([{"id": "a", "title": "A", "assignee": "scout"}, last]);
            let error = worker.refused(kind, plan(&id, cards));
            assert_says(format!("{error:?}"), says);
        }
        worker.refused(Invalid, plan(&id, json!([])));
        worker.refused(Invalid, req!(SubmitPlan { id, title: "x".repeat(100_000), cards: two_parts() }));
        world.member("scout").refused(Forbidden, plan(&id, two_parts()));
        worker.ok(plan(&id, two_parts()));
        world.member("planner").refused(NotFound, plan(&id, two_parts()));
    });
}

#[test]
fn a_planner_that_returns_500_children_files_none() {
    with_planner("", |world| {
        let (id, worker) = (idea(world), start(world).unwrap());
        let many = |count| plan(&id, json!(vec![json!({"title": "Part", "assignee": "scout"}); count]));
        worker.refused(Invalid, many(500));
        assert_says(worker.refused(Forbidden, many(21)), "kanban.max_fan_out is 20");
        worker.ok(many(20));
        assert_eq!(parts(world, &id).len(), 20);
    });
}

#[test]
fn parts_descend_from_the_planned_card_whoever_sends_the_plan() {
    with_planner("", |world| {
        let ids = [(); 3].map(|()| idea(world));
        (0..3).for_each(|_| drop(start(world).unwrap()));
        for (id, sender) in ids.iter().zip([world.member("planner"), world.owner()]) {
            sender.ok(plan(id, two_parts()));
            assert_eq!(parts(world, id).len(), 2);
        }
    });
}

#[test]
fn only_so_many_cards_are_planned_at_once() {
    with_planner("kanban.auto_decompose_per_tick = 2", |world| {
        let ids = [(); 3].map(|()| idea(world));
        let (first, _) = (start(world).unwrap(), start(world).unwrap());
        assert!(start(world).is_none());
        assert_eq!(world.reasons(&ids[2]), [ConditionKind::Capacity]);
        let work = world.card_for("planner");
        assert_eq!(start(world).unwrap().id, work);
        first.ok(plan(&ids[0], two_parts()));
        first.exit(Outcome::NoVerdict);
        assert_eq!(start(world).unwrap().id, ids[2]);
    });
}

#[test]
fn the_default_assignee_gets_parts_with_no_name_or_an_unknown_one() {
    with_planner("kanban.default_assignee = 'scout'", |world| {
        let (id, worker) = (idea(world), start(world).unwrap());
        let cards = json!([{"title": "A"}, {"title": "B", "assignee": "wizard"}, {"title": "C", "assignee": "coder"}]);
        worker.ok(plan(&id, cards));
        let agents = Vec::from_iter(parts(world, &id).into_iter().flat_map(|part| part.assignee));
        assert_eq!(agents, ["scout", "scout", "coder"]);
    });
}

#[test]
fn an_orchestrator_that_cannot_do_the_card_can_still_split_it() {
    with_planner("", |world| {
        let id = world.owner().file(req!(CreateCard { title: "A study", status: "triage", needs: "web" }));
        assert_eq!(start(world).unwrap().ok(plan(&id, two_parts())).card.assignee, None);
    });
}

#[test]
fn with_no_orchestrator_a_triage_card_waits_on_its_owner() {
    on_both(|world| {
        let id = idea(world);
        assert!(world.owner().try_claim(Claim::default()).is_none());
        let condition = &world.explain(&id).conditions[0];
        assert_eq!(
            (condition.kind, &*condition.waiting_on, condition.stuck),
            (ConditionKind::Triage, "sponsor", true)
        );
        assert_says(
            format!("{:?}", world.owner().refused(Conflict, req!(RequestPlan { id }))),
            "orchestrator_profile",
        );
    });
}

#[test]
fn a_draft_is_not_planned_until_it_is_submitted() {
    with_planner("", |world| {
        let id = world.owner().file(req!(CreateCard { title: "Half a thought", draft: true }));
        assert!(start(world).is_none());
        world.owner().refused(Conflict, req!(RequestPlan { id, decompose: true }));
        assert!(world.member("planner").call(req!(Claim { task_id: id })).is_err());
        world.member("chief").refused(Forbidden, req!(Submit { id }));
        world.owner().ok(req!(Submit { id }));
        assert_eq!(start(world).unwrap().id, id);
    });
}

#[test]
fn a_card_that_waits_on_a_person_is_planned_only_after_the_answer() {
    with_planner("", |world| {
        let (id, worker) = (idea(world), start(world).unwrap());
        worker.ask(ASK);
        worker.exit(Outcome::NoVerdict);
        assert!(start(world).is_none());
        world.owner().refused(Conflict, req!(RequestPlan { id }));
        world.member("chief").refused(Forbidden, req!(Move { id, status: "triage" }));
        world.owner().ok(req!(Answer { id, text: "B" }));
        let briefing = start(world).unwrap().briefing;
        assert_says(&briefing, "B — Blue");
        assert_says(&briefing, "You are to split");
    });
}

#[test]
fn a_planner_that_keeps_failing_trips_the_breaker() {
    with_planner("", |world| {
        let id = idea(world);
        for _ in 0..2 {
            start(world).unwrap().exit(Outcome::NoVerdict);
            world.advance("1m");
        }
        assert!(start(world).is_none());
        assert_eq!(world.reasons(&id), [ConditionKind::Breaker]);
    });
}

#[test]
fn planning_is_no_way_round_a_gate_a_review_or_ship_now() {
    with_planner("", |world| {
        let owner = world.owner();
        let gate = owner.file(req!(CreateCard { title: "Go ahead?", gate: true }));
        owner.refused(Conflict, req!(RequestPlan { id: gate }));
        owner.file(req!(CreateCard { title: "Behind it", status: "triage", deps: [&gate] }));
        assert!(start(world).is_none());

        let id = owner.file(req!(CreateCard {
            title: "Launch",
            status: "triage",
            ship_now: true,
            reviewer: "lead"
        }));
        let worker = start(world).unwrap();
        owner.ok(req!(Link { id, depends_on: gate }));
        let card = worker.ok(plan(&id, two_parts())).card;
        assert_eq!((card.ship_now, card.reviewer.as_deref()), (false, Some("lead")));
        assert!(start_for(world, "scout").is_none());
        owner.ok(req!(Answer { id: gate, text: "approve" }));
        assert!(start_for(world, "scout").is_some());
    });
}

#[test]
fn a_spent_budget_does_not_send_a_triage_card_on_unplanned() {
    with_planner("boards.default.budget = { runs = 1 }", |world| {
        let ids = [(); 3].map(|()| idea(world));
        start(world).unwrap();
        assert!(start(world).is_none());
        assert_eq!(world.card(&ids[1]).block_kind, Some(BlockKind::Budget));
        assert_eq!(world.status(&ids[2]), Status::Triage);
        world.owner().ok(req!(Answer { id: ids[1], text: "more" }));
        assert_says(start(world).unwrap().briefing, "You are to split");
    });
}
