//! Delivers to a subscription, or to a person's fallback routes. These only send.

use std::time::{Duration, Instant};

use andon_client::wire;
use andon_core::notice::{Letter, Mail, Platform, Recipient, Subscription};
use serde_json::{Value, json};

use super::Setback;
use crate::channels::telegram::{LONGEST_TEXT, Target};
use crate::channels::webhook::{self, Delivery};
use crate::channels::{Failure, discord, slack};
use crate::layout::{self, Reader};
use crate::office::Office;

/// How many webhook deliveries, and how long a run of them, a crash can cause to be repeated.
const MOST_UNRECORDED: usize = 100;
const LONGEST_UNRECORDED: Duration = Duration::from_secs(1);

/// The first route that takes all of it is enough.
pub(super) async fn deliver(office: &Office, to: &Recipient, mail: &Mail) -> Result<(), Setback> {
    let mut result = Ok(());
    for route in &mail.routes {
        result = match route.platform {
            Platform::Webhook => as_data(office, to, route, mail).await,
            _ => as_text(office, to, route, mail).await,
        };
        if !matches!(result, Err(Setback::Route(_))) {
            break;
        }
    }
    result
}

fn reader(office: &Office, route: &Subscription, mail: &Mail) -> Reader {
    // Slack counts text after it is escaped, so it gets Discord's tighter limit too.
    let longest = if route.platform == Platform::Telegram { LONGEST_TEXT } else { 2000 };
    Reader { language: office.store.settings().language, now: mail.now, can_reply: false, longest }
}

async fn as_text(office: &Office, to: &Recipient, route: &Subscription, mail: &Mail) -> Result<(), Setback> {
    let reader = reader(office, route, mail);
    for draft in layout::waits(&mail.letters, &reader).into_iter().chain(layout::news(&mail.letters, &reader))
    {
        match route.platform {
            _ if draft.text.is_empty() => {}
            Platform::Slack => slack::post(&route.address, &draft.text).await?,
            Platform::Discord => discord::post(&route.address, &draft.text).await?,
            Platform::Telegram | Platform::Webhook => {
                let target = Target {
                    chat: route.address.parse().unwrap_or_default(),
                    thread: route.thread_id,
                    reply_to: None,
                };
                office.telegram(|bot| bot.send(target, &draft.text, &[])).await?;
            }
        }
        office.store.delivered(office.term, to.clone(), draft.notices, None).await?;
    }
    Ok(())
}

/// One signed delivery for each notice. Its id stays the same when it is sent again.
async fn as_data(office: &Office, to: &Recipient, route: &Subscription, mail: &Mail) -> Result<(), Setback> {
    let secret = route
        .secret
        .as_deref()
        .unwrap_or_default()
        .parse()
        .map_err(|_| Failure::Dead("its key is damaged".into()))?;
    // A write for each notice would wait its turn behind the very writes that queue more of them.
    let mut rest = mail.letters.iter().peekable();
    while rest.peek().is_some() {
        let (now, began) = (office.store.now().await?, Instant::now());
        let (mut sent, mut result) = (Vec::new(), Ok(()));
        for (id, letter) in rest.by_ref().take(MOST_UNRECORDED) {
            if let Some((kind, data)) = data(letter) {
                let delivery =
                    Delivery { id: &format!("notice_{id}"), kind: &kind, at: mail.now, data: &data };
                result = webhook::post(&route.address, &secret, &delivery, now).await;
            }
            sent.extend(result.is_ok().then_some(*id));
            if result.is_err() || began.elapsed() >= LONGEST_UNRECORDED {
                break;
            }
        }
        if !sent.is_empty() {
            office.store.delivered(office.term, to.clone(), sent, None).await?;
        }
        result?;
    }
    Ok(())
}

fn data(letter: &Letter) -> Option<(String, Value)> {
    match letter {
        Letter::Wait(wait) | Letter::Reminder(wait) => Some(("card.waiting".into(), json!(wait))),
        Letter::Copy(wait) => Some(("card.escalated".into(), json!(wait))),
        Letter::Text { text, .. } => Some(("alert".into(), json!({"text": text}))),
        Letter::Event { event, title } => {
            let mut data: Value = serde_json::from_str(&wire::event_line(event)).ok()?;
            data["title"] = title.clone().into();
            Some((format!("card.{}", event.kind), data))
        }
        Letter::Refresh { .. } | Letter::File(_) => None,
    }
}
