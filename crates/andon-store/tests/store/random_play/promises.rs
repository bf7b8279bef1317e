//! What must be true after every step. The rules about rows are checked in SQL of their own, so
//! that they don't lean on the code under test.

use std::collections::BTreeSet;

use andon_core::condition::Condition;

use crate::harness::*;

/// Each promise, and a query for the cards that break it.
const BREACHES: &[(&str, &str)] = &[
    (
        "a card is running exactly when it has one open run",
        "cards WHERE (SELECT count(*) FROM runs WHERE card_id = cards.id AND finished_at IS NULL)
                  <> CASE status WHEN 'running' THEN 1 ELSE 0 END",
    ),
    (
        "a ready card has no unreleased parent, and a card in todo has one",
        "cards WHERE status IN ('ready', 'todo') AND (status = 'todo') <> EXISTS (
             SELECT 1 FROM links JOIN cards AS above ON above.id = parent WHERE child = cards.id AND waived = 0
             AND above.status <> 'done' AND coalesce(above.archived_from, '') <> 'done')",
    ),
    (
        "only a blocked card has an open ask",
        "cards JOIN asks ON card_id = id WHERE closed_at IS NULL AND coalesce(archived_from, status) <> 'blocked'",
    ),
    (
        "only a person answers an ask",
        "cards JOIN asks ON card_id = id JOIN members ON name = answered_by WHERE human = 0",
    ),
];

pub fn open_asks(world: &World) -> BTreeSet<String> {
    world.database.sql("SELECT card_id, revision FROM asks WHERE closed_at IS NULL").into_iter().collect()
}

/// Checks every promise, and gives every card.
pub fn check(world: &World) -> Vec<Card> {
    let queries = BREACHES.iter().map(|(promise, breach)| format!("SELECT id, '{promise}' FROM {breach}"));
    assert_eq!(world.database.sql(&Vec::from_iter(queries).join(";")), [""; 0]);
    check_caps(world);

    let status = Status::list(Status::ALL);
    let list = |board| world.owner().ok(req!(ListCards { board, status, done_days: 0 })).cards;
    let cards = [list("default"), list("team")].concat();
    let open =
        Vec::from_iter(cards.iter().filter(|card| card.status.is_open()).map(|card| world.explain(&card.id)));
    for explained in &open {
        assert!(is_in_hand(world, explained, &open), "silently stuck: {explained:#?}");
    }
    cards
}

/// Workers that may still be alive count too.
fn check_caps(world: &World) {
    let (now, kanban) = (world.now().0, &world.store.settings().kanban);
    let busy = format!("FROM runs WHERE (finished_at IS NULL AND lease_until > {now}) OR slot_until > {now}");
    let cards = world.database.sql(&format!("SELECT card_id {busy}"));
    assert!(cards.len() as i64 <= kanban.max_in_progress, "too many runs: {cards:?}");
    assert_eq!(BTreeSet::from_iter(&cards).len(), cards.len(), "a card has two workers: {cards:?}");
    let most = kanban.max_in_progress_per_profile.unwrap();
    let over =
        world.database.sql(&format!("SELECT agent_name {busy} GROUP BY agent_name HAVING count(*) > {most}"));
    assert_eq!(over, [""; 0], "an agent has too many runs");
}

/// Whether the card has a live lease, or a condition that leads to a person.
fn is_in_hand(world: &World, explained: &Explanation, open: &[Explanation]) -> bool {
    let leads_to_a_person = |condition: &Condition| match &condition.root {
        Some(root) => open.iter().any(|above| above.card.id == *root && is_in_hand(world, above, open)),
        // A person suspended the board, and only that may keep a card from ever alerting.
        None if condition.kind == ConditionKind::Suspended => {
            condition.stuck && matches!(&*condition.waiting_on, "sponsor" | "ana")
        }
        None => condition.next_alert_at >= Some(world.now()),
    };
    explained.run.as_ref().is_some_and(|run| run.is_live(world.now()))
        || explained.conditions.iter().any(leads_to_a_person)
}
