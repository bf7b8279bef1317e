//! A run's results, kept on disk until the board has them. So they outlast a cut network and the
//! lane itself. The board knows a repeat, and keeps a late one for inspection.
//!
//! Each is a file that its lane holds a lock on. A lane that starts takes over those that nobody holds.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use andon_client::Client;
use andon_core::error::Attempt;
use andon_core::request::{Claimed, Operation, RenewRun, Reply, Request, Route, ShowRun, Usage};
use andon_core::{Error, ErrorKind, Result, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::PAUSE_AFTER_ERROR;

pub(crate) const FOLDER: &str = "unsent";
/// How long one try may take. A connection that has gone silent would outlast the lease.
const PATIENCE: Duration = Duration::from_secs(15);

/// Whether a worker's request may end its run.
pub(crate) fn closes(route: Route) -> bool {
    use Route::*;
    matches!(route, Finish | Block | Move | Schedule | GiveVerdict | Redo | SubmitPlan)
}

/// Sends a request that is safe to repeat until the board answers it, with a refusal or not.
pub(crate) async fn insist(client: &Client, request: Request) -> Result<Reply> {
    let mut patience = PATIENCE + request.wait();
    loop {
        match timeout(patience, client.send(request.clone())).await.trying("reach the board in time") {
            Ok(Err(error)) if error.kind == ErrorKind::Unavailable => {
                tracing::warn!("the lane tries again: {error}")
            }
            Ok(reply) => return reply,
            // It may only be large.
            Err(_) => patience *= 2,
        }
        sleep(PAUSE_AFTER_ERROR).await;
    }
}

pub(crate) async fn insist_on<O: Operation>(client: &Client, operation: O) -> Result<O::Reply> {
    insist(client, operation.into_request()).await.map(O::from_reply)
}

#[derive(Serialize, Deserialize)]
struct Report {
    run_id: i64,
    /// With the id, this tells the run from one of another store.
    claimed_at: Time,
    token: String,
    path: String,
    request: Value,
}

pub(crate) struct Unsent {
    report: Report,
    /// None if the disk would not take it.
    file: Option<(PathBuf, File)>,
    is_settled: AtomicBool,
}

impl Unsent {
    pub async fn keep(home: &Path, claimed: &Claimed, request: &Request) -> Self {
        let (run, path) = (&claimed.run, request.route().path().to_owned());
        let (token, request) = (claimed.token.clone(), json!(request));
        let report = Report { run_id: run.id, claimed_at: run.claimed_at, token, path, request };
        let (folder, text) = (home.join(FOLDER), json!(report).to_string());
        let written = tokio::task::spawn_blocking(move || write(&folder, &text)).await;
        let written = written.map_err(io::Error::other).flatten();
        let file = written.inspect_err(|error| tracing::warn!("can't keep a result on disk: {error}")).ok();
        Self { report, file, is_settled: AtomicBool::new(false) }
    }

    /// What lanes that are gone have left, oldest first.
    pub fn left_in(home: &Path) -> Vec<Self> {
        let entries = std::fs::read_dir(home.join(FOLDER)).into_iter().flatten().flatten();
        let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
        paths.sort();
        let take = |path: PathBuf| {
            let file = File::open(&path).ok().filter(|file| file.try_lock().is_ok() && path.exists())?;
            let report = serde_json::from_reader(io::BufReader::new(&file)).ok()?;
            Some(Self { report, file: Some((path, file)), is_settled: AtomicBool::new(false) })
        };
        paths.into_iter().filter_map(take).collect()
    }

    /// The board has answered, so it need not be kept.
    pub fn settle(&self) {
        self.is_settled.store(true, Ordering::SeqCst);
        if let Some((path, _)) = &self.file {
            let _ = std::fs::remove_file(path);
        }
    }

    pub fn is_settled(&self) -> bool {
        self.is_settled.load(Ordering::SeqCst)
    }

    /// Tries for as long as the board can't be reached. What it won't hear from this lane stays on disk.
    pub async fn deliver(&self, lane: &Client) {
        if self.is_settled() {
            return;
        }
        match self.send(lane).await {
            Ok(()) => self.settle(),
            // Its card has been deleted.
            Err(error) if error.kind == ErrorKind::NotFound => self.settle(),
            Err(error) => tracing::warn!(run = self.report.run_id, "a result stays in {FOLDER}/: {error}"),
        }
    }

    async fn send(&self, lane: &Client) -> Result<()> {
        let Report { run_id, claimed_at, token, request, .. } = &self.report;
        let run = insist_on(lane, ShowRun { run_id: *run_id, wait: None }).await?.run;
        if run.claimed_at != *claimed_at {
            return Err(Error::conflict("its run is not of this store"));
        }
        let log = async |output, usage| {
            insist_on(lane, RenewRun { run_id: *run_id, output, usage }).await.map(drop)
        };
        match self.request()? {
            // The board takes an exit for a repeat once it has ended the run itself, but these are news.
            Request::ReportExit(mut exit) if run.finished_at.is_some() && run.slot_until.is_none() => {
                log(std::mem::take(&mut exit.output), exit.usage.clone()).await?;
                insist_on(lane, *exit).await.map(drop)
            }
            Request::ReportExit(exit) => insist_on(lane, *exit).await.map(drop),
            // With the run's token alone, so that a file gives nobody the lane's authority.
            closing => match insist(&lane.with_token(token.clone()), closing).await {
                Ok(_) => Ok(()),
                Err(refusal) => {
                    let line = format!("[lane] The board did not take {request}: {}\n", refusal.message);
                    log(line, Usage::default()).await
                }
            },
        }
    }

    fn request(&self) -> Result<Request> {
        let mut routes = Route::ALL.iter().filter(|route| closes(**route) || **route == Route::ReportExit);
        let route = routes.find(|route| route.path() == self.report.path);
        let request = route.and_then(|route| route.read_request(&self.report.request).ok());
        request.ok_or_else(|| Error::damaged("it can't be read"))
    }
}

/// The name starts with the time, and appears only once the file is whole and locked.
fn write(folder: &Path, text: &str) -> io::Result<(PathBuf, File)> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.as_file().lock()?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    let path = folder.join(format!("{}-{}.json", jiff::Timestamp::now().as_nanosecond(), std::process::id()));
    let file = file.persist(&path)?;
    File::open(folder)?.sync_all()?;
    Ok((path, file))
}
