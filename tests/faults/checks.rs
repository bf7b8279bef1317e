//! Holds the board, once every fault has healed, to the clients' record.

use std::collections::HashSet;
use std::time::Instant;

use andon_core::card::{Card, Status};
use andon_core::history::Event;
use andon_core::notice::ANNOUNCED;
use andon_core::request::*;
use andon_core::run::Run;

use crate::cluster::{Cluster, WATCHED};
use crate::door::Door;
use crate::record::{Breach, Record, Write};
use crate::{PATIENCE, poll, rest};

/// Waits for the board to come to rest. A card may then be open only if it has an ask that reached
/// the person, or waits for another open card.
pub async fn every_card_ends_done_or_told(door: &mut Door) {
    let (mut give_up, mut fewest) = (Instant::now(), usize::MAX);
    loop {
        let open = cards(door, &Status::list(&Vec::from_iter(Status::open()))).await;
        // A long run leaves a backlog, which may take its time so long as it shrinks.
        if open.len() < fewest {
            (give_up, fewest) = (Instant::now() + PATIENCE, open.len());
        }
        let adrift = adrift(door, open).await;
        if adrift.is_empty() || Instant::now() > give_up {
            return adrift.into_iter().for_each(|card| door.record.breach(Breach::NobodyTold, card));
        }
        rest(500).await;
    }
}

async fn adrift(door: &mut Door, mut open: Vec<Card>) -> Vec<String> {
    // While any card is on the move, the others need not be read.
    if open.iter().any(|card| !matches!(card.status, Status::Todo | Status::Blocked)) {
        open.retain(|card| !matches!(card.status, Status::Todo | Status::Blocked));
        return open.iter().map(|card| format!("{} is still {}", card.id, card.status)).collect();
    }
    let mut adrift = Vec::new();
    for Card { id, .. } in open {
        let CardDetail { card, asks, depends_on, .. } = show(door, &id).await;
        let heard = &door.record.pages().asks_heard;
        let is_accounted_for = match card.status {
            Status::Todo => {
                depends_on.iter().any(|parent| matches!(parent.status, Status::Todo | Status::Blocked))
            }
            _ => {
                asks.iter().any(|ask| ask.closed_at.is_none() && heard.contains(&(id.clone(), ask.revision)))
            }
        };
        if !is_accounted_for {
            adrift.push(format!(
                "{id} is {} ({:?}), and the person has not heard",
                card.status, card.block_kind
            ));
        }
    }
    adrift
}

pub async fn the_rest(door: &mut Door, cluster: &Cluster) {
    let record = &cluster.record;
    for (card, entry) in cluster.journal() {
        if entry == "twice" {
            record.breach(Breach::TwoLiveRuns, format!("two workers were at {card} at once"));
        } else {
            record.count("results of lanes' workers");
            record.wrote(&card, Write::Result(entry));
        }
    }
    let (mut writes, mut titles) = (std::mem::take(&mut record.pages().writes), HashSet::new());
    for Card { id, title, .. } in
        cards(door, &Status::list(&Vec::from_iter(Status::open().chain([Status::Done])))).await
    {
        let (shown, writes) = (show(door, &id).await, writes.remove(&id).unwrap_or_default());
        record.count(format!("cards that ended {}", shown.card.status));
        if !titles.insert(title.clone()) {
            record.breach(Breach::WriteDoubled, format!("{title} was filed twice under one key"));
        }
        for write in &writes {
            if !is_kept(door, &shown, write).await {
                record.breach(Breach::WriteLost, format!("{id} lacks {write:?}"));
            }
        }
        one_run_at_a_time(record, &shown, &writes);
        gates_held(record, &shown);
    }
    writes.keys().for_each(|id| record.breach(Breach::WriteLost, format!("{id} is gone")));
    nobody_missed_an_event(record, &log(door).await).await;

    let findings = door.must(Audit {}).await.unwrap().findings;
    let store = findings.iter().find(|finding| finding.subject == "store").expect("a finding on the store");
    if !store.ok {
        record.breach(Breach::Malfunction, store.message.clone());
    }
}

async fn is_kept(door: &mut Door, shown: &CardDetail, write: &Write) -> bool {
    let run = |id: &i64| shown.runs.iter().find(|run| run.id == *id);
    match write {
        Write::Filed { title, after } => {
            shown.card.title == *title && shown.depends_on.iter().map(|parent| &parent.id).eq(after)
        }
        Write::Comment { id, body } => shown.comments.iter().any(|kept| (&kept.id, &kept.body) == (id, body)),
        Write::File { id, content } => door
            .call(GetAttachment { attachment_id: *id })
            .await
            .is_ok_and(|file| file.attachment.card_id == shown.card.id && file.content_base64.0 == *content),
        Write::Claim { run: id, .. } => run(id).is_some(),
        Write::Heartbeat { run: id, turns, .. } => run(id).is_some_and(|run| run.turns >= Some(*turns)),
        Write::Finish { run: id, outcome, summary } => {
            run(id).is_some_and(|run| run.outcome == Some(*outcome) && run.summary.as_ref() == Some(summary))
        }
        Write::Result(result) => shown.runs.iter().any(|run| run.summary.as_ref() == Some(result)),
        Write::Answer { revision } => {
            shown.asks.iter().any(|ask| ask.revision == *revision && ask.answer.is_some())
        }
    }
}

fn one_run_at_a_time(record: &Record, shown: &CardDetail, writes: &[Write]) {
    let breach = |what: String| record.breach(Breach::TwoLiveRuns, format!("{}: {what}", shown.card.id));
    // By the clients' clocks alone: a run was still heard after a later one had been granted.
    for write in writes {
        if let Write::Heartbeat { run, sent, .. } = write
            && let Some(later) = writes.iter().find(
                |claim| matches!(claim, Write::Claim { run: later, acknowledged } if later > run && acknowledged < sent),
            )
        {
            breach(format!("{write:?} was accepted after {later:?}"));
        }
    }
    let mut runs: Vec<&Run> = shown.runs.iter().collect();
    runs.sort_by_key(|run| run.id);
    for pair in runs.windows(2).filter(|pair| pair[0].finished_at.is_none_or(|end| end > pair[1].claimed_at))
    {
        breach(format!("run {} went on after run {} began", pair[0].id, pair[1].id));
    }
}

fn gates_held(record: &Record, CardDetail { card, depends_on, runs, .. }: &CardDetail) {
    let approved_at = |gate: &str| record.pages().approvals.get(gate).copied();
    if card.gate && (!runs.is_empty() || (card.status == Status::Done && approved_at(&card.id).is_none())) {
        record.breach(Breach::GatePassed, format!("{} was passed without its person", card.id));
    }
    for gate in depends_on.iter().filter(|parent| parent.title.starts_with("Gate")) {
        if runs.iter().any(|run| approved_at(&gate.id).is_none_or(|at| run.claimed_at < at)) {
            record.breach(Breach::GatePassed, format!("{} ran before {} was approved", card.id, gate.id));
        }
    }
}

async fn nobody_missed_an_event(record: &Record, log: &[Event]) {
    let last = log.last().expect("some events").id;
    let is_announced = |event: &&Event| ANNOUNCED.iter().any(|kind| kind.as_str() == event.kind);
    let owed = Vec::from_iter(log.iter().filter(|event| event.board == WATCHED).filter(is_announced));
    let have_caught_up = || {
        let pages = record.pages();
        let is_there = |stream: &&Vec<Event>| stream.last().is_some_and(|event| event.id >= last);
        pages.streams.values().filter(is_there).count() == crate::READERS
            && owed.iter().all(|event| pages.events_heard.contains(&event.id))
    };
    poll(PATIENCE, || have_caught_up().then_some(())).await;

    let streams = std::mem::take(&mut record.pages().streams);
    for reader in 0..crate::READERS {
        let stream = streams.get(&reader).map_or(&[][..], Vec::as_slice);
        if let Some((at, event)) = log.iter().enumerate().find(|(at, event)| stream.get(*at) != Some(event)) {
            let evidence = format!("reader {reader} got {:?} in place of {event:?}", stream.get(at));
            record.breach(Breach::EventMissed, evidence);
        }
    }
    let heard = std::mem::take(&mut record.pages().events_heard);
    for event in owed.iter().filter(|event| !heard.contains(&event.id)) {
        record.breach(Breach::NobodyTold, format!("the subscriber never heard of {event:?}"));
    }
    log.iter().for_each(|_| record.count("events"));
}

async fn cards(door: &mut Door, statuses: &str) -> Vec<Card> {
    let (mut cards, mut request) =
        (Vec::new(), ListCards { status: Some(statuses.into()), ..Default::default() });
    loop {
        let page = door.must(request.clone()).await.unwrap();
        cards.extend(page.cards);
        request.after = page.next;
        if request.after.is_none() {
            return cards;
        }
    }
}

async fn show(door: &mut Door, id: &str) -> CardDetail {
    door.must(ShowCard { id: id.to_owned() }).await.unwrap()
}

async fn log(door: &mut Door) -> Vec<Event> {
    let mut log: Vec<Event> = Vec::new();
    loop {
        let after = Some(log.last().map_or(0, |event| event.id));
        let page = door.must(ListEvents { after, ..Default::default() }).await.unwrap().events;
        if page.is_empty() {
            return log;
        }
        log.extend(page);
    }
}
