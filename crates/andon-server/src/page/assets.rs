//! The page's style, script and icons, which are part of the binary.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

macro_rules! embed {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("assets/", $name)))),+] };
}

const FILES: &[(&str, &str)] = embed!(
    "base.css",
    "views.css",
    "down.svg",
    "icons.svg",
    "lamp.svg",
    "page.js",
    "board.js",
    "drawer.js",
    "forms.js",
    "live.js",
    "morph.js",
    "toast.js"
);

pub(super) async fn get(Path(name): Path<String>, headers: HeaderMap) -> Response {
    let Some((_, text)) = FILES.iter().find(|(known, _)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let tag = format!("\"{:x}\"", hasher.finish());
    let is_known = headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag);
    let head = [
        (
            header::CONTENT_TYPE,
            format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_text_plain()),
        ),
        (header::CACHE_CONTROL, "no-cache".to_owned()),
        (header::ETAG, tag),
    ];
    if is_known { (StatusCode::NOT_MODIFIED, head).into_response() } else { (head, *text).into_response() }
}

/// Browsers ask for it unprompted, and must not be counted as failing to sign in.
pub(super) async fn icon(headers: HeaderMap) -> Response {
    get(Path("lamp.svg".to_owned()), headers).await
}
