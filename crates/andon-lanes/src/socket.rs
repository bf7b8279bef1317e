//! A run's private socket. It speaks the board's HTTP API and forwards with the run's token, so a
//! worker needs no network and no access to the store.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use andon_client::{Client, wire};
use andon_core::error::Attempt;
use andon_core::request::Route;
use andon_core::{Error, Result};
use axum::extract::{Request, State};
use axum::response::Response;
use tokio::net::UnixListener;
use tokio::task::AbortHandle;

pub(crate) struct Socket {
    door: Arc<Door>,
    server: AbortHandle,
}

struct Door {
    client: Client,
    token: String,
    /// The requests that may end the run and have not been refused. One is counted before it is
    /// forwarded, since the lane may hear that the run has ended before the reply is back.
    closings: AtomicUsize,
}

impl Socket {
    pub fn listen(path: &Path, client: &Client, token: &str) -> Result<Self> {
        let listener = UnixListener::bind(path).trying(format_args!("listen on {}", path.display()))?;
        let door = Arc::new(Door {
            client: client.with_token(token.to_owned()),
            token: token.to_owned(),
            closings: 0.into(),
        });
        let router = axum::Router::new().fallback(answer).with_state(door.clone());
        Ok(Self { door, server: tokio::spawn(axum::serve(listener, router).into_future()).abort_handle() })
    }

    pub fn worker_closed_its_card(&self) -> bool {
        self.door.closings.load(Ordering::SeqCst) > 0
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(State(door): State<Arc<Door>>, request: Request) -> Response {
    forward(&door, request).await.unwrap_or_else(wire::refuse)
}

async fn forward(door: &Door, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    if wire::bearer(&head.headers)? != door.token {
        return Err(Error::unauthenticated("this socket takes only the token of its own run")
            .hint("Leave ANDON_TOKEN as the lane set it."));
    }
    let request = wire::Target::of(&head)?.read(&head, body).await?;
    let route = request.route();
    let closes = usize::from(matches!(route, Route::Finish | Route::Block | Route::Move | Route::Schedule));
    door.closings.fetch_add(closes, Ordering::SeqCst);
    let reply = door
        .client
        .send(request)
        .await
        .inspect_err(|_| _ = door.closings.fetch_sub(closes, Ordering::SeqCst))?;
    Ok(wire::respond(route, reply))
}
