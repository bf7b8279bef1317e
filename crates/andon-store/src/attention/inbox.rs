//! What people send on Telegram. Marking an update as seen, its effect and its receipt are one
//! transaction, so it has its effect exactly once.

use andon_core::ask::{Ask, Question};
use andon_core::authority::{Caller, Credential};
use andon_core::card::Status;
use andon_core::notice::{Act, AskRef, Incoming, Recipient, on_board, sentence};
use andon_core::reply::{self, Item, Reading};
use andon_core::request::{CreateCard, Route};
use andon_core::{ErrorKind, Result, Time, limits, say, text};

use super::messages::{self, Message};
use super::outbox::{self, Kind};
use super::reach;
use crate::ops::{answer, cards};
use crate::tx::Tx;
use crate::{Store, Term, auth, facts, secret};

impl Store {
    /// Acts on an update, and gives the receipt that it queued. A stranger's and a repeat get none.
    pub async fn receive(&self, term: Term, incoming: Incoming) -> Result<Option<String>> {
        self.lead(term, move |tx| receive(tx, &incoming)).await
    }
}

pub(super) fn receive(tx: &Tx, incoming: &Incoming) -> Result<Option<String>> {
    // In a private chat, the chat's id is the user's.
    if incoming.chat != incoming.from
        || tx.value::<Time>("SELECT at FROM updates WHERE key = $1", params![incoming.key])?.is_some()
    {
        return Ok(None);
    }
    let paired = pair(tx, incoming)?;
    let mut people = Vec::from_iter(
        reach::chats(tx)?.into_iter().filter(|(_, chat)| *chat == incoming.chat).map(|(name, _)| name),
    );
    people.sort_by_key(|name| *name != *tx.settings.waits.default_owner);
    let Some(person) = paired.as_ref().or(people.first()) else { return Ok(None) };
    tx.execute("INSERT INTO updates VALUES ($1, $2)", params![incoming.key, tx.now])?;

    let chat = Chat { tx, id: incoming.chat, person, people: &people };
    let language = tx.settings.language;
    let in_answer_to = match &incoming.act {
        Act::Wrote { message_id, .. } => Some(message_id.to_string()),
        Act::Tapped { .. } => None,
    };
    // An update that can't be acted on must not stand in the way of those behind it.
    let acted = tx.attempt(|| match &incoming.act {
        _ if paired.is_some() => Ok(Some(say!(language, "receipt-paired", person = person))),
        Act::Wrote { text, at, reply_to, .. } => chat.wrote(text, *at, *reply_to),
        Act::Tapped { message_id, item, text } => chat.tapped(*message_id, *item, text).map(Some),
    })?;
    let receipt =
        acted.unwrap_or_else(|fault| Some(say!(language, "receipt-refused", cause = fault.message)));
    if let Some(text) = &receipt {
        outbox::queue(
            tx,
            &Recipient::Person(person.clone()),
            Kind::Receipt,
            in_answer_to.as_deref(),
            Some(text),
        )?;
    }
    Ok(receipt)
}

/// Binds the chat to the person whose one-time code it has sent.
fn pair(tx: &Tx, incoming: &Incoming) -> Result<Option<String>> {
    let Act::Wrote { text, .. } = &incoming.act else { return Ok(None) };
    let Some(code) = text.strip_prefix("/start ") else { return Ok(None) };
    let sql = "UPDATE pairings SET chat = $1, code_hash = NULL WHERE code_hash = $2 AND code_until > $3 RETURNING person";
    let person: Option<String> = tx.value(sql, params![incoming.chat, secret::hash(code.trim()), tx.now])?;
    person.iter().try_for_each(|name| outbox::retry(tx, &Recipient::Person(name.clone())))?;
    Ok(person)
}

struct Chat<'a> {
    tx: &'a Tx<'a>,
    id: i64,
    /// Who commands are run as.
    person: &'a str,
    /// Everyone whose chat it is.
    people: &'a [String],
}

impl Chat<'_> {
    fn wrote(&self, typed: &str, at: Time, reply_to: Option<i64>) -> Result<Option<String>> {
        let (language, typed) = (self.tx.settings.language, &typed.replace('\0', ""));
        let (first, rest) = typed.trim().split_once(char::is_whitespace).unwrap_or((typed.trim(), ""));
        match (first.split('@').next().unwrap_or_default().to_lowercase().as_str(), reply_to) {
            ("/new", _) if !rest.trim().is_empty() => self.file(rest.trim()).map(Some),
            ("/status", _) => {
                self.tx.announce();
                let sql = "INSERT INTO panels VALUES ($1, $2, NULL, '', 1) ON CONFLICT (person) DO UPDATE SET chat = $2, wanted = 1";
                self.tx.execute(sql, params![self.person, self.id]).map(|_| None)
            }
            ("/new" | "/start" | "/help", _) | (_, None) => Ok(Some(say!(language, "receipt-help"))),
            (_, Some(message_id)) => self.replied(message_id, typed, at).map(Some),
        }
    }

    fn caller(&self, person: &str) -> Result<Caller> {
        let caller =
            auth::identify(self.tx, &Credential::Local(Some(person.to_owned())), Route::Answer)?.caller;
        Ok(Caller { is_local: false, ..caller })
    }

    fn file(&self, typed: &str) -> Result<String> {
        let title = text::clip(typed.lines().next().unwrap_or_default(), limits::TITLE);
        let (body, owner) =
            (Some(typed.to_owned()).filter(|body| *body != title), Some(self.person.to_owned()));
        let card = CreateCard {
            title: title.clone(),
            body,
            owner,
            status: Some(Status::Triage),
            ..CreateCard::default()
        };
        let (caller, language) = (self.caller(self.person)?, self.tx.settings.language);
        Ok(match self.tx.attempt(|| cards::create(&self.tx.acting(self.person), &caller, card))? {
            Ok(_) => say!(language, "receipt-filed", title = title),
            Err(refusal) => say!(language, "receipt-refused", cause = refusal.message),
        })
    }

    /// The lists that the message may have shown, or else why it takes no reply.
    fn lists(&self, message_id: i64, at: Time) -> Result<Result<Vec<Message>, String>> {
        let (settings, lists) = (self.tx.settings, messages::shown(self.tx, self.id, message_id, at)?);
        Ok(match lists.last().filter(|message| self.people.contains(&message.person)) {
            None => Err(say!(settings.language, "receipt-unmatched")),
            Some(message) if !message.panel && at - message.sent_at > settings.telegram.reply_ttl => {
                Err(say!(settings.language, "receipt-expired"))
            }
            Some(_) => Ok(lists),
        })
    }

    fn tapped(&self, message_id: i64, item: usize, text: &str) -> Result<String> {
        match self.lists(message_id, self.tx.now)? {
            Ok(lists) => self.apply(&lists, item, text),
            Err(why) => Ok(why),
        }
    }

    fn replied(&self, message_id: i64, typed: &str, at: Time) -> Result<String> {
        let lists = match self.lists(message_id, at)? {
            Ok(lists) => lists,
            Err(why) => return Ok(why),
        };
        let count = lists.iter().map(|list| list.asks.len()).max().unwrap_or(0);
        let newest_at = |index| lists.iter().rev().find_map(|list| list.asks.get(index));
        let items = (0..count).filter_map(newest_at).map(|ask| self.item(ask)).collect::<Result<Vec<_>>>()?;
        let (is_panel, language) = (lists.iter().any(|list| list.panel), self.tx.settings.language);
        match reply::read(typed, &items, is_panel, language) {
            Reading::Ignore if count == 0 => Ok(say!(language, "receipt-unmatched")),
            Reading::Ignore | Reading::WhichItem => Ok(say!(language, "receipt-which", count = count)),
            Reading::Lines(lines) => {
                let receipts = lines.iter().map(|line| self.apply(&lists, line.item, &line.text));
                Ok(receipts.collect::<Result<Vec<_>>>()?.join("\n\n"))
            }
        }
    }

    fn item(&self, ask: &AskRef) -> Result<Item> {
        let sql = "SELECT question, gate FROM asks JOIN cards ON cards.id = card_id WHERE card_id = $1 AND revision = $2";
        let found: Option<(Question, bool)> = self.tx.query(sql, params![ask.card_id, ask.revision])?.pop();
        Ok(found.map(|(question, gate)| Item::new(&question, gate)).unwrap_or_default())
    }

    fn apply(&self, lists: &[Message], item: usize, typed: &str) -> Result<String> {
        let (tx, language) = (self.tx, self.tx.settings.language);
        let meant =
            Vec::from_iter(lists.iter().filter_map(|list| Some((list.asks.get(item)?, &list.person))));
        let Some((AskRef { card_id, revision }, person)) =
            meant.first().filter(|first| meant.iter().all(|other| other == *first))
        else {
            return Ok(say!(language, "receipt-shifted"));
        };
        let ask: Option<Ask> =
            tx.one("WHERE card_id = $1 AND revision = $2 AND closed_at IS NULL", params![card_id, revision])?;
        let card = ask.as_ref().map(|_| tx.any_card(card_id)).transpose()?;
        let Some((ask, card)) =
            ask.zip(card).filter(|(_, card)| card.owner == **person && card.status.is_open())
        else {
            return Ok(say!(language, "receipt-stale"));
        };
        let (caller, holds) = (self.caller(person)?, facts::held_behind(tx, &card)?);
        let need = text::clip(&text::without_ids(&text::one_line(&ask.question.need), language), 120);
        let about = on_board(&tx.board_of(&card)?.name, &need);
        let result = match tx
            .attempt(|| answer::reply(&tx.acting(person), &caller, card, Some(ask.revision), typed))?
        {
            Ok(answered) if answered.resolved && holds > 0 => {
                format!("{}\n{}", answered.message, say!(language, "receipt-behind", count = holds))
            }
            Ok(answered) => answered.message,
            Err(refusal) if refusal.kind == ErrorKind::Invalid => {
                format!("❓ {}", sentence(&refusal.to_string()))
            }
            Err(refusal) => say!(language, "receipt-refused", cause = refusal.message),
        };
        Ok(format!("{about}\n{result}"))
    }
}
