//! Members' tokens.

use andon_core::authority::Caller;
use andon_core::member::Token;
use andon_core::request::{CreateToken, ListTokens, NewToken, OKAY, Okay, RevokeToken, TokenList};
use andon_core::{Error, Result, limits, text};

use crate::db::{Column, Stored};
use crate::secret;
use crate::tx::Tx;

pub(super) fn create(tx: &Tx, caller: &Caller, request: CreateToken) -> Result<NewToken> {
    caller.must_be_person("mint a token")?;
    if !caller.is_local {
        return Err(Error::forbidden("a token can't mint another").hint(
            "Run `andon token create` on the machine with the store, without ANDON_URL and ANDON_TOKEN.",
        ));
    }
    let member = tx.member(&request.name)?;
    if member.name != caller.name() {
        caller.must_be_keeper("mint a token for another member", tx.settings)?;
    }
    let label = text::filled(request.label);
    limits::optional("label", &label, limits::LABEL)?;
    let token = secret::member_token()?;
    let record = Token {
        id: 0,
        agent_name: member.name,
        label,
        created_at: tx.now,
        last_seen_at: None,
        revoked_at: None,
        expires_at: None,
    };
    Ok(NewToken { id: tx.insert_numbered(&record, vec![("hash", secret::hash(&token).to_value())])?, token })
}

/// The default owner manages every token, and another person their own.
pub(super) fn list(tx: &Tx, caller: &Caller, _: ListTokens) -> Result<TokenList> {
    caller.must_be_person("manage tokens")?;
    let mut tokens: Vec<Token> = tx.all("ORDER BY id", &[])?;
    tokens.retain(|token| caller.is_keeper || token.agent_name == caller.name());
    Ok(TokenList { tokens })
}

pub(super) fn revoke(tx: &Tx, caller: &Caller, request: RevokeToken) -> Result<Okay> {
    let token =
        list(tx, caller, ListTokens {})?.tokens.into_iter().find(|token| token.id == request.token_id);
    let mut token = Stored::new(token.ok_or_else(|| {
        Error::not_found(format!("there is no token {}", request.token_id))
            .hint("`andon token list` shows their ids.")
    })?);
    token.revoked_at.get_or_insert(tx.now);
    tx.update(&mut token)?;
    // Streams and long polls check their credential each time they wake.
    tx.announce();
    Ok(OKAY)
}
