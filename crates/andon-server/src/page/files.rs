//! What agents made, served so that it can't act as a part of the page.

use andon_core::history::Attachment;
use andon_core::request::{GetAttachment, ReadLog};
use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::parts;
use super::visit::{Trouble, Visit};

/// Whatever is opened in a tab has an origin of its own, and runs nothing.
const SANDBOX: &str = "sandbox; default-src 'none'; frame-ancestors 'none'";
const SVG: &str = "image/svg+xml";

/// The type of a picture that a browser can show. It goes by the name, which is what a person sees.
pub(super) fn picture_type(file: &Attachment) -> Option<&'static str> {
    let pictures = ["image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", SVG];
    mime_guess::from_path(&file.filename).first_raw().filter(|kind| pictures.contains(kind))
}

pub(super) async fn attachment(visit: Visit, Path(attachment_id): Path<i64>) -> Result<Response, Trouble> {
    let file = visit.call(GetAttachment { attachment_id }).await?;
    let picture = picture_type(&file.attachment);
    // An SVG runs no script inside an `img`, but would on its own.
    let way = if picture.is_some_and(|kind| kind != SVG) { "inline" } else { "attachment" };
    let name = utf8_percent_encode(&file.attachment.filename, NON_ALPHANUMERIC);
    let head = [
        (header::CONTENT_TYPE, picture.unwrap_or("application/octet-stream").to_owned()),
        (header::CONTENT_DISPOSITION, format!("{way}; filename*=UTF-8''{name}")),
        (header::CONTENT_SECURITY_POLICY, SANDBOX.to_owned()),
    ];
    Ok((head, file.content_base64.0).into_response())
}

pub(super) async fn log(visit: Visit, Path(id): Path<String>) -> Result<Response, Trouble> {
    let log = visit.call(ReadLog { id, offset: 0 }).await?.log;
    Ok(([(header::CONTENT_SECURITY_POLICY, SANDBOX)], parts::printed(&log)).into_response())
}
