//! Discord's channel webhooks.

use serde_json::json;

use super::{Failure, cut, http};

const LONGEST_TEXT: usize = 2000;
const SUPPRESS_EMBEDS: u32 = 1 << 2;

/// Posts text, cut to Discord's limit. It can't ping anyone.
pub async fn post(url: &str, text: &str) -> Result<(), Failure> {
    let mut url = http::hook_url(url)?;
    // Without `wait`, a message that Discord fails to save gives no error.
    let others: Vec<_> = url.query_pairs().into_owned().filter(|(key, _)| key != "wait").collect();
    url.query_pairs_mut().clear().extend_pairs(others).append_pair("wait", "true");
    let body = json!({
        "content": cut(text, LONGEST_TEXT, char::len_utf16),
        "allowed_mentions": {"parse": []},
        "flags": SUPPRESS_EMBEDS,
    });
    http::post(url, &[], body.to_string()).await
}
