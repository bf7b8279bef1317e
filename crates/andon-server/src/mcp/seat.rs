//! Who is using the tools, and on which card.

use std::path::PathBuf;

use andon_client::Client;
use andon_core::authority::Credential;
use andon_core::member::DISPATCH;
use andon_core::request::{AddMember, ShowCard, ShowRun, WhoAmI};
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
    /// The seat of whoever `client` acts as.
    pub async fn take(client: Client) -> Result<Self> {
        let me = client.call(WhoAmI {}).await?;
        let seat = Self { client, role: Role::Member, run: None, card: None, board: None, workspace: None };
        let Some(run_id) = me.run_id else {
            return if me.member.human { Err(not_for_a_person()) } else { Ok(seat) };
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
        let client = Client::local(store.clone(), credential);
        match Self::take(client.clone()).await {
            Err(error) if error.kind == ErrorKind::Forbidden && enrol_assistant(&client).await => {
                Self::take(Client::local(store, Credential::Local(Some(ASSISTANT.into())))).await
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

fn not_for_a_person() -> Error {
    Error::forbidden("the tools act as an agent, never with a person's authority")
        .hint("Add one with `andon member add NAME`, and name it: `andon mcp --agent NAME`, or ANDON_AGENT.")
        .hint("For a server, use the agent's token, from `andon token create NAME`, in place of yours.")
}
