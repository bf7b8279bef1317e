//! Every setting's value, and saving a change to `andon.toml`.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use andon_client::wire;
use andon_core::authority::Credential;
use andon_core::error::{Attempt, unreadable};
use andon_core::request::{GetStatus, Identity, OKAY, Route, WhoAmI};
use andon_core::settings::Settings;
use andon_core::settings::keys::{self, Key};
use andon_core::{Error, Result, limits};
use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::App;
use crate::page::forms;
use crate::page::frame::Tab;
use crate::page::parts::{icon, section};
use crate::page::visit::{Page, Visit};

/// How long `serve` may take to go over to a file that has changed.
const APPLY_WITHIN: Duration = Duration::from_secs(10);

fn must_be_keeper(me: &Identity) -> Result<()> {
    let refusal =
        || Error::forbidden("only the default owner sees and changes the settings").hint("Ask them.");
    if me.is_keeper { Ok(()) } else { Err(refusal()) }
}

fn read(file: &Path) -> Result<String> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        read => read.trying(format_args!("read {}", file.display())),
    }
}

pub(in crate::page) async fn view(State(app): State<App>, visit: Visit) -> Page {
    let visit = &visit;
    let source = must_be_keeper(&visit.me).and_then(|()| read(&app.settings_file));
    let all = keys::list(&visit.settings, &source.map_err(|error| visit.trouble(error))?, visit.language);
    let table = |key: &Key| {
        key.path.rsplit_once('.').map_or(visit.say("page-general"), |(table, _)| table.to_owned())
    };
    let content = html! {
        .sheet-view.settings {
            h1 { (visit.say("page-settings")) }
            p.dim { (visit.say("page-settings-about")) " " code { (app.settings_file.display()) } }
            @for keys in all.chunk_by(|one, other| table(one) == table(other)) {
                @let rows = html! { ul.rows { @for key in keys { (row(visit, key)) } } };
                // The tables of single agents, people and boards would bury the rest.
                @if table(&keys[0]).contains('.') {
                    details.fold id={ "table-" (table(&keys[0])) } { summary { (icon("down")) (table(&keys[0])) } (rows) }
                } @else { (section(&table(&keys[0]), None, rows)) }
            }
        }
    };
    Ok(visit.frame(Tab::Settings).around(content))
}

fn row(visit: &Visit, key: &Key) -> Markup {
    let (name, field) = (key.path.rsplit('.').next().unwrap_or_default(), format!("key-{}", key.path));
    // A name that is typed would put a new person on the roster.
    let people = visit
        .people()
        .map(|person| person.name.as_str())
        .filter(|_| matches!(name, "default_owner" | "escalate_to"));
    let choices = Vec::from_iter(key.choices.iter().copied().chain(people));
    let hands_over = key.path == "waits.default_owner";
    html! {
        li.roomy.wraps id={ "row-" (key.path) } {
            .grow {
                @if key.editable { label for=(field) { code { (name) } } } @else { code { (name) } }
                @if key.is_set { span.tag { (visit.say("page-in-file")) } }
                p.dim { (key.about) }
            }
            @if key.editable {
                form data-post="settings" data-send=(serde_json::json!({"key": key.path})) data-done=(visit.say("page-saved"))
                    data-confirm=[hands_over.then(|| visit.say("page-hand-over-sure"))] data-then=[hands_over.then_some("./")] {
                    @if choices.is_empty() {
                        input id=(field) name="value" value=(key.value) placeholder=(visit.say("page-unset"))
                            autocomplete="off" autocapitalize="off" spellcheck="false";
                    } @else {
                        select id=(field) name="value" {
                            @if key.value.is_empty() || (key.choices.is_empty() && !hands_over) { option value="" { (visit.say("page-unset")) } }
                            (forms::options(choices.iter().map(|choice| (*choice, *choice)), Some(&key.value)))
                        }
                    }
                    button.primary.if-changed { (visit.say("page-save")) }
                }
            } @else {
                span.locked title=(visit.say("page-locked")) {
                    span { @if key.value.is_empty() { (visit.say("page-unset")) } @else { (key.value) } }
                    (icon("lock")) span.unseen { (visit.say("page-locked")) }
                }
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    key: String,
    /// Empty puts the default back.
    #[serde(default)]
    value: String,
}

pub(in crate::page) async fn save(State(app): State<App>, headers: HeaderMap, body: Body) -> Response {
    let saved = async {
        let credential = crate::credential(&headers)?;
        // As for any write, a browser needs its key.
        app.store.authenticate(credential.clone(), Route::EditBoard).await?;
        must_be_keeper(&app.store.call(&credential, WhoAmI {}).await?)?;
        let json = axum::body::to_bytes(body, limits::COMMENT)
            .await
            .map_err(|_| Error::invalid("the value is too long"))?;
        let change = serde_json::from_slice(&json).map_err(|error| unreadable(&error.to_string()))?;
        // On a task of its own, so that a browser that goes away can't leave a refused change in the file.
        tokio::spawn(apply(app, change)).await.trying("save the settings")?
    };
    saved.await.map_or_else(wire::refuse, |()| Json(OKAY).into_response())
}

async fn apply(app: App, change: Change) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    let before = read(&app.settings_file)?;
    let after = keys::change(&before, &change.key, &change.value)?;
    if after == before {
        return Ok(());
    }
    let mut applied = app.store.settings_changes();
    write(&app.settings_file, &after)?;
    if tokio::time::timeout(APPLY_WITHIN, applied.changed()).await.is_ok() {
        return refuse_if_overridden(&app.store.settings(), &after, &change);
    }
    let incidents = app.store.call(&Credential::Local(None), GetStatus::default()).await?;
    let cause = incidents.incidents.into_iter().find(|incident| incident.cause.starts_with("settings"));
    write(&app.settings_file, &before)?;
    Err(Error::conflict("the server did not take that value, so andon.toml is as it was")
        .hint(cause.map_or("Its log says why.".to_owned(), |incident| incident.message)))
}

fn refuse_if_overridden(in_force: &Settings, file: &str, change: &Change) -> Result<()> {
    let value = |settings: &Settings| {
        keys::list(settings, file, settings.language)
            .into_iter()
            .find(|key| key.path == change.key)
            .map(|key| key.value)
    };
    if change.value.trim().is_empty() || value(in_force) == value(&Settings::parse(file)?) {
        return Ok(());
    }
    Err(Error::conflict(format!("{} is saved, but is not in force", change.key))
        .hint("A flag of `serve`, a variable or Hermes' own settings override it."))
}

/// Replaces the file whole or not at all. A link to it stays a link, and its mode is kept.
fn write(file: &Path, text: &str) -> Result<()> {
    let replace = || {
        let file = std::fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
        let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
        new.write_all(text.as_bytes())?;
        if let Ok(old) = file.metadata() {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.as_file().sync_all()?;
        new.persist(file).map(drop).map_err(std::io::Error::from)
    };
    replace().trying(format_args!("write {}", file.display()))
}
