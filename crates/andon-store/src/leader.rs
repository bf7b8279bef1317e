//! The coordinator's election. Leadership is a lease with a term that goes up with each new leader,
//! and every write of a leader checks its term in the same transaction.

use andon_core::fleet::Coordinator;
use andon_core::{Error, Period, Result, Time};

use crate::attention::{incidents, messages, outbox, watches};
use crate::db::Memo;
use crate::tx::Tx;
use crate::writer::Work;
use crate::{Store, deadlines, disk, flow};

const LEASE: Period = Period::seconds(10);

/// Proof of an election. It is good until the lease lapses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term(i64);

impl Store {
    /// Becomes the coordinator, unless another holds the lease.
    pub async fn elect(&self, holder: &str) -> Result<Option<Term>> {
        let holder = holder.to_owned();
        self.write(move |tx| {
            let sql = "UPDATE leader SET holder = $1, term = term + 1, lease_until = $2 WHERE lease_until <= $3 RETURNING term";
            let term = tx.value(sql, params![holder, tx.now + LEASE, tx.now])?.map(Term);
            if term.is_some() {
                review(tx)?;
            }
            Ok(term)
        })
        .await
    }

    /// Sets every due time afresh, as new settings call for.
    pub async fn review(&self, term: Term) -> Result<()> {
        self.lead(term, review).await
    }

    /// Renews the lease and acts on every deadline that is due. Gives the time of the pass.
    pub async fn pass(&self, term: Term) -> Result<Time> {
        let began = self
            .lead(term, |tx| {
                deadlines::sweep(tx)?;
                flow::quota::end_idle_pauses(tx)?;
                disk::tell_if_low(tx)?;
                messages::prune(tx)?;
                incidents::close_orphans(tx)?;
                Ok((tx.now, check_watches(tx, tx.now)?))
            })
            .await;
        let (at, mut has_more) = began?;
        while has_more {
            has_more = self.lead(term, move |tx| check_watches(tx, at)).await?;
        }
        Ok(at)
    }

    /// How long until the first deadline that the pass at `last_pass` did not see.
    pub async fn until_next_deadline(&self, last_pass: Time) -> Result<Option<Period>> {
        self.read(move |tx| {
            let next = deadlines::next(tx, last_pass)?.into_iter().chain(watches::next_check(tx)?).min();
            Ok(next.map(|at| at - tx.now))
        })
        .await
    }

    /// Gives up the lease, so that a standby need not wait for it to lapse.
    pub async fn resign(&self, term: Term) -> Result<()> {
        self.lead(term, |tx| {
            tx.announce();
            tx.execute("UPDATE leader SET holder = NULL, lease_until = 0", &[]).map(drop)
        })
        .await
    }

    /// Fails unless the term still holds.
    pub async fn confirm(&self, term: Term) -> Result<()> {
        self.lead(term, |_| Ok(())).await
    }

    pub async fn coordinator(&self) -> Result<Coordinator> {
        self.read(coordinator).await
    }

    /// A write that only the leader of `term` may make.
    pub(crate) async fn lead<T: Send + 'static>(&self, term: Term, work: impl Work<T>) -> Result<T> {
        self.write(move |tx| {
            let sql = "UPDATE leader SET lease_until = $1 WHERE term = $2 AND lease_until > $3";
            match tx.execute(sql, params![tx.now + LEASE, term.0, tx.now])? {
                0 => Err(Error::conflict("this process is no longer the coordinator")),
                _ => work(tx),
            }
        })
        .await
    }
}

fn review(tx: &Tx) -> Result<()> {
    tx.announce();
    crate::ops::mirror::owners::follow_settings(tx)?;
    watches::review_all(tx)?;
    outbox::retry_long_waits(tx)
}

fn check_watches(tx: &Tx, by: Time) -> Result<bool> {
    tx.execute("UPDATE leader SET last_pass_at = $1", params![tx.now])?;
    watches::check_due(tx, by)
}

pub(crate) fn coordinator(tx: &Tx) -> Result<Coordinator> {
    const LEADER: Memo<Vec<(Option<String>, Option<Time>)>> = Memo::new("leader", &["leader"]);
    let read = || tx.query("SELECT holder, last_pass_at FROM leader", &[]);
    let (holder, last_pass_at) = tx.recall(&LEADER, "", read)?.pop().unwrap_or_default();
    Ok(Coordinator::new(holder, last_pass_at, tx.now))
}
