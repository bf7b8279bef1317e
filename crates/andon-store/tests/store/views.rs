//! Lists, search, the event log and the fleet's status.

use crate::harness::*;

#[test]
fn a_list_is_narrowed_by_each_filter() {
    on_both(|world| {
        let (owner, other) = (world.owner(), world.card_for("none"));
        let id = owner.file(req!(CreateCard {
            title: "Spec",
            assignee: "scout",
            tenant: "acme",
            project: "web",
            feature: "login",
            kind: "spec",
            status: "triage"
        }));
        for filter in [
            req!(ListCards { assignee: "Scout" }),
            req!(ListCards { tenant: "acme" }),
            req!(ListCards { project: "web" }),
            req!(ListCards { feature: "login" }),
            req!(ListCards { kind: "spec" }),
            req!(ListCards { status: "triage, blocked" }),
            req!(ListCards { id: id[..12] }),
        ] {
            assert_eq!(owner.list(filter), [&*id]);
        }
        assert_eq!(owner.list(req!(ListCards { assignee: "none" })), [other]);

        owner.ok(req!(Move { id, status: "done" }));
        world.advance("8d");
        assert!(owner.list(req!(ListCards { status: "done" })).is_empty());
        assert_eq!(owner.list(req!(ListCards { status: "done", done_days: 0 })), [id]);
    });
}

#[test]
fn pages_hold_each_card_once_even_as_earlier_ones_go() {
    on_both(|world| {
        let owner = world.owner();
        (0..7)
            .for_each(|number| drop(owner.ok(req!(CreateCard { title: "Work", priority: number % 3 - 1 }))));
        let (all, mut paged, mut after) = (owner.list(ListCards::default()), Vec::new(), None::<String>);
        for _ in 0..3 {
            let page = owner.ok(req!(ListCards { limit: 3, after }));
            owner.ok(req!(Archive { id: page.cards[0].id }));
            paged.extend(page.cards.into_iter().map(|card| card.id));
            after = page.next;
        }
        assert_eq!((paged, after), (all, None));
    });
}

#[test]
fn search_finds_the_starts_of_words_in_any_script_and_follows_edits() {
    on_both(|world| {
        let owner = world.owner();
        let id = owner
            .file(req!(CreateCard {
                title: "Revisão da Página", body: "登录页面 and Привет, v2.0"
            }));
        owner.file(req!(CreateCard { title: "?!" }));
        let finds = |q| owner.list(req!(ListCards { q })) == [&*id];
        for q in ["revisao", "PÁG rev", "页面", "прив", "v2.0", "\"pagina\" AND", "pagina:* & !'"] {
            assert!(finds(q), "{q}");
        }
        for q in ["gina", "pagina missing", "*", "'"] {
            assert!(owner.list(req!(ListCards { q })).is_empty(), "{q}");
        }
        owner.ok(req!(EditCard { id, title: "Checkout" }));
        assert!(finds("checkout") && !finds("pagina"));
    });
}

#[test]
fn the_event_log_is_filtered_and_resumes_with_nothing_missed() {
    on_both(|world| {
        let (owner, earlier) = (world.owner(), world.card_for("coder"));
        let now = owner.ok(ListEvents::default());
        assert!(now.events.is_empty());
        let id = owner.file(req!(CreateCard { title: "Work", assignee: "scout", tenant: "acme" }));
        world.member("scout").claim(&id);
        owner.ok(req!(AddComment { id: earlier, body: "Soon" }));

        let kinds = |request: ListEvents| {
            Vec::from_iter(owner.ok(request).events.into_iter().map(|event| event.kind))
        };
        let after = now.next;
        assert_eq!(kinds(req!(ListEvents { after })), ["created", "claimed", "commented"]);
        assert_eq!(kinds(req!(ListEvents { after, kinds: "claimed,commented" })), ["claimed", "commented"]);
        assert_eq!(kinds(req!(ListEvents { after, tenant: "acme" })), ["created", "claimed"]);
        assert_eq!(kinds(req!(ListEvents { after, assignee: "coder" })), ["commented"]);
        assert_eq!(kinds(req!(ListEvents { after: 0, card: earlier })), ["created", "commented"]);
    });
}

#[test]
fn a_long_event_log_comes_in_pages() {
    on_both(|world| {
        let id = world.card_for("scout");
        (0..510).for_each(|_| drop(world.owner().ok(req!(AddComment { id, body: "More" }))));
        let first = world.owner().ok(req!(ListEvents { after: 0 }));
        let second = world.owner().ok(req!(ListEvents { after: first.next }));
        assert!(!second.events.is_empty());
        assert_eq!([first.events, second.events].concat(), world.show(&id).events);
    });
}

#[test]
fn an_idle_board_writes_no_events() {
    on_both(|world| {
        let (_, after) = (world.asking_card(), world.owner().ok(ListEvents::default()).next);
        for _ in 0..3 {
            world.advance("1d");
            world.coordinate();
            assert!(world.owner().claim_as_lane().is_none());
        }
        assert!(world.owner().ok(req!(ListEvents { after })).events.is_empty());
    });
}

#[test]
fn status_puts_asks_first_and_counts_a_chain_once_at_its_root() {
    on_both(|world| {
        let (unassigned, lone, root) = (world.card_for("none"), world.asking_card(), world.asking_card());
        world.card_after(&[&world.card_after(&[&root]), &root]);
        let running = world.member("coder").claim(&world.card_for("coder")).id;
        world.advance("90s");

        let status = world.owner().ok(GetStatus::default());
        let needs_you =
            Vec::from_iter(status.needs_you.into_iter().map(|stuck| (stuck.card.id, stuck.holds)));
        assert_eq!(needs_you, [(root, 2), (lone, 0), (unassigned, 0)]);
        assert_eq!((status.stuck, status.held, &status.running[0].card.id), (3, 2, &running));
        assert_eq!(json!(status.open), json!({"todo": 2, "ready": 1, "running": 1, "blocked": 2}));

        let stats = world.owner().ok(GetStats::default());
        assert_eq!((stats.by_status, stats.oldest_ready_age_seconds), (status.open, Some(90)));
        assert_eq!(json!(stats.by_assignee["scout"]), json!({"todo": 2, "blocked": 2}));
    });
}
