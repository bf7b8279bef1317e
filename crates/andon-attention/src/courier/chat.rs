//! Delivers a person's mail to their Telegram chat, where they can answer it.

use andon_core::history::Attachment;
use andon_core::notice::{Letter, Mail, Recipient, SentMessage};
use andon_core::{Period, say};

use super::Setback;
use crate::channels::Failure;
use crate::channels::telegram::{FileKind, LONGEST_TEXT, Target};
use crate::layout::{self, Reader};
use crate::office::Office;

/// A long backlog arrives a few messages at a time, with a pause between.
const MOST_AT_ONCE: usize = 3;
const BREATH: Period = Period::seconds(15);
const LARGEST_PHOTO: i64 = 10 * 1000 * 1000;

pub(super) async fn deliver(office: &Office, to: &Recipient, chat: i64, mail: &Mail) -> Result<(), Setback> {
    let Office { store, term, .. } = office;
    let reader =
        Reader { language: store.settings().language, now: mail.now, can_reply: true, longest: LONGEST_TEXT };
    // A message that Telegram refuses is kept, and must not hold up the others.
    let mut refusal = None;
    // These go first, so that what a gate shows comes before the buttons that approve it.
    for (id, letter) in &mail.letters {
        match send_alone(office, chat, &reader, letter).await {
            Ok(true) => store.delivered(*term, to.clone(), vec![*id], None).await?,
            Ok(false) => {}
            Err(Setback::Route(failure @ Failure::Refused(_))) => refusal = Some(failure),
            Err(setback) => return Err(setback),
        }
    }
    let drafts = layout::waits(&mail.letters, &reader);
    let has_more = drafts.len() > MOST_AT_ONCE;
    for draft in drafts.into_iter().take(MOST_AT_ONCE) {
        match office.telegram(|bot| bot.send(chat, &draft.text, &draft.buttons)).await {
            Ok(sent) => {
                let sent = SentMessage {
                    chat,
                    message_id: sent.message_id,
                    asks: draft.asks,
                    footnote: draft.footnote,
                };
                store.delivered(*term, to.clone(), draft.notices, Some(sent)).await?;
            }
            Err(failure @ Failure::Refused(_)) => refusal = Some(failure),
            Err(failure) => return Err(failure.into()),
        }
    }
    if has_more && refusal.is_none() {
        store.postpone(*term, to.clone(), BREATH, false).await?;
    }
    refusal.map_or(Ok(()), |failure| Err(failure.into()))
}

/// Sends a letter that is a message of its own, and says whether it was one.
async fn send_alone(office: &Office, chat: i64, reader: &Reader, letter: &Letter) -> Result<bool, Setback> {
    match letter {
        Letter::Text { text, reply_to } => {
            let (target, text) =
                (Target { chat, thread: None, reply_to: *reply_to }, layout::note(text, reader));
            office.telegram(|bot| bot.send(target, &text, &[])).await?;
        }
        Letter::Refresh { message_id, asks, footnote } => {
            let draft = layout::again(asks, footnote, reader);
            match office.telegram(|bot| bot.edit(chat, *message_id, &draft.text, &draft.buttons)).await {
                Ok(()) | Err(Failure::Gone | Failure::Refused(_)) => {}
                Err(failure) => return Err(failure.into()),
            }
        }
        Letter::File(file) => send_file(office, chat, reader, file).await?,
        Letter::Wait(_) | Letter::Reminder(_) | Letter::Copy(_) | Letter::Event { .. } => return Ok(false),
    }
    Ok(true)
}

/// A file that won't go must not hold up the ask, so the person is told where it is instead.
async fn send_file(office: &Office, chat: i64, reader: &Reader, file: &Attachment) -> Result<(), Setback> {
    let Some(bytes) = office.store.file(file.id).await?.map(bytes::Bytes::from) else { return Ok(()) };
    let (name, caption) = (&file.filename, layout::fit(&file.filename, 200));
    let is_picture =
        [".png", ".jpg", ".jpeg", ".webp"].iter().any(|ending| name.to_lowercase().ends_with(ending));
    let mut sent = Err(Failure::Refused(String::new()));
    if is_picture && file.size <= LARGEST_PHOTO {
        sent =
            office.telegram(|bot| bot.send_file(chat, FileKind::Photo, name, bytes.clone(), &caption)).await;
    }
    if matches!(sent, Err(Failure::Refused(_))) {
        sent = office.telegram(|bot| bot.send_file(chat, FileKind::Document, name, bytes, &caption)).await;
    }
    if matches!(sent, Err(Failure::Refused(_) | Failure::Transient { may_have_arrived: true, .. })) {
        let note = layout::note(
            &say!(reader.language, "file-unsent", name = name, id = file.id.to_string()),
            reader,
        );
        sent = office.telegram(|bot| bot.send(chat, &note, &[])).await;
    }
    Ok(sent.map(drop)?)
}
