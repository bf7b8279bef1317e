//! Takes Andon's own updates from among those of a bot that another program polls.
//!
//! An update carries a person's authority, so the caller must have it from that program alone.

use andon_core::Result;
use andon_store::Store;
use serde_json::Value;

use crate::channels::telegram::Update;
use crate::listener;

/// Acts on an update in the Bot API's form if it is meant for Andon, and says whether it was.
pub async fn take(store: &Store, update: &Value) -> Result<bool> {
    let Some(incoming) = Update::read(update).as_ref().and_then(listener::incoming) else { return Ok(false) };
    let sender = ["/message/reply_to_message/from/username", "/callback_query/message/from/username"]
        .iter()
        .find_map(|place| update.pointer(place)?.as_str());
    store.receive_if_ours(incoming, sender.map(str::to_owned)).await
}
