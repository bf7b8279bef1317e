//! Filing, editing and deleting cards, and what is kept beside them.

use crate::harness::*;

#[test]
fn a_card_goes_from_filed_to_done() {
    on_both(|world| {
        let first = world.card_for("scout");
        let second = world.card_after(&[&first]);
        assert_eq!(world.owner().list(ListCards::default()), [&*first, &*second]);
        assert_eq!(world.reasons(&second), [ConditionKind::Dependency]);

        let worker = world.member("scout").try_claim(Claim::default()).unwrap();
        assert_eq!(world.owner().ok(GetStatus::default()).running[0].card.id, first);
        worker.done("Three rivals");

        assert_eq!(world.card(&first).result.as_deref(), Some("Three rivals"));
        assert_eq!(world.event_kinds(&first), ["created", "claimed", "finished", "completed"]);
        assert_eq!(world.reasons(&second), [ConditionKind::Queued]);
    });
}

#[test]
fn an_answer_reaches_the_next_run() {
    on_both(|world| {
        let id = world.asking_card();
        world.member("scout").refused(ErrorKind::Forbidden, req!(Answer { id, text: "B" }));
        world.owner().ok(req!(Answer { id, text: "B" }));
        assert_says(world.owner().claim_as_lane().unwrap().briefing, "B — Blue");
    });
}
