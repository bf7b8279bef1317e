//! The clients' own record: what they asked for, what was acknowledged, and what they heard.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};

use andon_core::Time;
use andon_core::history::Event;
use andon_core::run::Outcome;

/// A write that was acknowledged.
#[derive(Debug)]
pub enum Write {
    Filed {
        title: String,
        after: Vec<String>,
    },
    Comment {
        id: i64,
        body: String,
    },
    File {
        id: i64,
        content: Vec<u8>,
    },
    Claim {
        run: i64,
        acknowledged: Time,
    },
    Heartbeat {
        run: i64,
        sent: Time,
        turns: i64,
    },
    Finish {
        run: i64,
        outcome: Outcome,
        summary: String,
    },
    /// A lane's worker was told that its result was taken.
    Result(String),
    Answer {
        revision: i64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breach {
    WriteLost,
    WriteDoubled,
    TwoLiveRuns,
    TwoCoordinators,
    GatePassed,
    EventMissed,
    NobodyTold,
    /// A panic, a 500, a refusal with no reason, or a process that gave up.
    Malfunction,
}

#[derive(Default)]
pub struct Pages {
    /// By card.
    pub writes: HashMap<String, Vec<Write>>,
    /// When the person first set out to approve each gate.
    pub approvals: HashMap<String, Time>,
    /// The card and revision of each ask that reached the person.
    pub asks_heard: HashSet<(String, i64)>,
    /// The events that reached the subscriber.
    pub events_heard: HashSet<i64>,
    /// What each reader of the stream got, in order.
    pub streams: BTreeMap<usize, Vec<Event>>,
    counts: BTreeMap<String, u64>,
    breaches: BTreeMap<Breach, Vec<String>>,
}

#[derive(Default)]
pub struct Record(Mutex<Pages>);

impl Record {
    pub fn pages(&self) -> MutexGuard<'_, Pages> {
        self.0.lock().unwrap()
    }

    pub fn wrote(&self, card: &str, write: Write) {
        self.pages().writes.entry(card.to_owned()).or_default().push(write);
    }

    pub fn count(&self, what: impl Into<String>) {
        *self.pages().counts.entry(what.into()).or_default() += 1;
    }

    /// The sum of the counts whose names start so.
    pub fn total(&self, start: &str) -> u64 {
        self.pages().counts.iter().filter(|(name, _)| name.starts_with(start)).map(|(_, count)| count).sum()
    }

    pub fn breach(&self, breach: Breach, evidence: String) {
        self.pages().breaches.entry(breach).or_default().push(evidence);
    }

    pub fn summary(&self) -> String {
        let head = format!("{} faults over {} operations", self.total("fault"), self.total("operation"));
        self.pages().counts.iter().fold(head, |text, (name, count)| format!("{text}\n{count:>9}  {name}"))
    }

    pub fn breaches(&self) -> Option<String> {
        let describe = |(breach, cases): (&Breach, &Vec<String>)| {
            format!("{breach:?}, {} times:\n  {}\n", cases.len(), cases[..cases.len().min(5)].join("\n  "))
        };
        Some(String::from_iter(self.pages().breaches.iter().map(describe))).filter(|text| !text.is_empty())
    }
}

/// Everything runs on one machine, so this is the store's clock too.
pub fn now() -> Time {
    jiff::Timestamp::now().into()
}
