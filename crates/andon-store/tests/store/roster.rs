//! Members and their tokens.

use crate::harness::*;

#[test]
fn the_settings_fill_the_roster_and_only_the_default_owner_changes_it() {
    on_both(|world| {
        let add = req!(AddMember { name: "Pen", description: "Writes", team: "eng", capabilities: ["web"] });
        world.member("ana").refused(Forbidden, add.clone());
        world
            .member("scout")
            .refused(Forbidden, req!(EditMember { name: "scout", capabilities: ["dispatch"] }));
        assert_eq!(world.owner().ok(add.clone()).member.runtime.as_deref(), Some("external"));
        world.owner().refused(Conflict, add);

        let members = world.another_process().member("pen").ok(ListMembers {}).members;
        let names = Vec::from_iter(members.iter().map(|member| &member.name));
        assert_eq!(names, ["ana", "chief", "coder", "lead", "pen", "scout", "sponsor"]);
        assert_eq!(members[5].description.as_deref(), Some("Finds things out"));
    });
}

#[test]
fn an_open_card_never_has_a_retired_owner() {
    on_both(|world| {
        let (owner, retire) = (world.owner(), req!(EditMember { name: "bo", status: "retired" }));
        owner.ok(req!(AddMember { name: "bo", human: true }));
        let id = owner.file(req!(CreateCard { title: "Plan", owner: "bo" }));
        assert_says(owner.refused(Conflict, retire.clone()), &id);
        owner.ok(req!(Archive { id }));
        owner.ok(retire);
        owner.refused(Forbidden, req!(CreateCard { title: "More", owner: "bo" }));
        assert_eq!(owner.ok(req!(Unarchive { id })).card.owner, "sponsor");
    });
}

#[test]
fn a_token_is_hashed_labelled_seen_and_revoked_at_once() {
    on_both(|world| {
        let NewToken { id: token_id, token } =
            world.owner().ok(req!(CreateToken { name: "scout", label: "laptop" }));
        let listed = || world.owner().ok(ListTokens {}).tokens.remove(0);
        assert_eq!((listed().label.as_deref(), listed().last_seen_at), (Some("laptop"), None));

        let (server, id) = (world.another_process(), world.card_for("scout"));
        let claimed = server.bearer(&token).ok(Claim::default()).unwrap();
        world.advance("5m");
        assert_eq!(server.bearer(&token).list(req!(ListCards { mine: true })), [id]);
        assert_eq!(listed().last_seen_at, Some(world.now()));
        let record = world.database.dump().concat();
        assert!([&token, &claimed.token].iter().all(|token| !record.contains(&token[token.len() - 40..])));

        world.owner().ok(req!(RevokeToken { token_id }));
        server.bearer(&token).refused(Unauthenticated, ListCards::default());
    });
}

#[test]
fn a_wrong_token_or_a_retired_members_is_refused() {
    on_both(|world| {
        let token = world.owner().ok(req!(CreateToken { name: "scout" })).token;
        let run = format!("run_{}_guess", world.owner().claim(&world.card_for("coder")).run_id);
        world.owner().ok(req!(EditMember { name: "scout", status: "retired" }));
        for token in ["", "sbb_guess", &run, &token] {
            world.bearer(token).refused(Unauthenticated, ListCards::default());
        }
    });
}

#[test]
fn tokens_are_minted_by_people_at_the_store_and_never_by_a_token() {
    on_both(|world| {
        let NewToken { id: token_id, token } = world.owner().ok(req!(CreateToken { name: "sponsor" }));
        world.bearer(&token).refused(Forbidden, req!(CreateToken { name: "scout" }));
        world.member("chief").refused(Forbidden, req!(CreateToken { name: "chief" }));
        world.member("chief").refused(Forbidden, ListTokens {});
        world.member("ana").refused(Forbidden, req!(CreateToken { name: "sponsor" }));
        world.member("ana").refused(NotFound, req!(RevokeToken { token_id }));
    });
}
