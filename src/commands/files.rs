//! Attachments.

use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;

use andon_core::error::Attempt;
use andon_core::request::{self, Content, GetAttachment, ListAttachments, RemoveAttachment};
use andon_core::{Result, limits};
use clap::Args;

use crate::args::{OneCard, card_or_own};
use crate::render;
use crate::session::Session;

/// Store a file of up to 25 MiB on a card
#[derive(Args)]
#[command(allow_missing_positional = true, after_help = "Example: andon attach t_3fa9c2d41b07 draft.md")]
pub struct Attach {
    /// The card [default: ANDON_CARD]
    id: Option<String>,
    /// The file
    path: PathBuf,
    /// The name to store it under [default: the file's]
    #[arg(long)]
    name: Option<String>,
    /// Its media type [default: by its name]
    #[arg(long, value_name = "TYPE")]
    content_type: Option<String>,
}

impl Attach {
    pub async fn run(self, session: &Session) -> Result<()> {
        // One byte over the limit is enough for the store to refuse it.
        let mut bytes = Vec::new();
        let read = File::open(&self.path)
            .and_then(|file| file.take(limits::ATTACHMENT as u64 + 1).read_to_end(&mut bytes));
        read.trying(format_args!("read {}", self.path.display()))?;
        let filename = self
            .name
            .unwrap_or_else(|| self.path.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let content_type =
            self.content_type.or_else(|| mime_guess::from_path(&filename).first_raw().map(str::to_owned));
        let attach = request::Attach {
            id: card_or_own(self.id)?,
            filename,
            content_type,
            content_base64: Content(bytes),
        };
        let file = session.call(attach).await?.attachment;
        session.show(&file, || format!("{} is attachment {} of {}.", file.filename, file.id, file.card_id))
    }
}

/// List a card's files
#[derive(Args)]
#[command(after_help = "Example: andon attachments t_3fa9c2d41b07")]
pub struct Attachments {
    #[command(flatten)]
    card: OneCard,
}

impl Attachments {
    pub async fn run(self, session: &Session) -> Result<()> {
        let files = session.call(ListAttachments { id: self.card.id()? }).await?.attachments;
        session.show(&files, || render::card::attachments(&files, "No attachments."))
    }
}

/// Save an attachment. It never overwrites a file
#[derive(Args)]
#[command(after_help = "Example: andon attach-get 7 --output cover.png")]
pub struct AttachGet {
    /// The attachment's id
    attachment: i64,
    /// Where to save it, or - for standard output [default: its name, in this folder]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl AttachGet {
    pub async fn run(self, session: &Session) -> Result<()> {
        let reply = session.call(GetAttachment { attachment_id: self.attachment }).await?;
        if self.output.as_ref().is_some_and(|path| path.as_os_str() == "-") {
            return render::write_out(&reply.content_base64.0);
        }
        let path = self.output.unwrap_or_else(|| reply.attachment.filename.clone().into());
        let saved = File::create_new(&path).and_then(|mut file| file.write_all(&reply.content_base64.0));
        saved
            .trying(format_args!("save {}", path.display()))
            .map_err(|error| error.hint("Choose another place with --output."))?;
        session.show(&reply.attachment, || format!("Saved {}.", path.display()))
    }
}

/// Remove an attachment
#[derive(Args)]
#[command(after_help = "Example: andon attach-rm 7")]
pub struct AttachRm {
    /// The attachment's id
    attachment: i64,
}

impl AttachRm {
    pub async fn run(self, session: &Session) -> Result<()> {
        let reply = session.call(RemoveAttachment { attachment_id: self.attachment }).await?;
        session.show(&reply, || format!("Attachment {} is removed.", self.attachment))
    }
}
