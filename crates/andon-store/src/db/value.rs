//! The four kinds of value that both databases share, and how Rust's types map onto them.

use std::borrow::Cow;

use andon_core::Time;
use andon_core::ask::{Choice, Question};
use andon_core::board::BoardStatus;
use andon_core::card::{BlockKind, Contract, Kind, Status, WorkType};
use andon_core::history::{Origin, Verdict};
use andon_core::member::Standing;
use andon_core::mirror::{BoardMirror, CardMirror};
use andon_core::notice::{AskRef, Platform, Recipient};
use andon_core::request::RunPipeline;
use andon_core::review::ReviewRule;
use andon_core::run::{Dollars, Metadata, Outcome, Purpose};

/// It borrows from the field or the row that it is of, so that neither is copied on the way.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Null,
    Int(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Int(number) => Value::Int(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
        }
    }
}

/// The parameters of a query, from values of any [`Column`] type.
macro_rules! params {
    ($($value:expr),* $(,)?) => {
        &[$($crate::db::Column::to_value(&$value)),*]
    };
}

pub(crate) trait Column {
    fn to_value(&self) -> Value<'_>;

    /// Nothing if the stored value is not one of this type.
    fn from_value(value: Value) -> Option<Self>
    where
        Self: Sized;
}

impl<T: Column + ?Sized> Column for &T {
    fn to_value(&self) -> Value<'_> {
        T::to_value(self)
    }

    fn from_value(_: Value) -> Option<Self> {
        None
    }
}

impl Column for str {
    fn to_value(&self) -> Value<'_> {
        Value::Text(self.into())
    }
}

impl<T: Column> Column for Option<T> {
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn from_value(value: Value) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// Stores each of the types as one kind of value, through two conversions.
macro_rules! columns {
    ($($type:ty),+ as $kind:ident: |$own:ident| $to:expr, |$stored:ident| $from:expr) => {$(
        impl Column for $type {
            fn to_value(&self) -> Value<'_> {
                let $own = self;
                Value::$kind($to)
            }

            fn from_value(value: Value) -> Option<Self> {
                if let Value::$kind($stored) = value { $from } else { None }
            }
        }
    )+};
}

columns!(i64 as Int: |number| *number, |number| Some(number));
columns!(bool as Int: |flag| i64::from(*flag), |number| Some(number != 0));
columns!(Time as Int: |time| time.0, |number| Some(Time(number)));
columns!(Dollars as Int: |amount| amount.0, |millionths| Some(Dollars(millionths)));
columns!(String as Text: |text| text.into(), |text| Some(text.into()));
columns!(Recipient as Text: |recipient| recipient.to_string().into(), |text| Some(text.into_owned().into()));
columns!(Vec<u8> as Bytes: |bytes| bytes.into(), |bytes| Some(bytes.into()));
columns!(
    BlockKind, BoardStatus, Kind, Origin, Outcome, Platform, Purpose, ReviewRule, Standing, Status, Verdict, WorkType
    as Text: |word| word.as_str().into(), |text| text.parse().ok()
);
columns!(
    BoardMirror, Box<CardMirror>, Contract, Metadata, Question, RunPipeline, Vec<AskRef>, Vec<Choice>, Vec<String>, serde_json::Value
    as Text: |data| serde_json::to_string(data).unwrap_or_default().into(), |text| serde_json::from_str(&text).ok()
);

/// PostgreSQL can't store a NUL, so neither database is given one.
pub(super) fn refuse_nul(params: &[Value]) -> andon_core::Result<()> {
    if params.iter().any(|value| matches!(value, Value::Text(text) if text.contains('\0'))) {
        return Err(andon_core::Error::invalid("the text holds a NUL character")
            .hint("Remove it, or attach the data as a file."));
    }
    Ok(())
}
