//! From a credential to the member that it stands for.

use andon_core::authority::{Caller, Credential, RunScope};
use andon_core::member::{Member, Standing, Token};
use andon_core::request::{Effect, Route};
use andon_core::run::Run;
use andon_core::{Error, Period, Result};

use crate::desk::TOKEN;
use crate::secret;
use crate::tx::Tx;

/// A token's last-seen time is written at most this often.
const STAMP_EVERY: Period = Period::minutes(1);

pub(crate) struct Identity {
    pub caller: Caller,
    /// The token whose last-seen time is due to be written.
    pub token_to_stamp: Option<i64>,
}

pub(crate) fn identify(tx: &Tx, credential: &Credential, route: Route) -> Result<Identity> {
    let (member, run, token_to_stamp) = match credential {
        Credential::Local(name) => {
            (tx.member(name.as_deref().unwrap_or(&tx.settings.waits.default_owner))?, None, None)
        }
        Credential::Token(token) => match secret::read_run_token(token) {
            Some((run, secret)) => {
                by_run_token(tx, run, secret, route).map(|(member, run)| (member, Some(run), None))?
            }
            None => by_member_token(tx, token).map(|(member, stamp)| (member, None, stamp))?,
        },
        Credential::Session { cookie, key } => {
            by_session(tx, cookie, key.as_deref(), route).map(|(member, stamp)| (member, None, stamp))?
        }
    };
    if member.status == Standing::Retired {
        return Err(Error::unauthenticated(format!("{} is retired", member.name))
            .hint(format!("The owner can bring it back with `andon member resume {}`.", member.name)));
    }
    let is_keeper = member.human && run.is_none() && member.name == *tx.settings.waits.default_owner;
    let is_local = matches!(credential, Credential::Local(_));
    Ok(Identity { caller: Caller { member, is_keeper, is_local, run }, token_to_stamp })
}

fn by_member_token(tx: &Tx, token: &str) -> Result<(Member, Option<i64>)> {
    holder(tx, &tx.look_up(&TOKEN, &secret::hash(token))?.ok_or_else(bad_token)?)
}

fn by_session(tx: &Tx, cookie: &str, key: Option<&str>, route: Route) -> Result<(Member, Option<i64>)> {
    let live = "WHERE hash = $1 AND revoked_at IS NULL AND expires_at > $2";
    let may_pass = |(key_hash, _): &(String, _)| {
        route.effect() == Effect::Read || key.is_some_and(|key| secret::hash(key) == *key_hash)
    };
    let found = tx.all_with::<Token, String>("key_hash", live, params![secret::hash(cookie), tx.now])?;
    let (_, token) = found.into_iter().find(may_pass).ok_or_else(|| {
        Error::unauthenticated("this browser is not signed in").hint("`andon open` makes a sign-in link.")
    })?;
    holder(tx, &token?)
}

fn holder(tx: &Tx, token: &Token) -> Result<(Member, Option<i64>)> {
    let is_due = token.last_seen_at.is_none_or(|at| tx.now - at >= STAMP_EVERY);
    Ok((tx.member(&token.agent_name)?, is_due.then_some(token.id)))
}

fn by_run_token(tx: &Tx, id: i64, secret: &str, route: Route) -> Result<(Member, RunScope)> {
    let run: Run = tx
        .one("WHERE id = $1 AND token_hash = $2", params![id, secret::hash(secret)])?
        .ok_or_else(bad_token)?;
    // A late report gets as far as the fence, which refuses it and keeps it as an event.
    if !run.is_live(tx.now) && !matches!(route, Route::Finish | Route::Block | Route::Heartbeat) {
        return Err(Error::unauthenticated(format!("run {id} has ended, and its token with it"))
            .hint("Stop working on the card, and exit."));
    }
    let board = tx.any_card(&run.card_id)?.into_inner().board_slug;
    Ok((tx.member(&run.agent_name)?, RunScope { id, card_id: run.card_id, board }))
}

pub(crate) fn stamp(tx: &Tx, token: i64) -> Result<()> {
    tx.execute("UPDATE tokens SET last_seen_at = $1 WHERE id = $2", params![tx.now, token]).map(drop)
}

fn bad_token() -> Error {
    Error::unauthenticated("bad, revoked or missing board token")
        .hint("Check ANDON_TOKEN. On the machine with the store, `andon token create NAME` mints a new one.")
}
