//! Gates: what opens one, what sends it back, and what voids an approval.

use crate::harness::*;

/// Finished work, the gate that asks about it, and the card behind that.
fn chain(world: &World) -> [String; 3] {
    let work = world.card_for("scout");
    let gate = world.gate_after(&[&work]);
    let behind = world.card_after(&[&gate]);
    world.member("scout").claim(&work).done("First draft");
    [work, gate, behind]
}

fn revision(world: &World, id: &str) -> i64 {
    world.show(id).asks.last().unwrap().revision
}

#[test]
fn a_card_born_a_gate_stays_shut_through_any_number_of_passes_and_restarts() {
    on_both(|world| {
        let gate = world.gate_after(&[]);
        let behind = world.card_after(&[&gate]);
        for _ in 0..4 {
            let world = world.another_process();
            world.advance("20d");
            world.coordinate();
            assert!(world.owner().claim_as_lane().is_none());
            world.owner().refused(Conflict, req!(Claim { task_id: gate }));
            world.owner().refused(Conflict, req!(Claim { task_id: behind }));
        }
        assert_eq!(world.reasons(&gate), [ConditionKind::Gate]);
        world.owner().ok(req!(Approve { id: gate }));
        assert_eq!(world.show(&gate).asks[0].answered_by.as_deref(), Some("sponsor"));
        assert_eq!(world.owner().claim_as_lane().unwrap().id, behind);
    });
}

#[test]
fn no_automatic_process_plans_reassigns_or_runs_a_card_that_waits_on_a_person() {
    let settings =
        "kanban = { auto_decompose = true, orchestrator_profile = 'chief', default_assignee = 'scout' }";
    on_both_with(settings, |world| {
        let waiting = [world.asking_card(), world.gate_after(&[])];
        let read = || Vec::from_iter(waiting.iter().map(|id| (world.card(id), world.show(id).asks)));
        let (before, chief) = (read(), world.member("chief"));
        world.advance("30d");
        world.coordinate();
        world.owner().ok(Reclaim::default());
        assert!(world.owner().try_claim(Claim::default()).is_none());
        for id in &waiting {
            chief.refused(Forbidden, req!(RequestPlan { id, decompose: true }));
            chief.refused(Forbidden, req!(Move { id, status: "triage" }));
        }
        assert_eq!(read(), before);
    });
}

#[test]
fn a_gate_that_cannot_be_read_holds_what_is_behind_it_and_is_reported() {
    on_both(|world| {
        let [_, gate, behind] = chain(world);
        world.database.sql(&format!("UPDATE cards SET options = 'torn' WHERE id = '{gate}'"));
        world.coordinate();
        world.owner().refused(Damaged, req!(Approve { id: gate }));
        assert!(world.owner().claim_as_lane().is_none());
        assert_eq!(world.status(&behind), Status::Todo);
        assert_says(json!(world.owner().ok(GetStatus::default())), &gate);
    });
}

#[test]
fn no_operation_takes_an_agent_past_a_gate_even_one_that_it_made() {
    on_both(|world| {
        let (chief, own) = (world.member("chief"), world.card_for("chief"));
        let worker = chief.claim(&own);
        let id = &worker.file(req!(CreateCard { title: "May I?", gate: true }));
        let next = &worker.file(req!(CreateCard { title: "Deploy", assignee: "scout", deps: [id] }));
        let last = &worker.file(req!(CreateCard { title: "Announce", assignee: "scout", deps: [next] }));
        for agent in [&chief, &*worker] {
            agent.refused(Forbidden, req!(Approve { id }));
            agent.refused(Forbidden, req!(Answer { id, text: "approve" }));
            agent.refused(Forbidden, req!(Confirm { id }));
            agent.refused(Forbidden, req!(Waive { id, reason: "Fine" }));
            agent.refused(Forbidden, req!(Reject { id, reason: "No" }));
            agent.refused(Forbidden, req!(Finish { id, outcome: "done" }));
            agent.refused(Forbidden, req!(Unblock { id }));
            agent.refused(Forbidden, req!(Move { id, status: "ready" }));
            agent.refused(Forbidden, req!(Archive { id }));
            agent.refused(Forbidden, req!(Assign { id, assignee: "chief" }));
            agent.refused(Forbidden, req!(EditCard { id, title: "Lunch?" }));
            agent.refused(Forbidden, req!(Unlink { id: next, depends_on: id }));
            agent.refused(Forbidden, req!(Unlink { id: last, depends_on: next }));
            agent.refused(Forbidden, req!(Promote { id: next, force: true }));
            agent.refused(Forbidden, Import::default());
        }
        worker.ok(req!(Link { id: own, depends_on: id }));
        assert_says(worker.refused(Forbidden, req!(Finish { id: own, outcome: "done" })), "behind the gate");
    });
}

#[test]
fn only_its_persons_explicit_approval_opens_a_gate() {
    on_both(|world| {
        let (owner, ana) = (world.owner(), world.member("ana"));
        let id = &owner.file(req!(CreateCard { title: "Publish?", gate: true, assignee: "ana" }));
        let behind = world.card_after(&[id]);
        for text in
            ["do not publish", "ok", "approve?", "is the title final?", "done", "approve if it builds"]
        {
            assert!(!ana.ok(req!(Answer { id, text })).resolved, "{text}");
        }
        ana.refused(Conflict, req!(Confirm { id }));
        ana.refused(Conflict, req!(Unblock { id }));
        ana.refused(Conflict, req!(Finish { id, outcome: "done" }));
        owner.refused(Forbidden, req!(Approve { id }));
        ana.ok(req!(Archive { id }));
        assert_eq!(world.reasons(&behind), [ConditionKind::ParentCancelled]);
        ana.ok(req!(Unarchive { id }));
        assert!(ana.ok(req!(Answer { id, text: "Approve!" })).resolved);
        assert_eq!(world.status(&behind), Status::Ready);
    });
}

#[test]
fn each_option_says_whether_it_approves_and_the_choice_is_handed_on() {
    on_both(|world| {
        let (owner, work) = (world.owner(), world.card_for("scout"));
        let options = json!([{"label": "Short", "approves": true}, {"label": "Neither"}]);
        owner.refused(Invalid, req!(CreateCard { title: "Which?", gate: true, options: [&options[1]] }));
        let id = &owner.file(req!(CreateCard { title: "Which?", gate: true, options, deps: [&work] }));
        world.card_after(&[id]);
        world.member("scout").claim(&work).done("One angle");
        assert_says(owner.refused(Invalid, req!(Approve { id })), "--option A");
        owner.refused(Invalid, req!(Approve { id, option: "B" }));
        owner.ok(req!(Answer { id, text: "b" }));
        world.member("scout").claim(&work).done("A better angle");
        owner.ok(req!(Approve { id, option: "a" }));
        let briefing = owner.claim_as_lane().unwrap().briefing;
        assert_says(&briefing, "A — Short");
        assert_says(&briefing, "A better angle");
    });
}

#[test]
fn a_rejection_reopens_the_named_stage_and_all_between_and_the_gate_asks_again() {
    on_both(|world| {
        let (owner, scout, draft) = (world.owner(), world.member("scout"), world.card_for("scout"));
        let (layout, aside) = (world.card_after(&[&draft]), world.card_for("scout"));
        let gate =
            |on_reject| req!(CreateCard { title: "Ship?", gate: true, deps: [&layout, &aside], on_reject });
        owner.refused(Invalid, gate([world.card_for("chief")]));
        let id = &owner.file(gate([draft.clone()]));
        [&draft, &layout, &aside].iter().for_each(|id| drop(scout.claim(id).done("First")));

        owner.ok(req!(Reject { id, reason: "Too long" }));
        let statuses = [&draft, &layout, &aside, id].map(|id| world.status(id));
        assert_eq!(statuses, [Status::Ready, Status::Todo, Status::Done, Status::Todo]);
        let worker = owner.claim_as_lane().unwrap();
        assert_says(&worker.briefing, "Too long");
        worker.done("Shorter");
        scout.claim(&layout).done("Laid out again");
        assert_says(world.show(id).asks[1].question.why.as_ref().unwrap(), "Laid out again");
    });
}

#[test]
fn a_rejected_gate_with_nothing_to_send_back_stays_shut() {
    on_both(|world| {
        let id = world.gate_after(&[]);
        let behind = world.card_after(&[&id]);
        assert_eq!(world.owner().ok(req!(Reject { id, reason: "No" })).card.status, Status::Archived);
        assert_eq!(world.reasons(&behind), [ConditionKind::ParentCancelled]);
    });
}

#[test]
fn an_approval_counts_once_and_only_for_the_revision_that_was_shown() {
    on_both(|world| {
        let ([work, id, _], other, owner) = (chain(world), world.gate_after(&[]), world.owner());
        let seen = revision(world, &id);
        owner.ok(req!(Attach { id: work, filename: "late.md" }));
        assert_says(owner.refused(Conflict, req!(Approve { id, revision: seen })), "now asks revision");
        let approval = req!(Approve { id, revision: revision(world, &id) });
        owner.ok(approval.clone());
        owner.refused(Conflict, approval.clone());
        owner.ok(req!(EditCard { id: work, summary: "Another plan" }));
        owner.refused(Conflict, approval);
        assert_eq!([world.status(&id), world.status(&other)], [Status::Blocked; 2]);
    });
}

#[test]
fn any_change_to_what_was_approved_voids_the_approval_and_stops_the_run_behind_it() {
    on_both(|world| {
        type Change<'a> = &'a dyn Fn(&str, &str) -> Request;
        let changes: [Change; 6] = [
            &|id, _| req!(EditCard { id, body: "Also drop the table" }).into_request(),
            &|id, _| req!(Attach { id, filename: "plan.md" }).into_request(),
            &|id, _| req!(Move { id, status: "ready" }).into_request(),
            &|_, id| req!(EditCard { id, title: "Publish everywhere?" }).into_request(),
            &|_, id| req!(Link { id, depends_on: world.card_for("chief") }).into_request(),
            &|depends_on, id| req!(Unlink { id, depends_on }).into_request(),
        ];
        for change in changes {
            let [work, id, behind] = chain(world);
            world.owner().ok(req!(Approve { id }));
            let worker = world.member("scout").claim(&behind);
            world.owner().send(change(&work, &id)).unwrap();
            assert!(world.event_kinds(&id).contains(&"approval_voided".into()));
            assert_eq!(world.status(&behind), Status::Todo);
            assert!(worker.call(req!(Finish { id: behind, outcome: "done" })).is_err());
        }
    });
}

#[test]
fn a_voided_approval_also_holds_what_comes_after_work_that_is_already_done() {
    on_both(|world| {
        let ([work, id, staged], scout) = (chain(world), world.member("scout"));
        let publish = world.card_after(&[&staged]);
        world.owner().ok(req!(Approve { id }));
        scout.claim(&staged).done("Staged");
        scout.claim(&publish);
        world.owner().ok(req!(EditCard { id: work, summary: "Another post" }));
        assert_eq!([world.status(&staged), world.status(&publish)], [Status::Done, Status::Todo]);
        world.owner().ok(req!(Approve { id }));
        assert_eq!(world.status(&publish), Status::Ready);
    });
}

#[test]
fn a_gate_waived_early_is_recorded_as_waived_and_the_work_before_it_still_comes_first() {
    on_both(|world| {
        let work = world.card_for("scout");
        let id = world.gate_after(&[&work]);
        let behind = world.card_after(&[&id]);
        world.member("ana").refused(Forbidden, req!(Waive { id, reason: "Fine" }));
        world.owner().ok(req!(Waive { id, reason: "Agreed by phone" }));
        assert_eq!(world.status(&behind), Status::Todo);
        let worker = world.member("scout").claim(&work);
        worker.ok(req!(Attach { id: work, filename: "draft.md" }));
        worker.done("Drafted");
        assert_eq!(world.status(&behind), Status::Ready);
        assert_eq!(world.event_kinds(&id), ["created", "waived", "completed"]);
    });
}

#[test]
fn taking_a_card_from_behind_a_gate_is_for_its_person_and_is_recorded_as_a_waiver() {
    on_both(|world| {
        let ways: [fn(&str, &str) -> Request; 3] = [
            |id, depends_on| req!(Unlink { id, depends_on }).into_request(),
            |id, _| req!(Promote { id, force: true }).into_request(),
            |id, _| req!(Finish { id, outcome: "done" }).into_request(),
        ];
        for way in ways {
            let [_, gate, behind] = chain(world);
            assert_eq!(world.member("ana").send(way(&behind, &gate)).unwrap_err().kind, Forbidden);
            world.owner().send(way(&behind, &gate)).unwrap();
            assert!(world.event_kinds(&behind).contains(&"waived".into()));
        }
    });
}

#[test]
fn a_draft_is_inert_until_it_is_submitted() {
    on_both_with("kanban = { auto_decompose = true, orchestrator_profile = 'chief' }", |world| {
        let (owner, chief) = (world.owner(), world.member("chief"));
        let id = &owner.file(req!(CreateCard { title: "Delete all the", assignee: "scout", draft: true }));
        world.advance("2d");
        world.coordinate();
        assert!(owner.try_claim(Claim::default()).is_none());
        owner.refused(Conflict, req!(Claim { task_id: id }));
        owner.refused(Conflict, req!(Promote { id }));
        owner.refused(Conflict, req!(RequestPlan { id }));
        chief.refused(Forbidden, req!(Submit { id }));
        owner.ok(req!(Submit { id }));
        assert_eq!(&chief.try_claim(Claim::default()).unwrap().id, id);
    });
}

#[test]
fn a_pause_outlives_a_restart_holds_reviews_too_and_costs_no_run() {
    on_both(|world| {
        let id = world.owner().file(req!(CreateCard { title: "Draft", assignee: "scout", reviewer: "lead" }));
        world.member("scout").claim(&id).done("Drafted");
        let waiting = world.card_for("scout");
        world.owner().ok(req!(EditBoard { slug: "default", status: "suspended" }));
        let world = world.another_process();
        assert!(world.owner().try_claim(Claim::default()).is_none());
        for task_id in [&id, &waiting] {
            world.owner().refused(Conflict, req!(Claim { task_id }));
            assert!(world.reasons(task_id).contains(&ConditionKind::Suspended));
        }
        assert_eq!([world.card(&id).runs_used, world.card(&waiting).runs_used], [1, 0]);
        world.owner().ok(req!(EditBoard { slug: "default", status: "active" }));
        world.member("lead").claim(&id);
    });
}
