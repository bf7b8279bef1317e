//! Who is told what, and when.

use andon_attention::coordinator;
use andon_core::notice::{Platform, Subscription};
use andon_core::request::{self, ListSubscriptions};
use andon_core::{Error, Result, Time};
use clap::Args;
use serde_json::json;

use crate::args::{self, CardAndText};
use crate::home::variable;
use crate::render::{self, or_dash};
use crate::session::Session;

/// Print the link that connects a person's Telegram chat
#[derive(Args)]
#[command(
    after_help = "Make a bot with @BotFather, and give its token to `andon serve` as TELEGRAM_BOT_TOKEN.\n\nExample: andon pair"
)]
pub struct Pair {
    /// The person [default: you]
    name: Option<String>,
    /// Disconnect their chat instead
    #[arg(long)]
    forget: bool,
}

impl Pair {
    pub async fn run(self, session: &Session) -> Result<()> {
        let pairing = session.call(request::Pair { name: self.name, forget: self.forget }).await?;
        let Some(code) = &pairing.code else {
            return session.show(&pairing, || format!("{} no longer has a chat.", pairing.person));
        };
        let name = match (
            coordinator::bot(&session.home.settings()?, None, |name| variable(&[name]))?,
            &pairing.bot,
        ) {
            (Some(bot), _) => {
                bot.get_me()
                    .await
                    .map_err(|failure| {
                        Error::unavailable(format!("can't ask Telegram about the bot: {failure}"))
                    })?
                    .username
            }
            (None, Some(name)) => name.clone(),
            (None, None) => {
                return Err(Error::invalid("there is no bot yet")
                    .hint("Make one with @BotFather, and set TELEGRAM_BOT_TOKEN."));
            }
        };
        let link = format!("https://t.me/{name}?start={code}");
        session.show(&json!({"person": pairing.person, "link": link}), || {
            format!("{link}\nOpen it as {} within an hour, with `andon serve` running, and press Start. It works once.", pairing.person)
        })
    }
}

/// Hear nothing more about a card's wait until a time
#[derive(Args)]
#[command(after_help = "Example: andon snooze t_3fa9c2d41b07 tomorrow 9:00")]
pub struct Snooze {
    #[command(flatten)]
    words: CardAndText,
}

impl Snooze {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, until) = self.words.split()?;
        let until = Time::read(&until.unwrap_or_default(), args::now(), &render::zone())?;
        session.change(request::Snooze { id, until }).await
    }
}

/// Hand a card that is held for a technical reason to another agent
#[derive(Args)]
#[command(after_help = "Example: andon release t_3fa9c2d41b07 --to scout")]
pub struct Release {
    /// The card
    id: String,
    /// The agent
    #[arg(long, value_name = "AGENT")]
    to: String,
}

impl Release {
    pub async fn run(self, session: &Session) -> Result<()> {
        session.change(request::Release { id: self.id, to: self.to }).await
    }
}

#[derive(Args)]
struct Route {
    /// The card [default: the whole board]
    card: Option<String>,
    /// A Telegram chat's id, or the webhook's URL
    #[arg(long, visible_alias = "url", value_name = "ADDRESS", allow_negative_numbers = true)]
    chat_id: Option<String>,
    /// A topic of that chat
    #[arg(long, value_name = "N")]
    thread_id: Option<i64>,
    /// Rather than for a card or a board, the route is this person's when Telegram fails them
    #[arg(long, value_name = "PERSON")]
    fallback_for: Option<String>,
}

/// Send a card's or a board's endings to a chat or a webhook
#[derive(Args)]
#[command(
    after_help = "Example: andon notify-subscribe --board shop --platform slack --url https://hooks.slack.com/services/..."
)]
pub struct Subscribe {
    /// telegram, slack, discord or webhook
    #[arg(long)]
    platform: Platform,
    #[command(flatten)]
    route: Route,
    /// Taken for Hermes' sake. The subscription is the caller's
    #[arg(long = "user-id", hide = true)]
    _user_id: Option<String>,
    /// Taken for Hermes' sake. The coordinator delivers every notice
    #[arg(long = "notifier-profile", hide = true)]
    _notifier_profile: Option<String>,
}

impl Subscribe {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { platform, route: Route { card, chat_id, thread_id, fallback_for }, .. } = self;
        let subscribe = request::Subscribe {
            card,
            board: session.board(),
            fallback_for,
            platform,
            address: chat_id.unwrap_or_default(),
            thread_id,
        };
        let added = session.call(subscribe).await?.subscriptions;
        session.show(&added.first(), || {
            let key = added.iter().filter_map(|new| new.secret.as_ref());
            key.fold(table(&added), |text, key| {
                format!("{text}\nDeliveries are signed with this key, which won't be shown again: {key}")
            })
        })
    }
}

/// List subscriptions and fallback routes
#[derive(Args)]
#[command(after_help = "Example: andon notify-list")]
pub struct List {
    /// Only this card's
    card: Option<String>,
}

impl List {
    pub async fn run(self, session: &Session) -> Result<()> {
        let found = session
            .call(ListSubscriptions { card: self.card, board: session.named_board.clone() })
            .await?
            .subscriptions;
        session.show(&found, || table(&found))
    }
}

/// Remove subscriptions
#[derive(Args)]
#[command(after_help = "Example: andon notify-unsubscribe --id 3")]
pub struct Unsubscribe {
    /// The one with this id in `notify-list`
    #[arg(long, value_name = "N")]
    id: Option<i64>,
    /// Only those on this platform
    #[arg(long)]
    platform: Option<Platform>,
    #[command(flatten)]
    route: Route,
}

impl Unsubscribe {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { id, platform, route: Route { card, chat_id, thread_id, fallback_for } } = self;
        let board = session.named_board.clone();
        let remove = request::Unsubscribe {
            subscription: id,
            card,
            board,
            fallback_for,
            platform,
            address: chat_id,
            thread_id,
        };
        let removed = session.call(remove).await?.subscriptions;
        session.show(&removed, || format!("Removed:\n{}", table(&removed)))
    }
}

fn table(subscriptions: &[Subscription]) -> String {
    let row = |one: &Subscription| {
        let fallback = one.fallback_for.as_ref().map(|person| format!("fallback for {person}"));
        let what =
            one.card_id.clone().or(one.board.as_ref().map(|board| format!("board {board}"))).or(fallback);
        [
            one.id.to_string(),
            or_dash(what),
            one.platform.to_string(),
            one.address.clone(),
            or_dash(one.thread_id),
        ]
    };
    render::table(
        ["ID", "FOR", "PLATFORM", "ADDRESS", "THREAD"],
        subscriptions.iter().map(row),
        "No subscriptions.",
    )
}
