//! The ways to reach a person: Telegram, Slack, Discord and signed webhooks.
//!
//! A channel makes one bounded try and reports a [`Failure`]; trying again is the caller's job.
//! Nothing here logs, and no failure holds a token or the secret part of a URL.

pub mod discord;
mod http;
pub mod slack;
pub mod telegram;
pub mod webhook;

use std::fmt;

use andon_core::time::Period;

pub use http::check_url;

/// Why a call failed, sorted by what the caller should do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Nothing was delivered. Send nothing on this route for that long: a second to a day.
    RetryAfter(Period),
    /// Try again later. If it may have arrived, that can make a duplicate.
    Transient { cause: String, may_have_arrived: bool },
    /// The route won't work until a person mends it. Tell someone by another one.
    Dead(String),
    /// The message to edit or pin is no longer there. Send a new one.
    Gone,
    /// Another program polls this bot or has set a webhook on it. Stop polling and say so.
    Rival(String),
    /// This request would be refused again, though others may pass.
    Refused(String),
}

impl Failure {
    fn unsent(cause: impl Into<String>) -> Self {
        Self::Transient { cause: cause.into(), may_have_arrived: false }
    }

    fn unsure(cause: impl Into<String>) -> Self {
        Self::Transient { cause: cause.into(), may_have_arrived: true }
    }

    /// Bounded, so that an odd answer can neither make the caller spin nor silence a route for good.
    fn retry_after(seconds: Option<f64>) -> Self {
        let period = Period::seconds(seconds.map_or(30, |seconds| seconds.ceil() as i64));
        Self::RetryAfter(period.clamp(Period::seconds(1), Period::days(1)))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RetryAfter(period) => write!(f, "the service asks for a pause of {period}"),
            Self::Transient { cause, may_have_arrived: true } => write!(f, "{cause} (it may have arrived)"),
            Self::Gone => f.write_str("the message is no longer there"),
            Self::Transient { cause, .. } | Self::Dead(cause) | Self::Rival(cause) | Self::Refused(cause) => {
                f.write_str(cause)
            }
        }
    }
}

impl std::error::Error for Failure {}

/// The text within a limit, with a mark where the rest was cut. `cost` is what a character counts for.
fn cut(text: &str, most: usize, cost: impl Fn(char) -> usize) -> String {
    if text.chars().map(&cost).sum::<usize>() <= most {
        return text.to_owned();
    }
    let mut spent = 0;
    let fits = |c: &char| {
        spent += cost(*c);
        spent < most
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
