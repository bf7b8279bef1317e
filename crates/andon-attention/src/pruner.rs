//! Keeps workers' logs from filling the store.

use std::time::Duration;

use crate::office::{Office, shrug};

const EVERY: Duration = Duration::from_secs(3600);

pub(crate) async fn run(office: &Office) {
    loop {
        shrug("delete old logs", office.store.prune_logs(office.term).await).await;
        tokio::time::sleep(EVERY).await;
    }
}
