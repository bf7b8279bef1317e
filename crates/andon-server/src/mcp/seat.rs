//! Who is using the tools, and on which card.

use std::path::PathBuf;

use andon_client::Client;
use andon_core::authority::Credential;
use andon_core::member::DISPATCH;
use andon_core::request::{AddMember, ListTokens, ShowCard, ShowRun};
use andon_core::run::Purpose;
use andon_core::{Error, ErrorKind, Result, card, text};
use andon_store::Store;

const ASSISTANT: &str = "assistant";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Worker,
    /// A worker on a card whose work is to review its parents.
    Critic,
    Reviewer,
    Planner,
    /// An agent with no run's token, which finds and claims its own cards.
    Member,
}

/// An agent's place at the board. There is none for a person.
#[derive(Clone)]
pub struct Seat {
    pub(super) client: Client,
    pub(super) role: Role,
    pub(super) run: Option<i64>,
    /// The card of a call that names none.
    pub card: Option<String>,
    pub board: Option<String>,
    /// The folder from which artifacts may be read. Without one, no path is ever opened.
    pub workspace: Option<PathBuf>,
}

impl Seat {
    /// `token` is the one that `client` presents, if any.
    pub async fn take(client: Client, token: Option<&str>) -> Result<Self> {
        let seat = Self { client, role: Role::Member, run: None, card: None, board: None, workspace: None };
        let Some(run_id) = token.and_then(run_of) else {
            return refuse_a_person(&seat.client).await.map(|()| seat);
        };
        let run = seat.client.call(ShowRun { run_id, wait: None }).await?.run;
        let card = seat.client.call(ShowCard { id: run.card_id }).await?.card;
        let role = match run.purpose {
            Purpose::Work if card.kind == card::Kind::Review => Role::Critic,
            Purpose::Work => Role::Worker,
            Purpose::Review => Role::Reviewer,
            Purpose::Specify | Purpose::Decompose => Role::Planner,
        };
        Ok(Self { role, run: Some(run_id), card: Some(card.id), board: Some(card.board_slug), ..seat })
    }

    /// A seat at the store itself. The default owner is given that of the agent `assistant`.
    pub async fn at_store(store: Store, credential: Credential) -> Result<Self> {
        let token = match &credential {
            Credential::Token(token) => Some(token.clone()),
            Credential::Local(_) | Credential::Session { .. } => None,
        };
        let client = Client::local(store.clone(), credential);
        match Self::take(client.clone(), token.as_deref()).await {
            Err(error) if error.kind == ErrorKind::Forbidden && enrol_assistant(&client).await => {
                Self::take(Client::local(store, Credential::Local(Some(ASSISTANT.into()))), None).await
            }
            seat => seat,
        }
    }

    pub(super) fn card(&self, named: Option<String>) -> Result<String> {
        let id = text::filled(named).or_else(|| self.card.clone()).ok_or_else(|| {
            Error::invalid("task_id is missing, and you have no card of your own")
                .hint("Name the card; kanban_list shows them.")
        })?;
        card::card_id(&id)
    }
}

/// Only the default owner may add a member, so anyone else gets no further, whether it exists or not.
async fn enrol_assistant(client: &Client) -> bool {
    let assistant = AddMember {
        name: ASSISTANT.into(),
        description: Some("The owner's interactive agent. It takes no cards unasked.".into()),
        capabilities: vec![DISPATCH.into()],
        ..AddMember::default()
    };
    client.call(assistant).await.map_or_else(|error| error.kind == ErrorKind::Conflict, |_| true)
}

fn run_of(token: &str) -> Option<i64> {
    token.strip_prefix("run_")?.split_once('_')?.0.parse().ok()
}

/// Asks for what every person may read and no agent may. Only the board's refusal proves an agent.
async fn refuse_a_person(client: &Client) -> Result<()> {
    match client.call(ListTokens {}).await {
        Err(error) if error.kind == ErrorKind::Forbidden => Ok(()),
        Err(error) => Err(error),
        Ok(_) => Err(Error::forbidden("the tools act as an agent, never with a person's authority")
            .hint("Add one with `andon member add NAME`, and name it: `andon mcp --agent NAME`, or ANDON_AGENT.")
            .hint("For a server, use the agent's token, from `andon token create NAME`, in place of yours.")),
    }
}
