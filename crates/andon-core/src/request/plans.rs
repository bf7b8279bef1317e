//! Operations that file several cards at once: pipelines, routines and plans.

use std::collections::BTreeMap;

use super::CreateCard;
use crate::routine::{Occurrence, Routine};

requests! {
    /// File a pipeline's cards, all or none.
    pub struct RunPipeline {
        pub name: String,
        pub board: Option<String>,
        pub stages: Vec<Stage>,
        /// Only say whether it would work.
        pub dry_run: bool,
        /// A second request with the same key gets the first one's cards back.
        pub idempotency_key: Option<String>,
    }

    pub struct Stage {
        pub id: String,
        /// The ids of the stages that it waits for.
        pub after: Vec<String>,
        pub on_reject: Vec<String>,
        pub card: CreateCard,
        /// Where its keys are in its file, for errors.
        pub lines: BTreeMap<String, usize>,
    }

    /// File a pipeline on a cron schedule. It replaces a routine of the same name.
    pub struct AddRoutine {
        pub name: String,
        pub cron: String,
        pub time_zone: Option<String>,
        pub pipeline: RunPipeline,
    }

    /// List routines, each with its latest due times.
    pub struct ListRoutines {}

    /// Remove a routine. Its cards stay.
    pub struct RemoveRoutine {
        pub name: String,
    }

    /// Let a draft take part in the board.
    pub struct Submit {
        pub id: String,
    }

    /// Give a triage card to the orchestrator agent, to rewrite as a spec or to split.
    pub struct RequestPlan {
        pub id: String,
        pub decompose: bool,
    }

    /// Close a planning run with its plan, which is applied whole or not at all.
    pub struct SubmitPlan {
        pub id: String,
        pub run_id: Option<i64>,
        /// The card's new title, body and assignee.
        pub title: Option<String>,
        pub body: Option<String>,
        pub assignee: Option<String>,
        /// The cards that it is split into. It then waits for all of them.
        pub cards: Vec<PlannedCard>,
    }

    pub struct PlannedCard {
        /// A name by which others wait for it.
        pub id: Option<String>,
        pub title: String,
        pub body: Option<String>,
        pub assignee: Option<String>,
        pub after: Vec<String>,
    }
}

replies! {
    pub struct PipelineRun {
        /// The `graph` of its cards.
        pub run: String,
        /// Each stage's card.
        pub cards: BTreeMap<String, String>,
    }

    pub struct RoutineList {
        pub routines: Vec<Routine>,
        pub occurrences: Vec<Occurrence>,
    }
}
