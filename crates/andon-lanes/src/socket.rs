//! A run's private socket. It speaks the board's HTTP API and forwards with the run's token, so a
//! worker needs no network and no access to the store.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use andon_client::{Client, wire};
use andon_core::card::card_id;
use andon_core::error::Attempt;
use andon_core::request::{Claimed, Effect, Finish, Operation, Reference, Reply, Request, Route, ShowCard};
use andon_core::run::{Outcome, Purpose};
use andon_core::{Error, ErrorKind, Result};
use axum::extract::State;
use axum::response::Response;
use tokio::net::UnixListener;
use tokio::sync::RwLock;
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use crate::job::Job;
use crate::proof;
use crate::unsent::{self, closes};
use crate::workspace::Workspace;

pub(crate) struct Socket {
    door: Arc<Door>,
    server: AbortHandle,
}

struct Door {
    job: Arc<Job>,
    workspace: Arc<Workspace>,
    /// The board, as the run.
    client: Client,
    closed: CancellationToken,
    /// Shared by the requests to close the card that are under way.
    closing: RwLock<()>,
}

impl Socket {
    pub fn listen(path: &Path, job: Arc<Job>, workspace: Arc<Workspace>) -> Result<Self> {
        let listener = UnixListener::bind(path).trying(format_args!("listen on {}", path.display()))?;
        let client = job.lane.client.with_token(job.claimed.token.clone());
        let door = Arc::new(Door {
            job,
            workspace,
            client,
            closed: CancellationToken::new(),
            closing: RwLock::default(),
        });
        let router = axum::Router::new().fallback(answer).with_state(door.clone());
        Ok(Self { door, server: tokio::spawn(axum::serve(listener, router).into_future()).abort_handle() })
    }

    /// Stops any check, and waits until its processes are gone too.
    pub async fn close(self) {
        self.door.closed.cancel();
        drop(self.door.closing.write().await);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(State(door): State<Arc<Door>>, request: axum::extract::Request) -> Response {
    receive(door, request).await.unwrap_or_else(wire::refuse)
}

async fn receive(door: Arc<Door>, request: axum::extract::Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    if !wire::bearer(&head.headers).is_ok_and(|token| token == door.job.claimed.token) {
        return Err(Error::unauthenticated("this socket takes only the token of its own run").hint(
            match door.job.runtime {
                Some(_) => "An agent's shell does not get it. Use the kanban_* tools.",
                None => "Leave ANDON_TOKEN as the lane set it.",
            },
        ));
    }
    let request = wire::Target::of(&head)?.read(&head, body).await?;
    let (route, job) = (request.route(), door.job.clone());
    let reply = match request {
        // In a task of its own, so that a check is seen to its end even if the worker hangs up.
        request if closes(route) => {
            tokio::spawn(door.close_card(request)).await.trying("close the card")??
        }
        request if route.effect() == Effect::Read => door.insist(&door.client, request).await?,
        request => door.client.send(request).await?,
    };
    if route.effect() != Effect::Read && !matches!(route, Route::Heartbeat | Route::GetContext) {
        job.activity.note_progress();
    }
    Ok(wire::respond(route, reply))
}

impl Door {
    /// The worker waits out a cut network, for as long as its lane lets it run.
    async fn insist(&self, client: &Client, request: Request) -> Result<Reply> {
        let reply = self.closed.run_until_cancelled(unsent::insist(client, request)).await;
        reply.unwrap_or_else(|| Err(Error::unavailable("the run has been stopped")))
    }

    async fn close_card(self: Arc<Self>, mut request: Request) -> Result<Reply> {
        if let Request::Finish(finish) = &mut request {
            finish.checked = false;
        }
        let _closing = self.closing.read().await;
        let kept = self.job.keep(&request).await;
        let reply = match request {
            Request::Finish(finish) => self.finish(*finish).await,
            request => self.forward(&self.client, request).await,
        };
        // A refusal is settled only if the worker is there to hear it.
        if reply.is_ok() || !self.closed.is_cancelled() {
            kept.settle();
        }
        reply
    }

    async fn forward(&self, client: &Client, closing: Request) -> Result<Reply> {
        let closings = &self.job.activity.closings;
        closings.fetch_add(1, Ordering::SeqCst);
        self.insist(client, closing).await.inspect_err(|_| _ = closings.fetch_sub(1, Ordering::SeqCst))
    }

    /// The report first goes as it is. So the board refuses a late or faulty one before any check is
    /// run for it, and a card that has no checks costs one request.
    async fn finish(&self, finish: Finish) -> Result<Reply> {
        let refusal = match self.forward(&self.client, finish.clone().into_request()).await {
            Err(error) if error.kind == ErrorKind::Forbidden && self.delivers_own_work(&finish) => error,
            reply => return reply,
        };
        let _turn = self.job.activity.proving.lock().await;
        let read_card = async || {
            let shown = self.insist(&self.client, ShowCard { id: finish.id.clone() }.into_request()).await;
            shown.map(|shown| ShowCard::from_reply(shown).card)
        };
        let card = read_card().await?;
        if !card.is_checked() {
            return Err(refusal);
        }
        let proof = proof::prove(&self.job, &self.workspace, &card, &self.client, &self.closed).await;
        // The worker has been waiting all this while.
        self.job.activity.note_progress();
        proof?;
        let now = read_card().await?;
        if (now.check, now.outputs) != (card.check, card.outputs) {
            return Err(Error::conflict(format!("the checks of {} were changed while they ran", card.id))
                .hint("Read the card, and finish again."));
        }
        let run_id = Some(Reference::Number(self.job.claimed.run.id));
        self.forward(&self.job.lane.client, Finish { checked: true, run_id, ..finish }.into_request()).await
    }

    fn delivers_own_work(&self, finish: &Finish) -> bool {
        let Claimed { card, run, .. } = &self.job.claimed;
        run.purpose == Purpose::Work
            && finish.outcome.is_some_and(Outcome::delivers)
            && card_id(&finish.id).is_ok_and(|id| id == card.id)
            && finish.run_id.as_ref().and_then(Reference::number).is_none_or(|named| named == run.id)
    }
}
