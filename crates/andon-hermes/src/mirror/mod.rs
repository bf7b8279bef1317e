//! Watching the attached Hermes folders. Only the coordinator does this, under its term.

mod board;
mod card;
mod mender;
mod reader;
mod root;

use std::collections::HashMap;
use std::path::Path;
use std::pin::Pin;
use std::time::Duration;

use andon_core::authority::Credential;
use andon_core::error::Attempt;
use andon_core::mirror::Root;
use andon_core::{Error, ErrorKind, Result};
use andon_store::{Store, Term, Watchlist};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::root::Folder;
use crate::python::Python;

/// Hermes has no way to announce a commit, so each board is asked this often.
const POLL: Duration = Duration::from_millis(300);
/// A retry comes due without a commit.
const RELIST_EVERY: Duration = Duration::from_secs(2);

struct Leader {
    store: Store,
    term: Term,
    /// Whether it stays, and so also writes back and holds suspended boards.
    acts: bool,
}

/// The coordinator's chore. It lasts until it is dropped.
pub fn watch(store: Store, term: Term) -> Pin<Box<dyn Future<Output = ()> + Send>> {
    Box::pin(async move {
        loop {
            let leader = Leader { store: store.clone(), term, acts: true };
            if let Err(error) = on_own_thread(async move || leader.keep_watching().await).await {
                tracing::warn!("can't watch Hermes: {error}");
            }
            sleep(RELIST_EVERY).await;
        }
    })
}

impl Leader {
    fn python(&self, root: &Root) -> Python {
        Python::find(Path::new(&root.path), &self.store.settings())
    }

    async fn keep_watching(&self) -> Result<()> {
        let (mut folders, mut changes) = (HashMap::new(), self.store.changes());
        let (mut list, mut relist_at) = (Watchlist::default(), Instant::now());
        loop {
            let mut result = Ok(());
            if changes.have_come() || Instant::now() >= relist_at {
                result = self.store.watchlist().await.map(|new| list = new);
                relist_at = Instant::now() + RELIST_EVERY;
            }
            // The boards stay open and held through any trouble with our own store.
            match result.and(self.round(&mut folders, &mut list).await) {
                Err(error) if error.kind != ErrorKind::Conflict => {
                    tracing::warn!("can't watch Hermes: {error}");
                    sleep(RELIST_EVERY).await;
                }
                _ => sleep(POLL).await,
            }
        }
    }

    async fn round(&self, folders: &mut HashMap<String, Folder>, list: &mut Watchlist) -> Result<()> {
        folders.retain(|path, _| list.roots.iter().any(|root| root.path == *path));
        for root in list.roots.clone() {
            folders.entry(root.path.clone()).or_default().round(self, &root, list).await?;
        }
        Ok(())
    }
}

/// Reading SQLite blocks, so it is kept off the threads that serve requests. Dropping this stops the work.
async fn on_own_thread(work: impl AsyncFnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let stop = CancellationToken::new();
    let _stop_when_dropped = stop.clone().drop_guard();
    let thread = tokio::task::spawn_blocking(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().trying("start")?;
        runtime.block_on(stop.run_until_cancelled(work())).unwrap_or(Ok(()))
    });
    thread.await.trying("go on")?
}

/// The name under which a Hermes folder is attached.
pub fn root_of(path: &Path) -> Result<String> {
    let hint = "Name Hermes' folder, such as ~/.hermes.";
    let mut root =
        path.canonicalize().trying(format_args!("read {}", path.display())).map_err(|it| it.hint(hint))?;
    // All profiles share the boards of the folder above them.
    if root.parent().is_some_and(|parent| parent.ends_with("profiles")) && !root.join("kanban.db").exists() {
        root.pop();
        root.pop();
    }
    let signs = ["kanban.db", "kanban", "config.yaml", ".env", "state.db", "profiles"];
    let name = root.to_str().filter(|_| signs.iter().any(|sign| root.join(sign).exists()));
    name.map(str::to_owned)
        .ok_or_else(|| Error::invalid(format!("{} is not a Hermes folder", root.display())).hint(hint))
}

/// Attaches a folder, and returns once it has been read: by the coordinator or, if there is none,
/// by this process, which is the coordinator for that long.
pub async fn attach(
    store: &Store,
    credential: &Credential,
    root: &str,
    has_veto: bool,
    name: &str,
) -> Result<()> {
    store.attach(credential.clone(), root.to_owned(), has_veto).await?;
    while store.watchlist().await?.roots.iter().any(|known| known.path == root && !known.is_read) {
        let Some(term) = store.elect(name).await? else {
            sleep(Duration::from_millis(200)).await;
            continue;
        };
        let leader = Leader { store: store.clone(), term, acts: false };
        let read = on_own_thread(async move || {
            leader.round(&mut HashMap::new(), &mut leader.store.watchlist().await?).await
        });
        let read = tokio::select! {
            read = read => read,
            lost = keep_term(store, term) => lost,
            _ = tokio::signal::ctrl_c() => Err(Error::unavailable("it was interrupted").hint("Attach again to go on.")),
        };
        read.and(store.resign(term).await)?;
    }
    Ok(())
}

async fn keep_term(store: &Store, term: Term) -> Result<()> {
    loop {
        sleep(RELIST_EVERY).await;
        store.confirm(term).await?;
    }
}
