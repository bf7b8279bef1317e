//! Scarce things that a run takes with its lease.

use crate::harness::*;

#[test]
fn two_cards_never_run_in_one_folder_and_the_waiting_one_names_the_holder() {
    on_both(|world| {
        let file =
            |workspace| world.owner().file(req!(CreateCard { title: "Edit", assignee: "scout", workspace }));
        let (first, second) = (file("dir:/srv/site"), file("dir:/srv/site/"));
        let worker = world.owner().claim_as_lane().unwrap();
        assert_says(&world.explain(&second).conditions[0].message, &first);
        worker.done("Edited");
        assert!(world.owner().claim_as_lane().is_none(), "its process may still be writing");
        worker.exit(Outcome::NoVerdict);
        assert_eq!(world.owner().claim_as_lane().unwrap().id, second);
    });
}

#[test]
fn a_resource_has_no_more_holders_than_its_capacity_and_comes_back_with_the_lease() {
    on_both_with("resources = { gpu = 2 }", |world| {
        let card = |name| req!(CreateCard { title: "Train", assignee: "scout", resources: [name] });
        assert_says(world.owner().refused(NotFound, card("gpus")), "gpu");
        let ids = [(); 3].map(|()| world.owner().file(card("GPU")));
        let claims = at_once(4, |_| world.another_process().member("scout").ok(Claim::default()));
        assert_eq!(claims.iter().flatten().count(), 2);
        let condition = &world.explain(&ids[2]).conditions[0];
        assert_eq!(condition.kind, ConditionKind::Resource);
        ids[..2].iter().for_each(|holder| assert_says(&condition.message, holder));

        let other = world.card_for("scout");
        assert_eq!(world.member("scout").try_claim(Claim::default()).unwrap().id, other);
        world.advance("2h");
        world.member("scout").claim(&ids[2]);
    });
}
