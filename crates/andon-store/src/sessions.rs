//! Signing in to the page.
//!
//! A session is a token with two secrets. A browser sends a cookie to every port of a host, so a
//! server that an agent starts on this machine could be handed it. The cookie therefore only reads,
//! and a write also needs the key, which the browser keeps for the page's own origin.

use andon_core::authority::Caller;
use andon_core::member::Token;
use andon_core::request::{Invitation, Invite};
use andon_core::{Error, Period, Result};

use crate::db::Column;
use crate::tx::Tx;
use crate::{Store, secret};

const INVITATION_LASTS: Period = Period::minutes(10);
pub const SESSION_LASTS: Period = Period::days(30);

/// The two secrets of a new session.
pub struct SignedIn {
    pub cookie: String,
    pub key: String,
}

pub(crate) fn invite(tx: &Tx, caller: &Caller, request: Invite) -> Result<Invitation> {
    caller.must_be_person("sign in to the page")?;
    if !caller.is_local {
        return Err(Error::forbidden("a token can't make a sign-in link")
            .hint("Run `andon open NAME` on a machine with the store, without ANDON_URL and ANDON_TOKEN."));
    }
    let person = tx.member(request.name.as_deref().unwrap_or(caller.name()))?;
    if person.name != caller.name() {
        caller.must_be_keeper("make a sign-in link for someone else", tx.settings)?;
    }
    if !person.human {
        return Err(Error::forbidden(format!("{} is an agent, and the page is for people", person.name))
            .hint("`andon member add NAME --human` adds a person."));
    }
    let (code, expires_at) = (secret::new()?, tx.now + INVITATION_LASTS);
    tx.execute("DELETE FROM invitations WHERE expires_at <= $1", params![tx.now])?;
    let sql = "INSERT INTO invitations VALUES ($1, $2, $3)";
    tx.execute(sql, params![secret::hash(&code), person.name, expires_at])?;
    let public = tx.settings.server.public_url.as_ref().map(ToString::to_string);
    let page = public.or(tx.value("SELECT page FROM leader", &[])?);
    Ok(Invitation { person: person.name, code, expires_at, page })
}

fn sign_in(tx: &Tx, code: &str) -> Result<SignedIn> {
    let sql = "DELETE FROM invitations WHERE hash = $1 AND expires_at > $2 RETURNING person";
    let person = tx.value(sql, params![secret::hash(code), tx.now])?.ok_or_else(|| {
        Error::unauthenticated("this sign-in link has been used, or has expired")
            .hint("`andon open` makes a new one.")
    })?;
    tx.execute("DELETE FROM tokens WHERE expires_at <= $1", params![tx.now])?;
    let (cookie, key) = (secret::new()?, secret::new()?);
    let token = Token {
        id: 0,
        agent_name: person,
        label: Some("browser".to_owned()),
        created_at: tx.now,
        last_seen_at: None,
        revoked_at: None,
        expires_at: Some(tx.now + SESSION_LASTS),
    };
    let (hash, key_hash) = (secret::hash(&cookie), secret::hash(&key));
    tx.insert_numbered(&token, vec![("hash", hash.to_value()), ("key_hash", key_hash.to_value())])?;
    Ok(SignedIn { cookie, key })
}

impl Store {
    /// Trades an invitation's code, once, for a session.
    pub async fn sign_in(&self, code: String) -> Result<SignedIn> {
        self.write(move |tx| sign_in(tx, &code)).await
    }

    pub async fn sign_out(&self, cookie: String) -> Result<()> {
        let sql = "UPDATE tokens SET revoked_at = $1
                   WHERE hash = $2 AND key_hash IS NOT NULL AND revoked_at IS NULL";
        self.write(move |tx| tx.execute(sql, params![tx.now, secret::hash(cookie)]).map(|_| tx.announce()))
            .await
    }

    /// Where the page is served, if a server has said.
    pub async fn page(&self) -> Result<Option<String>> {
        self.read(|tx| tx.value("SELECT page FROM leader", &[])).await
    }

    /// Records where the page is served. It is kept here, where no worker can point it elsewhere.
    pub async fn publish_page(&self, url: String) -> Result<()> {
        self.write(move |tx| tx.execute("UPDATE leader SET page = $1", params![url]).map(drop)).await
    }
}
