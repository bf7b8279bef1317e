//! Signing in and out.

use andon_client::wire;
use andon_core::authority::Credential;
use andon_core::request::OKAY;
use andon_core::{Error, Result};
use andon_store::{SESSION_LASTS, SignedIn};
use axum::extract::State;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Json};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};

use super::visit::Trouble;
use crate::{App, Site};

const KEY_HEADER: &str = "x-andon-key";

/// The address that signs a person in, once.
pub fn sign_in_link(page: &str, code: &str) -> String {
    format!("{}/sign-in?code={code}", page.trim_end_matches('/'))
}

/// A host's ports share their cookies, so two servers on one machine need two names.
fn cookie_name(headers: &HeaderMap) -> String {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.and_then(|host| host.port_u16()).map_or("andon".to_owned(), |port| format!("andon-{port}"))
}

pub(crate) fn credential(headers: &HeaderMap) -> Option<Credential> {
    let name = cookie_name(headers);
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let cookie = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name)?;
    let key = headers.get(KEY_HEADER).and_then(|key| key.to_str().ok()).map(str::to_owned);
    Some(Credential::Session { cookie: cookie.value().to_owned(), key })
}

/// With no path, the browser limits the cookie to the folder of the sign-in address: the page's prefix.
fn set_cookie(
    site: &Site,
    headers: &HeaderMap,
    value: String,
    seconds: i64,
) -> [(header::HeaderName, String); 1] {
    let is_forwarded = headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let cookie = Cookie::build((cookie_name(headers), value))
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(site.is_https || is_forwarded)
        .max_age(Duration::seconds(seconds));
    [(header::SET_COOKIE, cookie.to_string())]
}

pub(super) async fn sign_in(
    State(app): State<App>,
    Extension(site): Extension<Site>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    // What only checks a link must not use it up.
    if method == Method::HEAD {
        return ().into_response();
    }
    // People paste the whole link into the box as often as its code.
    let typed =
        form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).find(|(key, _)| key == "code");
    let typed = typed.map(|(_, typed)| typed).unwrap_or_default();
    let code = typed.rsplit("code=").next().unwrap_or_default().trim();
    match app.store.sign_in(code.to_owned()).await {
        Ok(SignedIn { cookie, key }) => {
            let cookie = set_cookie(&site, &headers, cookie, SESSION_LASTS.as_seconds());
            (cookie, Redirect::to(&format!("./#key={key}"))).into_response()
        }
        Err(error) => Trouble { had_link: true, ..Trouble::new(&app, &uri, error) }.into_response(),
    }
}

pub(super) async fn sign_out(
    State(app): State<App>,
    Extension(site): Extension<Site>,
    headers: HeaderMap,
) -> Response {
    let ended = async {
        let Some(Credential::Session { cookie, .. }) = credential(&headers) else {
            return Err(Error::unauthenticated("this browser is not signed in"));
        };
        app.store.sign_out(cookie).await
    };
    let ended: Result<()> = ended.await;
    ended.map_or_else(wire::refuse, |()| {
        (set_cookie(&site, &headers, String::new(), 0), Json(OKAY)).into_response()
    })
}
