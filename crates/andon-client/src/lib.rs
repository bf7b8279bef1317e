//! Sends a request through the local door or over HTTP. Callers can't tell which.

mod http;
pub mod wire;

use andon_core::Result;
use andon_core::authority::Credential;
use andon_core::request::{Operation, Reply, Request};
use andon_store::Store;
pub use andon_store::disk;
pub use http::{Transport, web_client};

#[derive(Clone)]
pub struct Client(Door);

#[derive(Clone)]
enum Door {
    Local(Store, Credential),
    Http(http::Server, Option<String>),
}

impl Client {
    pub fn local(store: Store, credential: Credential) -> Self {
        Self(Door::Local(store, credential))
    }

    /// `url` is `http://`, `https://`, or `unix:` and the path of a lane's socket.
    pub fn remote(url: &str, token: Option<String>) -> Result<Self> {
        Self::remote_by(url, token, &Transport::default())
    }

    pub fn remote_by(url: &str, token: Option<String>, transport: &Transport) -> Result<Self> {
        Ok(Self(Door::Http(http::Server::new(url, transport)?, token)))
    }

    /// The same door, as the member or run that `token` names.
    pub fn with_token(&self, token: String) -> Self {
        Self(match &self.0 {
            Door::Local(store, _) => Door::Local(store.clone(), Credential::Token(token)),
            Door::Http(server, _) => Door::Http(server.clone(), Some(token)),
        })
    }

    /// The store behind the local door, for what can't be done over HTTP.
    pub fn store(&self) -> Option<(&Store, &Credential)> {
        match &self.0 {
            Door::Local(store, credential) => Some((store, credential)),
            Door::Http(..) => None,
        }
    }

    pub async fn call<O: Operation>(&self, operation: O) -> Result<O::Reply> {
        self.send(operation.into_request()).await.map(O::from_reply)
    }

    pub async fn send(&self, request: Request) -> Result<Reply> {
        match &self.0 {
            Door::Local(store, credential) => store.send(credential, request).await,
            Door::Http(server, token) => server.send(token.as_deref(), &request).await,
        }
    }
}
