//! Listing and counting.

use std::cmp::Reverse;

use andon_core::budget::Spend;
use andon_core::card::{Card, Kind, Status};
use andon_core::error::Attempt;
use andon_core::request::{GetSpend, GetStats, ListCards, ListMembers, ListVerifications};
use andon_core::{Period, Result};
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::json;

use crate::render;
use crate::session::Session;

const TABLE_ROWS: usize = 200;
const PAGE: usize = 1_000;

/// List open cards, highest priority first and then oldest
#[derive(Args)]
#[command(after_help = "Example: andon list --status ready,blocked --q \"vault token\"")]
pub struct List {
    /// Only these statuses
    #[arg(long, value_name = "STATUS,STATUS", value_delimiter = ',')]
    status: Vec<Status>,
    /// Include done and archived cards
    #[arg(long, visible_alias = "archived")]
    all: bool,
    /// Look on every board, even if you have switched to one
    #[arg(long)]
    all_boards: bool,
    /// Search titles and bodies for these words
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    q: Option<String>,
    /// Only this agent's, or "none" for those with no assignee
    #[arg(long, value_name = "NAME")]
    assignee: Option<String>,
    /// Only yours: assigned to you as an agent, or owned by you as a person
    #[arg(long)]
    mine: bool,
    /// Only this tenant's
    #[arg(long)]
    tenant: Option<String>,
    /// Only this project's
    #[arg(long)]
    project: Option<String>,
    /// Only this feature's
    #[arg(long)]
    feature: Option<String>,
    /// Only this kind
    #[arg(long)]
    kind: Option<Kind>,
    /// Only those that this Hermes session filed
    #[arg(long)]
    session: Option<String>,
    /// Only this workflow's
    #[arg(long, value_name = "NAME")]
    workflow_template_id: Option<String>,
    /// Only this step of a workflow
    #[arg(long, value_name = "KEY")]
    step_key: Option<String>,
    /// Another order
    #[arg(long, value_name = "ORDER")]
    sort: Option<Order>,
    /// At most this many; 0 for all [default: 200 in a table, all in JSON]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    Priority,
    PriorityDesc,
    Created,
    CreatedDesc,
    Status,
    Assignee,
    Title,
    Updated,
}

impl Order {
    fn sort(self, cards: &mut [Card]) {
        match self {
            Self::Priority => {}
            Self::PriorityDesc => cards.sort_by_key(|card| card.priority),
            Self::Created => cards.sort_by_key(|card| card.created_at),
            Self::CreatedDesc => cards.sort_by_key(|card| Reverse(card.created_at)),
            Self::Status => cards.sort_by_key(|card| card.status),
            Self::Assignee => cards.sort_by(|a, b| a.assignee.cmp(&b.assignee)),
            Self::Title => cards.sort_by_cached_key(|card| card.title.to_lowercase()),
            Self::Updated => cards.sort_by_key(|card| Reverse(card.updated_at)),
        }
    }
}

impl List {
    /// Hermes lists done cards too.
    pub fn with_done(mut self) -> Self {
        if self.status.is_empty() && !self.all {
            self.status = Status::open().chain([Status::Done]).collect();
        }
        self
    }

    pub async fn run(self, session: &Session) -> Result<()> {
        self.run_as(session, |card| card).await
    }

    /// Lists the cards, each in the given shape if it is as JSON.
    pub async fn run_as<T: Serialize>(self, session: &Session, shape: impl Fn(Card) -> T) -> Result<()> {
        let most = self
            .limit
            .or((!session.json).then_some(TABLE_ROWS))
            .filter(|limit| *limit > 0)
            .unwrap_or(usize::MAX);
        let (order, mut pages) = (self.sort, Pages { session, next: Some(self.request(session)) });
        if session.json && order.is_none() {
            return stream_json(pages, most, shape).await;
        }
        // One more than is shown tells whether there are more.
        let wanted = if order.is_some() { usize::MAX } else { most.saturating_add(1) };
        let mut cards = Vec::new();
        while let Some(page) = pages.next(wanted - cards.len()).await? {
            cards.extend(page);
        }
        order.iter().for_each(|order| order.sort(&mut cards));
        let has_more = cards.len() > most;
        cards.truncate(most);
        match session.json {
            true => render::print_json(&Vec::from_iter(cards.into_iter().map(shape)))?,
            false => render::print(&render::card::list(&cards))?,
        }
        if has_more {
            render::note("There are more; --limit 0 lists them all.");
        }
        Ok(())
    }

    fn request(self, session: &Session) -> ListCards {
        let statuses = match (self.status, self.all) {
            (named, _) if !named.is_empty() => named,
            (_, true) => Status::ALL.to_vec(),
            (_, false) => Status::open().collect(),
        };
        ListCards {
            board: session.board().filter(|_| !self.all_boards),
            status: Some(Status::list(&statuses)),
            assignee: self.assignee,
            mine: self.mine,
            tenant: self.tenant,
            project: self.project,
            feature: self.feature,
            kind: self.kind,
            session: self.session,
            graph: self.workflow_template_id,
            node: self.step_key,
            q: self.q,
            done_days: Some(0),
            ..ListCards::default()
        }
    }
}

struct Pages<'a> {
    session: &'a Session,
    next: Option<ListCards>,
}

impl Pages<'_> {
    async fn next(&mut self, most: usize) -> Result<Option<Vec<Card>>> {
        let Some(request) = self.next.take().filter(|_| most > 0) else { return Ok(None) };
        let limit = Some(most.min(PAGE) as i64);
        let page = self.session.call(ListCards { limit, ..request.clone() }).await?;
        page.damaged.iter().for_each(|fault| render::note(&format!("warning: {fault}")));
        self.next = page.next.map(|after| ListCards { after: Some(after), ..request });
        Ok(Some(page.cards))
    }
}

/// Prints a page at a time, one card a line, so that memory does not grow with the board.
async fn stream_json<T: Serialize>(
    mut pages: Pages<'_>,
    most: usize,
    shape: impl Fn(Card) -> T,
) -> Result<()> {
    let (mut printed, mut json, mut next) = (0, Vec::new(), pages.next(most).await?);
    while let Some(page) = next {
        let left = most - printed - page.len();
        let print = async {
            // Lets the request for the next page go out, so that it is read while this one is printed.
            tokio::task::yield_now().await;
            json.clear();
            for card in page {
                json.extend(if printed == 0 { b"[\n" } else { b",\n" });
                serde_json::to_writer(&mut json, &shape(card)).trying("write JSON")?;
                printed += 1;
            }
            render::write_out(&json)
        };
        let (read, written) = tokio::join!(pages.next(left), print);
        next = written.and(read)?;
    }
    render::write_out(if printed == 0 { b"[]\n" } else { b"\n]\n" })
}

fn counts(by_status: &std::collections::BTreeMap<Status, i64>) -> String {
    Vec::from_iter(by_status.iter().map(|(status, count)| format!("{count} {status}"))).join(", ")
}

fn spend_table(what: &str, spends: &std::collections::BTreeMap<String, Spend>) -> String {
    let row = |(name, spend): (&String, &Spend)| {
        let cost = match (spend.cost_usd, spend.runs_of_unknown_cost) {
            (None, _) => "unknown".to_owned(),
            (Some(cost), 0) => cost.to_string(),
            (Some(cost), unknown) => format!("{cost}, and {unknown} unknown"),
        };
        [
            name.clone(),
            spend.runs.to_string(),
            Period::seconds(spend.seconds).rough().to_string(),
            render::or_dash(spend.tokens),
            cost,
        ]
    };
    render::table([what, "RUNS", "TIME", "TOKENS", "COST"], spends.iter().map(row), "")
}

/// Count cards, and sum what their runs have cost
#[derive(Args)]
#[command(after_help = "Example: andon stats --board shop")]
pub struct Stats {
    /// How far back to sum the cost [default: 30]
    #[arg(long, value_name = "N")]
    days: Option<i64>,
}

impl Stats {
    pub async fn run(self, session: &Session) -> Result<()> {
        let stats = session.call(GetStats { board: session.board() }).await?;
        let spend = session.call(GetSpend { board: session.board(), days: self.days }).await?;
        let mut both = json!(stats);
        both["spend"] = json!(spend);
        session.show(&both, || {
            let by_status =
                stats.by_status.iter().map(|(status, count)| [status.to_string(), count.to_string()]);
            let by_assignee = stats.by_assignee.iter().map(|(name, open)| [name.clone(), counts(open)]);
            let oldest = stats
                .oldest_ready_age_seconds
                .map(|age| format!("The oldest ready card has waited {}.", Period::seconds(age).rough()));
            let parts = [
                render::table(["STATUS", "CARDS"], by_status, "No cards."),
                render::table(["ASSIGNEE", "OPEN"], by_assignee, ""),
                oldest.unwrap_or_default(),
                spend_table("BOARD", &spend.by_board),
                spend_table("AGENT", &spend.by_agent),
                spend_table("CARD", &spend.by_card),
            ];
            Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
        })
    }
}

/// List the agents, each with its open cards
#[derive(Args)]
#[command(after_help = "Example: andon assignees")]
pub struct Assignees {}

impl Assignees {
    pub async fn run(self, session: &Session) -> Result<()> {
        let mut open = session.call(GetStats { board: session.board() }).await?.by_assignee;
        let agents = session.call(ListMembers {}).await?.members.into_iter().filter(|member| !member.human);
        let agents =
            Vec::from_iter(agents.map(|agent| (open.remove(&agent.name).unwrap_or_default(), agent.name)));
        session.show(
            &Vec::from_iter(agents.iter().map(|(open, name)| json!({"name": name, "counts": open}))),
            || {
                render::table(
                    ["AGENT", "OPEN"],
                    agents.iter().map(|(open, name)| [name.clone(), counts(open)]),
                    "No agents.",
                )
            },
        )
    }
}

/// List the checks that `finish --verify` recorded, newest first
#[derive(Args)]
#[command(after_help = "Example: andon verifications --feature checkout")]
pub struct Verifications {
    /// Only this project's
    #[arg(long)]
    project: Option<String>,
    /// Only this feature's
    #[arg(long)]
    feature: Option<String>,
    /// At most this many, up to 2,000 [default: 500]
    #[arg(long, value_name = "N")]
    limit: Option<i64>,
}

impl Verifications {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { project, feature, limit } = self;
        let checks = session
            .call(ListVerifications { board: session.board(), project, feature, limit })
            .await?
            .verifications;
        session.show(&checks, || render::card::verifications(&checks, "No verifications."))
    }
}
