//! What every command works with: its door, its board and its output.

use std::cell::Cell;
use std::process::ExitCode;

use andon_client::{Client, Transport};
use andon_core::authority::Credential;
use andon_core::request::{CardReply, Operation};
use andon_core::settings::Settings;
use andon_core::{Error, Result};
use andon_store::Store;
use serde::Serialize;
use tokio::sync::OnceCell;

use crate::home::{Home, variable};
use crate::render;

pub struct Session {
    pub home: Home,
    pub json: bool,
    /// The board given by `--board` or `ANDON_BOARD`.
    pub named_board: Option<String>,
    client: OnceCell<Client>,
    exit_code: Cell<u8>,
}

impl Session {
    pub fn new(board: Option<String>, json: bool) -> Result<Self> {
        let named_board = board.or_else(|| variable(&["ANDON_BOARD"]));
        Ok(Self { home: Home::find()?, json, named_board, client: OnceCell::new(), exit_code: Cell::new(0) })
    }

    pub fn board(&self) -> Option<String> {
        self.named_board.clone().or_else(|| self.home.current_board())
    }

    pub fn server_url(&self) -> Option<String> {
        variable(&["ANDON_URL", "BOARD_URL"])
    }

    /// Whom the environment says that this command acts as.
    pub fn credential(&self) -> Credential {
        let member = || Credential::Local(variable(&["ANDON_AGENT", "ORG_AGENT"]));
        token().map_or_else(member, Credential::Token)
    }

    /// For a command that goes round the store's rules, and so can't leave it to them to check the caller.
    pub fn refuse_other_members(&self, verb: &str) -> Result<()> {
        match self.credential() {
            Credential::Local(None) => Ok(()),
            _ => Err(Error::forbidden(format!(
                "only the default owner can run `{verb}`, and this shell acts as a member"
            ))
            .hint("Ask them. If that is you, run it without ANDON_AGENT and ANDON_TOKEN.")),
        }
    }

    pub fn refuse_remote(&self, verb: &str) -> Result<()> {
        match self.server_url() {
            Some(_) => Err(Error::invalid(format!(
                "`{verb}` works on this machine's store, and ANDON_URL names a server"
            ))
            .hint("Unset ANDON_URL.")),
            None => Ok(()),
        }
    }

    /// The environment picks the door: a server if it names one, and the store itself if not.
    pub async fn client(&self) -> Result<&Client> {
        self.connect(|| self.home.settings()).await
    }

    /// `settings` are used only by the first call, and only at the store itself.
    pub async fn connect(&self, settings: impl Fn() -> Result<Settings>) -> Result<&Client> {
        let connect = async || match self.server_url() {
            Some(url) => Client::remote_by(&url, token(), &transport()),
            None => {
                let store = Store::open(self.home.location(), settings()?).await?;
                Ok(Client::local(store, self.credential()))
            }
        };
        self.client.get_or_try_init(connect).await
    }

    pub async fn call<O: Operation>(&self, operation: O) -> Result<O::Reply> {
        self.client().await?.call(operation).await
    }

    /// Prints `data` with `--json`, and the text without.
    pub fn show(&self, data: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json { render::print_json(data) } else { render::print(&text()) }
    }

    pub async fn change(&self, operation: impl Operation<Reply = CardReply>) -> Result<()> {
        let CardReply { card, message } = self.call(operation).await?;
        self.show(&card, || message)
    }

    /// Does the same to several cards. A refusal makes the command fail, but not skip the others.
    /// The JSON is an array unless there is one card.
    pub async fn for_each<T: Serialize>(
        &self,
        ids: Vec<String>,
        act: impl AsyncFn(String) -> Result<(T, String)>,
    ) -> Result<()> {
        if let [id] = &ids[..] {
            let (data, message) = act(id.clone()).await?;
            return self.show(&data, || message);
        }
        let mut done = Vec::new();
        for id in ids {
            match act(id).await {
                Ok((data, _)) if self.json => done.push(data),
                Ok((_, message)) => render::print(&message)?,
                Err(error) => {
                    render::complain(&error);
                    self.fail(1);
                }
            }
        }
        if self.json { render::print_json(&done) } else { Ok(()) }
    }

    pub async fn change_each<O: Operation<Reply = CardReply>>(
        &self,
        ids: Vec<String>,
        operation: impl Fn(String) -> O,
    ) -> Result<()> {
        self.for_each(ids, async |id| self.call(operation(id)).await.map(|reply| (reply.card, reply.message)))
            .await
    }

    /// Makes the command exit with `code`, once it has printed all that it has to.
    pub fn fail(&self, code: u8) {
        self.exit_code.set(code);
    }

    pub fn exit_code(&self) -> ExitCode {
        self.exit_code.get().into()
    }
}

fn token() -> Option<String> {
    variable(&["ANDON_TOKEN", "BOARD_TOKEN"])
}

pub fn transport() -> Transport {
    let allow_http =
        variable(&["ANDON_ALLOW_HTTP"]).is_some_and(|word| matches!(&*word, "1" | "true" | "yes"));
    Transport { ca_file: variable(&["ANDON_CA_FILE"]).map(Into::into), allow_http }
}
