//! Pings an outside monitor after good passes, so that something alarms when they stop.

use std::time::Duration;

use andon_core::error::with_sources;
use tokio::sync::Notify;

use crate::office::Office;

pub(crate) async fn run(office: &Office, passed: &Notify) {
    let Ok(http) = andon_client::web_client().timeout(Duration::from_secs(10)).build() else { return };
    let mut changes = office.store.settings_changes();
    loop {
        passed.notified().await;
        let watchdog = changes.borrow_and_update().watchdog.clone();
        let Some(url) = &watchdog.url else { continue };
        if let Err(error) = http.get(url).send().await.and_then(reqwest::Response::error_for_status) {
            // The URL's path is the monitor's secret.
            tracing::warn!("can't ping the watchdog: {}", with_sources(&error.without_url()));
        }
        let _ = tokio::time::timeout(watchdog.every.into(), changes.changed()).await;
    }
}
