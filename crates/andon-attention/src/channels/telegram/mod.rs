//! A small client for Telegram's Bot API.
//!
//! Each call takes at most 20 seconds, plus the wait of a long poll. Telegram has no idempotency
//! key, so a request that may have arrived is never repeated here.

mod answer;
mod discovery;
mod options;
mod routes;
mod text;
mod update;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use andon_core::Error;
use andon_core::time::Period;
use bytes::Bytes;
use reqwest::RequestBuilder;
use reqwest::multipart::{Form, Part};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use self::answer::Rejection;
pub use self::discovery::Discovery;
pub use self::options::Options;
pub use self::routes::Path;
use self::routes::Routes;
use self::text::LONGEST_CAPTION;
pub use self::text::{LONGEST_TEXT, clip, disarm, utf16_len};
pub use self::update::{Tap, Text, Update};
use super::Failure;

const IN_ALL: Duration = Duration::from_secs(20);
const LONGEST_POLL: i64 = 50;
const LONGEST_TOAST: usize = 200;

/// Clones share their connections and what they know of the routes.
#[derive(Clone)]
pub struct Bot {
    token: Arc<str>,
    routes: Arc<Routes>,
    is_shared: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Me {
    pub id: i64,
    pub username: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Button {
    #[serde(rename = "text")]
    pub label: String,
    /// Comes back in the tap. 1 to 64 bytes.
    #[serde(rename = "callback_data")]
    pub data: String,
}

/// Where a message goes. A chat's id converts into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub chat: i64,
    pub thread: Option<i64>,
    pub reply_to: Option<i64>,
}

impl From<i64> for Target {
    fn from(chat: i64) -> Self {
        Self { chat, thread: None, reply_to: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sent {
    pub message_id: i64,
    /// Where it went in the end. If the chat differs from the one asked for, store the new id.
    pub target: Target,
}

#[derive(Clone, Copy)]
pub enum FileKind {
    Photo,
    Document,
}

struct Upload<'a> {
    field: &'static str,
    name: &'a str,
    bytes: Bytes,
}

impl Bot {
    /// Checks the options, but contacts nobody.
    pub fn new(token: &str, options: Options) -> Result<Self, Error> {
        let token = token.trim();
        if token.is_empty() || !token.chars().all(|c| c.is_ascii_alphanumeric() || ":_-".contains(c)) {
            return Err(Error::invalid("TELEGRAM_BOT_TOKEN is not a bot's token")
                .hint("Copy it from @BotFather: digits, a colon, then letters and digits."));
        }
        let is_shared = options.is_shared;
        Ok(Self { token: token.into(), routes: Arc::new(Routes::new(options)?), is_shared })
    }

    /// The part of a token that names its bot, and is no secret.
    pub fn id_in(token: &str) -> Option<&str> {
        Some(token.trim().split_once(':')?.0)
    }

    /// Whether another program polls it. A second poller would take that program's updates.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// The path of Telegram's latest answer. Store it, and give it back as [`Options::last_path`].
    pub fn path(&self) -> Option<Path> {
        self.routes.last_good()
    }

    pub async fn get_me(&self) -> Result<Me, Failure> {
        let me = self.call("getMe", json!({}), Duration::ZERO).await?;
        serde_json::from_value(me).map_err(|_| Failure::unsent("Telegram did not say who the bot is"))
    }

    /// Sends plain text as it is, with rows of buttons: see [`disarm`] and [`LONGEST_TEXT`].
    pub async fn send(
        &self,
        to: impl Into<Target>,
        text: &str,
        buttons: &[Vec<Button>],
    ) -> Result<Sent, Failure> {
        self.deliver("sendMessage", to.into(), content(text, buttons), None).await
    }

    /// The caption is cut to Telegram's limit.
    pub async fn send_file(
        &self,
        to: impl Into<Target>,
        shown_as: FileKind,
        name: &str,
        bytes: impl Into<Bytes>,
        caption: &str,
    ) -> Result<Sent, Failure> {
        let (method, field) = match shown_as {
            FileKind::Photo => ("sendPhoto", "photo"),
            FileKind::Document => ("sendDocument", "document"),
        };
        let args = json!({"caption": clip(caption, LONGEST_CAPTION)});
        self.deliver(method, to.into(), args, Some(&Upload { field, name, bytes: bytes.into() })).await
    }

    /// Replaces both the text and the buttons. An edit that changes nothing succeeds.
    pub async fn edit(
        &self,
        chat: i64,
        message_id: i64,
        text: &str,
        buttons: &[Vec<Button>],
    ) -> Result<(), Failure> {
        self.change("editMessageText", chat, message_id, content(text, buttons)).await
    }

    /// Pins without a sound.
    pub async fn pin(&self, chat: i64, message_id: i64) -> Result<(), Failure> {
        self.change("pinChatMessage", chat, message_id, json!({"disable_notification": true})).await
    }

    /// Stops a tapped button's spinner, and shows the text briefly unless it is empty. Being too
    /// late for that is no failure.
    pub async fn answer_callback(&self, callback_id: &str, text: &str) -> Result<(), Failure> {
        let args = json!({"callback_query_id": callback_id, "text": clip(text, LONGEST_TOAST)});
        match self.call("answerCallbackQuery", args, Duration::ZERO).await {
            Err(rejection) if !rejection.says("query is too old") => Err(rejection.into()),
            _ => Ok(()),
        }
    }

    /// Waits up to `timeout` for updates. It confirms, for good, every update below `offset`, so
    /// advance that only after their effects are stored. An offset of 0 confirms nothing.
    pub async fn updates(&self, offset: i64, timeout: Period) -> Result<Vec<Update>, Failure> {
        let seconds = timeout.as_seconds().clamp(0, LONGEST_POLL).unsigned_abs();
        let args = json!({
            // A negative offset would throw updates away.
            "offset": offset.max(0),
            "timeout": seconds,
            "allowed_updates": ["message", "callback_query"],
        });
        let updates = self.call("getUpdates", args, Duration::from_secs(seconds)).await?;
        let updates =
            updates.as_array().ok_or_else(|| Failure::unsure("Telegram sent no list of updates"))?;
        Ok(updates.iter().filter_map(Update::read).collect())
    }

    async fn change(&self, method: &str, chat: i64, message_id: i64, mut args: Value) -> Result<(), Failure> {
        args["chat_id"] = chat.into();
        args["message_id"] = message_id.into();
        match self.call(method, args, Duration::ZERO).await {
            // The group's old messages don't move with it.
            Err(rejection) if rejection.new_chat().is_some() => Err(Failure::Gone),
            Err(rejection) if !rejection.says("message is not modified") => Err(rejection.into()),
            _ => Ok(()),
        }
    }

    /// Sends, and mends the target where Telegram says how. Each mend is made at most once.
    async fn deliver(
        &self,
        method: &str,
        asked: Target,
        args: Value,
        upload: Option<&Upload<'_>>,
    ) -> Result<Sent, Failure> {
        let (mut target, deadline) = (asked, Instant::now() + IN_ALL);
        loop {
            let args = addressed(args.clone(), target);
            let fill = |request: RequestBuilder| match upload {
                Some(upload) => request.multipart(form(&args, upload)),
                None => request.json(&args),
            };
            let rejection = match self.request(method, fill, deadline, Duration::ZERO).await {
                Ok(message) => {
                    let sent = message["message_id"].as_i64().map(|message_id| Sent { message_id, target });
                    return sent.ok_or_else(|| Failure::unsure("Telegram gave the message no id"));
                }
                Err(rejection) => rejection,
            };
            target = match rejection.new_chat() {
                Some(chat) if target.chat == asked.chat && chat != asked.chat => chat.into(),
                _ if target.reply_to.is_some() && rejection.says("replied not found") => {
                    Target { reply_to: None, ..target }
                }
                _ if target.thread.is_some() && rejection.says("thread not found") => {
                    Target { thread: None, ..target }
                }
                _ => return Err(rejection.into()),
            };
        }
    }

    async fn call(&self, method: &str, args: Value, poll: Duration) -> Result<Value, Rejection> {
        self.request(method, |request| request.json(&args), Instant::now() + IN_ALL, poll).await
    }

    async fn request(
        &self,
        method: &str,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
        deadline: Instant,
        poll: Duration,
    ) -> Result<Value, Rejection> {
        let tail = format!("/bot{}/{method}", self.token);
        let (path, response) =
            self.routes.post(&tail, fill, deadline, poll).await.map_err(Rejection::Failed)?;
        let answer = answer::read(response, &self.token).await;
        self.routes.judge(path, !matches!(answer, Err(Rejection::Failed(_))));
        answer
    }
}

impl fmt::Debug for Bot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bot").field("path", &self.path()).finish_non_exhaustive()
    }
}

fn content(text: &str, buttons: &[Vec<Button>]) -> Value {
    let mut args = json!({"text": text, "link_preview_options": {"is_disabled": true}});
    if !buttons.is_empty() {
        args["reply_markup"] = json!({"inline_keyboard": buttons});
    }
    args
}

fn addressed(mut args: Value, target: Target) -> Value {
    args["chat_id"] = target.chat.into();
    if let Some(thread) = target.thread {
        args["message_thread_id"] = thread.into();
    }
    if let Some(message) = target.reply_to {
        args["reply_parameters"] = json!({"message_id": message});
    }
    args
}

fn form(args: &Value, upload: &Upload<'_>) -> Form {
    let name = upload.name.replace(|c: char| c.is_control() || matches!(c, '"' | '\\'), "_");
    let file = Part::stream(upload.bytes.clone()).file_name(name);
    let fields = args.as_object().into_iter().flatten();
    let form = fields.fold(Form::new(), |form, (key, value)| {
        form.text(key.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    });
    form.part(upload.field, file)
}
