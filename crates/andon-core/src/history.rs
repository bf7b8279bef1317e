//! What is kept beside a card: comments, events, attachments and verifications.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Time;

words! {
    /// Who wrote a comment. A worker is told, so that it knows whose word carries authority.
    pub enum Origin as "origin" {
        Person = "person",
        Agent = "agent",
        /// From another board, where anyone could sign with any name.
        Imported = "imported",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Comment {
    pub id: i64,
    pub card_id: String,
    pub author: String,
    pub origin: Origin,
    pub body: String,
    pub created_at: Time,
}

words! {
    /// The events that Andon writes. Imported events keep the kinds that they came with.
    pub enum EventKind as "event kind" {
        Created = "created",
        Imported = "imported",
        WriteQueued = "write_queued",
        WrittenBack = "written_back",
        WriteStale = "write_stale",
        Edited = "edited",
        Flagged = "flagged",
        Assigned = "assigned",
        Commented = "commented",
        Linked = "linked",
        Unlinked = "unlinked",
        Attached = "attached",
        AttachmentRemoved = "attachment_removed",
        Moved = "moved",
        Promoted = "promoted",
        Scheduled = "scheduled",
        Claimed = "claimed",
        Heartbeat = "heartbeat",
        Finished = "finished",
        Completed = "completed",
        Verified = "verified",
        Blocked = "blocked",
        Answered = "answered",
        Approved = "approved",
        Rejected = "rejected",
        Waived = "waived",
        ApprovalVoided = "approval_voided",
        Reopened = "reopened",
        ReviewRequested = "review_requested",
        ReviewPassed = "review_passed",
        ChangesRequested = "changes_requested",
        Submitted = "submitted",
        PlanRequested = "plan_requested",
        Specified = "specified",
        Decomposed = "decomposed",
        Unblocked = "unblocked",
        Reclaimed = "reclaimed",
        Crashed = "crashed",
        NoVerdict = "no_verdict" | "protocol_violation",
        SpawnFailed = "spawn_failed",
        TimedOut = "timed_out",
        Stalled = "stalled",
        Unauthorized = "unauthorized",
        Quota = "quota" | "rate_limited",
        Interrupted = "interrupted",
        HostFailed = "host_failed",
        Snoozed = "snoozed",
        GaveUp = "gave_up",
        LateReport = "late_report",
        UnreadInput = "unread_input",
        Archived = "archived",
        Unarchived = "unarchived",
        Deleted = "deleted",
        BoardChanged = "board_changed",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub id: i64,
    pub board: String,
    pub card_id: Option<String>,
    pub kind: String,
    /// Null when the board itself acted.
    pub actor: Option<String>,
    pub payload: Value,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attachment {
    pub id: i64,
    pub card_id: String,
    pub filename: String,
    pub content_type: Option<String>,
    pub size: i64,
    pub uploaded_by: Option<String>,
    pub created_at: Time,
}

words! {
    #[derive(Default)]
    pub enum Verdict as "verification result" {
        #[default]
        Pass = "pass",
        Fail = "fail",
    }
}

/// A check that was made when a card finished, and what it showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    pub id: i64,
    pub card_id: String,
    pub project_slug: Option<String>,
    pub feature_slug: Option<String>,
    pub kind: Option<String>,
    pub check: String,
    pub result: Verdict,
    pub evidence: Option<String>,
    pub recorded_by: String,
    pub created_at: Time,
}
