//! Questions to a person, and their answers.

use crate::harness::*;

#[test]
fn an_answer_unblocks_the_card_and_reaches_the_next_run() {
    on_both(|world| {
        let id = world.asking_card();
        assert_eq!(world.reasons(&id), [ConditionKind::Ask]);
        let answered = world.owner().ok(req!(Answer { id, text: "b" }));
        assert_eq!((answered.resolved, answered.card.status), (true, Status::Ready));
        assert_eq!(world.show(&id).asks[0].answered_by.as_deref(), Some("sponsor"));
        assert_says(world.owner().claim_as_lane().unwrap().briefing, "(person):\n> B — Blue");
    });
}

#[test]
fn an_agents_vague_block_is_refused_with_the_template_and_its_run_goes_on() {
    on_both(|world| {
        let id = world.card_for("scout");
        let worker = world.member("scout").claim(&id);
        assert_says(worker.refused(Invalid, req!(Block { id, reason: "stuck" })), "How to reply:");
        worker.ask("Preciso: Ligar a conta\nPor que: Sem ela nada sai\nComo responder: Responda \"feito\"");
        assert_eq!(world.explain(&id).ask.unwrap().question.need, "Ligar a conta");
        assert!(world.owner().ok(req!(Answer { id, text: "Feito!" })).resolved);
    });
}

#[test]
fn neither_time_nor_comments_nor_a_not_yet_end_an_ask() {
    on_both(|world| {
        let id = world.asking_card();
        let opened_at = world.now();
        world.advance("7d");
        world.coordinate();
        world.member("chief").ok(req!(AddComment { id, body: "A" }));
        assert!(!world.owner().ok(req!(Answer { id, text: "not yet" })).resolved);
        assert_says(world.owner().refused(Invalid, req!(Answer { id, text: "C" })), "A — Red");

        let condition = &world.explain(&id).conditions[0];
        assert_eq!((condition.kind, condition.since), (ConditionKind::Ask, opened_at));
        assert!(condition.next_alert_at > Some(world.now()));
    });
}

#[test]
fn an_answer_to_an_earlier_ask_is_refused() {
    on_both(|world| {
        let id = world.asking_card();
        world.owner().ok(req!(Answer { id, text: "A", revision: 1 }));
        world.owner().refused(Conflict, req!(Answer { id, text: "A", revision: 1 }));
        world.member("scout").claim(&id).ask(ASK);
        assert_says(
            world.owner().refused(Conflict, req!(Answer { id, text: "A", revision: 1 })),
            "revision 2",
        );
    });
}

#[test]
fn only_the_owner_ends_an_ask_by_any_operation() {
    on_both(|world| {
        let id = world.asking_card();
        for name in ["scout", "chief", "ana"] {
            let member = world.member(name);
            member.refused(Forbidden, req!(Answer { id, text: "A" }));
            member.refused(Forbidden, req!(Unblock { id }));
            member.refused(Forbidden, req!(Promote { id }));
            member.refused(Forbidden, req!(Schedule { id, at: world.now() }));
            member.refused(Forbidden, req!(Block { id, kind: "other", reason: "Never mind" }));
            member.refused(Forbidden, req!(Archive { id }));
            member.refused(Forbidden, req!(EditCard { id, owner: "ana" }));
            for status in ["triage", "todo", "ready", "review", "done"] {
                member.refused(Forbidden, req!(Move { id, status }));
            }
        }
        world.member("scout").refused(NotFound, req!(Finish { id, outcome: "done" }));
    });
}

#[test]
fn three_questions_with_three_answers_are_no_failure() {
    on_both(|world| {
        let (id, answers) = (world.card_for("scout"), ["Use green", "Make it darker", "Add a border"]);
        for text in answers {
            world.member("scout").claim(&id).ask(ASK);
            assert_eq!(world.owner().ok(req!(Answer { id, text })).card.status, Status::Ready);
        }
        let worker = world.owner().claim_as_lane().unwrap();
        answers.iter().for_each(|answer| assert_says(&worker.briefing, answer));
        assert_eq!(worker.done("Painted").card.status, Status::Done);
    });
}

#[test]
fn what_a_person_wrote_to_a_dying_run_reaches_the_next_one() {
    on_both_with("kanban.retry_delay = 0", |world| {
        let (owner, id) = (world.owner(), world.asking_card());
        owner.ok(req!(Answer { id, text: "Neither, the brand is green" }));
        let dying = owner.claim_as_lane().unwrap();
        owner.ok(req!(AddComment { id, body: "Keep the logo" }));
        world.member("chief").ok(req!(AddComment { id, body: "Drop the footer" }));
        dying.exit(Outcome::Crashed);

        let briefing = owner.claim_as_lane().unwrap().briefing;
        for part in
            ["the brand is green", "> Keep the logo", "chief (agent)", "> Drop the footer", "last words"]
        {
            assert_says(&briefing, part);
        }
    });
}

#[test]
fn finishing_without_having_read_a_persons_comment_is_flagged() {
    on_both(|world| {
        for reads in [false, true] {
            let id = world.card_for("scout");
            let worker = world.member("scout").claim(&id);
            world.owner().ok(req!(AddComment { id, body: "Leave out Acme" }));
            if reads {
                assert_says(worker.ok(req!(GetContext { id })).context, "Leave out Acme");
            }
            assert_eq!(worker.done("Found").message.contains("Leave out Acme"), !reads);
            assert_eq!(world.event_kinds(&id).contains(&"unread_input".into()), !reads);
        }
    });
}

#[test]
fn a_card_that_has_used_its_runs_asks_for_more() {
    on_both_with("kanban.max_runs = 2", |world| {
        let (owner, id) = (world.owner(), world.card_for("scout"));
        for _ in 0..2 {
            world.member("scout").claim(&id).ok(req!(Finish { id, outcome: "partial" }));
        }
        assert_eq!(world.reasons(&id), [ConditionKind::Budget]);
        assert_says(owner.refused(Conflict, req!(Unblock { id })), "--max-runs 4");
        assert!(!owner.ok(req!(Answer { id, text: "ok" })).resolved);
        let card = owner.ok(req!(Answer { id, text: "more" })).card;
        assert_eq!((card.status, card.max_runs), (Status::Ready, Some(4)));
    });
}

#[test]
fn a_workers_card_has_the_owner_of_the_card_that_it_works_on() {
    on_both(|world| {
        let id = world.owner().file(req!(CreateCard { title: "Plan", assignee: "scout", owner: "ana" }));
        let worker = world.member("scout").claim(&id);
        let asked = worker.file(req!(CreateCard { title: "Colour", status: "blocked", body: ASK }));
        assert_eq!(world.explain(&asked).conditions[0].waiting_on, "ana");
        assert!(world.member("ana").ok(req!(Answer { id: asked, text: "A" })).resolved);
    });
}
