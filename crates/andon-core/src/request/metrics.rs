//! Numbers for a monitor.

use crate::Time;
use crate::card::Status;
use crate::condition::ConditionKind;

requests! {
    /// Measure the fleet. `/metrics` gives the same for Prometheus. Lengths of time are in seconds.
    pub struct GetMetrics {}
}

replies! {
    pub struct Metrics {
        /// The active boards that the caller sees.
        pub boards: Vec<BoardMetrics>,
        /// How long the cards that started lately had been in the queue, shortest first.
        pub hand_offs: Vec<f64>,
        pub unsent_notices: i64,
        /// The age of the oldest notice that has not been delivered.
        pub outbox_lag: f64,
        pub incidents: i64,
        pub lanes: i64,
        pub has_coordinator: bool,
        pub last_pass_at: Option<Time>,
    }

    #[derive(Default)]
    pub struct BoardMetrics {
        pub board: String,
        #[schema(value_type = Object)]
        pub open: std::collections::BTreeMap<Status, i64>,
        /// The cards that need a person, by their first condition.
        #[schema(value_type = Object)]
        pub stuck: std::collections::BTreeMap<ConditionKind, i64>,
        /// The cards that wait for a run.
        pub queued: i64,
        pub oldest_queued: f64,
        /// The age of the longest wait on a person.
        pub oldest_wait: f64,
    }
}
