//! A card's attachments, and the work that a gate is about.

use andon_core::card::Status;
use andon_core::history::Attachment;
use andon_core::request::{Attach, CardDetail, GetAttachment, ListAttachments};
use andon_core::{say, text};
use maud::{Markup, html};

use crate::page::files::picture_type;
use crate::page::forms::Post;
use crate::page::markdown;
use crate::page::parts::{self, icon, title_link};
use crate::page::visit::{Trouble, Visit};

const MOST_FILES: usize = 50;
const MOST_PARENTS: usize = 10;
/// How many bytes of text files a gate shows in place. The rest are links.
const TEXT_BYTES: i64 = 60_000;
/// What even the smallest counts for, which bounds their number.
const LEAST_SHARE: i64 = 2_000;

/// The files of the cards that the gate waits for, open to be read while it asks.
pub(super) async fn of_gate(visit: &Visit, detail: &CardDetail) -> Result<Markup, Trouble> {
    if !detail.card.gate || detail.card.status != Status::Blocked {
        return Ok(html! {});
    }
    let (mut shown, mut room) = (Vec::new(), TEXT_BYTES);
    for parent in detail.depends_on.iter().take(MOST_PARENTS) {
        let files = visit.call(ListAttachments { id: parent.id.clone() }).await?.attachments;
        shown.extend((!files.is_empty()).then(|| html! { h3 { (title_link(parent)) } }));
        for file in files.iter().rev().take(MOST_FILES).rev() {
            let content = if file.size.max(LEAST_SHARE) <= room { read(visit, file).await? } else { None };
            room -= if content.is_some() { file.size.max(LEAST_SHARE) } else { 0 };
            shown.push(figure(file, content));
        }
        shown.push(more(visit, files.len(), MOST_FILES));
    }
    shown.push(more(visit, detail.depends_on.len(), MOST_PARENTS));
    shown.retain(|part| !part.0.is_empty());
    let content = html! { @for part in &shown { (part) } };
    Ok(html! { @if !shown.is_empty() { (parts::section(&visit.say("page-to-approve"), None, content)) } })
}

/// A file's content, if it is text.
async fn read(visit: &Visit, file: &Attachment) -> Result<Option<Markup>, Trouble> {
    if picture_type(file).is_some() {
        return Ok(None);
    }
    let bytes = visit.call(GetAttachment { attachment_id: file.id }).await?.content_base64.0;
    let show = |content: String| match file.filename.to_lowercase().ends_with(".md") {
        true => markdown::render(&content),
        false => html! { pre { (text::inert(&content)) } },
    };
    Ok(String::from_utf8(bytes).ok().filter(|content| !content.contains('\0')).map(show))
}

fn figure(file: &Attachment, content: Option<Markup>) -> Markup {
    let (address, name) = (format!("files/{}", file.id), text::inert(&file.filename));
    html! {
        figure.file id={ "file-" (file.id) } {
            figcaption { (icon("file")) a.title href=(address) { (name) } span.dim { (size(file.size)) } }
            @if picture_type(file).is_some() { img src=(address) alt=(name) loading="lazy"; }
            @if let Some(content) = content { (content) }
        }
    }
}

fn more(visit: &Visit, count: usize, shown: usize) -> Markup {
    html! { @if count > shown { p.dim { (say!(visit.language, "page-more-count", count = count - shown)) } } }
}

fn size(bytes: i64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{} kB", bytes / 1_000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

pub(super) fn section(visit: &Visit, detail: &CardDetail) -> Markup {
    let (files, is_ours) = (&detail.attachments, detail.card.mirror.is_none());
    if files.is_empty() && !is_ours {
        return html! {};
    }
    let upload = Post::of(Attach { id: detail.card.id.clone(), ..Attach::default() }).form(html! {
        label.upload { (icon("plus")) (visit.say("page-attach")) input.unseen type="file"; }
    });
    let content = html! {
        @for file in files.iter().rev().take(MOST_FILES) { (figure(file, None)) }
        (more(visit, files.len(), MOST_FILES))
        @if is_ours { (upload) }
    };
    parts::section(&visit.say("page-attachments"), Some(files.len()).filter(|count| *count > 0), content)
}
