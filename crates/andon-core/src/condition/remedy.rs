//! What ends each cause. A terminal shows it as one command, and the page as a button.

use std::fmt;

use super::{Cause, Facts, InHermes, mirrored};
use crate::ask::Question;
use crate::card::Status;
use crate::member::EXTERNAL;
use crate::text;

/// A lone string is the id of the card to act on, unless its variant says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    Answer {
        id: String,
        sample: String,
    },
    Approve {
        id: String,
        option: Option<String>,
    },
    Submit(String),
    Promote(String),
    Unblock(String),
    Complete(String),
    Reclaim(String),
    Assign(String),
    PickReviewer(String),
    Release(String),
    AllowRuns {
        id: String,
        runs: i64,
    },
    Prioritise {
        id: String,
        priority: i64,
    },
    Unlink {
        id: String,
        parent: String,
    },
    Explain(String),
    ReadLog(String),
    ResumeAgent {
        agent: String,
    },
    ResumeProvider {
        provider: String,
    },
    Activate {
        board: String,
    },
    Unarchive {
        board: String,
    },
    /// A command that has to be run in a terminal.
    Run(String),
}

impl Default for Remedy {
    fn default() -> Self {
        Self::Run(String::new())
    }
}

pub(super) fn of(cause: &Cause, facts: &Facts) -> Remedy {
    let Facts { card, board, settings, .. } = *facts;
    let id = card.id.clone();
    let agent = facts.agent().unwrap_or_default();
    match cause {
        Cause::Hermes { what, .. } => what.remedy(facts),
        Cause::Unassigned if card.mirror.is_some() => InHermes::NoProfile.remedy(facts),
        Cause::Triage if card.mirror.is_some() => mirrored::in_hermes(card, "specify {}"),
        Cause::Ask(ask) if card.gate => {
            let approving = ask.question.options.iter().find(|choice| choice.approves == Some(true));
            Remedy::Approve { id, option: approving.map(|choice| choice.letter.clone()) }
        }
        Cause::Ask(ask) => Remedy::Answer { id, sample: sample_answer(&ask.question) },
        Cause::Draft => Remedy::Submit(id),
        Cause::ResourceHeld(_, holders) => {
            Remedy::Reclaim(holders.first().map_or(id, |slot| slot.card_id.clone()))
        }
        Cause::OutOfQuota(pause) => Remedy::ResumeProvider { provider: pause.provider.clone() },
        Cause::Stopped(_, asking) => Remedy::Explain((*asking).to_owned()),
        Cause::Unfit(_) if card.status == Status::Review => Remedy::PickReviewer(id),
        Cause::Unfit(_) if card.status == Status::Triage => Remedy::Promote(id),
        Cause::RunsSpent => Remedy::AllowRuns { id, runs: card.runs_used + settings.kanban.max_runs },
        Cause::Breaker | Cause::Hold | Cause::ScheduledFor(_) | Cause::Parked | Cause::Retry(_) => {
            Remedy::Unblock(id)
        }
        Cause::Unreleased | Cause::Triage => Remedy::Promote(id),
        Cause::Review => Remedy::Complete(id),
        Cause::Parent(parent) => Remedy::Explain(parent.id.clone()),
        Cause::CancelledParent(parent) => Remedy::Unlink { id, parent: parent.id.clone() },
        Cause::Unassigned | Cause::Unfit(_) => Remedy::Assign(id),
        Cause::Paused => Remedy::ResumeAgent { agent: agent.to_owned() },
        Cause::NoLane(member)
            if settings.agents.get(&*member.name).is_some_and(|known| known.runtime() != EXTERNAL) =>
        {
            Remedy::Run("andon serve".to_owned())
        }
        Cause::NoLane(_) if card.is_checked() => Remedy::Release(id),
        Cause::Queued if card.is_checked() => Remedy::Run(format!("andon dispatch --board {}", board.slug)),
        Cause::NoLane(_) | Cause::Queued => Remedy::Run(format!("andon claim --agent {agent} --task {id}")),
        Cause::LowDisk => Remedy::Run("andon gc".to_owned()),
        Cause::Stopping => Remedy::ReadLog(id),
        Cause::FleetFull | Cause::AgentFull(_) | Cause::PlannersBusy => {
            Remedy::Prioritise { id, priority: card.priority + 1 }
        }
        Cause::WorkdirHeld(slot) => Remedy::Reclaim(slot.card_id.clone()),
        Cause::LeaseExpired(_) => Remedy::Reclaim(id),
        Cause::Suspended if board.archived => Remedy::Unarchive { board: board.slug.clone() },
        Cause::Suspended => Remedy::Activate { board: board.slug.clone() },
        Cause::NoCoordinator { .. } => Remedy::Run("andon serve".to_owned()),
    }
}

fn sample_answer(question: &Question) -> String {
    match (question.options.first(), question.reply_words.first()) {
        (Some(choice), _) => choice.letter.clone(),
        (None, Some(word)) => word.clone(),
        (None, None) => "\"<your answer>\"".to_owned(),
    }
}

/// Only ids and checked names go into these commands, so they are safe to paste into a shell.
impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answer { id, sample } => write!(f, "andon answer {id} {sample}"),
            Self::Approve { id, option: None } => write!(f, "andon approve {id}"),
            Self::Approve { id, option: Some(letter) } => write!(f, "andon approve {id} --option {letter}"),
            Self::Submit(id) => write!(f, "andon submit {id}"),
            Self::Promote(id) => write!(f, "andon promote {id}"),
            Self::Unblock(id) => write!(f, "andon unblock {id}"),
            Self::Complete(id) => write!(f, "andon complete {id}"),
            Self::Reclaim(id) => write!(f, "andon reclaim {id}"),
            Self::Assign(id) => write!(f, "andon assign {id} AGENT"),
            Self::PickReviewer(id) => write!(f, "andon edit {id} --reviewer AGENT"),
            Self::Release(id) => write!(f, "andon release {id} --to AGENT"),
            Self::AllowRuns { id, runs } => write!(f, "andon edit {id} --max-runs {runs}"),
            Self::Prioritise { id, priority } => write!(f, "andon edit {id} --priority {priority}"),
            Self::Unlink { id, parent } => write!(f, "andon unlink {id} --after {parent}"),
            Self::Explain(id) => write!(f, "andon explain {id}"),
            Self::ReadLog(id) => write!(f, "andon log {id}"),
            Self::ResumeAgent { agent } => write!(f, "andon member resume {agent}"),
            Self::ResumeProvider { provider } => {
                write!(f, "andon quota --resume {}", text::shell_word(provider))
            }
            Self::Activate { board } => write!(f, "andon board-status {board} active"),
            Self::Unarchive { board } => write!(f, "andon boards unarchive {board}"),
            Self::Run(command) => f.write_str(command),
        }
    }
}
