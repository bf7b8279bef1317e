//! Files on cards. Their bytes are in the store, so every host and every backup has them.

use andon_core::authority::Caller;
use andon_core::card::{Card, output_name};
use andon_core::history::{Attachment, EventKind};
use andon_core::request::*;
use andon_core::{Error, ErrorKind, Result, limits, text};
use serde_json::json;

use crate::db::Value;
use crate::flow;
use crate::tx::Tx;

pub(super) fn attach(tx: &Tx, caller: &Caller, request: Attach) -> Result<AttachmentReply> {
    let mut card = tx.card_to_steer(caller, &request.id, "attach a file to")?;
    let file = ImportedFile {
        filename: request.filename,
        content_type: text::filled(request.content_type),
        uploaded_by: Some(caller.name().to_owned()),
        at: tx.now,
        content: request.content_base64,
    };
    // A worker that tries again stores its outputs again, and the new ones stand.
    let sql = "DELETE FROM attachments WHERE card_id = $1 AND filename = $2 AND uploaded_by = $3";
    if card.outputs.iter().any(|output| output_name(output) == file.filename) {
        tx.execute(sql, params![card.id, file.filename, file.uploaded_by])?;
    }
    let attachment = store(tx, &card, file)?;
    tx.event(
        &card,
        EventKind::Attached,
        json!({"attachment": attachment.id, "filename": attachment.filename}),
    )?;
    flow::gates::subject_changed(tx, &mut card)?;
    Ok(AttachmentReply { attachment })
}

pub(super) fn store(tx: &Tx, card: &Card, file: ImportedFile) -> Result<Attachment> {
    let ImportedFile { filename, content_type, uploaded_by, at, content: Content(bytes) } = file;
    limits::required("file's name", &filename, 255)?;
    limits::optional("content type", &content_type, limits::LABEL)?;
    // The name is used when the file is saved again, so it must not lead out of a folder.
    if filename.contains(['/', '\\'])
        || filename.contains(char::is_control)
        || matches!(filename.as_str(), "." | "..")
    {
        return Err(Error::invalid(format!("{filename:?} can't be a file's name"))
            .hint("Give a name with no folder in it."));
    }
    if bytes.len() > limits::ATTACHMENT {
        return Err(Error::new(
            ErrorKind::TooLarge,
            format!("{filename} is larger than {} MiB", limits::ATTACHMENT >> 20),
        )
        .hint("Keep it elsewhere, and put its address in a comment."));
    }
    let (card_id, size) = (card.id.clone(), bytes.len() as i64);
    let mut attachment =
        Attachment { id: 0, card_id, filename, content_type, size, uploaded_by, created_at: at };
    attachment.id = tx.insert_numbered(&attachment, vec![("content", Value::Bytes(bytes.into()))])?;
    Ok(attachment)
}

pub(super) fn list(tx: &Tx, caller: &Caller, request: ListAttachments) -> Result<AttachmentList> {
    let card = tx.card(caller, &request.id)?;
    Ok(AttachmentList { attachments: tx.all("WHERE card_id = $1 ORDER BY id", params![card.id])? })
}

pub(super) fn get(tx: &Tx, caller: &Caller, request: GetAttachment) -> Result<AttachmentContent> {
    let attachment = visible(tx, caller, request.attachment_id)?;
    let bytes = tx.value("SELECT content FROM attachments WHERE id = $1", params![attachment.id])?;
    Ok(AttachmentContent { attachment, content_base64: Content(bytes.unwrap_or_default()) })
}

pub(super) fn remove(tx: &Tx, caller: &Caller, request: RemoveAttachment) -> Result<Okay> {
    let attachment = visible(tx, caller, request.attachment_id)?;
    let mut card = tx.card_to_steer(caller, &attachment.card_id, "remove a file from")?;
    if attachment.uploaded_by.as_deref() != Some(caller.name()) {
        caller.must_be_person("remove another member's file")?;
    }
    tx.execute("DELETE FROM attachments WHERE id = $1", params![attachment.id])?;
    tx.event(
        &card,
        EventKind::AttachmentRemoved,
        json!({"attachment": attachment.id, "filename": attachment.filename}),
    )?;
    flow::gates::subject_changed(tx, &mut card)?;
    Ok(OKAY)
}

fn visible(tx: &Tx, caller: &Caller, id: i64) -> Result<Attachment> {
    let missing = || {
        Error::not_found(format!("there is no attachment {id}"))
            .hint("`andon attachments CARD` lists a card's.")
    };
    let attachment: Attachment = tx.one("WHERE id = $1", params![id])?.ok_or_else(missing)?;
    tx.must_see_card(caller, &attachment.card_id, missing)?;
    Ok(attachment)
}
