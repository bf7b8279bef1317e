//! Finishing a checkpoint that one of Hermes' own readers cut short.
//!
//! Hermes can't connect to a board in that state; `checkpoints.rs` says why. Unwatched, its last
//! connection would checkpoint on closing, but ours is always there, so that duty falls to us.
//! Letting go instead would mend nothing while a gateway has the board open, and could lose a write.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use andon_core::Result;
use andon_core::error::Attempt;
use tokio::task::JoinHandle;

use crate::database::Database;
use crate::python::Python;

const RETRY_AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Mender {
    /// The file's size and time when it was last seen whole. Only a checkpoint changes them.
    whole_as_of: Option<(u64, SystemTime)>,
    job: Option<JoinHandle<Result<()>>>,
    failure: Option<(Instant, String)>,
}

impl Mender {
    pub async fn round(
        &mut self,
        path: &Path,
        database: &Database,
        python: impl FnOnce() -> Python,
    ) -> Result<()> {
        if let Some(job) = self.job.take_if(|job| job.is_finished()) {
            let result = job.await.trying("finish its checkpoint")?;
            self.failure = result.err().map(|error| (Instant::now(), error.to_string()));
        }
        let stamp = path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).trying("read it")?;
        if self.job.is_some() || self.whole_as_of == Some(stamp) {
            return Ok(());
        }
        if !database.is_cut_short(path)? {
            (self.whole_as_of, self.failure) = (Some(stamp), None);
        } else if self.failure.as_ref().is_none_or(|(at, _)| at.elapsed() >= RETRY_AFTER) {
            let (python, path) = (python(), path.to_owned());
            self.job = Some(tokio::spawn(async move { python.mend(&path).await }));
        }
        Ok(())
    }

    pub fn fault(&self) -> Option<String> {
        let (_, error) = self.failure.as_ref()?;
        Some(format!(
            "Hermes will fail with \"torn-extend detected\" until a checkpoint is finished: {error}"
        ))
    }
}

impl Drop for Mender {
    fn drop(&mut self) {
        self.job.iter().for_each(JoinHandle::abort);
    }
}
