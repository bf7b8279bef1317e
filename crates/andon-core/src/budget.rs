//! Allowances for a card with all that its runs file, for an agent, and for a board.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Period;
use crate::card::Card;
use crate::run::Dollars;
use crate::settings::Settings;

/// A card's is part of its contract. What is left out is not limited here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turns: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minutes: Option<u32>,
    /// Runs.
    #[serde(alias = "runs", skip_serializing_if = "Option::is_none")]
    pub wakes: Option<u32>,
    #[serde(alias = "money", alias = "cost_usd", skip_serializing_if = "Option::is_none")]
    pub usd: Option<Dollars>,
}

/// What some runs have used. A sum that no run has reported is unknown, not zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    pub runs: i64,
    pub seconds: i64,
    pub turns: Option<i64>,
    pub tokens: Option<i64>,
    pub cost_usd: Option<Dollars>,
    /// How many of the runs did not say what they cost.
    pub runs_of_unknown_cost: i64,
}

/// Whose allowance it is, or whose credentials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope<'a> {
    Card(&'a str),
    Agent(&'a str),
    Board(&'a str),
    Provider(&'a str),
}

impl<'a> Scope<'a> {
    /// Everything that a run of `agent` on the card draws on.
    pub fn all(card: &'a Card, agent: &'a str, settings: &'a Settings) -> impl Iterator<Item = Self> {
        let cards = card.root.as_deref().into_iter().chain([card.id.as_str()]).map(Self::Card);
        cards.chain([
            Self::Agent(agent),
            Self::Board(&card.board_slug),
            Self::Provider(settings.account_of(agent)),
        ])
    }

    fn parts(self) -> (&'static str, &'a str) {
        match self {
            Self::Card(id) => ("card", id),
            Self::Agent(name) => ("agent", name),
            Self::Board(slug) => ("board", slug),
            Self::Provider(name) => ("provider", name),
        }
    }

    pub fn key(self) -> String {
        let (kind, name) = self.parts();
        format!("{kind} {name}")
    }
}

impl Budget {
    /// The first limit that is reached, in words. `starting` says that a new run is wanted: the
    /// last run that a budget allows may go on.
    pub fn reached(
        &self,
        spend: &Spend,
        starting: bool,
        scope: Scope,
        settings: &Settings,
    ) -> Option<String> {
        let over = |limit: Option<u32>, used: Option<i64>| {
            limit.map(i64::from).filter(|limit| used.is_some_and(|used| used >= *limit))
        };
        let limits = [
            ("runs", over(self.wakes.filter(|_| starting), Some(spend.runs))),
            ("minutes", over(self.minutes, Some(spend.seconds / 60))),
            ("turns", over(self.turns, spend.turns)),
            ("tokens", over(self.tokens, spend.tokens)),
        ];
        let counted = limits.into_iter().find_map(|(unit, limit)| Some((unit, limit?.to_string())));
        let money = self
            .usd
            .filter(|limit| spend.cost_usd.is_some_and(|cost| cost >= *limit))
            .map(|limit| ("money", limit.to_string()));
        let ((unit, limit), (kind, name)) = (counted.or(money)?, scope.parts());
        Some(say!(settings.language, "budget-why", kind = kind, name = name, unit = unit, limit = limit))
    }

    pub fn time_left(&self, spend: &Spend) -> Option<Period> {
        self.minutes.map(|minutes| Period::seconds((i64::from(minutes) * 60 - spend.seconds).max(1)))
    }
}
