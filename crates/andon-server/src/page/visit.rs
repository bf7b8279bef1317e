//! One request for a view: who is looking, and at what.

use std::sync::Arc;

use andon_client::wire;
use andon_core::authority::Credential;
use andon_core::catalog::Language;
use andon_core::error::unreadable;
use andon_core::member::{Member, Standing};
use andon_core::request::{BoardSummary, Identity, ListBoards, ListMembers, Operation, WhoAmI};
use andon_core::settings::Settings;
use andon_core::{Error, ErrorKind, Result, Time};
use andon_store::Store;
use axum::extract::FromRequestParts;
use axum::http::Uri;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use maud::Markup;
use serde::{Deserialize, Serialize};

use super::frame;
use crate::App;

pub(super) type Page = Result<Markup, Trouble>;

/// What a view's address says, beside its path.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Filter {
    pub board: Option<String>,
    pub q: Option<String>,
    pub assignee: Option<String>,
    pub tenant: Option<String>,
    pub archived: Option<String>,
    /// How many of a list's items to leave out.
    pub skip: Option<usize>,
}

impl Filter {
    /// An empty field of a form is no filter.
    fn read(uri: &Uri) -> Result<Self> {
        let pairs = uri.query().unwrap_or_default().split('&').filter(|pair| !pair.ends_with('='));
        serde_urlencoded::from_str(&Vec::from_iter(pairs).join("&"))
            .map_err(|error| unreadable(&error.to_string()))
    }

    pub fn at(&self, path: &str) -> String {
        match serde_urlencoded::to_string(self).unwrap_or_default() {
            query if query.is_empty() => path.to_owned(),
            query => format!("{path}?{query}"),
        }
    }
}

pub(super) struct Visit {
    pub me: Identity,
    pub now: Time,
    pub language: Language,
    pub settings: Arc<Settings>,
    pub filter: Filter,
    pub boards: Vec<BoardSummary>,
    pub members: Vec<Member>,
    /// The way from this view's address up to the page's own.
    pub root: String,
    store: Store,
    credential: Credential,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Trouble;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, Trouble> {
        Self::begin(head, app).await.map_err(|error| Trouble::new(app, &head.uri, error))
    }
}

impl Visit {
    async fn begin(head: &Parts, app: &App) -> Result<Self> {
        let (store, credential, settings) =
            (app.store.clone(), crate::credential(&head.headers)?, app.store.settings());
        let me = store.call(&credential, WhoAmI {}).await?;
        if !me.member.human || me.run_id.is_some() {
            return Err(
                Error::forbidden("the page is for people").hint("An agent uses the API or the MCP tools.")
            );
        }
        let mut boards = store.call(&credential, ListBoards { all: false }).await?.boards;
        for known in boards.iter_mut().filter(|known| known.board.mirror.is_some()) {
            known.board.name.push_str(" (Hermes)");
        }
        Ok(Self {
            now: me.at,
            me,
            language: settings.language,
            settings,
            filter: Filter::read(&head.uri)?,
            boards,
            members: store.call(&credential, ListMembers {}).await?.members,
            root: root(&head.uri),
            store,
            credential,
        })
    }

    pub async fn call<O: Operation>(&self, operation: O) -> Result<O::Reply, Trouble> {
        self.store.call(&self.credential, operation).await.map_err(|error| self.trouble(error))
    }

    pub fn trouble(&self, error: Error) -> Trouble {
        Trouble { error, language: self.language, root: self.root.clone(), had_link: false }
    }

    /// A sentence that takes no arguments.
    pub fn say(&self, id: &str) -> String {
        self.language.say(id, &Default::default())
    }

    /// What the catalog calls a word of a vocabulary. A word from elsewhere, such as an import, stands as it is.
    pub fn name(&self, vocabulary: &str, word: &str) -> String {
        let id = format!("page-{vocabulary}-{word}");
        Some(self.say(&id)).filter(|name| *name != id).unwrap_or_else(|| word.replace('_', " "))
    }

    /// The address of another view, for the same board.
    pub fn link(&self, path: &str) -> String {
        Filter { board: self.filter.board.clone(), ..Filter::default() }.at(path)
    }

    pub fn agents(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.human && member.status != Standing::Retired)
    }

    pub fn people(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.human && member.status != Standing::Retired)
    }

    /// Hermes' profiles, if the board is a copy of one of Hermes'.
    pub fn profiles(&self, slug: &str) -> Option<&[String]> {
        Some(&self.boards.iter().find(|known| known.board.slug == slug)?.board.mirror.as_ref()?.profiles)
    }

    pub fn board_name<'a>(&'a self, slug: &'a str) -> &'a str {
        self.boards.iter().find(|known| known.board.slug == slug).map_or(slug, |known| &known.board.name)
    }

    /// Whether cards of several boards are in view, so that each has to name its own.
    pub fn mixes_boards(&self) -> bool {
        self.filter.board.is_none() && self.boards.iter().filter(|known| known.open > 0).count() > 1
    }
}

fn root(uri: &Uri) -> String {
    format!("./{}", "../".repeat(uri.path().matches('/').count().saturating_sub(1)))
}

/// An error, with what it takes to show it as a page.
pub(super) struct Trouble {
    pub error: Error,
    pub language: Language,
    pub root: String,
    /// It came of following a sign-in link.
    pub had_link: bool,
}

impl Trouble {
    pub fn new(app: &App, uri: &Uri, error: Error) -> Self {
        Self { error, language: app.store.settings().language, root: root(uri), had_link: false }
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        let page = match self.error.kind {
            ErrorKind::Unauthenticated => frame::signed_out(&self),
            _ => frame::trouble(&self),
        };
        (wire::refuse(self.error).status(), page).into_response()
    }
}
