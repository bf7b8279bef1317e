//! Reads what people send the bot, by long polling. An update is confirmed to Telegram only after
//! its effect is committed, and the store knows a repeat.

use andon_core::notice::{Act, Incoming};
use andon_core::{Period, Result};
use tokio::time::sleep;

use crate::channels::Failure;
use crate::channels::telegram::{Bot, Update};
use crate::layout;
use crate::office::{Office, backoff, shrug};

const POLL: Period = Period::seconds(25);
/// So many failed polls in a row are an incident.
const PATIENCE: i64 = 6;

pub(crate) async fn run(office: &Office) {
    let Some(bot) = &office.bot else { return };
    let mut listener =
        Listener { office, bot, offset: 0, failures: 0, is_introduced: false, has_rival: false };
    while !listener.has_rival {
        shrug("read Telegram", listener.poll().await).await;
    }
    tracing::error!(
        "another program polls this Telegram bot, so Andon has stopped; give Andon a bot of its own"
    );
}

struct Listener<'a> {
    office: &'a Office,
    bot: &'a Bot,
    offset: i64,
    failures: i64,
    is_introduced: bool,
    has_rival: bool,
}

impl Listener<'_> {
    async fn poll(&mut self) -> Result<()> {
        let Office { store, term, .. } = self.office;
        // The first poll, and one after a failure, returns at once, to end any incident about polling.
        let wait = if self.is_introduced && self.failures == 0 { POLL } else { Period(0) };
        if !self.is_introduced {
            match self.bot.get_me().await {
                Ok(me) => drop(store.set_bot(*term, Some(me.username)).await?),
                Err(failure) => return self.failed(failure).await,
            }
            self.is_introduced = true;
        }
        if self.bot.is_shared() {
            // Its updates come through the relay, so all that is left to do is to record its path.
            store.polled(*term, self.bot.path().map(|path| path.to_string())).await?;
            sleep(POLL.into()).await;
            return Ok(());
        }
        // A deposed leader's poll would look like a rival's to the new one.
        store.confirm(*term).await?;
        let updates = match self.bot.updates(self.offset, wait).await {
            Ok(updates) => updates,
            Err(failure) => return self.failed(failure).await,
        };
        self.failures = 0;
        store.polled(*term, self.bot.path().map(|path| path.to_string())).await?;
        for update in updates {
            let next = update.id() + 1;
            self.act_on(update).await?;
            self.offset = next;
        }
        Ok(())
    }

    async fn failed(&mut self, failure: Failure) -> Result<()> {
        let Office { store, term, .. } = self.office;
        let is_rival = matches!(failure, Failure::Rival(_));
        if is_rival || matches!(failure, Failure::Dead(_)) || self.failures >= PATIENCE {
            store.cannot_poll(*term, is_rival, failure.to_string()).await?;
        }
        if self.failures == 0 {
            tracing::warn!("can't poll Telegram: {failure}");
        }
        let pause = if let Failure::RetryAfter(pause) = failure { pause } else { backoff(self.failures) };
        (self.has_rival, self.failures) = (is_rival, self.failures + 1);
        sleep(pause.into()).await;
        Ok(())
    }

    async fn act_on(&self, update: Update) -> Result<()> {
        if let Some(incoming) = incoming(&update) {
            self.office.store.receive(self.office.term, incoming).await?;
        }
        if let Update::Tap(tap) = update {
            // It only stops the button's spinner. The receipt goes through the outbox.
            let _ = self.office.telegram(|bot| bot.answer_callback(&tap.callback_id, "")).await;
        }
        Ok(())
    }
}

/// What a person did, if it is something that the store may act on.
pub(crate) fn incoming(update: &Update) -> Option<Incoming> {
    match update {
        Update::Text(text) if text.is_private && !text.from_is_bot => {
            let key = format!("{} {} {}", text.chat, text.message_id, text.date.0);
            let act = Act::Wrote {
                message_id: text.message_id,
                at: text.date,
                text: text.text.clone(),
                reply_to: text.reply_to,
            };
            Some(Incoming { key, chat: text.chat, from: text.from, act })
        }
        Update::Tap(tap) => {
            let (item, text) = layout::read_button(&tap.data)?;
            let act = Act::Tapped { message_id: tap.message_id, item, text };
            Some(Incoming { key: format!("tap {}", tap.callback_id), chat: tap.chat, from: tap.from, act })
        }
        Update::Text(_) | Update::Other { .. } => None,
    }
}
