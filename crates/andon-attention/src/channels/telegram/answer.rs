//! Reads Telegram's answers, and sorts its refusals into failures.

use andon_core::text;
use reqwest::Response;
use serde::Deserialize;
use serde_json::Value;

use crate::channels::{Failure, http};

/// Room for a hundred updates of the longest kind.
const LONGEST_ANSWER: usize = 16 << 20;
const GONE: [&str; 4] = [
    "message to edit not found",
    "message to pin not found",
    "message can't be edited",
    "message_id_invalid",
];
const DEAD: [&str; 4] =
    ["chat not found", "peer_id_invalid", "chat was deactivated", "not enough rights to send"];

#[derive(Deserialize)]
struct Envelope {
    ok: bool,
    #[serde(default)]
    result: Value,
    #[serde(default)]
    description: String,
    #[serde(default)]
    parameters: Value,
}

pub(super) enum Rejection {
    /// Telegram itself said no.
    Said { status: u16, description: String, pause: Option<f64>, new_chat: Option<i64> },
    /// No word came from Telegram.
    Failed(Failure),
}

impl Rejection {
    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Said { status: 400, description, .. } if description.to_lowercase().contains(words))
    }

    /// The id that the group has had since it became a supergroup.
    pub fn new_chat(&self) -> Option<i64> {
        match self {
            Self::Said { new_chat, .. } => *new_chat,
            Self::Failed(_) => None,
        }
    }
}

impl From<Rejection> for Failure {
    fn from(rejection: Rejection) -> Self {
        let [gone, dead] = [GONE, DEAD].map(|phrases| phrases.iter().any(|words| rejection.says(words)));
        let (status, description, pause) = match rejection {
            Rejection::Said { status, description, pause, .. } => (status, description, pause),
            Rejection::Failed(failure) => return failure,
        };
        let cause = format!("Telegram answered {status}: {description}");
        match status {
            429 => Self::retry_after(pause),
            500.. => Self::unsure(cause),
            409 => Self::Rival(cause),
            // A malformed token gets 404.
            401 | 404 => Self::Dead(format!("{cause}. Check TELEGRAM_BOT_TOKEN")),
            _ if status == 403 || dead => Self::Dead(cause),
            _ if gone => Self::Gone,
            _ => Self::Refused(cause),
        }
    }
}

pub(super) async fn read(response: Response, token: &str) -> Result<Value, Rejection> {
    let (status, pause) = (response.status().as_u16(), http::retry_after(&response));
    let body = http::read_body(response, LONGEST_ANSWER).await.map_err(|error| {
        Rejection::Failed(Failure::unsure(format!("Telegram's answer broke off: {}", http::cause(error))))
    })?;
    let Ok(envelope) = serde_json::from_slice::<Envelope>(&body) else {
        return Err(Rejection::Failed(stranger(status, pause)));
    };
    if envelope.ok {
        return Ok(envelope.result);
    }
    let secret = token.rsplit(':').find(|part| !part.is_empty()).unwrap_or(token);
    let description = text::one_line(&text::inert(&envelope.description.replace(secret, "***")));
    Err(Rejection::Said {
        status,
        description: text::clip(&description, 300),
        pause: envelope.parameters["retry_after"].as_f64().or(pause),
        new_chat: envelope.parameters["migrate_to_chat_id"].as_i64(),
    })
}

/// A gateway or a filter answered. Its 403 says nothing about the chat, and its page may quote the token.
fn stranger(status: u16, pause: Option<f64>) -> Failure {
    let cause = format!("something on the way to Telegram answered {status}, but not as Telegram does");
    match status {
        429 => Failure::retry_after(pause),
        413 => Failure::Refused(cause),
        300..500 => Failure::unsent(cause),
        _ => Failure::unsure(cause),
    }
}
