//! Keeps each person's pinned panel true. It is edited only when it changes, and made again if deleted.

use std::time::Duration;

use andon_core::authority::Credential;
use andon_core::notice::{AskRef, Panel};
use andon_core::request::GetStatus;
use andon_core::{Result, say};
use tokio::time::{Instant, sleep};

use crate::channels::Failure;
use crate::layout::{self, Medium};
use crate::office::{Office, backoff, shrug};

/// Telegram takes about one call a second for each chat.
const LEAST_GAP: Duration = Duration::from_secs(1);
/// Some of what a panel shows changes with time alone, and only an edit finds out that it was deleted.
const LOOK_EVERY: Duration = Duration::from_secs(300);

pub(crate) async fn run(office: &Office) {
    if office.bot.is_none() {
        return;
    }
    let (mut changes, mut failures, mut look_at) = (office.store.changes(), 0, Instant::now() + LOOK_EVERY);
    loop {
        let (is_routine, mut effort) = (Instant::now() >= look_at, Duration::ZERO);
        if is_routine {
            look_at = Instant::now() + LOOK_EVERY;
        }
        let shown = show_all(office, is_routine, &mut effort).await;
        failures = if shown == Ok(true) { 0 } else { failures + 1 };
        shrug("keep the panels", shown.map(drop)).await;
        // On a large, busy board this must stay a small part of the work.
        sleep(LEAST_GAP.max(effort.min(LEAST_GAP) * 20)).await;
        let wake_at = if failures > 0 { Instant::now() + Duration::from(backoff(failures)) } else { look_at };
        while !changes.wait_until(wake_at).await && Instant::now() < wake_at {}
    }
}

/// Says whether every panel that can be is now up to date, and adds up the store's `effort`.
async fn show_all(office: &Office, is_routine: bool, effort: &mut Duration) -> Result<bool> {
    let (settings, mut all_shown) = (office.store.settings(), true);
    for panel in office
        .store
        .panels()
        .await?
        .into_iter()
        .filter(|panel| settings.telegram.pin_live_panel || panel.wanted)
    {
        let request = GetStatus {
            owner: Some(panel.person.clone()),
            limit: Some(layout::PANEL_ITEMS),
            ..GetStatus::default()
        };
        let started = Instant::now();
        let status = office.store.call(&Credential::Local(Some(panel.person.clone())), request).await?;
        *effort += started.elapsed();
        let text = layout::panel(&status, settings.zone_of(&panel.person), Medium::Chat);
        if text != panel.text || panel.wanted || is_routine {
            let asks = status.needs_you.iter().filter_map(AskRef::of).collect();
            let shown = show(office, Panel { text, ..panel }, asks).await?;
            all_shown &= matches!(shown, Ok(()) | Err(Failure::Dead(_)));
        }
    }
    Ok(all_shown)
}

async fn show(office: &Office, panel: Panel, asks: Vec<AskRef>) -> Result<Result<(), Failure>> {
    let Office { store, term, .. } = office;
    store.list_on_panel(*term, panel.clone(), asks.clone()).await?;
    let edited = match panel.message_id.filter(|_| !panel.wanted) {
        Some(id) => office.telegram(|bot| bot.edit(panel.chat, id, &panel.text, &[])).await,
        None => Err(Failure::Gone),
    };
    match edited {
        Ok(()) => return store.save_panel(*term, panel, false).await.map(Ok),
        Err(Failure::Gone | Failure::Refused(_)) => {}
        Err(failure) => return Ok(Err(failure)),
    }
    let (chat, id) = match office.telegram(|bot| bot.send(panel.chat, &panel.text, &[])).await {
        Ok(sent) => (panel.chat, sent.message_id),
        Err(failure) => return Ok(Err(failure)),
    };
    let replaced = panel.message_id.filter(|_| panel.wanted);
    let panel = Panel { message_id: Some(id), ..panel };
    store.list_on_panel(*term, panel.clone(), asks).await?;
    store.save_panel(*term, panel, true).await?;
    if store.settings().telegram.pin_live_panel {
        // A panel that could not be pinned still works.
        let _ = office.telegram(|bot| bot.pin(chat, id)).await;
    }
    if let Some(old) = replaced {
        // It would otherwise go on looking live.
        let moved = say!(store.settings().language, "panel-moved");
        let _ = office.telegram(|bot| bot.edit(chat, old, &moved, &[])).await;
    }
    Ok(Ok(()))
}
