//! Someone with a credential, and the requests that most tests make.

use andon_core::{Error, Result};

use super::*;

#[derive(Clone)]
pub struct Actor<'a> {
    world: &'a World,
    credential: Credential,
}

impl<'a> Actor<'a> {
    pub fn new(world: &'a World, credential: Credential) -> Self {
        Self { world, credential }
    }

    pub fn call<O: Operation>(&self, operation: O) -> Result<O::Reply> {
        self.world.wait_for(self.world.store.call(&self.credential, operation))
    }

    pub fn send(&self, request: Request) -> Result<Reply> {
        self.world.wait_for(self.world.store.send(&self.credential, request))
    }

    #[track_caller]
    pub fn ok<O: Operation>(&self, operation: O) -> O::Reply {
        self.call(operation).expect("the request should succeed")
    }

    /// Expects a refusal of this kind that leaves the record as it was.
    #[track_caller]
    pub fn refused(&self, kind: ErrorKind, operation: impl Operation) -> Error {
        let before = self.world.database.dump();
        let error = self.send(operation.into_request()).expect_err("the request should be refused");
        assert_eq!(error.kind, kind, "{error}");
        assert_eq!(self.world.database.dump(), before, "a refusal changed the record: {error}");
        error
    }

    /// Files a card, and gives its id.
    #[track_caller]
    pub fn file(&self, request: CreateCard) -> String {
        self.ok(request).card.id
    }

    /// The ids of the listed cards.
    #[track_caller]
    pub fn list(&self, request: ListCards) -> Vec<String> {
        self.ok(request).cards.into_iter().map(|card| card.id).collect()
    }

    #[track_caller]
    pub fn try_claim(&self, request: Claim) -> Option<Worker<'a>> {
        self.ok(request).map(|claimed| Worker {
            actor: self.world.bearer(&claimed.token),
            id: claimed.card.id,
            run_id: claimed.run.id,
            briefing: claimed.context.unwrap_or_default(),
        })
    }

    #[track_caller]
    pub fn claim(&self, task_id: &str) -> Worker<'a> {
        self.try_claim(req!(Claim { task_id })).expect("a named card is claimed or refused")
    }

    /// Announces a lane for `scout`, and claims its next card as that lane.
    #[track_caller]
    pub fn claim_as_lane(&self) -> Option<Worker<'a>> {
        self.ok(req!(LaneBeat { name: "lane", agents: ["scout"] }));
        self.try_claim(req!(Claim { lane: "lane" }))
    }
}

/// A run, acting with its own token.
pub struct Worker<'a> {
    actor: Actor<'a>,
    /// The card's.
    pub id: String,
    pub run_id: i64,
    /// Empty unless a lane made the claim.
    pub briefing: String,
}

impl<'a> std::ops::Deref for Worker<'a> {
    type Target = Actor<'a>;

    fn deref(&self) -> &Actor<'a> {
        &self.actor
    }
}

impl Worker<'_> {
    #[track_caller]
    pub fn done(&self, result: &str) -> CardReply {
        self.ok(req!(Finish { id: self.id, outcome: "done", result }))
    }

    #[track_caller]
    pub fn ask(&self, reason: &str) -> CardReply {
        self.ok(req!(Block { id: self.id, reason }))
    }

    /// Its lane reports that the process is gone. The outcome counts if the run is still open.
    #[track_caller]
    pub fn exit(&self, outcome: Outcome) {
        let (run_id, last_output) = (self.run_id, "the last words");
        self.world.owner().ok(req!(ReportExit { run_id, outcome, exit_code: 1, last_output }));
    }
}
