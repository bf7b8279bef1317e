//! The fleet's numbers as Prometheus reads them.

use std::sync::atomic::AtomicU64;

use andon_client::wire;
use andon_core::card::Status;
use andon_core::condition::ConditionKind;
use andon_core::error::Attempt;
use andon_core::request::{BoardMetrics, GetMetrics, Metrics};
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use crate::{App, credential};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;

pub(crate) async fn scrape(State(app): State<App>, headers: HeaderMap) -> Response {
    let answer = async {
        let (metrics, mut text) =
            (app.store.call(&credential(&headers)?, GetMetrics {}).await?, String::new());
        prometheus_client::encoding::text::encode(&mut text, &registry(&metrics))
            .trying("write the metrics")?;
        Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response())
    };
    answer.await.unwrap_or_else(wire::refuse)
}

fn registry(metrics: &Metrics) -> Registry {
    let mut registry = Registry::with_prefix("andon");
    let last_pass = metrics.last_pass_at.map_or(0.0, |at| at.0 as f64 / 1000.0);
    for (name, help, value) in [
        ("coordinator_up", "Whether a coordinator has passed lately", f64::from(metrics.has_coordinator)),
        ("last_pass_timestamp_seconds", "When a coordinator last passed", last_pass),
        ("outbox_notices", "Notices that have not been delivered", metrics.unsent_notices as f64),
        ("outbox_lag_seconds", "The age of the oldest undelivered notice", metrics.outbox_lag),
        ("incidents", "Open incidents", metrics.incidents as f64),
        ("lanes", "Lanes that have been seen lately", metrics.lanes as f64),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    let mut by_board = |name, help, of: fn(&BoardMetrics) -> Vec<(Labels, f64)>| {
        let rows = metrics.boards.iter().flat_map(|board| {
            let labelled = |(labels, value)| ([vec![("board", board.board.clone())], labels].concat(), value);
            of(board).into_iter().map(labelled)
        });
        registry.register(name, help, family(rows));
    };
    by_board("queue_depth", "Cards that wait for a run", |board| vec![(vec![], board.queued as f64)]);
    by_board("oldest_queued_seconds", "The longest wait for a run", |board| {
        vec![(vec![], board.oldest_queued)]
    });
    by_board("oldest_wait_seconds", "The longest wait on a person", |board| {
        vec![(vec![], board.oldest_wait)]
    });
    by_board("cards", "Open cards", |board| {
        Status::open().map(|status| counted("status", status.as_str(), board.open.get(&status))).collect()
    });
    by_board("stuck_cards", "Cards that need a person", |board| {
        ConditionKind::ALL.iter().map(|kind| counted("kind", kind.as_str(), board.stuck.get(kind))).collect()
    });
    let hand_offs = [("median", 50), ("p95", 95), ("max", 100)].map(|(stat, percent)| {
        let place = (metrics.hand_offs.len() * percent).div_ceil(100).saturating_sub(1);
        (vec![("stat", stat.to_owned())], metrics.hand_offs.get(place).copied().unwrap_or(0.0))
    });
    registry.register(
        "handoff_seconds",
        "From ready to running, over the last 15 minutes",
        family(hand_offs),
    );
    registry
}

/// A zero is given too, so that a series is there before its first alert.
fn counted(label: &'static str, word: &str, count: Option<&i64>) -> (Labels, f64) {
    (vec![(label, word.to_owned())], count.map_or(0.0, |count| *count as f64))
}

fn family(rows: impl IntoIterator<Item = (Labels, f64)>) -> Family<Labels, Gauge<f64, AtomicU64>> {
    let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
    rows.into_iter().for_each(|(labels, value)| _ = family.get_or_create(&labels).set(value));
    family
}
