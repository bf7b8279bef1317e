//! Turns a runtime's events into a readable log, the run's usage, and the cause of its ending.

use andon_core::run::{Dollars, Outcome, Run};
use andon_core::{Time, limits, text};

use crate::job::Job;
use crate::worker::Ending;

/// How many characters of a tool's arguments or result the log shows.
const SHOWN: usize = 400;
/// The board refuses larger counts, and with them the renewal that carries them.
const MOST: i64 = 1 << 40;

pub(super) enum Event {
    /// The program has the board's tools.
    HasTools,
    /// It has started without them.
    LacksTools,
    Session(String),
    /// The model has answered one request. Events with one id are parts of one reply.
    Replied {
        id: Option<String>,
        spent: Spent,
    },
    /// What the whole conversation has used, earlier runs included.
    Total(Spent),
    Said(String),
    Called {
        tool: String,
        arguments: String,
    },
    Returned(String),
    /// The provider has refused a request. A later reply takes that back.
    Refused(Refusal),
    /// Waiting for the program to give up would only hold the slot.
    Hopeless,
    /// Worth logging, but not progress.
    Notice(String),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub tokens: Option<i64>,
    pub cost: Option<Dollars>,
}

pub(super) struct Refusal {
    pub outcome: Outcome,
    pub evidence: String,
    pub reset_at: Option<Time>,
}

pub(super) struct Transcript<'a> {
    job: &'a Job,
    pub has_replied: bool,
    pub is_hopeless: bool,
    has_tools: bool,
    refusal: Option<Refusal>,
    /// Reported once the model has replied, since until then there is nothing to resume.
    session: Option<String>,
    last_reply: Option<String>,
    in_heartbeat: bool,
    /// What earlier runs were charged for this conversation.
    charged: (i64, i64),
}

impl<'a> Transcript<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self {
            job,
            has_replied: false,
            is_hopeless: false,
            has_tools: false,
            refusal: None,
            session: None,
            last_reply: None,
            in_heartbeat: false,
            charged: (0, 0),
        }
    }

    pub fn resume(&mut self, runs: &[Run]) {
        for run in runs {
            self.charged.0 += run.tokens.unwrap_or(0);
            self.charged.1 += run.cost_usd.unwrap_or_default().0;
        }
    }

    pub fn record(&mut self, event: Event) {
        match event {
            Event::HasTools => self.has_tools = true,
            Event::LacksTools => (self.has_tools, self.is_hopeless) = (false, true),
            Event::Hopeless => self.is_hopeless = true,
            Event::Session(id) if id.is_empty() || id.len() > limits::LABEL => {}
            Event::Session(id) => self.session = Some(id),
            Event::Replied { id, .. } if id.is_some() && id == self.last_reply => {}
            Event::Replied { id, spent } => {
                (self.has_replied, self.last_reply, self.refusal) = (true, id, None);
                self.add(spent);
            }
            Event::Total(total) => self.settle(total),
            Event::Said(words) if words.trim().is_empty() => {}
            Event::Said(words) => self.job.print(&format!("{}\n", words.trim())),
            Event::Called { tool, arguments } => {
                self.in_heartbeat = tool.ends_with("kanban_heartbeat");
                self.log_step("→", &format!("{tool} {arguments}"));
            }
            Event::Returned(result) => self.log_step("←", &result),
            Event::Refused(mut refusal) => {
                refusal.evidence = self.job.output.add(&format!("{}\n", self.shortened(&refusal.evidence)));
                refusal.reset_at =
                    refusal.reset_at.or(self.refusal.take().and_then(|earlier| earlier.reset_at));
                self.refusal = Some(refusal);
            }
            Event::Notice(words) if words.trim().is_empty() => {}
            Event::Notice(words) => drop(self.job.output.add(&format!("{}\n", words.trim_end()))),
        }
    }

    /// Masked before it is cut, or half a secret would get through.
    fn shortened(&self, words: &str) -> String {
        text::clip(&text::one_line(&self.job.output.mask(words)), SHOWN)
    }

    fn log_step(&self, arrow: &str, step: &str) {
        self.job.output.add(&format!("{arrow} {}\n", self.shortened(step)));
        if !self.in_heartbeat {
            self.job.activity.note_step(step);
        }
    }

    fn add(&self, spent: Spent) {
        let plus = |sum: Option<i64>, more: Option<i64>| {
            more.map(|more| sum.unwrap_or(0).saturating_add(more).clamp(0, MOST)).or(sum)
        };
        self.job.activity.update_usage(|usage| {
            usage.session.clone_from(&self.session);
            usage.turns = plus(usage.turns, Some(1));
            usage.tokens = plus(usage.tokens, spent.tokens);
            usage.cost_usd =
                plus(usage.cost_usd.map(|cost| cost.0), spent.cost.map(|cost| cost.0)).map(Dollars);
        });
    }

    fn settle(&self, total: Spent) {
        // A total below what was charged before has started again from nothing.
        let own = |total: i64, charged: i64| {
            (if total >= charged { total - charged } else { total }).clamp(0, MOST)
        };
        self.job.activity.update_usage(|usage| {
            usage.tokens = usage.tokens.max(total.tokens.map(|tokens| own(tokens, self.charged.0)));
            usage.cost_usd = usage.cost_usd.max(total.cost.map(|cost| Dollars(own(cost.0, self.charged.1))));
        });
    }

    /// Exit codes can't be trusted, so what the program said comes first.
    pub fn explain(&mut self, ending: Ending, without_tools: &str) -> Ending {
        let exit_code = ending.exit_code;
        let lacked_tools = !self.has_tools && (self.is_hopeless || ending.outcome == Outcome::NoVerdict);
        (self.is_hopeless, self.last_reply) = (false, None);
        match self.refusal.take() {
            Some(Refusal { outcome, evidence, reset_at }) => {
                let what =
                    if outcome == Outcome::Quota { "is out of quota" } else { "refused its credentials" };
                Ending {
                    outcome,
                    cause: format!("The worker's provider {what}: {}", evidence.trim()),
                    exit_code,
                    reset_at,
                }
            }
            None if lacked_tools => Ending {
                exit_code,
                ..Ending::new(
                    Outcome::SpawnFailed,
                    format!("The agent did not get the board's tools. {without_tools}"),
                )
            },
            None => ending,
        }
    }
}
