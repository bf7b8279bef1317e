//! The table of commands. Each one's arguments and help are beside its code, in `commands`.

use std::ffi::OsString;

use andon_core::Result;
use clap::{Args, FromArgMatches, Parser, Subcommand};

use crate::commands::*;
use crate::session::Session;

const FIRST_STEPS: &str = "First steps:
  andon demo                        see it work, with nothing to set up
  andon init                        make a board, and the settings that name your agents
  andon serve                       run the agents, the reminders and the page
  andon create \"Title\" --to AGENT   give an agent a card
  andon status                      see what needs you

`andon COMMAND --help` has each command's options and an example.";

/// A kanban board for fleets of AI agents, on which no card stays silently stuck.
#[derive(Parser)]
#[command(name = "andon", version, after_help = FIRST_STEPS)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct Options {
    /// The board to work on [default: ANDON_BOARD, or the one that you switched to]
    #[arg(long, global = true, value_name = "SLUG", help_heading = "Options for every command")]
    pub board: Option<String>,
    /// Print JSON, and nothing else
    #[arg(long, global = true, help_heading = "Options for every command")]
    pub json: bool,
}

impl Cli {
    /// Building every command takes a fifth of a short one's time, so the named one is first tried alone.
    pub fn read(arguments: &[OsString]) -> Self {
        let alone = || {
            let named = Command::named(arguments.get(1)?.to_str()?)?;
            let andon = Options::augment_args(clap::Command::new("andon")).subcommand(named);
            Self::from_arg_matches(&andon.try_get_matches_from(arguments).ok()?).ok()
        };
        alone().unwrap_or_else(|| Self::parse_from(arguments))
    }
}

macro_rules! commands {
    ($($(#[$meta:meta])* $name:ident($arguments:ty),)+) => {
        #[derive(Subcommand)]
        pub enum Command {
            $($(#[$meta])* $name(Box<$arguments>),)+
        }

        impl Command {
            /// Nothing for an alias, or for a name of several words.
            fn named(verb: &str) -> Option<clap::Command> {
                $(if verb.eq_ignore_ascii_case(stringify!($name)) {
                    return Some(<$arguments>::augment_args(clap::Command::new(&*verb.to_owned().leak())));
                })+
                None
            }

            pub async fn run(self, session: &Session) -> Result<()> {
                match self {
                    $(Self::$name(arguments) => Box::pin(arguments.run(session)).await,)+
                }
            }
        }
    };
}

commands! {
    Demo(demo::Demo),
    Init(init::Init),
    #[command(alias = "daemon")]
    Serve(serve::Serve),
    Lane(lane::RunLane),
    Dispatch(lane::Dispatch),
    Unit(unit::Unit),

    Open(open::Open),
    Status(explain::Status),
    Explain(explain::Explain),
    #[command(alias = "diag")]
    Diagnostics(explain::Diagnostics),
    Answer(answer::Answer),
    Done(answer::Done),
    Approve(gates::Approve),
    Reject(gates::Reject),
    Waive(gates::Waive),
    Snooze(notify::Snooze),
    Release(notify::Release),
    Doctor(doctor::Doctor),

    Create(create::Create),
    #[command(alias = "ls")]
    List(list::List),
    Show(show::Show),
    Edit(edit::Edit),
    Comment(edit::Comment),
    #[command(alias = "reassign")]
    Assign(edit::Assign),
    Link(links::Link),
    Unlink(links::Unlink),

    Pipeline(pipeline::Pipeline),
    Swarm(swarm::Swarm),
    #[command(alias = "routines")]
    Routine(routine::Routine),
    Submit(planning::Submit),
    Specify(planning::Specify),
    Decompose(planning::Decompose),

    Move(moves::Move),
    Promote(moves::Promote),
    Schedule(moves::Schedule),
    Block(moves::Block),
    Unblock(moves::Unblock),
    Archive(moves::Archive),
    Unarchive(moves::Unarchive),

    Claim(work::Claim),
    Context(show::Context),
    Heartbeat(work::Heartbeat),
    Finish(work::Finish),
    Complete(work::Complete),
    RequestReview(gates::RequestReview),
    Verdict(gates::GiveAVerdict),
    RequestChanges(gates::RequestChanges),
    Redo(gates::Redo),
    Plan(planning::Plan),
    Reclaim(work::Reclaim),

    Runs(show::Runs),
    Log(show::Log),
    Watch(watch::Watch),
    Tail(watch::Tail),
    Stats(list::Stats),
    Quota(quota::Quota),
    Held(quota::Held),
    Assignees(list::Assignees),
    Verifications(list::Verifications),

    Attach(files::Attach),
    Attachments(files::Attachments),
    AttachGet(files::AttachGet),
    AttachRm(files::AttachRm),

    Pair(notify::Pair),
    NotifySubscribe(notify::Subscribe),
    NotifyList(notify::List),
    NotifyUnsubscribe(notify::Unsubscribe),

    Boards(boards::Boards),
    BoardStatus(boards::SetStatus),
    #[command(alias = "members")]
    Member(roster::Member),
    #[command(alias = "tokens")]
    Token(roster::Token),
    Backup(backup::Backup),
    Restore(backup::Restore),
    Import(import::Import),
    Mcp(mcp::Mcp),
    Kanban(kanban::Kanban),
    Hermes(hermes::Hermes),
    Gc(gc::Gc),
    Completions(shell::Completions),
    Man(shell::Man),
}

impl Command {
    pub fn is_service(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Lane(_))
            || matches!(self, Self::Hermes(hermes) if hermes.is_service())
    }
}
