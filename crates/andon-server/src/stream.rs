//! The event log as server-sent events. A reader that comes back with `Last-Event-ID`, or with
//! `?after=`, misses nothing.

use std::convert::Infallible;
use std::time::Duration;

use andon_client::wire;
use andon_core::error::unreadable;
use andon_core::request::{EventList, ListEvents};
use andon_core::{Error, Result};
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use crate::{App, credential};

const PING_EVERY: Duration = Duration::from_secs(25);

pub(crate) async fn events(State(app): State<App>, uri: Uri, headers: HeaderMap) -> Response {
    open(app, &uri, &headers).await.unwrap_or_else(wire::refuse)
}

async fn open(app: App, uri: &Uri, headers: &HeaderMap) -> Result<Response> {
    let credential = credential(headers)?;
    app.authenticate(&credential).await?;
    let filter = filter(uri, headers)?;
    let first = app.store.call(&credential, filter.clone()).await?;
    // Gives a reader its place at once, so that it can resume even if it is cut off before any event.
    let hello = Event::default().id(filter.after.unwrap_or(first.next).to_string()).comment("connected");

    // Each page checks the credential again, so revoking a token ends its streams.
    let later = stream::unfold(first.next, move |after| {
        let (store, credential) = (app.store.clone(), credential.clone());
        let request =
            ListEvents { after: Some(after), wait: Some(PING_EVERY.as_secs_f64()), ..filter.clone() };
        async move {
            let page = store.call(&credential, request).await.ok()?;
            let next = page.next;
            Some((page, next))
        }
    });
    let events = stream::iter([first]).chain(later).flat_map(|page: EventList| {
        stream::iter(page.events)
            .map(|event| Event::default().id(event.id.to_string()).data(wire::event_line(&event)))
    });
    let events =
        stream::iter([hello]).chain(events).take_until(app.stop.cancelled_owned()).map(Ok::<_, Infallible>);
    Ok(Sse::new(events).keep_alive(KeepAlive::new().interval(PING_EVERY).text("ping")).into_response())
}

fn filter(uri: &Uri, headers: &HeaderMap) -> Result<ListEvents> {
    let mut filter: ListEvents = serde_urlencoded::from_str(uri.query().unwrap_or_default())
        .map_err(|error| unreadable(&error.to_string()))?;
    if let Some(id) = headers.get("last-event-id") {
        let id = id.to_str().ok().and_then(|id| id.trim().parse().ok());
        filter.after = Some(id.ok_or_else(|| Error::invalid("Last-Event-ID is not the id of an event"))?);
    }
    Ok(ListEvents { wait: None, ..filter })
}
