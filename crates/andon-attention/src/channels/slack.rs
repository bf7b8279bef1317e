//! Slack's incoming webhooks.

use serde_json::json;

use super::{Failure, cut, http};

const LONGEST_TEXT: usize = 4000;

/// Posts plain text, cut to Slack's limit. It can't mention anyone.
pub async fn post(url: &str, text: &str) -> Result<(), Failure> {
    let body = json!({
        "text": escape(text),
        "mrkdwn": false,
        "link_names": false,
        "unfurl_links": false,
        "unfurl_media": false,
    });
    http::post(http::hook_url(url)?, &[], body.to_string()).await
}

/// Cuts first, so that no entity is split, but counts each character as it will be sent.
fn escape(text: &str) -> String {
    let cost = |c: char| match c {
        '&' => "&amp;".len(),
        '<' | '>' => "&lt;".len(),
        _ => c.len_utf16(),
    };
    cut(text, LONGEST_TEXT, cost).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
