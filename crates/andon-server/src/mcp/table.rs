//! Every tool, with the roles that are offered it. The store enforces the rules whatever is offered.

use andon_core::error::unreadable;
use andon_core::{Error, Result, text};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use rmcp::schemars::generate::SchemaSettings;
use rmcp::schemars::transform::RecursiveTransform;
use rmcp::schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::seat::Role::{self, *};
use super::{Seat, cards, closing, files};

/// Declares tools' arguments. The doc comments are the descriptions that the model reads.
macro_rules! arguments {
    ($($item:item)+) => {$(
        #[derive(serde::Deserialize, rmcp::schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[schemars(crate = "rmcp::schemars")]
        $item
    )+};
}

macro_rules! tools {
    ($($name:literal $arguments:ty, ($roles:pat);)+) => {
        pub(super) fn offered(role: Role) -> Vec<Tool> {
            [$(matches!(role, $roles).then(|| describe::<$arguments>($name)),)+].into_iter().flatten().collect()
        }

        async fn run(seat: &Seat, name: &str, arguments: JsonObject) -> Result<Value> {
            match (name, seat.role) {
                $(($name, $roles) => read::<$arguments>(arguments)?.run(seat).await,)+
                _ => Err(not_offered(name, seat.role)),
            }
        }
    };
}

tools! {
    "kanban_show"            cards::Show,              (_);
    "kanban_true_state"      cards::TrueState,         (_);
    "kanban_list"            cards::List,              (Member | Planner);
    "kanban_claim"           cards::Take,              (Member);
    "kanban_heartbeat"       cards::Beat,              (_);
    "kanban_comment"         cards::Comment,           (_);
    "kanban_create"          cards::Create,            (Member | Worker | Critic);
    "kanban_link"            cards::Join,              (Member | Worker | Critic);
    "kanban_unblock"         cards::Free,              (Member);
    "kanban_attachments"     files::List,              (_);
    "kanban_attach"          files::Store,             (Member | Worker | Critic);
    "kanban_attach_url"      files::StoreLink,         (Member | Worker | Critic);
    "kanban_complete"        closing::Complete,        (Member | Worker | Critic);
    "kanban_request_review"  closing::RequestReview,   (Member | Worker);
    "kanban_block"           closing::Stop,            (_);
    "kanban_verdict"         closing::Judge,           (Member | Reviewer);
    "kanban_request_changes" closing::RequestChanges,  (Member | Reviewer | Critic);
    "kanban_plan"            closing::Plan,            (Member | Planner);
}

const READ_ONLY: &[&str] = &["kanban_show", "kanban_true_state", "kanban_list", "kanban_attachments"];

pub(super) async fn call(seat: &Seat, name: &str, mut arguments: JsonObject) -> Result<Value> {
    // Models write null for what they mean to leave out.
    arguments.retain(|_, value| !value.is_null());
    let board = arguments.remove("board").map(serde_json::from_value).transpose();
    let board = board.map_err(|error| Error::invalid(format!("board: {error}")))?;
    run(&Seat { board: text::filled(board).or(seat.board.clone()), ..seat.clone() }, name, arguments).await
}

fn read<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| unreadable(&error.to_string()))
}

fn not_offered(name: &str, role: Role) -> Error {
    let names = Vec::from_iter(offered(role).into_iter().map(|tool| tool.name));
    Error::not_found(format!("{} is not one of your tools", text::clip(name, 80)))
        .hint(format!("You have: {}.", names.join(", ")))
}

fn describe<T: JsonSchema>(name: &'static str) -> Tool {
    let settings =
        SchemaSettings::draft2020_12().with_transform(RecursiveTransform(simplify)).with(|settings| {
            (settings.inline_subschemas, settings.meta_schema) = (true, None);
        });
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema["properties"]["board"] = json!({"type": "string", "description": "The board, if not the usual one. A card's id is enough without it."});
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    let description = schema.remove("description").unwrap_or_default();
    let hints =
        ToolAnnotations::new().read_only(READ_ONLY.contains(&name)).destructive(false).open_world(false);
    Tool::new(name, description.as_str().unwrap_or_default().to_owned(), schema).annotate(hints)
}

/// Keeps to the part of JSON Schema that every model's provider takes.
fn simplify(schema: &mut Schema) {
    for keyword in ["title", "format", "default"] {
        schema.remove(keyword);
    }
    if let Some(kind) = schema.get("type").and_then(|kinds| kinds.get(0)).cloned() {
        schema.insert("type".into(), kind);
    }
    if let Some(description) = schema.get("description").and_then(Value::as_str).map(text::one_line) {
        schema.insert("description".into(), description.into());
    }
}

/// Reads a list of strings, or one string in place of it, as Hermes does.
pub(super) fn one_or_many<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let items = match Value::deserialize(from)? {
        Value::String(one) => vec![one],
        many => Vec::deserialize(many).map_err(serde::de::Error::custom)?,
    };
    Ok(items.into_iter().filter_map(|item| text::filled(Some(item))).collect())
}
