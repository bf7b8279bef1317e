//! Webhooks signed as the Standard Webhooks specification says, so that its libraries verify them.

use std::fmt;
use std::str::FromStr;

use andon_core::Error;
use andon_core::time::Time;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::{Failure, http};

const PREFIX: &str = "whsec_";

/// The key that a receiver shares with us, written as `whsec_` and base64.
#[derive(Clone)]
pub struct Secret(Vec<u8>);

impl Secret {
    /// The value of the `webhook-signature` header.
    pub fn sign(&self, id: &str, unix_seconds: i64, body: &str) -> String {
        let mut mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        mac.update(format!("{id}.{unix_seconds}.{body}").as_bytes());
        format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
    }
}

impl FromStr for Secret {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self, Error> {
        let key = written.trim().strip_prefix(PREFIX).and_then(|key| STANDARD.decode(key).ok());
        key.filter(|key| (24..=64).contains(&key.len())).map(Self).ok_or_else(|| {
            Error::invalid("the webhook's secret is not whsec_ followed by 24 to 64 bytes in base64")
                .hint("Make one with: echo whsec_$(openssl rand -base64 32)")
        })
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

#[derive(Clone, Debug)]
pub struct Delivery<'a> {
    /// The same on every try, so that the receiver can drop duplicates. Letters, digits, `_` and `-`.
    pub id: &'a str,
    /// Such as "card.finished".
    pub kind: &'a str,
    /// When the event happened.
    pub at: Time,
    pub data: &'a Value,
}

/// Posts `{type, timestamp, data}`. `now` is signed with it, and receivers refuse an old one.
pub async fn post(url: &str, secret: &Secret, delivery: &Delivery<'_>, now: Time) -> Result<(), Failure> {
    let id = delivery.id;
    // A full stop would let the signed text be split in another way.
    if id.is_empty() || !id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')) {
        return Err(Failure::Refused("a delivery's id must be letters, digits, _ and -".to_owned()));
    }
    let body = json!({"type": delivery.kind, "timestamp": delivery.at, "data": delivery.data}).to_string();
    let seconds = now.timestamp().as_second();
    let (timestamp, signature) = (seconds.to_string(), secret.sign(id, seconds, &body));
    let headers = [("webhook-id", id), ("webhook-timestamp", &timestamp), ("webhook-signature", &signature)];
    http::post(http::hook_url(url)?, &headers, body).await
}
