//! A chat that Andon shares with an agent. Only what answers one of Andon's lists is Andon's.

use andon_core::Result;
use andon_core::notice::{Act, Incoming};
use andon_core::reply::{self, Item, Reading};

use super::{inbox, messages, reach};
use crate::tx::Tx;
use crate::{Store, secret};

impl Store {
    /// Acts on an update if it is meant for Andon, and says whether it was. `sender` is the user name
    /// on the message that it answers. It takes no term, so that a reply which comes during an
    /// election is not left to the agent.
    pub async fn receive_if_ours(&self, incoming: Incoming, sender: Option<String>) -> Result<bool> {
        self.write(move |tx| {
            let is_ours = incoming.chat == incoming.from
                && (pairs(tx, &incoming)? || (is_our_bot(tx, sender)? && answers_a_list(tx, &incoming)?));
            if is_ours {
                inbox::receive(tx, &incoming)?;
            }
            Ok(is_ours)
        })
        .await
    }
}

fn pairs(tx: &Tx, incoming: &Incoming) -> Result<bool> {
    let Act::Wrote { text, .. } = &incoming.act else { return Ok(false) };
    let Some(code) = text.strip_prefix("/start ") else { return Ok(false) };
    let sql = "SELECT person FROM pairings WHERE code_hash = $1 AND code_until > $2";
    Ok(tx.value::<String>(sql, params![secret::hash(code.trim()), tx.now])?.is_some())
}

/// A person's chats with two bots have the same id, and each numbers its messages from 1.
fn is_our_bot(tx: &Tx, sender: Option<String>) -> Result<bool> {
    let ours = reach::bot(tx)?.filter(|name| !name.is_empty());
    Ok(sender.is_some() && (ours.is_none() || ours == sender))
}

fn answers_a_list(tx: &Tx, incoming: &Incoming) -> Result<bool> {
    let (message_id, typed) = match &incoming.act {
        Act::Tapped { message_id, .. } => (*message_id, None),
        Act::Wrote { reply_to: Some(message_id), text, .. } if !text.starts_with('/') => {
            (*message_id, Some(text))
        }
        Act::Wrote { .. } => return Ok(false),
    };
    let Some(list) = messages::shown(tx, incoming.chat, message_id, tx.now)?.pop() else { return Ok(false) };
    let is_numbered =
        |text: &String| reply::read(text, &[Item::default()], true, tx.settings.language) != Reading::Ignore;
    Ok(reach::chat_of(tx, &list.person)? == Some(incoming.chat)
        && if list.panel { typed.is_none_or(is_numbered) } else { !list.asks.is_empty() })
}
