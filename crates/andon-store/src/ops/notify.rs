//! Snoozing, subscriptions and pairing.

use andon_core::authority::Caller;
use andon_core::board::DEFAULT_BOARD;
use andon_core::card::Card;
use andon_core::history::EventKind;
use andon_core::notice::{Platform, Recipient, Subscription};
use andon_core::request::*;
use andon_core::{Error, Period, Result, Time, limits, say, text};
use serde_json::json;

use crate::attention::{incidents, outbox, reach, watches};
use crate::secret;
use crate::tx::Tx;

const CODE_LASTS: Period = Period::hours(1);
const MOST_SUBSCRIPTIONS: i64 = 100;

pub(super) fn snooze(tx: &Tx, caller: &Caller, request: Snooze) -> Result<CardReply> {
    let card = tx.card(caller, &request.id)?.into_inner();
    caller.may_decide("snooze", &card)?;
    Ok(CardReply { message: snooze_card(tx, &card, request.until)?, card })
}

pub(super) fn snooze_card(tx: &Tx, card: &Card, until: Time) -> Result<String> {
    watches::snooze(tx, card, until)?;
    tx.event(card, EventKind::Snoozed, json!({"until": until}))?;
    Ok(say!(tx.settings.language, "answer-snoozed", until = until.local(tx.settings.zone_of(&card.owner))))
}

/// For people only, since the server will call the address.
pub(super) fn subscribe(tx: &Tx, caller: &Caller, request: Subscribe) -> Result<SubscriptionList> {
    caller.must_be_person("subscribe")?;
    let Subscribe { card, board, fallback_for, platform, address, thread_id } = request;
    let mut new = Subscription {
        platform,
        address: checked(platform, &address)?,
        thread_id,
        created_by: caller.name().to_owned(),
        ..Default::default()
    };
    match (card, fallback_for) {
        (Some(_), Some(_)) => {
            return Err(Error::invalid("a fallback route is for a person, not for a card")
                .hint("Leave out the card."));
        }
        (Some(id), None) => new.card_id = Some(tx.card(caller, &id)?.into_inner().id),
        (None, Some(name)) => {
            new.fallback_for = Some(own_or_kept(tx, caller, &name, "set another person's route")?)
        }
        (None, None) => new.board = Some(tx.board(caller, board.as_deref().unwrap_or(DEFAULT_BOARD))?.slug),
    }
    let mut alike = visible(tx, caller)?;
    alike.retain(|old| {
        (&old.board, &old.card_id, &old.fallback_for) == (&new.board, &new.card_id, &new.fallback_for)
    });
    if let Some(same) = alike
        .iter()
        .find(|old| (old.platform, &old.address, old.thread_id) == (platform, &new.address, thread_id))
    {
        return Ok(SubscriptionList { subscriptions: vec![same.clone().without_secrets()] });
    }
    limits::within(
        "the number of subscriptions to one thing",
        Some(alike.len() as i64 + 1),
        1,
        MOST_SUBSCRIPTIONS,
    )?;
    new.secret = (platform == Platform::Webhook).then(secret::webhook_key).transpose()?;
    new.id = tx.insert_numbered(&new, Vec::new())?;
    new.fallback_for.iter().try_for_each(|name| outbox::retry(tx, &Recipient::Person(name.clone())))?;
    Ok(SubscriptionList {
        subscriptions: vec![Subscription { secret: new.secret.clone(), ..new.without_secrets() }],
    })
}

fn checked(platform: Platform, address: &str) -> Result<String> {
    let address = address.trim();
    limits::at_most("address", address, limits::COMMENT)?;
    let is_url = ["http://", "https://"]
        .iter()
        .any(|scheme| address.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty()));
    match platform {
        Platform::Telegram if address.parse::<i64>().is_ok() => Ok(address.to_owned()),
        Platform::Telegram => {
            Err(Error::invalid("a Telegram chat's id is a number").hint("Give it with --chat-id."))
        }
        _ if is_url && !address.contains(char::is_whitespace) => Ok(address.to_owned()),
        _ => Err(Error::invalid(format!("a {platform} route is a webhook's URL"))
            .hint("Give it with --url, starting with https://.")),
    }
}

/// The name of a person whose routes the caller may change: its own or, for the default owner, anyone's.
fn own_or_kept(tx: &Tx, caller: &Caller, name: &str, action: &str) -> Result<String> {
    let person = tx.member(name)?;
    if !person.human {
        return Err(Error::invalid(format!("{} is an agent, and only people are told", person.name))
            .hint("Name a person."));
    }
    if person.name != caller.name() {
        caller.must_be_keeper(action, tx.settings)?;
    }
    Ok(person.name)
}

fn visible(tx: &Tx, caller: &Caller) -> Result<Vec<Subscription>> {
    caller.must_be_person("manage subscriptions")?;
    let mut all: Vec<Subscription> = tx.all("ORDER BY id", &[])?;
    all.retain(|one| {
        caller.is_keeper
            || one.created_by == caller.name()
            || one.fallback_for.as_deref() == Some(caller.name())
    });
    Ok(all)
}

fn matching(tx: &Tx, caller: &Caller, filter: Unsubscribe) -> Result<Vec<Subscription>> {
    fn fits<T: PartialEq>(wanted: &Option<T>, value: Option<&T>) -> bool {
        wanted.is_none() || wanted.as_ref() == value
    }
    let card = filter.card.map(|id| tx.card(caller, &id)).transpose()?.map(|card| card.into_inner().id);
    let board = filter
        .board
        .filter(|_| card.is_none())
        .map(|slug| tx.board(caller, &slug))
        .transpose()?
        .map(|board| board.slug);
    let person = filter.fallback_for.map(|name| text::fold(&name));
    let mut found = visible(tx, caller)?;
    found.retain(|one| {
        fits(&filter.subscription, Some(&one.id))
            && fits(&card, one.card_id.as_ref())
            && fits(&board, one.board.as_ref())
            && fits(&person, one.fallback_for.as_ref())
            && fits(&filter.platform, Some(&one.platform))
            && fits(&filter.address, Some(&one.address))
            && fits(&filter.thread_id, one.thread_id.as_ref())
    });
    Ok(found.into_iter().map(Subscription::without_secrets).collect())
}

pub(super) fn list(tx: &Tx, caller: &Caller, request: ListSubscriptions) -> Result<SubscriptionList> {
    let filter = Unsubscribe { card: request.card, board: request.board, ..Unsubscribe::default() };
    Ok(SubscriptionList { subscriptions: matching(tx, caller, filter)? })
}

pub(super) fn unsubscribe(tx: &Tx, caller: &Caller, request: Unsubscribe) -> Result<SubscriptionList> {
    let is_narrow = request.subscription.is_some()
        || request.card.is_some()
        || request.address.is_some()
        || request.fallback_for.is_some();
    let subscriptions = matching(tx, caller, request)?;
    if subscriptions.is_empty() || !is_narrow {
        return Err(Error::not_found("that names no subscription")
            .hint("`andon notify-list` shows them; remove one with --id."));
    }
    for subscription in &subscriptions {
        let recipient = Recipient::Subscription(subscription.id);
        tx.execute("DELETE FROM subscriptions WHERE id = $1", params![subscription.id])?;
        tx.execute("DELETE FROM notices WHERE recipient = $1", params![recipient])?;
        incidents::close(tx, &outbox::route_cause(&recipient))?;
    }
    Ok(SubscriptionList { subscriptions })
}

/// Whoever opens the link gets the person's authority, so this is guarded like minting a token.
pub(super) fn pair(tx: &Tx, caller: &Caller, request: Pair) -> Result<Pairing> {
    caller.must_be_person("pair a chat")?;
    let person = own_or_kept(
        tx,
        caller,
        request.name.as_deref().unwrap_or(caller.name()),
        "pair another person's chat",
    )?;
    if tx.settings.telegram.owner_ids.contains_key(person.as_str()) {
        return Err(Error::conflict(format!(
            "telegram.owner_ids in andon.toml already gives {person} a chat"
        ))
        .hint("Remove it there first."));
    }
    if request.forget {
        tx.execute("DELETE FROM pairings WHERE person = $1", params![person])?;
        return Ok(Pairing { person, code: None, bot: None });
    }
    if !caller.is_local {
        return Err(Error::forbidden("a token can't pair a chat")
            .hint("Run `andon pair` on the machine with the store."));
    }
    let code = secret::new()?;
    let sql = "INSERT INTO pairings (person, code_hash, code_until) VALUES ($1, $2, $3)
               ON CONFLICT (person) DO UPDATE SET code_hash = $2, code_until = $3";
    tx.execute(sql, params![person, secret::hash(&code), tx.now + CODE_LASTS])?;
    Ok(Pairing { person, code: Some(code), bot: reach::bot(tx)?.filter(|name| !name.is_empty()) })
}
