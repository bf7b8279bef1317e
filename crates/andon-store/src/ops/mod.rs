//! One function per operation, one file per family. Each checks the caller, checks the rule,
//! changes the rows and appends the event.

mod activity;
pub(crate) mod answer;
mod attachments;
mod audit;
mod boards;
pub(crate) mod cards;
mod claim;
mod columns;
mod comments;
pub(crate) mod context;
mod edit;
mod events;
mod explain;
mod fence;
mod finish;
mod flows;
mod gates;
mod import;
mod lanes;
mod links;
mod list;
mod logs;
mod metrics;
pub(crate) mod mirror;
mod money;
mod moves;
mod notify;
mod pipelines;
mod planning;
mod review;
pub(crate) mod roster;
pub(crate) mod routines;
mod status;
mod tokens;

use andon_core::authority::Caller;
use andon_core::request::{Reply, Request};
use andon_core::{Result, text};

use crate::tx::Tx;

macro_rules! handlers {
    ($($request:ident => $handler:path,)+) => {
        pub(crate) fn handle(tx: &Tx, caller: &Caller, request: Request) -> Result<Reply> {
            match request {
                $(Request::$request(request) => {
                    $handler(tx, caller, (*request).into()).map(|reply| Reply::$request(Box::new(reply)))
                })+
            }
        }
    };
}

handlers! {
    ListBoards => boards::list,
    CreateBoard => boards::create,
    EditBoard => boards::edit,
    DeleteBoard => boards::delete,

    ListCards => list::cards,
    CreateCard => cards::create,
    ShowCard => cards::show,
    EditCard => edit::edit,
    SetFlags => edit::edit,
    SetProject => edit::edit,
    Assign => edit::assign,
    AddComment => comments::add,
    Link => links::link,
    Unlink => links::unlink,
    DeleteCard => cards::delete,

    Move => moves::move_to,
    Promote => moves::promote,
    Schedule => moves::schedule,
    Block => moves::block,
    Unblock => moves::unblock,
    Answer => answer::answer,
    Confirm => answer::confirm,
    Snooze => notify::snooze,
    Release => moves::release,
    Archive => moves::archive,
    Unarchive => moves::unarchive,

    Approve => gates::approve,
    Reject => gates::reject,
    Waive => gates::waive,
    GiveVerdict => review::verdict,
    Redo => review::redo,

    RunPipeline => pipelines::run,
    ListRoutines => routines::list,
    AddRoutine => routines::add,
    RemoveRoutine => routines::remove,
    Submit => planning::submit,
    RequestPlan => planning::request_plan,
    SubmitPlan => planning::submit_plan,

    Claim => claim::claim,
    Heartbeat => finish::heartbeat,
    Finish => finish::finish,
    GetContext => context::get,
    Reclaim => moves::reclaim,
    LaneBeat => lanes::beat,
    ShowRun => lanes::show_run,
    RenewRun => lanes::renew,
    ReportExit => lanes::report_exit,
    ReadLog => logs::read,
    PruneLogs => logs::prune,

    Attach => attachments::attach,
    ListAttachments => attachments::list,
    GetAttachment => attachments::get,
    RemoveAttachment => attachments::remove,

    Explain => explain::explain,
    GetStatus => status::status,
    GetStats => list::stats,
    GetMetrics => metrics::measure,
    GetSpend => money::spend,
    ListPauses => money::pauses,
    ResumeProvider => money::resume,
    ListEvents => events::list,
    ListVerifications => list::verifications,

    WhoAmI => roster::who_am_i,
    Invite => crate::sessions::invite,
    ListColumns => columns::list,
    GetActivity => activity::get,
    ListFlows => flows::list,
    GetFlow => flows::get,

    ListMembers => roster::list,
    AddMember => roster::add,
    EditMember => roster::edit,
    ListTokens => tokens::list,
    CreateToken => tokens::create,
    RevokeToken => tokens::revoke,

    ListSubscriptions => notify::list,
    Subscribe => notify::subscribe,
    Unsubscribe => notify::unsubscribe,
    Pair => notify::pair,
    Audit => audit::audit,

    Import => import::import,
}

/// Applies one field of an edit: nothing leaves it as it is, and empty text clears it.
fn set(field: &mut Option<String>, typed: Option<String>) {
    if typed.is_some() {
        *field = text::filled(typed);
    }
}

/// Like [`set`], for a field that holds a name.
fn set_name(field: &mut Option<String>, what: &str, typed: Option<String>) -> Result<()> {
    if typed.is_some() {
        *field = text::filled(typed).map(|name| andon_core::limits::name(what, &name)).transpose()?;
    }
    Ok(())
}

fn comma_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
