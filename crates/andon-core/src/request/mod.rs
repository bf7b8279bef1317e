//! Every operation, declared once. The store carries each out in one transaction; the command
//! line, the HTTP routes and the OpenAPI description all come from this table.

#[macro_use]
mod declare;
mod boards;
mod cards;
mod files;
mod gates;
mod import;
mod metrics;
mod money;
mod moves;
mod notify;
mod page;
mod plans;
mod roster;
mod runs;
mod views;

pub use boards::*;
pub use cards::*;
pub use files::*;
pub use gates::*;
pub use import::*;
pub use metrics::*;
pub use money::*;
pub use moves::*;
pub use notify::*;
pub use page::*;
pub use plans::*;
pub use roster::*;
pub use runs::*;
pub use views::*;

use crate::limits;

operations! {
    Read   "/boards"                       ListBoards -> BoardList;
    Create "/boards"                       CreateBoard -> BoardReply;
    Write  "/boards/{slug}"                EditBoard -> BoardReply;
    Write  "/boards/{slug}/delete"         DeleteBoard -> Okay;

    Read   "/cards"                        ListCards -> CardList;
    Create "/cards"                        CreateCard -> CardReply;
    Read   "/cards/{id}"                   ShowCard -> CardDetail;
    Write  "/cards/{id}/edit"              EditCard -> CardReply;
    Write  "/cards/{id}/flags"             SetFlags -> CardReply;
    Write  "/cards/{id}/project"           SetProject -> CardReply;
    Write  "/cards/{id}/assign"            Assign -> CardReply;
    Create "/cards/{id}/comment"           AddComment -> CommentReply;
    Write  "/cards/{id}/link"              Link -> Okay;
    Write  "/cards/{id}/unlink"            Unlink -> Okay;
    Write  "/cards/{id}/delete"            DeleteCard -> Okay;

    Write  "/cards/{id}/move"              Move -> CardReply;
    Write  "/cards/{id}/promote"           Promote -> CardReply;
    Write  "/cards/{id}/schedule"          Schedule -> CardReply;
    Write  "/cards/{id}/block"             Block -> CardReply;
    Write  "/cards/{id}/unblock"           Unblock -> Unblocked;
    Write  "/cards/{id}/answer"            Answer -> Answered;
    Write  "/cards/{id}/done"              Confirm -> Answered;
    Write  "/cards/{id}/snooze"            Snooze -> CardReply;
    Write  "/cards/{id}/release"           Release -> CardReply;
    Write  "/cards/{id}/archive"           Archive -> CardReply;
    Write  "/cards/{id}/unarchive"         Unarchive -> CardReply;

    Write  "/cards/{id}/approve"           Approve -> Answered;
    Write  "/cards/{id}/reject"            Reject -> Answered;
    Write  "/cards/{id}/waive"             Waive -> CardReply;
    Write  "/cards/{id}/verdict"           GiveVerdict -> CardReply;
    Write  "/cards/{id}/redo"              Redo -> Redone;

    Create "/pipelines"                    RunPipeline -> PipelineRun;
    Read   "/routines"                     ListRoutines -> RoutineList;
    Create "/routines"                     AddRoutine -> RoutineList;
    Write  "/routines/{name}/remove"       RemoveRoutine -> Okay;
    Write  "/cards/{id}/submit"            Submit -> CardReply;
    Write  "/cards/{id}/request-plan"      RequestPlan -> CardReply;
    Write  "/cards/{id}/plan"              SubmitPlan -> CardReply;

    Write  "/claim"                        Claim -> Option<Claimed>;
    Write  "/cards/{id}/heartbeat"         Heartbeat -> RunReply;
    Write  "/cards/{id}/finish"            Finish -> CardReply;
    Write  "/cards/{id}/context"           GetContext -> ContextReply;
    Write  "/reclaim"                      Reclaim -> Reclaimed;
    Write  "/lanes"                        LaneBeat -> Okay;
    Read   "/runs/{run_id}"                ShowRun -> RunReply;
    Write  "/runs/{run_id}/renew"          RenewRun -> RunReply;
    Write  "/runs/{run_id}/exit"           ReportExit -> RunReply;
    Read   "/cards/{id}/log"               ReadLog -> Log;
    Write  "/logs/prune"                   PruneLogs -> PrunedLogs;

    Create "/cards/{id}/attachments"       Attach -> AttachmentReply;
    Read   "/cards/{id}/attachments"       ListAttachments -> AttachmentList;
    Read   "/attachments/{attachment_id}"  GetAttachment -> AttachmentContent;
    Write  "/attachments/{attachment_id}/remove" RemoveAttachment -> Okay;

    Read   "/cards/{id}/explain"           Explain -> Explanation;
    Read   "/status"                       GetStatus -> FleetStatus;
    Read   "/stats"                        GetStats -> Stats;
    Read   "/metrics"                      GetMetrics -> Metrics;
    Read   "/spend"                        GetSpend -> SpendReport;
    Read   "/pauses"                       ListPauses -> PauseList;
    Write  "/pauses/{provider}/resume"     ResumeProvider -> Okay;
    Read   "/events/page"                  ListEvents -> EventList;
    Read   "/verifications"                ListVerifications -> VerificationList;

    Read   "/me"                           WhoAmI -> Identity;
    Create "/invitations"                  Invite -> Invitation;
    Read   "/columns"                      ListColumns -> ColumnList;
    Read   "/activity"                     GetActivity -> Activity;
    Read   "/flows"                        ListFlows -> FlowList;
    Read   "/cards/{id}/flow"              GetFlow -> Flow;

    Read   "/members"                      ListMembers -> MemberList;
    Create "/members"                      AddMember -> MemberReply;
    Write  "/members/{name}"               EditMember -> MemberReply;
    Read   "/tokens"                       ListTokens -> TokenList;
    Create "/tokens"                       CreateToken -> NewToken;
    Write  "/tokens/{token_id}/revoke"     RevokeToken -> Okay;

    Read   "/subscriptions"                ListSubscriptions -> SubscriptionList;
    Create "/subscriptions"                Subscribe -> SubscriptionList;
    Write  "/subscriptions/remove"         Unsubscribe -> SubscriptionList;
    Write  "/pairings"                     Pair -> Pairing;
    Read   "/audit"                        Audit -> Findings;

    Write  "/import"                       Import -> ImportReport;
}

/// A request that knows the type of its reply.
pub trait Operation {
    type Reply;

    fn into_request(self) -> Request;
    fn from_reply(reply: Reply) -> Self::Reply;
}

/// Over HTTP a read is a GET, and the others are POSTs. A creation answers 201.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    Create,
}

pub type Schema = utoipa::openapi::RefOr<utoipa::openapi::Schema>;

fn schema<T: utoipa::ToSchema>(named: &mut Vec<(String, Schema)>) -> Schema {
    T::schemas(named);
    T::schema()
}

replies! {
    pub struct Okay {
        pub ok: bool,
    }
}

pub const OKAY: Okay = Okay { ok: true };

impl Route {
    /// The largest request, in bytes.
    pub fn size_limit(self) -> usize {
        match self {
            Self::Attach | Self::Import | Self::RenewRun | Self::ReportExit => limits::UPLOAD,
            _ => limits::REQUEST,
        }
    }
}

impl Request {
    /// How long the request is willing to wait for a reply that has news.
    pub fn wait(&self) -> std::time::Duration {
        let seconds = match self {
            Self::Claim(request) => request.wait,
            Self::ListEvents(request) => request.after.and(request.wait),
            Self::ShowRun(request) => request.wait,
            _ => None,
        };
        let seconds = seconds.unwrap_or(0.0).clamp(0.0, limits::WAIT_SECONDS as f64);
        std::time::Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }
}

impl Reply {
    /// Whether a request that waits can stop waiting.
    pub fn has_news(&self) -> bool {
        match self {
            Self::Claim(claimed) => claimed.is_some(),
            Self::ListEvents(list) => !list.events.is_empty(),
            Self::ShowRun(reply) => reply.run.finished_at.is_some(),
            _ => true,
        }
    }
}
