//! The one error type. Every door shows its cause and its next step; the kind picks the HTTP status.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text;

pub type Result<T, E = Error> = std::result::Result<T, E>;

words! {
    pub enum ErrorKind as "error kind" {
        Invalid = "invalid",
        Unauthenticated = "unauthenticated",
        Forbidden = "forbidden",
        /// Unknown, hidden from the caller, or without a live run.
        NotFound = "not_found",
        /// The request is sound, but not in the present state of things.
        Conflict = "conflict",
        TooLarge = "too_large",
        /// The store or the server can't be reached just now. Trying again may work.
        Unavailable = "unavailable",
        /// Stored data can't be read.
        Damaged = "damaged",
        Internal = "internal",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Error {
    pub kind: ErrorKind,
    /// The cause.
    pub message: String,
    /// The next step.
    pub hint: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn unauthenticated(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unauthenticated, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Forbidden, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// A name that is not among the `known` ones, with the nearest of them as the hint.
    pub fn unknown<S: AsRef<str>>(noun: &str, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        let error = Self::not_found(format!("unknown {noun} \"{}\"", text::clip(name, 80)));
        match text::nearest(name, &known) {
            Some(near) => error.hint(format!("Did you mean \"{near}\"?")),
            None if known.is_empty() => error,
            None => error.hint(format!("Choose from: {}.", text::clip(&known.join(", "), 400))),
        }
    }

    /// Adds a next step, after any that the error already has.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(match self.hint {
            Some(earlier) => format!("{earlier} {}", hint.into()),
            None => hint.into(),
        });
        self
    }

    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Says where the error happened, such as in which file.
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}. {hint}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into one that says what was being tried.
pub trait Attempt<T> {
    fn trying(self, what: impl fmt::Display) -> Result<T>;
}

impl<T, E: std::error::Error> Attempt<T> for std::result::Result<T, E> {
    fn trying(self, what: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Error::unavailable(format!("can't {what}: {}", with_sources(&error))))
    }
}

/// An error's message followed by those of its sources, which is where libraries put the cause.
pub fn with_sources(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Words a deserialiser's complaint for a person, with a suggestion for a mistyped field.
pub fn unreadable(complaint: &str) -> Error {
    let Some((_, rest)) = complaint.split_once("unknown field `") else {
        return Error::invalid(text::clip(complaint, 600));
    };
    let mut quoted = rest.split('`').step_by(2);
    let field = quoted.next().unwrap_or_default();
    let known = quoted.filter(|name| !name.contains(' ') && !name.is_empty());
    Error::unknown("field", field, known).with_kind(ErrorKind::Invalid)
}
