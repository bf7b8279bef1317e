//! Keeps the daily backups.

use std::time::Duration;

use crate::office::{Office, shrug};

/// How soon a new day is noticed, and a backup that failed is tried again.
const LOOK_EVERY: Duration = Duration::from_secs(600);

pub(crate) async fn run(office: &Office) {
    loop {
        shrug("keep the daily backups", office.store.back_up_daily(office.term).await).await;
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
