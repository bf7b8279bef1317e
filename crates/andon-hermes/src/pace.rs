//! How many cards go into one transaction.
//!
//! Each batch rewrites much of every index on a card's id, so large ones are faster. But other
//! writers wait for it, so the size follows what the store gets through in a moment.

use std::time::{Duration, Instant};

pub(crate) const BATCH_BYTES: usize = 4 << 20;
const MOMENT: Duration = Duration::from_millis(150);

pub(crate) struct Pace {
    pub cards: usize,
    last_batch: Instant,
}

impl Pace {
    pub fn new() -> Self {
        Self { cards: 100, last_batch: Instant::now() }
    }

    pub fn after_batch(&mut self) {
        let was_quick = std::mem::replace(&mut self.last_batch, Instant::now()).elapsed() < MOMENT;
        self.cards = if was_quick { self.cards * 5 / 4 } else { self.cards * 4 / 5 }.clamp(100, 2000);
    }
}
