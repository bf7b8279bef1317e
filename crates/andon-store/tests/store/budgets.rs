//! Allowances for a card, an agent and a board, and what has been spent.

use andon_core::run::{Dollars, Run};
use serde_json::Value;

use crate::harness::*;
use crate::quota::start_for;

fn card_with(world: &World, budget: Value) -> String {
    let contract = json!({"budget": budget});
    world.owner().file(req!(CreateCard { title: "Survey", assignee: "scout", contract }))
}

fn start(world: &World) -> Worker<'_> {
    world.owner().claim_as_lane().expect("a card should start")
}

fn report(world: &World, worker: &Worker, usage: Value) -> Run {
    world.owner().ok(req!(RenewRun { run_id: worker.run_id, usage })).run
}

/// The worker finishes or hands back its card, and its lane then reports what it used.
fn close(world: &World, worker: &Worker, outcome: &str, usage: Value) {
    worker.ok(req!(Finish { id: worker.id, outcome, result: "So far" }));
    world.owner().ok(req!(ReportExit { run_id: worker.run_id, exit_code: 0, usage }));
}

fn answer(world: &World, id: &str, text: &str) -> bool {
    world.owner().ok(req!(Answer { id, text })).resolved
}

fn open_asks(world: &World) -> Vec<String> {
    world.database.sql("SELECT card_id FROM asks WHERE closed_at IS NULL")
}

#[track_caller]
fn assert_asks(world: &World, id: &str, why: &str) {
    let card = world.card(id);
    assert_eq!((card.status, card.block_kind, card.failures), (Status::Blocked, Some(BlockKind::Budget), 0));
    assert_says(card.block_reason.unwrap(), why);
    assert_eq!(open_asks(world), [id]);
}

#[test]
fn a_live_run_is_stopped_at_a_budget_of_turns_tokens_or_money() {
    on_both(|world| {
        for (budget, under, at, why) in [
            (json!({"turns": 5}), json!({"turns": 4}), json!({"turns": 5}), "budget of 5 turns"),
            (json!({"tokens": 900}), json!({"tokens": 899}), json!({"tokens": 900}), "budget of 900 tokens"),
            (json!({"usd": 2}), json!({"cost_usd": 1.99}), json!({"cost_usd": 2.01}), "budget of $2.00"),
        ] {
            let (id, worker) = (card_with(world, budget), start(world));
            assert_eq!(report(world, &worker, under).outcome, None);
            assert_eq!(report(world, &worker, at).outcome, Some(Outcome::Budget));
            assert_asks(world, &id, why);
            assert!(worker.call(req!(Finish { id, outcome: "done", result: "Late" })).is_err());
            worker.exit(Outcome::Crashed);
            assert_asks(world, &id, why);
            world.owner().ok(req!(Finish { id, outcome: "done" }));
        }
    });
}

#[test]
fn a_worker_cannot_talk_its_way_back_under_a_budget() {
    on_both(|world| {
        let id = card_with(world, json!({"tokens": 100}));
        let first = world.member("scout").claim(&id);
        first.ok(req!(Heartbeat { id, tokens: 60 }));
        first.ok(req!(Finish { id, outcome: "partial", tokens: 1 }));
        let second = world.member("scout").claim(&id);
        assert_eq!(second.ok(req!(Heartbeat { id, tokens: 40 })).run.outcome, Some(Outcome::Budget));
    });
}

#[test]
fn running_out_of_minutes_is_an_ask_and_no_failure() {
    on_both_with("kanban.failure_limit = 1", |world| {
        let id = card_with(world, json!({"minutes": 10}));
        let first = world.member("scout").claim(&id);
        world.advance("4m");
        first.ok(req!(Finish { id, outcome: "partial" }));
        world.member("scout").claim(&id);
        assert_eq!(world.show(&id).runs[1].deadline, world.now() + Period::minutes(6));
        world.advance("3h");
        world.coordinate();
        assert_asks(world, &id, "budget of 10 minutes");
        assert_eq!(world.owner().ok(GetSpend::default()).by_card[&id].seconds, 600);
    });
}

#[test]
fn runs_that_share_minutes_are_stopped_though_they_report_nothing() {
    on_both_with("boards.default.budget = { minutes = 1 }", |world| {
        let (id, _) = (world.card_for("scout"), world.card_for("scout"));
        let workers = [start(world), start(world)];
        world.advance("30s");
        for worker in &workers {
            assert_eq!(report(world, worker, json!({})).outcome, Some(Outcome::Budget));
        }
        assert_asks(world, &id, "The board default has used its budget of 1 minutes");
    });
}

#[test]
fn only_the_owners_word_more_allows_as_much_again() {
    on_both(|world| {
        let id = card_with(world, json!({"runs": 2}));
        for _ in 0..2 {
            (0..2).for_each(|_| close(world, &start(world), "partial", json!({})));
            assert_asks(world, &id, "budget of 2 runs");
            for text in ["yes", "ok", "no more", "why so many?"] {
                assert!(!answer(world, &id, text), "{text}");
            }
            world.owner().ok(req!(Unblock { id }));
            assert_asks(world, &id, "budget of 2 runs");
            assert!(answer(world, &id, "More"));
        }
    });
}

#[test]
fn an_edit_of_the_contract_ends_the_ask_and_no_agent_can_grant() {
    on_both(|world| {
        let id = card_with(world, json!({"runs": 1}));
        close(world, &start(world), "partial", json!({}));
        let contract = json!({"budget": {"runs": 2}});
        for agent in ["scout", "chief"].map(|name| world.member(name)) {
            agent.refused(Forbidden, req!(Answer { id, text: "more" }));
            agent.refused(Forbidden, req!(EditCard { id, contract }));
            agent.refused(Forbidden, req!(Unblock { id }));
            agent.refused(Forbidden, req!(Move { id, status: "triage" }));
            agent.refused(Conflict, req!(Claim { task_id: id }));
        }
        world.owner().ok(req!(EditCard { id, contract }));
        close(world, &start(world), "partial", json!({}));
        assert_asks(world, &id, "budget of 2 runs");
    });
}

#[test]
fn allowance_is_reserved_at_the_claim_and_the_queue_waits_on_one_ask() {
    on_both_with("boards.default.budget = { runs = 2 }", |world| {
        let ids = Vec::from_iter((0..5).map(|_| world.card_for("scout")));
        let workers = [start(world), start(world)];
        assert!(world.owner().claim_as_lane().is_none());
        assert_asks(world, &ids[2], "The board default");
        assert_eq!(world.reasons(&ids[4]), [ConditionKind::Budget]);
        assert_says(&world.explain(&ids[4]).conditions[0].fix, &ids[2]);
        assert_eq!(world.status(&world.card_for("coder")), Status::Ready);
        // The last runs that a budget allows may go on.
        assert_eq!(report(world, &workers[1], json!({"tokens": 5})).outcome, None);

        answer(world, &ids[2], "more");
        assert_eq!([start(world).id, start(world).id], ids[2..4]);
    });
}

#[test]
fn an_agents_budget_holds_that_agent_alone_and_is_counted_over_a_window() {
    on_both_with("[agents.alpha]\nbudget = { usd = 1 }", |world| {
        let ids = ["alpha", "alpha", "alpha", "scout"].map(|agent| world.card_for(agent));
        let spend = |id: &str| {
            let worker = start_for(world, "alpha").unwrap();
            assert_eq!(worker.id, id);
            close(world, &worker, "done", json!({"cost_usd": 1.5}));
        };
        spend(&ids[0]);
        world.advance("25h");
        spend(&ids[1]);
        assert!(start_for(world, "alpha").is_none());
        assert_asks(world, &ids[2], "The agent alpha");
        assert_eq!(start(world).id, ids[3]);
    });
}

#[test]
fn archiving_the_card_that_asks_passes_the_ask_on() {
    on_both_with("boards.default.budget = { runs = 1 }", |world| {
        let ids = [(); 3].map(|()| world.card_for("scout"));
        start(world);
        assert!(world.owner().claim_as_lane().is_none());
        world.owner().ok(req!(Archive { id: ids[1] }));
        assert!(world.owner().claim_as_lane().is_none());
        assert_eq!(world.card(&ids[2]).block_kind, Some(BlockKind::Budget));
    });
}

#[test]
fn a_run_that_was_under_way_at_a_grant_is_still_limited() {
    on_both_with("boards.default.budget = { runs = 1, tokens = 100 }", |world| {
        let (_, second) = (world.card_for("scout"), world.card_for("scout"));
        let worker = start(world);
        assert!(world.owner().claim_as_lane().is_none());
        answer(world, &second, "more");
        assert_eq!(report(world, &worker, json!({"tokens": 5000})).outcome, Some(Outcome::Budget));
    });
}

#[test]
fn cards_that_a_run_files_spend_from_their_roots_allowance() {
    on_both(|world| {
        let root = card_with(world, json!({"tokens": 100}));
        let (worker, contract) = (start(world), json!({"budget": {"tokens": 1_000_000}}));
        let child = worker.file(req!(CreateCard { title: "Child", assignee: "scout", contract }));
        close(world, &worker, "done", json!({"tokens": 40}));
        let worker = start(world);
        let grandchild = worker.file(req!(CreateCard { title: "Grandchild", assignee: "scout" }));
        assert_eq!(world.card(&grandchild).root, Some(root));
        assert_eq!(report(world, &worker, json!({"tokens": 60})).outcome, Some(Outcome::Budget));
        assert_asks(world, &child, "budget of 100 tokens");
        assert_eq!(world.reasons(&grandchild), [ConditionKind::Budget]);
    });
}

#[test]
fn a_filed_card_keeps_to_a_smaller_budget_of_its_own() {
    on_both(|world| {
        card_with(world, json!({"tokens": 1000}));
        let (worker, contract) = (start(world), json!({"budget": {"tokens": 10}}));
        let child = worker.file(req!(CreateCard { title: "Child", assignee: "scout", contract }));
        report(world, &start(world), json!({"tokens": 10}));
        assert_asks(world, &child, "budget of 10 tokens");
        assert_eq!(report(world, &worker, json!({"tokens": 50})).outcome, None);
    });
}

#[test]
fn agents_that_keep_filing_cards_for_each_other_share_one_limit() {
    on_both_with("kanban.max_runs = 3", |world| {
        let mut id = world.card_for("chief");
        for _ in 0..3 {
            let worker = world.member("chief").claim(&id);
            id = worker.file(req!(CreateCard { title: "Thank you", assignee: "chief" }));
            worker.done("Thanked");
        }
        assert_asks(world, &id, "budget of 3 runs");
    });
}

#[test]
fn comments_and_idle_time_start_no_run() {
    on_both(|world| {
        let id = world.card_for("scout");
        close(world, &start(world), "done", json!({}));
        for agent in ["scout", "chief"] {
            world.member(agent).ok(req!(AddComment { id, body: "Thanks, @scout and @chief!" }));
            world.advance("1d");
            world.coordinate();
            assert!(world.owner().claim_as_lane().is_none());
        }
        assert_eq!((world.status(&id), world.show(&id).runs.len()), (Status::Done, 1));
    });
}

#[test]
fn depth_and_fan_out_are_bounded() {
    on_both_with("kanban.max_depth = 2\nkanban.max_fan_out = 2", |world| {
        let (scout, more) = (world.member("scout"), || req!(CreateCard { title: "More", assignee: "scout" }));
        let worker = scout.claim(&world.card_for("scout"));
        let child = worker.file(more());
        // Its own token is no way round the run's.
        scout.file(more());
        assert_says(worker.refused(Forbidden, more()), "kanban.max_fan_out is 2");
        let grandchild = scout.claim(&child).file(more());
        assert_says(scout.claim(&grandchild).refused(Forbidden, more()), "kanban.max_depth is 2");
    });
}

#[test]
fn launches_that_all_fail_breed_no_cards() {
    on_both(|world| {
        (0..3).for_each(|_| drop(world.card_for("scout")));
        for _ in 0..12 {
            world.owner().claim_as_lane().inspect(|worker| worker.exit(Outcome::HostFailed));
            world.advance("1m");
            world.coordinate();
        }
        assert_eq!(world.database.sql("SELECT status FROM cards"), ["blocked"; 3]);
        assert_eq!(world.owner().ok(GetStatus::default()).incidents.len(), 1);
    });
}

#[test]
fn by_default_runs_and_time_are_limited_even_when_they_look_free() {
    on_both(|world| {
        let id = world.card_for("scout");
        while let Some(worker) = world.owner().claim_as_lane() {
            assert_eq!(report(world, &worker, json!({})).deadline, world.now() + Period::hours(4));
            close(world, &worker, "partial", json!({"tokens": 1000, "cost_usd": 0}));
        }
        assert_asks(world, &id, "all 20 of its runs");
        let spend = &world.owner().ok(GetSpend::default()).by_card[&id];
        assert_eq!((spend.tokens, spend.cost_usd, spend.runs_of_unknown_cost), (Some(20_000), None, 20));
    });
}

#[test]
fn spend_is_summed_by_card_agent_and_board_and_unknown_stays_unknown() {
    on_both(|world| {
        let (priced, silent) = (world.card_for("scout"), world.card_for("coder"));
        close(world, &start(world), "partial", json!({"tokens": 10, "turns": 1, "cost_usd": 0.1}));
        close(world, &start(world), "done", json!({"tokens": 20, "turns": 2, "cost_usd": 0.2}));
        world.member("coder").claim(&silent).done("Done");
        world.owner().ok(req!(Finish { id: world.card_for("lead"), outcome: "done" }));

        let report = world.owner().ok(GetSpend::default());
        let (card, board) = (&report.by_card[&priced], &report.by_board["default"]);
        assert_eq!((card.runs, card.turns, card.tokens), (2, Some(3), Some(30)));
        assert_eq!((board.runs, board.cost_usd, board.runs_of_unknown_cost), (3, Some(Dollars(300_000)), 1));
        assert_eq!(Vec::from_iter(report.by_agent.keys()), ["coder", "scout"]);
        assert_eq!((report.by_agent["coder"].tokens, report.by_agent["coder"].cost_usd), (None, None));

        world.advance("3d");
        assert!(world.owner().ok(req!(GetSpend { days: 2 })).by_board.is_empty());
        world.owner().refused(Invalid, req!(GetSpend { days: 0 }));
        world.owner().refused(NotFound, req!(GetSpend { board: "nowhere" }));
    });
}

#[test]
fn an_agent_that_is_over_budget_leaves_the_pool_as_it_was() {
    on_both_with("[agents.alpha]\nbudget = { runs = 1 }", |world| {
        let [_, id] = [(); 2].map(|()| world.owner().file(req!(CreateCard { title: "For anyone" })));
        world.member("alpha").try_claim(Claim::default()).unwrap();
        let before = world.card(&id);
        world.advance("10m");
        assert!(world.member("alpha").try_claim(Claim::default()).is_none());
        assert_eq!(world.card(&id), before);
    });
}

#[test]
fn raising_the_roots_budget_ends_the_ask_of_a_card_that_it_filed() {
    on_both(|world| {
        let (id, worker) = (card_with(world, json!({"runs": 1})), start(world));
        let child = worker.file(req!(CreateCard { title: "Child", assignee: "scout" }));
        assert_asks(world, &child, "budget of 1 runs");
        world.owner().ok(req!(EditCard { id, contract: json!({"budget": {"runs": 5}}) }));
        assert_eq!(start(world).id, child);
    });
}

#[test]
fn the_owner_hears_of_the_ask_and_not_of_each_card_that_waits_on_it() {
    on_both_with("boards.default.budget = { runs = 1 }", |world| {
        let ids = [(); 5].map(|()| world.card_for("scout"));
        close(world, &start(world), "done", json!({}));
        world.owner().claim_as_lane();
        world.advance("3h");
        assert!(world.owner().claim_as_lane().is_none());
        world.coordinate();
        assert_eq!(world.database.sql("SELECT subject FROM notices WHERE kind = 'wait'"), ids[1..2]);
    });
}
