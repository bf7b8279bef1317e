//! The page. Views are rendered here, from the replies to ordinary requests. The page's script
//! posts forms to the API, and redraws a view when the event stream says that something changed.
//!
//! Every address in it is relative, so it works under whatever prefix a proxy gives it.

mod ask;
mod assets;
mod files;
mod forms;
mod frame;
mod markdown;
mod parts;
mod remedy;
pub(crate) mod session;
mod views;
mod visit;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::{get, post};

use crate::App;

/// No inline script or style, nothing from elsewhere, and no framing but by the same origin.
const POLICY: &str = "default-src 'self'; script-src 'self'; style-src 'self'; object-src 'none'; \
                      frame-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'self'";

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(views::needs_you::view))
        .route("/board", get(views::board::view))
        .route("/board/{status}", get(views::board::further))
        .route("/cards/{id}", get(views::card::view))
        .route("/cards/{id}/log", get(files::log))
        .route("/files/{id}", get(files::attachment))
        .route("/flow", get(views::flows::view))
        .route("/flow/{id}", get(views::flow::view))
        .route("/projects", get(views::projects::view))
        .route("/people", get(views::people::view))
        .route("/settings", get(views::settings::view).post(views::settings::save))
        .route("/sign-in", get(session::sign_in))
        .route("/sign-out", post(session::sign_out))
        .route("/assets/{name}", get(assets::get))
        .route("/favicon.ico", get(assets::icon))
        .layer(axum::middleware::map_response(confine))
}

async fn confine(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
