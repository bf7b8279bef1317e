//! The HTTP door. It finds the credential, parses, and renders; every rule is the store's.

mod connections;
mod guard;
mod limits;
pub mod mcp;
mod metrics;
pub mod openapi;
mod page;
pub mod shapes;
mod stream;
mod tls;

use std::path::PathBuf;
use std::sync::Arc;

use andon_client::wire;
use andon_core::Result;
use andon_core::authority::Credential;
use andon_core::error::Attempt;
use andon_core::request::Route;
use andon_store::Store;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
pub use guard::Site;
pub use page::session::sign_in_link;
use serde_json::json;
pub use tls::Tls;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
struct App {
    store: Store,
    /// Ends streams and long polls, which would otherwise hold up a shutdown.
    stop: CancellationToken,
    settings_file: Arc<std::path::Path>,
}

pub struct Options {
    /// On loopback, the names other than loopback's own that requests may use.
    pub hosts: Vec<String>,
    /// The file that the store's settings follow.
    pub settings_file: PathBuf,
    pub tls: Option<Tls>,
}

/// Serves until `stop`.
pub async fn serve(
    listener: TcpListener,
    store: Store,
    options: Options,
    stop: CancellationToken,
) -> Result<()> {
    let on_loopback = listener.local_addr().trying("listen")?.ip().is_loopback();
    let guard = guard::Guard {
        store: store.clone(),
        on_loopback,
        has_tls: options.tls.is_some(),
        hosts: options.hosts,
    };
    let limits = limits::Limits::new(store.clone());
    let router = Router::new()
        .route("/api/openapi.json", get(describe))
        .route("/api/board/events", get(stream::events))
        .route("/mcp", any(tools))
        .route("/metrics", get(metrics::scrape))
        .merge(page::routes())
        .method_not_allowed_fallback(operate)
        .fallback(operate)
        .route("/healthz", get(health))
        .with_state(App { store, stop: stop.clone(), settings_file: options.settings_file.into() });
    let router = Router::new()
        .fallback_service(router)
        .layer(from_fn_with_state(limits, limits::check))
        .layer(from_fn_with_state(Arc::new(guard), guard::check));
    connections::accept(listener, options.tls, router, stop).await;
    Ok(())
}

/// A token, or else a browser's session.
fn credential(headers: &HeaderMap) -> Result<Credential> {
    wire::bearer(headers)
        .map(Credential::Token)
        .or_else(|error| page::session::credential(headers).ok_or(error))
}

impl App {
    async fn authenticate(&self, credential: &Credential) -> Result<()> {
        self.store.authenticate(credential.clone(), Route::ListBoards).await
    }

    async fn operate(&self, head: Parts, body: Body) -> Result<Response> {
        let credential = credential(&head.headers)?;
        let request = match self.read(&credential, &head, body).await {
            Ok(request) => request,
            // A stranger learns nothing, not even which routes there are.
            Err(error) => return self.authenticate(&credential).await.and(Err(error)),
        };
        let route = request.route();
        Ok(wire::respond(route, self.store.send_until(&credential, request, self.stop.cancelled()).await?))
    }

    async fn read(
        &self,
        credential: &Credential,
        head: &Parts,
        body: Body,
    ) -> Result<andon_core::request::Request> {
        let target = wire::Target::of(head)?;
        let length =
            head.headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        // A stranger's large body is never read.
        if head.method == Method::POST && length.is_none_or(|length: usize| length > limits::SMALL_BODY) {
            self.authenticate(credential).await?;
        }
        target.read(head, body).await
    }
}

async fn operate(State(app): State<App>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    app.operate(head, body).await.unwrap_or_else(wire::refuse)
}

async fn tools(State(app): State<App>, request: Request) -> Response {
    let credential = credential(request.headers());
    let answer = async { Ok(mcp::answer(mcp::Seat::at_store(app.store, credential?).await?, request).await) };
    answer.await.unwrap_or_else(wire::refuse)
}

async fn describe(State(app): State<App>, headers: HeaderMap) -> Response {
    let allowed = async { app.authenticate(&credential(&headers)?).await };
    allowed.await.map_or_else(wire::refuse, |()| Json(openapi::describe()).into_response())
}

/// Open to anyone, so it says no more than a monitor needs.
async fn health(State(app): State<App>) -> Response {
    let coordinator = tokio::time::timeout(std::time::Duration::from_secs(5), app.store.coordinator()).await;
    let coordinator = coordinator.ok().and_then(Result::ok).unwrap_or_default();
    let status = if coordinator.present { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(json!({"ok": coordinator.present, "last_pass_at": coordinator.last_pass_at})))
        .into_response()
}
