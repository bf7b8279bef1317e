//! Tools for a card's files. Nothing here fetches an address, and only stdio reads a path.

use std::io::Read;
use std::path::Path;

use andon_core::error::{Attempt, unreadable};
use andon_core::request::{Attach, Content, ListAttachments, RemoveAttachment};
use andon_core::{Error, Result, limits, text};
use axum::http::Uri;
use rustix::fs::{Mode, OFlags};
use serde_json::{Value, json};

use super::Seat;
use crate::shapes;

arguments! {
    /// List the files that are stored on a card.
    pub struct List {
        /// The default is your own card.
        task_id: Option<String>,
    }

    /// Store a file of up to 25 MiB on a card, for its people and the cards after it.
    pub struct Store {
        /// The default is your own card.
        task_id: Option<String>,
        /// A name with no folder in it.
        filename: String,
        content_base64: String,
        /// A media type, such as text/csv.
        content_type: Option<String>,
    }

    /// Store a link on a card. Nothing is downloaded: the attachment holds the address.
    pub struct StoreLink {
        /// The default is your own card.
        task_id: Option<String>,
        /// An http or https address.
        url: String,
        /// A name for it. The default is the end of the address.
        filename: Option<String>,
        /// Not used, since what is stored is the link.
        #[serde(rename = "content_type")]
        _content_type: Option<String>,
    }
}

impl List {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let id = seat.card(self.task_id)?;
        let files = seat.client.call(ListAttachments { id: id.clone() }).await?.attachments;
        Ok(
            json!({"ok": true, "task_id": id, "attachments": Value::from_iter(files.iter().map(shapes::attachment))}),
        )
    }
}

impl Store {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let Self { task_id, filename, content_base64, content_type } = self;
        let content_base64 = serde_json::from_value(content_base64.into())
            .map_err(|error| unreadable(&error.to_string()).at("content_base64"))?;
        store(seat, Attach { id: seat.card(task_id)?, filename, content_type, content_base64 }).await
    }
}

impl StoreLink {
    pub async fn run(self, seat: &Seat) -> Result<Value> {
        let url = self.url.trim();
        let is_web = |address: &Uri| matches!(address.scheme_str(), Some("http" | "https"));
        let address = url.parse().ok().filter(is_web).ok_or_else(|| {
            Error::invalid(format!("\"{}\" is not a web address", text::clip(url, 80)))
                .hint("Give one that starts with https://, or store the bytes with kanban_attach.")
        })?;
        let end = address.path().rsplit('/').find(|part| !part.is_empty()).or(address.host());
        let name = text::filled(self.filename).unwrap_or_else(|| text::clip(end.unwrap_or("link"), 100));
        let link = Attach {
            id: seat.card(self.task_id)?,
            // Under the bare name, it would pass for the file itself in the next card's inputs.
            filename: format!("{name}.uri"),
            content_type: Some("text/uri-list".into()),
            content_base64: Content(format!("{url}\r\n").into_bytes()),
        };
        store(seat, link).await
    }
}

async fn store(seat: &Seat, request: Attach) -> Result<Value> {
    let file = seat.client.call(request).await?.attachment;
    Ok(json!({"ok": true, "task_id": file.card_id, "attachment_id": file.id, "size": file.size}))
}

/// Stores files of the workspace on a card, and gives their names. One bad path stores nothing.
pub(super) async fn store_artifacts(seat: &Seat, id: &str, paths: &[String]) -> Result<Vec<String>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let workspace = seat.workspace.as_ref().ok_or_else(|| {
        Error::invalid("the server does not read paths, so it can't take artifacts")
            .hint("Send each file with kanban_attach, and call again without them.")
    })?;
    limits::within("the number of artifacts", Some(paths.len() as i64), 0, 100)?;
    let (mut uploads, mut names) = (Vec::new(), Vec::new());
    for path in paths {
        let refused = |error: Error| {
            error
                .at(format_args!("the artifact {path}"))
                .hint("Your card is still open. Mend the list and call again.")
        };
        let filename = Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        if names.contains(&filename) {
            return Err(refused(Error::invalid("another has the same name")));
        }
        names.push(filename.clone());
        let content_type = mime_guess::from_path(path).first_raw().map(str::to_owned);
        let content_base64 = read_inside(workspace, path).map_err(refused)?;
        uploads.push(Attach { id: id.to_owned(), filename, content_type, content_base64 });
    }
    for upload in uploads {
        replace(seat, upload).await?;
    }
    Ok(names)
}

/// A worker whose check has failed sends its artifacts again, and the new ones stand.
async fn replace(seat: &Seat, upload: Attach) -> Result<()> {
    let new = seat.client.call(upload).await?.attachment;
    for old in seat.client.call(ListAttachments { id: new.card_id }).await?.attachments {
        if old.id < new.id && old.filename == new.filename && old.uploaded_by == new.uploaded_by {
            seat.client.call(RemoveAttachment { attachment_id: old.id }).await?;
        }
    }
    Ok(())
}

fn read_inside(workspace: &Path, path: &str) -> Result<Content> {
    let workspace = workspace.canonicalize().trying("find the workspace")?;
    let real = workspace.join(path).canonicalize().trying("find it")?;
    let inside =
        real.strip_prefix(&workspace).map_err(|_| Error::forbidden("it is outside the workspace"))?;
    // This process may see more than its agent's sandbox does, so a link that has been put in since
    // is not followed. Nor does a named pipe make it wait.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let opened = rustix::fs::open(&workspace, flags, Mode::empty()).and_then(|top| {
        inside.iter().try_fold(top, |folder, name| rustix::fs::openat(folder, name, flags, Mode::empty()))
    });
    let file = std::fs::File::from(opened.trying("open it")?);
    if !file.metadata().trying("open it")?.is_file() {
        return Err(Error::invalid("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    file.take(limits::ATTACHMENT as u64 + 1).read_to_end(&mut bytes).trying("read it")?;
    if bytes.len() > limits::ATTACHMENT {
        return Err(Error::invalid(format!("it is larger than {} MiB", limits::ATTACHMENT >> 20)));
    }
    Ok(Content(bytes))
}
