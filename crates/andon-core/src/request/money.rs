//! Operations on cost and quota.

use std::collections::BTreeMap;

use crate::budget::Spend;
use crate::card::LinkedCard;
use crate::fleet::Pause;

requests! {
    /// Sum what runs have used, by board, by agent and for the dearest cards.
    pub struct GetSpend {
        pub board: Option<String>,
        /// How far back to count. The default is 30.
        pub days: Option<i64>,
    }

    /// List the paused providers, and the cards that wait on them.
    pub struct ListPauses {}

    /// End a provider's pause now.
    pub struct ResumeProvider {
        pub provider: String,
    }
}

replies! {
    pub struct SpendReport {
        pub days: i64,
        pub by_board: BTreeMap<String, Spend>,
        pub by_agent: BTreeMap<String, Spend>,
        pub by_card: BTreeMap<String, Spend>,
    }

    pub struct PauseList {
        pub pauses: Vec<Pause>,
        pub held: Vec<HeldCard>,
    }

    pub struct HeldCard {
        pub card: LinkedCard,
        pub agent: String,
        pub provider: String,
    }
}
