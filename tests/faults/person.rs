//! The person. They know only what Andon sends them, and never look at the board unasked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use andon_core::condition::ConditionKind;
use andon_core::request::{Answer, Approve, Reject, StuckCard, Unblock};
use fastrand::Rng;

use crate::cluster::Cluster;
use crate::door::Door;
use crate::record::{Write, now};
use crate::rest;

/// The messages that are yet to be acted on.
pub type Pile = Arc<Mutex<VecDeque<StuckCard>>>;

/// One of the person's hands. With only one, 28 clients would ask faster than it could answer.
pub async fn answer(mut door: Door, cluster: Arc<Cluster>, pile: Pile, mut rng: Rng) {
    loop {
        for mut message in cluster.inbox.take().iter().map(|received| received.json()) {
            door.record.count("messages delivered");
            let data = message["data"].take();
            if message["type"] == "card.waiting" {
                pile.lock().unwrap().push_back(serde_json::from_value(data).unwrap());
            } else if let Some(event) = data["id"].as_i64() {
                door.record.pages().events_heard.insert(event);
            }
        }
        let next = pile.lock().unwrap().pop_front();
        match next {
            Some(wait) => respond(&mut door, &mut rng, wait).await,
            None => rest(50).await,
        }
    }
}

async fn respond(door: &mut Door, rng: &mut Rng, wait: StuckCard) {
    let card = &wait.card.id;
    let Some(revision) = wait.ask.map(|ask| ask.revision) else {
        if wait.condition.kind == ConditionKind::Breaker {
            // A message may come twice, and the card has then moved on.
            let _ = door.call(Unblock { id: card.clone(), reason: None }).await;
        }
        return;
    };
    if !door.record.pages().asks_heard.insert((card.clone(), revision)) {
        return;
    }
    let (id, seen) = (card.clone(), Some(revision));
    let answered = match rng.u8(..10) {
        0 => return door.record.count("asks that the person left open"),
        _ if !wait.gate => {
            door.call(Answer { id, text: "A".into(), revision: seen, ..Default::default() }).await
        }
        1 => door.call(Reject { id, reason: "Again".into(), revision: seen }).await,
        _ => {
            door.record.pages().approvals.entry(card.clone()).or_insert(now());
            door.call(Approve { id, revision: seen, ..Approve::default() }).await
        }
    };
    if answered.is_ok_and(|answered| answered.resolved) {
        door.record.wrote(card, Write::Answer { revision });
    }
}
