//! Pings an outside monitor after good passes, so that something alarms when they stop.

use std::time::Duration;

use andon_core::error::with_sources;
use tokio::sync::Notify;

use crate::office::Office;

pub(crate) async fn run(office: &Office, passed: &Notify) {
    let (mut changes, mut http) = (office.store.settings_changes(), None);
    loop {
        passed.notified().await;
        let watchdog = changes.borrow_and_update().watchdog.clone();
        let Some(url) = &watchdog.url else { continue };
        if let Err(error) = ping(&mut http, url).await {
            // The URL's path is the monitor's secret.
            tracing::warn!("can't ping the watchdog: {}", with_sources(&error.without_url()));
        }
        let _ = tokio::time::timeout(watchdog.every.into(), changes.changed()).await;
    }
}

/// The client is made for the first ping, since that reads all of the system's certificates.
async fn ping(http: &mut Option<reqwest::Client>, url: &str) -> reqwest::Result<()> {
    let http = match http {
        Some(http) => http,
        None => http.insert(andon_client::web_client().timeout(Duration::from_secs(10)).build()?),
    };
    http.get(url).send().await?.error_for_status().map(drop)
}
