//! Watching the boards of a Hermes that goes on running them.

use std::path::{Path, PathBuf};

use andon_core::authority::Credential;
use andon_core::request::{BoardSummary, GetStatus, ListBoards};
use andon_core::{Error, Result};
use andon_hermes::Python;
use andon_store::Store;
use clap::Args;
use serde_json::json;

use crate::render;
use crate::service::process_name;
use crate::session::Session;

/// Mirror Hermes' boards now, and from then on while `serve` runs
///
/// Each board appears as hermes-SLUG. Hermes goes on running its cards, and Andon says why one is
/// stuck, reminds its owner, and takes the answer back. It is safe to repeat.
#[derive(Args)]
#[command(after_help = "Example: andon hermes attach ~/.hermes")]
pub struct Attach {
    /// Hermes' folder
    root: PathBuf,
    /// Leave the holding of a suspended board to the plugin's veto hook. The plugin passes this
    #[arg(long)]
    veto_hook: bool,
}

impl Attach {
    pub async fn run(self, session: &Session) -> Result<()> {
        let root = andon_hermes::root_of(&self.root)?;
        if session.server_url().is_none() && !session.home.path.exists() {
            session.home.init().await?;
        }
        let (store, credential) = local_store(session).await?;
        let spinner = render::spinner("Reading Hermes' boards");
        andon_hermes::attach(store, credential, &root, self.veto_hook, &process_name()).await?;
        drop(spinner);

        let mut boards = session.call(ListBoards { all: true }).await?.boards;
        boards.retain(|summary| summary.board.mirror.as_ref().is_some_and(|mirror| mirror.root == root));
        let status = session.call(GetStatus { limit: Some(0), ..GetStatus::default() }).await?;
        let fault =
            status.incidents.into_iter().find(|incident| incident.cause == andon_store::fault_cause(&root));
        session.fail(u8::from(fault.is_some()));
        let no_python = Python::find(Path::new(&root), &store.settings()).probe().await.err();
        let no_python = no_python.map(|error| format!("Answers can't reach Hermes yet: {error}"));
        let warnings = Vec::from_iter(fault.map(|fault| fault.message).into_iter().chain(no_python));
        warnings.iter().for_each(|warning| render::note(warning));
        let unwatched = unwatched(&root, &boards);
        let data = json!({"root": root, "boards": boards, "unwatched": unwatched, "warnings": warnings});
        session.show(&data, || describe(&root, &boards, &unwatched, status.coordinator.present))
    }
}

/// Hermes' slugs of its boards that have no mirror.
fn unwatched(root: &str, boards: &[BoardSummary]) -> Vec<String> {
    let live = andon_hermes::live(Path::new(root)).unwrap_or_default().into_iter().map(|(slug, _)| slug);
    live.filter(|slug| boards.iter().flat_map(|it| &it.board.mirror).all(|mirror| mirror.slug != *slug))
        .collect()
}

fn describe(root: &str, boards: &[BoardSummary], unwatched: &[String], is_served: bool) -> String {
    let mut lines = vec![format!("Andon watches the Hermes in {root}.")];
    lines.extend(boards.iter().map(|summary| format!("  {}: {} open", summary.board.slug, summary.open)));
    lines.extend(unwatched.iter().map(|slug| {
        format!("  Hermes' board {slug} is not mirrored. If it was imported, its cards are Andon's own now.")
    }));
    if boards.is_empty() && unwatched.is_empty() {
        lines.push("  It has no board yet.".to_owned());
    }
    let serve = if is_served { "" } else { ", and `andon serve` keeps watching" };
    lines.push(format!("Next: `andon status` says what is stuck{serve}."));
    lines.join("\n")
}

/// Stop watching Hermes, and delete Andon's copies of its boards
#[derive(Args)]
#[command(after_help = "Nothing in Hermes is changed.\n\nExample: andon hermes detach ~/.hermes")]
pub struct Detach {
    /// Hermes' folder
    root: PathBuf,
    /// Even if an answer or a comment has not reached Hermes yet
    #[arg(long)]
    force: bool,
}

impl Detach {
    pub async fn run(self, session: &Session) -> Result<()> {
        // The folder may be gone, which is one reason to detach it.
        let as_typed =
            |_| std::path::absolute(&self.root).unwrap_or_default().components().collect::<PathBuf>();
        let root =
            andon_hermes::root_of(&self.root).map_or_else(as_typed, PathBuf::from).display().to_string();
        let (store, credential) = local_store(session).await?;
        let boards = store.detach(credential.clone(), root.clone(), self.force).await?;
        session.show(&json!({"root": root, "boards": boards}), || {
            format!("Andon no longer watches the Hermes in {root}.")
        })
    }
}

async fn local_store(session: &Session) -> Result<(&Store, &Credential)> {
    session.client().await?.store().ok_or_else(|| {
        Error::invalid(
            "this works on the machine that has both Hermes and the store, and ANDON_URL names a server",
        )
        .hint("Unset ANDON_URL.")
    })
}
