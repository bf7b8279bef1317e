//! Random ids and tokens.

use std::cell::Cell;

use andon_core::Result;
use andon_core::error::Attempt;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

const MEMBER_PREFIX: &str = "sbb_";
const RUN_PREFIX: &str = "run_";
const IDS_ALIKE: u8 = 32;

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| std::io::Error::other(error.to_string()))
        .trying("get random bytes")?;
    Ok(bytes)
}

/// Cards that are filed together are mostly run together. So a few in a row start alike, and then
/// share their pages in every index, which halves what a commit writes.
pub(crate) fn card_id() -> Result<String> {
    thread_local!(static RUN: Cell<([u8; 2], u8)> = const { Cell::new(([0; 2], 0)) });
    let (start, left) = match RUN.get() {
        (_, 0) => (random()?, IDS_ALIKE),
        run => run,
    };
    RUN.set((start, left - 1));
    Ok(format!("t_{}{}", hex::encode(start), hex::encode(random::<4>()?)))
}

/// Tells apart things of the same name.
pub(crate) fn suffix() -> Result<String> {
    Ok(hex::encode(random::<3>()?))
}

pub(crate) fn new() -> Result<String> {
    Ok(URL_SAFE_NO_PAD.encode(random::<32>()?))
}

/// In the form that the Standard Webhooks specification gives.
pub(crate) fn webhook_key() -> Result<String> {
    Ok(format!("whsec_{}", STANDARD.encode(random::<32>()?)))
}

pub(crate) fn member_token() -> Result<String> {
    Ok(format!("{MEMBER_PREFIX}{}", new()?))
}

/// A run's token names its run, so that no index of hashes grows with every run.
pub(crate) fn run_token(run: i64, secret: &str) -> String {
    format!("{RUN_PREFIX}{run}_{secret}")
}

pub(crate) fn read_run_token(token: &str) -> Option<(i64, &str)> {
    let (run, secret) = token.strip_prefix(RUN_PREFIX)?.split_once('_')?;
    Some((run.parse().ok()?, secret))
}

pub(crate) fn hash(data: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(data))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn ids_in_a_row_start_alike_and_still_differ() {
        let ids = Vec::from_iter((0..10 * usize::from(IDS_ALIKE)).map(|_| card_id().unwrap()));
        assert!(ids.iter().all(|id| id.len() == 14 && andon_core::card::card_id(id).is_ok()));
        assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len());
        assert!((2..=10).contains(&BTreeSet::from_iter(ids.iter().map(|id| &id[..6])).len()));
    }
}
