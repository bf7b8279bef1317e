//! The boards of the Hermes that the plugin runs in, and their mirrors.

use std::collections::BTreeMap;

use andon_core::authority::Credential;
use andon_core::board::Board;
use andon_core::request::{EditBoard, GetStatus};
use andon_core::{Result, say};
use andon_hermes::plugin::{cards, forerunner};
use andon_store::Store;

use super::Plugin;
use crate::service::process_name;

const OWNER: Credential = Credential::Local(None);

pub(super) struct Boards<'a> {
    plugin: &'a Plugin,
    store: &'a Store,
    root: String,
}

impl<'a> Boards<'a> {
    pub fn new(plugin: &'a Plugin, store: &'a Store) -> Result<Self> {
        Ok(Self { plugin, store, root: andon_hermes::root_of(&plugin.facts.root)? })
    }

    /// By their slugs in Hermes.
    pub async fn mirrors(&self) -> Result<BTreeMap<String, Board>> {
        let named =
            |board: Board| Some((board.mirror.clone().filter(|it| it.root == self.root)?.slug, board));
        Ok(self.store.watchlist().await?.boards.into_iter().filter_map(named).collect())
    }

    /// Has the coordinator watch them, and tells it whether this Hermes has the veto hook.
    pub async fn attach(&self) -> Result<()> {
        match self.is_attached().await? {
            true => self.store.attach(OWNER, self.root.clone(), self.plugin.facts.has_veto).await,
            false => self.attach_first().await,
        }
    }

    /// Reads them now, unless a coordinator is watching them.
    pub async fn refresh(&self) -> Result<()> {
        let status = GetStatus { limit: Some(0), ..GetStatus::default() };
        match self.is_attached().await? {
            false => self.attach_first().await,
            true if self.store.call(&OWNER, status).await?.coordinator.present => Ok(()),
            true => self.read().await,
        }
    }

    async fn is_attached(&self) -> Result<bool> {
        Ok(self.store.watchlist().await?.roots.iter().any(|root| root.path == self.root))
    }

    async fn read(&self) -> Result<()> {
        andon_hermes::attach(self.store, &OWNER, &self.root, self.plugin.facts.has_veto, &process_name())
            .await
    }

    /// A project that kanban-empowered had suspended stays so.
    async fn attach_first(&self) -> Result<()> {
        self.read().await?;
        let mut mirrors = self.mirrors().await?;
        for (slug, status) in forerunner::statuses(&self.plugin.facts.root, &self.plugin.settings) {
            if let Some(Board { slug, .. }) = mirrors.remove(&slug) {
                self.store
                    .call(&OWNER, EditBoard { slug, status: Some(status), ..EditBoard::default() })
                    .await?;
            }
        }
        Ok(())
    }

    /// Why the card may not be claimed. Hermes tells the hook its current board, not the card's.
    pub async fn veto(&self, id: &str) -> Result<Option<String>> {
        let mut held = self.mirrors().await?;
        held.retain(|_, board| !board.is_active());
        let found = if held.is_empty() { Vec::new() } else { cards::find(&self.plugin.facts.root, id) };
        let slug = found.into_iter().map(|(slug, _)| slug).find(|slug| held.contains_key(slug));
        Ok(slug.map(|slug| say!(self.store.settings().language, "plugin-claim-held", board = slug)))
    }

    /// Puts a mirror's slug wherever a command line names a board as Hermes does.
    pub async fn rename(&self, words: Vec<String>) -> Result<Vec<String>> {
        let mirrors = self.mirrors().await?;
        let here = |slug: &str| mirrors.get(slug).map_or(slug, |board| &board.slug).to_owned();
        let mut before = String::new();
        let rename = |word: String| {
            let new = match (before.as_str(), word.strip_prefix("--board=")) {
                ("--board" | "board-status", None) => here(&word),
                (_, Some(slug)) => format!("--board={}", here(slug)),
                _ => word.clone(),
            };
            if word != "--json" {
                before = word;
            }
            new
        };
        Ok(words.into_iter().map(rename).collect())
    }
}
