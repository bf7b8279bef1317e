//! Who may give whom a card, and what only a person may do.

use crate::harness::*;

fn card_to(assignee: &str) -> CreateCard {
    req!(CreateCard { title: "Help", assignee })
}

#[test]
fn people_and_dispatchers_give_to_anyone_a_lead_to_its_team_and_an_agent_to_itself() {
    on_both(|world| {
        for (giver, taker) in [("ana", "coder"), ("chief", "scout"), ("lead", "coder"), ("scout", "scout")] {
            assert_eq!(world.member(giver).ok(card_to(taker)).card.created_by.as_deref(), Some(giver));
        }
        let id = world.owner().file(card_to("none"));
        for (giver, assignee) in
            [("lead", "scout"), ("coder", "lead"), ("scout", "coder"), ("sponsor", "ana")]
        {
            world.member(giver).refused(Forbidden, card_to(assignee));
            world.member(giver).refused(Forbidden, req!(Assign { id, assignee }));
        }
    });
}

#[test]
fn an_assignee_needs_the_capability_and_a_refusal_says_who_has_it() {
    on_both(|world| {
        let owner = world.owner();
        let research = |assignee| req!(CreateCard { title: "Look", work: "research", assignee });
        assert_says(owner.refused(Forbidden, research("coder")), "can take it: scout");
        let id = owner.file(research("scout"));
        assert_says(owner.refused(Forbidden, req!(SetFlags { id, needs: "code" })), "can take it: coder");
        owner.refused(Forbidden, req!(Assign { id, assignee: "lead" }));

        owner.ok(req!(Assign { id, assignee: "none" }));
        assert!(world.member("coder").try_claim(Claim::default()).is_none());
        assert_eq!(world.member("scout").try_claim(Claim::default()).unwrap().id, id);
    });
}

#[test]
fn a_coding_card_names_a_listed_repo_which_only_a_person_may_leave_out() {
    on_both(|world| {
        let coding = |repo| req!(CreateCard { title: "Fix", work: "coding", assignee: "coder", repo });
        assert_says(world.owner().refused(Forbidden, coding("stie")), "Did you mean \"site\"?");
        world.member("lead").refused(Forbidden, coding(""));
        world.owner().ok(coding(""));
        let id = world.member("lead").file(coding("site"));
        assert_says(world.member("coder").ok(req!(GetContext { id })).context, "/srv/site");
    });
}

#[test]
fn only_a_person_sets_ship_now_and_it_waives_no_ask() {
    on_both(|world| {
        let chief = world.member("chief");
        chief.refused(Forbidden, req!(CreateCard { title: "Ship", ship_now: true }));
        let id = chief.file(card_to("scout"));
        chief.refused(Forbidden, req!(SetFlags { id, ship_now: true }));
        chief.refused(Forbidden, req!(Assign { id, assignee: "scout", ship_now: true }));

        world.member("ana").ok(req!(SetFlags { id, ship_now: true }));
        chief.refused(Forbidden, req!(EditCard { id, body: "Ship something else" }));
        let worker = world.owner().claim_as_lane().unwrap();
        assert_says(&worker.briefing, "Ship now: yes");
        worker.ask(ASK);
        world.member("scout").refused(Forbidden, req!(Unblock { id }));
    });
}

#[test]
fn no_agent_raises_a_limit_or_closes_a_card_by_hand() {
    on_both(|world| {
        let chief = world.member("chief");
        let id = chief.file(card_to("chief"));
        chief.refused(Forbidden, req!(CreateCard { title: "Long", max_runs: 21 }));
        chief.refused(Forbidden, req!(CreateCard { title: "Here", workspace: "dir:/srv" }));
        chief.refused(Forbidden, req!(EditCard { id, failure_limit: 3 }));
        chief.refused(Forbidden, req!(EditCard { id, max_runtime_seconds: 86_400 }));
        chief.refused(Forbidden, req!(Schedule { id, at: world.now() + Period::days(31) }));
        chief.refused(Forbidden, req!(Move { id, status: "done" }));
        chief.refused(Forbidden, req!(Archive { id }));
        chief.refused(NotFound, req!(Finish { id, outcome: "done" }));
        assert_eq!(chief.ok(req!(EditCard { id, max_runs: 3 })).card.max_runs, Some(3));
    });
}

#[test]
fn an_agent_can_only_comment_on_the_card_of_another() {
    on_both(|world| {
        let (coder, id) = (world.member("coder"), world.card_for("scout"));
        coder.refused(Forbidden, req!(Claim { task_id: id }));
        coder.refused(Forbidden, req!(Claim { agent: "scout" }));
        world.member("scout").claim(&id);
        coder.refused(Forbidden, req!(Finish { id, outcome: "done" }));
        coder.refused(Forbidden, req!(Heartbeat { id }));
        coder.refused(Forbidden, req!(Reclaim { task_id: id }));
        coder.refused(Forbidden, req!(EditCard { id, title: "Mine" }));
        coder.refused(Forbidden, req!(Assign { id, assignee: "coder", reclaim: true }));
        assert_eq!(coder.ok(req!(AddComment { id, body: "Try Acme" })).comment.author, "coder");
    });
}

#[test]
fn a_runs_token_is_good_for_one_run_on_one_board() {
    on_both(|world| {
        world.owner().ok(req!(CreateBoard { slug: "other" }));
        let elsewhere = world.owner().file(req!(CreateCard { title: "Far", board: "other" }));
        let (id, sibling) = (world.card_for("scout"), world.card_for("scout"));
        let worker = world.member("scout").claim(&id);
        world.member("scout").claim(&sibling);
        worker.refused(NotFound, req!(ShowCard { id: elsewhere }));
        worker.refused(Forbidden, req!(Finish { id: sibling, outcome: "done" }));
        worker.refused(Forbidden, Claim::default());
        worker.done("Found");
        worker.refused(Unauthenticated, req!(ShowCard { id }));
    });
}

#[test]
fn the_token_of_a_persons_run_has_none_of_the_persons_authority() {
    on_both(|world| {
        let (asking, other) = (world.asking_card(), world.card_for("scout"));
        let worker = world.owner().claim(&world.owner().file(card_to("none")));
        worker.refused(Forbidden, req!(Answer { id: asking, text: "A" }));
        worker.refused(Forbidden, req!(EditCard { id: other, body: "New orders" }));
        worker.refused(Forbidden, req!(CreateToken { name: "sponsor" }));
    });
}

#[test]
fn nobody_claims_in_the_name_of_a_person() {
    on_both(|world| {
        world.owner().file(card_to("none"));
        for name in ["chief", "ana"] {
            world.member(name).refused(Forbidden, req!(Claim { agent: "sponsor" }));
        }
    });
}

#[test]
fn the_pool_is_no_way_round_the_repo_rule() {
    let file = |actor: Actor, repo: Option<&str>| {
        actor.file(req!(CreateCard { title: "Mend it", work: "coding", repo }))
    };
    on_both(|world| {
        for id in [file(world.member("coder"), None), file(world.owner(), Some("elsewhere"))] {
            assert_says(world.member("coder").call(req!(Claim { task_id: id })).unwrap_err(), "[repos]");
            assert!(world.explain(&id).stuck);
        }
        for id in [file(world.member("coder"), Some("site")), file(world.owner(), None)] {
            assert_eq!(world.member("coder").try_claim(Claim::default()).unwrap().id, id);
        }
    });
    on_both_with("kanban.default_assignee = 'coder'", |world| {
        let given = [None, Some("site")].map(|repo| world.card(&file(world.member("scout"), repo)).assignee);
        assert_eq!(given, [None, Some("coder".to_owned())]);
    });
}
