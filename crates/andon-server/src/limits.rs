//! What all callers together may take of the server. It is a layer, so it holds for every route:
//! any answer that is an event stream counts as a stream, and any 401 to a secret as a failed sign-in.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use andon_client::wire;
use andon_core::authority::Credential;
use andon_core::request::Route;
use andon_core::{Error, Result};
use andon_store::Store;
use axum::body::{Body, HttpBody};
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MOST_STREAMS: usize = 2_000;
/// A body up to this size needs no share of [`BODY_MEMORY`].
pub(crate) const SMALL_BODY: usize = 64 * 1024;
const BODY_MEMORY: usize = 192 * 1024 * 1024;
const BODY_PATIENCE: Duration = Duration::from_secs(120);
const MOST_FAILURES: usize = 20;
const FAILURE_WINDOW: Duration = Duration::from_secs(60);
const MOST_ADDRESSES: usize = 10_000;

pub(crate) struct Limits {
    store: Store,
    streams: Arc<Semaphore>,
    body_memory: Arc<Semaphore>,
    failures: Mutex<Failures>,
    /// Tokens from addresses that fail a lot are tried one at a time, which leaves the store to the others.
    suspects: tokio::sync::Mutex<()>,
}

struct Failures {
    since: Instant,
    /// A hash of each wrong guess.
    by_address: HashMap<IpAddr, HashSet<u64>>,
}

pub(crate) async fn check(
    State(limits): State<Arc<Limits>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let token = wire::bearer(request.headers()).ok();
    let guess = token.clone().or_else(|| browsers_guess(&request));
    let is_suspect = limits.failures().are_too_many(peer.ip());
    let mut response = match limits.screen(token.as_ref().filter(|_| is_suspect)).await {
        Ok(()) => limits.answer(request, next).await,
        Err(refusal) => wire::refuse(refusal),
    };
    if let Some(guess) = guess.filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
        limits.failures().add(peer.ip(), &guess);
        if is_suspect {
            *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(FAILURE_WINDOW.as_secs()));
        }
    }
    response
}

/// A request with no secret in it guesses nothing.
fn browsers_guess(request: &Request) -> Option<String> {
    let code = request.uri().query().filter(|_| request.uri().path() == "/sign-in");
    let cookie =
        || Some(String::from_utf8_lossy(request.headers().get(header::COOKIE)?.as_bytes()).into_owned());
    code.map(str::to_owned).or_else(cookie)
}

impl Limits {
    pub fn new(store: Store) -> Arc<Self> {
        Arc::new(Self {
            store,
            streams: Arc::new(Semaphore::new(MOST_STREAMS)),
            body_memory: Arc::new(Semaphore::new(BODY_MEMORY)),
            failures: Mutex::new(Failures { since: Instant::now(), by_address: HashMap::new() }),
            suspects: Default::default(),
        })
    }

    fn failures(&self) -> MutexGuard<'_, Failures> {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        if failures.since.elapsed() >= FAILURE_WINDOW {
            *failures = Failures { since: Instant::now(), by_address: HashMap::new() };
        }
        failures
    }

    /// A good token always passes, since many callers may share the address of one proxy.
    async fn screen(&self, token: Option<&String>) -> Result<()> {
        let Some(token) = token else { return Ok(()) };
        let _turn = self.suspects.lock().await;
        // The route that lets most through: a run that has ended may still report.
        self.store.authenticate(Credential::Token(token.clone()), Route::Finish).await
    }

    async fn answer(&self, request: Request, next: Next) -> Response {
        // The memory is in use until the answer is made, long after the body has been read.
        let shares = Arc::new(Mutex::new(None));
        let response = next.run(request.map(|body| self.meter(body, shares.clone()))).await;
        if response.headers().get(header::CONTENT_TYPE).is_none_or(|kind| kind != "text/event-stream") {
            return response;
        }
        match self.streams.clone().try_acquire_owned() {
            Ok(place) => {
                response.map(|body| Body::from_stream(body.into_data_stream().inspect(move |_| _ = &place)))
            }
            Err(_) => wire::refuse(
                Error::unavailable(format!(
                    "this server has {MOST_STREAMS} streams open, which is its limit"
                ))
                .hint("Try again later, or use another server."),
            ),
        }
    }

    /// Counts bytes as they arrive, so that announcing a large body reserves nothing.
    fn meter(&self, body: Body, shares: Arc<Mutex<Option<OwnedSemaphorePermit>>>) -> Body {
        if body.is_end_stream() {
            return body;
        }
        let (memory, mut size) = (self.body_memory.clone(), 0);
        let deadline = tokio::time::Instant::now() + BODY_PATIENCE;
        let pieces = futures_util::stream::unfold(body.into_data_stream(), move |mut pieces| async move {
            let piece = match tokio::time::timeout_at(deadline, pieces.next()).await {
                Ok(piece) => piece?.map_err(|error| Error::invalid(format!("the body broke off: {error}"))),
                Err(_) => Err(Error::unavailable("the body took too long to arrive").hint("Try again.")),
            };
            Some((piece, pieces))
        });
        Body::from_stream(pieces.map(move |piece| {
            let piece = piece?;
            size += piece.len();
            if size > SMALL_BODY {
                take_share(&memory, piece.len(), &shares)?;
            }
            Result::<_>::Ok(piece)
        }))
    }
}

fn take_share(
    memory: &Arc<Semaphore>,
    bytes: usize,
    shares: &Mutex<Option<OwnedSemaphorePermit>>,
) -> Result<()> {
    let share = memory.clone().try_acquire_many_owned(bytes as u32);
    let share = share
        .map_err(|_| Error::unavailable("the server is busy with other large requests").hint("Try again."))?;
    match &mut *shares.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(earlier) => earlier.merge(share),
        none => *none = Some(share),
    }
    Ok(())
}

impl Failures {
    fn are_too_many(&self, address: IpAddr) -> bool {
        let is_full = self.by_address.len() >= MOST_ADDRESSES;
        self.by_address.get(&address).map_or(is_full, |guesses| guesses.len() >= MOST_FAILURES)
    }

    /// The same secret again is no new guess. It is more likely a program whose token was revoked.
    fn add(&mut self, address: IpAddr, guess: &str) {
        if !self.are_too_many(address) {
            let guesses = self.by_address.entry(address).or_default();
            guesses.insert(guesses.hasher().hash_one(guess));
        }
    }
}
