//! What people did, as far as Andon cares.

use andon_core::time::Time;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Update {
    Text(Text),
    Tap(Tap),
    /// Anything else. It must still be confirmed, or it comes back.
    Other {
        update_id: i64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    pub update_id: i64,
    pub chat: i64,
    pub is_private: bool,
    pub from: i64,
    pub from_is_bot: bool,
    pub message_id: i64,
    /// By Telegram's clock, to the second.
    pub date: Time,
    pub text: String,
    /// Missing too when that message has been deleted.
    pub reply_to: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tap {
    pub update_id: i64,
    pub callback_id: String,
    pub from: i64,
    pub chat: i64,
    pub message_id: i64,
    /// Comes from the person's app, so it need not be that of any button.
    pub data: String,
}

impl Update {
    pub fn id(&self) -> i64 {
        match self {
            Self::Text(Text { update_id, .. })
            | Self::Tap(Tap { update_id, .. })
            | Self::Other { update_id } => *update_id,
        }
    }

    /// An update of an unexpected shape is `Other`, so that it can't hold up those behind it.
    pub(crate) fn read(update: &Value) -> Option<Self> {
        let update_id = update["update_id"].as_i64()?;
        let text = Text::read(update_id, &update["message"]).map(Self::Text);
        let tap = || Tap::read(update_id, &update["callback_query"]).map(Self::Tap);
        Some(text.or_else(tap).unwrap_or(Self::Other { update_id }))
    }
}

impl Text {
    fn read(update_id: i64, message: &Value) -> Option<Self> {
        let original = &message["reply_to_message"];
        Some(Self {
            update_id,
            chat: message["chat"]["id"].as_i64()?,
            is_private: message["chat"]["type"] == "private",
            from: message["from"]["id"].as_i64()?,
            from_is_bot: message["from"]["is_bot"] == true,
            message_id: message["message_id"].as_i64()?,
            date: Time(message["date"].as_i64()?.saturating_mul(1000)),
            text: message["text"].as_str()?.to_owned(),
            // Every message in a topic looks like a reply to the one that opened it.
            reply_to: original["message_id"].as_i64().filter(|_| original["forum_topic_created"].is_null()),
        })
    }
}

impl Tap {
    fn read(update_id: i64, query: &Value) -> Option<Self> {
        Some(Self {
            update_id,
            callback_id: query["id"].as_str()?.to_owned(),
            from: query["from"]["id"].as_i64()?,
            chat: query["message"]["chat"]["id"].as_i64()?,
            message_id: query["message"]["message_id"].as_i64()?,
            data: query["data"].as_str()?.to_owned(),
        })
    }
}
