//! Drives `tests/tools/telegram-mock`: plays the people, scripts faults and reads the chats.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Stdio};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/tools/telegram-mock");

/// A message from the bot.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub id: i64,
    pub chat: i64,
    /// The text, or the caption of a file.
    pub text: String,
    /// Row after row.
    pub buttons: Vec<Button>,
    pub pinned: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Button {
    #[serde(rename = "text")]
    pub label: String,
    #[serde(rename = "callback_data")]
    pub data: String,
}

impl Message {
    /// Reads a message, or the arguments of an edit.
    fn read(value: &Value) -> Self {
        let rows = value["reply_markup"]["inline_keyboard"].clone();
        let rows: Option<Vec<Vec<Button>>> = serde_json::from_value(rows).expect("rows of buttons");
        Self {
            id: value["message_id"].as_i64().expect("a message id"),
            chat: value["chat"]["id"].as_i64().or(value["chat_id"].as_i64()).expect("a chat"),
            text: value["text"].as_str().or(value["caption"].as_str()).unwrap_or_default().to_owned(),
            buttons: rows.unwrap_or_default().concat(),
            pinned: value["pinned"] == true,
        }
    }
}

/// A call that the bot made, recorded when it was answered.
#[derive(Clone, Debug, Deserialize)]
pub struct Call {
    pub method: String,
    pub args: Value,
    /// Zero for a dropped connection.
    pub status: u16,
    /// In Unix seconds.
    pub at: f64,
}

/// How the next call of a method fails.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    status: u16,
    description: String,
    parameters: Value,
    times: u32,
    chat: Option<i64>,
    late: bool,
}

impl Fault {
    pub fn status(status: u16, description: &str) -> Self {
        let description = description.to_owned();
        Self { status, description, parameters: Value::Null, times: 1, chat: None, late: false }
    }

    /// The connection closes with no answer.
    pub fn dropped() -> Self {
        Self::status(0, "")
    }

    pub fn retry_after(seconds: u32) -> Self {
        let fault = Self::status(429, &format!("Too Many Requests: retry after {seconds}"));
        Self { parameters: json!({"retry_after": seconds}), ..fault }
    }

    pub fn migrated_to(chat: i64) -> Self {
        let fault = Self::status(400, "Bad Request: group chat was upgraded to a supergroup chat");
        Self { parameters: json!({"migrate_to_chat_id": chat}), ..fault }
    }

    pub fn times(self, times: u32) -> Self {
        Self { times, ..self }
    }

    pub fn in_chat(self, chat: i64) -> Self {
        Self { chat: Some(chat), ..self }
    }

    /// The call takes effect, and only its answer is lost.
    pub fn late(self) -> Self {
        Self { late: true, ..self }
    }
}

/// A running mock, which takes any token. A person's private chat has the person's id, and groups
/// have negative ids. Stops when dropped.
pub struct Telegram {
    child: Child,
    address: SocketAddr,
}

impl Telegram {
    pub fn start() -> Self {
        let mut command = Command::new("python3");
        command.args([MOCK, "--tied"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().expect("python3 on the PATH");
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let address = url.trim().trim_start_matches("http://").parse().expect("the mock's address");
        Self { child, address }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The value for `telegram.api_url`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A person writes in their private chat. Like the others below, it gives the update's id.
    pub fn say(&self, user: i64, text: &str) -> i64 {
        self.say_in(user, user, text)
    }

    pub fn say_in(&self, chat: i64, user: i64, text: &str) -> i64 {
        self.update("say", json!({"user": user, "chat": chat, "text": text}))
    }

    /// A person replies to a message, in that message's chat.
    pub fn reply(&self, user: i64, to: &Message, text: &str) -> i64 {
        self.update("say", json!({"user": user, "chat": to.chat, "text": text, "reply_to": to.id}))
    }

    /// A person taps the first button whose label contains `label`. The message may be an old
    /// copy, as on a phone that has not caught up.
    #[track_caller]
    pub fn tap(&self, user: i64, message: &Message, label: &str) -> i64 {
        let button = message.buttons.iter().find(|button| button.label.contains(label));
        let Some(button) = button else { panic!("no button {label:?} on {message:#?}") };
        self.tap_data(user, message, &button.data)
    }

    pub fn tap_data(&self, user: i64, message: &Message, data: &str) -> i64 {
        self.update("tap", json!({"user": user, "message_id": message.id, "data": data}))
    }

    /// Queues an update of any kind, such as "edited_message".
    pub fn push(&self, kind: &str, value: Value) -> i64 {
        self.update("push", json!({"kind": kind, "value": value}))
    }

    pub fn delete(&self, message: &Message) {
        self.control("delete", json!({"message_id": message.id}));
    }

    pub fn block(&self, user: i64) {
        self.control("block", json!({"chat": user, "blocked": true}));
    }

    pub fn unblock(&self, user: i64) {
        self.control("block", json!({"chat": user, "blocked": false}));
    }

    /// Scripts a fault for a method such as "sendMessage". Faults are used up in order.
    pub fn fail(&self, method: &str, fault: Fault) {
        let mut fault = json!(fault);
        fault["method"] = method.into();
        self.control("fail", fault);
    }

    /// Forgets the faults that have not been used up.
    pub fn heal(&self) {
        self.control("heal", json!({}));
    }

    /// The bot's messages as they now stand, oldest first.
    pub fn messages(&self) -> Vec<Message> {
        self.state::<Value>("messages").iter().map(Message::read).collect()
    }

    pub fn messages_in(&self, chat: i64) -> Vec<Message> {
        self.messages().into_iter().filter(|message| message.chat == chat).collect()
    }

    pub fn pins(&self) -> Vec<Message> {
        self.messages().into_iter().filter(|message| message.pinned).collect()
    }

    /// The text and buttons that each successful edit left, oldest first.
    pub fn edits(&self) -> Vec<Message> {
        let calls = self.calls("editMessageText");
        calls.iter().filter(|call| call.status == 200).map(|call| Message::read(&call.args)).collect()
    }

    pub fn calls(&self, method: &str) -> Vec<Call> {
        self.state::<Call>("calls").into_iter().filter(|call| call.method == method).collect()
    }

    /// The ids of the updates that the bot has not confirmed.
    pub fn pending(&self) -> Vec<i64> {
        self.state("pending")
    }

    /// The oldest message that fits, as soon as there is one.
    #[track_caller]
    pub fn wait_for(&self, fits: impl Fn(&Message) -> bool) -> Message {
        let found = crate::eventually(|| self.messages().into_iter().find(&fits));
        let Some(found) = found else { panic!("no such message among {:#?}", self.messages()) };
        found
    }

    /// Waits until the bot has confirmed an update, and so has finished with it.
    #[track_caller]
    pub fn wait_until_confirmed(&self, update: i64) {
        let confirmed = crate::eventually(|| (!self.pending().contains(&update)).then_some(()));
        assert!(confirmed.is_some(), "the bot never confirmed update {update}");
    }

    fn state<T: serde::de::DeserializeOwned>(&self, key: &str) -> Vec<T> {
        serde_json::from_value(self.control("state", json!({}))[key].take()).expect("the mock's state")
    }

    fn update(&self, verb: &str, args: Value) -> i64 {
        self.control(verb, args)["update_id"].as_i64().expect("an update")
    }

    // By hand, because reqwest's blocking client panics inside a tokio runtime.
    fn control(&self, verb: &str, args: Value) -> Value {
        let body = args.to_string();
        let head = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        let mut stream = TcpStream::connect(self.address).expect("a running mock");
        stream.set_read_timeout(Some(crate::PATIENCE)).unwrap();
        stream
            .write_all(format!("POST /control/{verb} HTTP/1.0\r\n{head}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").expect("an answer from the mock");
        assert!(head.starts_with("HTTP/1.0 200"), "the mock refused {verb} {args}: {body}");
        serde_json::from_str(body).unwrap()
    }
}

impl Drop for Telegram {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
