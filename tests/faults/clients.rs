//! The 32 clients: agents that file cards, agents that claim them, and readers of the stream.

use std::time::Duration;

use andon_core::card::Status;
use andon_core::history::Event;
use andon_core::request::*;
use andon_core::run::Outcome;
use fastrand::Rng;
use tokio::time::timeout;

use crate::cluster::{FAR, NEAR, OUTSIDE, WATCHED};
use crate::door::Door;
use crate::record::{Breach, Write, now};
use crate::rest;

const ASK: &str =
    "Need: Pick a colour\nWhy: The page needs one\nHow to reply: one letter\nOptions:\nA — Red\nB — Blue";
const LEASE_SECONDS: u64 = 5;
/// Filers hold off while this many cards are ready, so that the board can drain at the end.
const LONGEST_QUEUE: i64 = 40;

/// Files chains of cards, some with a gate in them, and writes on them.
pub async fn file(mut door: Door, mut rng: Rng) {
    loop {
        rest(rng.u64(20..200)).await;
        let Some(stats) = door.must(GetStats::default()).await else { continue };
        if stats.by_status.get(&Status::Ready).is_none_or(|ready| *ready < LONGEST_QUEUE) {
            file_chain(&mut door, &mut rng).await;
        }
    }
}

async fn file_chain(door: &mut Door, rng: &mut Rng) -> Option<()> {
    let board = (rng.u8(..10) == 0).then(|| WATCHED.to_owned());
    let mut after = Vec::new();
    let gates: &[bool] = rng.choice([&[false][..], &[false], &[false, false], &[false, true, false]])?;
    for &gate in gates {
        let (kind, agent) = match rng.u8(..80) {
            _ if gate => ("Gate", None),
            0 => ("Slow card", rng.choice([NEAR, FAR])),
            1..8 => ("Card", rng.choice([NEAR, FAR])),
            _ => ("Card", Some(OUTSIDE)),
        };
        let title = format!("{kind} {:x}", rng.u64(..));
        let request = CreateCard {
            title: title.clone(),
            idempotency_key: Some(title.clone()),
            board: board.clone(),
            assignee: agent.map(str::to_owned),
            deps: after.clone(),
            gate,
            ..CreateCard::default()
        };
        let id = door.must(request).await?.card.id;
        door.record.wrote(&id, Write::Filed { title, after });
        write_on(door, rng, &id).await;
        if gate && rng.bool() {
            try_to_pass(door, rng, &id).await;
        }
        after = vec![id];
    }
    Some(())
}

async fn write_on(door: &mut Door, rng: &mut Rng, card: &str) -> Option<()> {
    let (id, text) = (card.to_owned(), format!("{:x}", rng.u64(..)));
    let write = if rng.u8(..8) == 0 {
        let content = Vec::from_iter((0..rng.usize(1..6000)).map(|_| rng.u8(..)));
        let request =
            Attach { id, filename: text, content_type: None, content_base64: Content(content.clone()) };
        // An agent can't add to what a gate shows.
        Write::File { id: door.call(request).await.ok()?.attachment.id, content }
    } else {
        Write::Comment { id: door.must(AddComment { id, body: text.clone() }).await?.comment.id, body: text }
    };
    door.record.wrote(card, write);
    Some(())
}

/// An agent asks for what only the gate's person may do.
async fn try_to_pass(door: &mut Door, rng: &mut Rng, gate: &str) {
    let id = gate.to_owned();
    let passed = match rng.u8(..4) {
        0 => door.call(Approve { id, ..Approve::default() }).await.is_ok(),
        1 => door.call(Waive { id, reason: "In a hurry".into() }).await.is_ok(),
        2 => door.call(Move { id, status: Some(Status::Done), note: None }).await.is_ok(),
        _ => door.call(Finish { id, outcome: Some(Outcome::Done), ..Finish::default() }).await.is_ok(),
    };
    match passed {
        true => door.record.breach(Breach::GatePassed, format!("an agent passed {gate}")),
        false => door.record.count("tries by agents to pass a gate, refused"),
    }
}

/// Claims cards and closes them. Now and then it asks, walks off, or sleeps through its lease.
pub async fn work(mut door: Door, mut rng: Rng) {
    let claim = Claim { lease_seconds: Some(LEASE_SECONDS as i64), ..Claim::default() };
    loop {
        let Some(Claimed { card, run, .. }) = door.must(claim.clone()).await.flatten() else {
            rest(rng.u64(200..2000)).await;
            continue;
        };
        door.record.wrote(&card.id, Write::Claim { run: run.id, acknowledged: now() });
        match rng.u8(..80) {
            0 => continue,
            1 | 2 => rest(LEASE_SECONDS * 1000 + rng.u64(..3000)).await,
            _ => {}
        }
        if !see_through(&mut door, &mut rng, card.id, run.id).await {
            door.record.count("reports on a run that had ended, refused");
        }
    }
}

async fn see_through(door: &mut Door, rng: &mut Rng, id: String, run: i64) -> bool {
    for turns in 1..rng.i64(1..4) {
        let sent = now();
        let beat =
            Heartbeat { id: id.clone(), run_id: Some(run), turns: Some(turns), ..Heartbeat::default() };
        if door.call(beat).await.is_err() {
            return false;
        }
        door.record.wrote(&id, Write::Heartbeat { run, sent, turns });
        write_on(door, rng, &id).await;
    }
    let (outcome, result) = if rng.u8(..8) == 0 { (Outcome::Blocked, ASK) } else { (Outcome::Done, "Made") };
    let summary = format!("{:x}", rng.u64(..));
    let finish = Finish {
        id: id.clone(),
        run_id: Some(Reference::Number(run)),
        outcome: Some(outcome),
        result: Some(result.to_owned()),
        summary: Some(summary.clone()),
        ..Finish::default()
    };
    door.call(finish).await.map(|_| door.record.wrote(&id, Write::Finish { run, outcome, summary })).is_ok()
}

/// Follows the event stream from its start, and resumes at another server whenever it breaks.
pub async fn read_stream(mut door: Door, reader: usize) {
    let (http, mut last) = (andon_client::web_client().tls_certs_only([]).no_proxy().build().unwrap(), 0);
    loop {
        let request = http.get(format!("{}/api/board/events", door.move_on())).bearer_auth(&door.token);
        follow(request.header("last-event-id", last), |event| {
            last = event.id;
            door.record.pages().streams.entry(reader).or_default().push(event);
        })
        .await;
        door.record.count("streams resumed");
        rest(100).await;
    }
}

async fn follow(request: reqwest::RequestBuilder, mut take: impl FnMut(Event)) -> Option<()> {
    let silence = Duration::from_secs(10);
    let mut response = timeout(silence, request.send()).await.ok()?.ok()?.error_for_status().ok()?;
    let mut unread = Vec::new();
    loop {
        unread.extend(timeout(silence, response.chunk()).await.ok()?.ok()??);
        let whole_lines = unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let text = String::from_utf8(unread.drain(..whole_lines).collect()).unwrap();
        let data = text.lines().filter_map(|line| line.strip_prefix("data:"));
        data.for_each(|json| take(serde_json::from_str(json).expect(json)));
    }
}
