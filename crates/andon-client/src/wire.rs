//! How requests and replies look in HTTP. The client, the server and a lane's socket all use this.

use std::error::Error as _;

use andon_core::error::unreadable;
use andon_core::history::Event;
use andon_core::request::{Effect, Reply, Request, Route};
use andon_core::{Error, ErrorKind, Result};
use axum::Json;
use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const PREFIX: &str = "/api/board";

/// The body of every error.
#[derive(Serialize, Deserialize)]
pub struct Refusal {
    error: Told,
}

#[derive(Serialize, Deserialize)]
struct Told {
    kind: ErrorKind,
    /// The cause followed by the hint, for clients that show only this.
    message: String,
    hint: Option<String>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error: Told { kind: error.kind, message: error.to_string(), hint: error.hint } }
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { error: Told { kind, message, hint } }: Refusal) -> Self {
        let cause = hint.as_ref().and_then(|hint| message.strip_suffix(hint)?.strip_suffix(". "));
        Self { kind, message: cause.unwrap_or(&message).to_owned(), hint }
    }
}

/// The name of the field that a segment of a route's path stands for.
pub fn parameter(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

/// The path with its query, and the body.
pub fn encode(request: &Request) -> Result<(String, Vec<u8>)> {
    let route = request.route();
    let Ok(Value::Object(mut fields)) = serde_json::to_value(request) else {
        return Err(Error::internal("a request is not a JSON object"));
    };
    fields.retain(|_, value| !value.is_null());
    let mut path = PREFIX.to_owned();
    for segment in route.path().split('/').skip(1) {
        let segment = match parameter(segment).and_then(|name| fields.remove(name)) {
            Some(Value::String(text)) => utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string(),
            Some(number) => number.to_string(),
            None => segment.to_owned(),
        };
        path.extend(["/", &segment]);
    }
    if route.effect() == Effect::Read {
        let query =
            serde_urlencoded::to_string(&fields).map_err(|error| Error::internal(error.to_string()))?;
        return Ok((format!("{path}?{query}"), Vec::new()));
    }
    let body = Value::Object(fields).to_string().into_bytes();
    if body.len() > route.size_limit() { Err(too_large(route)) } else { Ok((path, body)) }
}

pub fn bearer(headers: &HeaderMap) -> Result<String> {
    let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim().to_owned()),
        _ => Err(Error::unauthenticated("bad, revoked or missing board token")
            .hint("Set ANDON_TOKEN, or send the header \"Authorization: Bearer TOKEN\".")),
    }
}

/// A route, with the fields that its path gave.
pub struct Target {
    pub route: Route,
    fields: Vec<(&'static str, String)>,
}

impl Target {
    pub fn of(head: &Parts) -> Result<Self> {
        let path = head.uri.path().strip_prefix(PREFIX).unwrap_or_default();
        let takes = |route: &Route| {
            head.method == if route.effect() == Effect::Read { Method::GET } else { Method::POST }
        };
        let found = Route::ALL.iter().copied().filter(takes).find_map(|route| Self::matching(route, path));
        found.ok_or_else(|| {
            Error::not_found(format!("there is no route {} {}", head.method, head.uri.path()))
                .hint("/api/openapi.json lists them.")
        })
    }

    fn matching(route: Route, path: &str) -> Option<Self> {
        // Most routes start alike, and differ at the end.
        if !path.ends_with(route.path().rsplit('}').next()?) {
            return None;
        }
        let (mut given, mut fields) = (path.split('/'), Vec::new());
        for segment in route.path().split('/') {
            match (parameter(segment), given.next()?) {
                (Some(name), value) => {
                    fields.push((name, percent_decode_str(value).decode_utf8_lossy().into_owned()))
                }
                (None, value) if value == segment => {}
                (None, _) => return None,
            }
        }
        given.next().is_none().then_some(Self { route, fields })
    }

    pub async fn read(self, head: &Parts, body: Body) -> Result<Request> {
        if self.route.effect() == Effect::Read {
            return self.with_query(head.uri.query().unwrap_or_default());
        }
        let bytes = axum::body::to_bytes(body, self.route.size_limit()).await.map_err(|error| {
            // The server may have cut the body short, and said why.
            let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
            causes.find_map(|cause| cause.downcast_ref().cloned()).unwrap_or_else(|| too_large(self.route))
        })?;
        let mut fields: Map<String, Value> = match bytes.trim_ascii() {
            [] => Map::new(),
            json => serde_json::from_slice(json)
                .map_err(|error| Error::invalid(format!("the body is not a JSON object: {error}")))?,
        };
        fields.retain(|_, value| !value.is_null());
        for (name, text) in self.fields {
            let number = text.parse::<i64>().ok().filter(|_| name.ends_with("_id"));
            fields.insert(name.to_owned(), number.map_or(Value::String(text), Value::from));
        }
        read_request(self.route, Value::Object(fields))
    }

    fn with_query(self, query: &str) -> Result<Request> {
        let from_path = serde_urlencoded::to_string(&self.fields).unwrap_or_default();
        let query = format!("{from_path}&{query}");
        read_request(
            self.route,
            serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes())),
        )
    }
}

/// Reads a request, naming the field of any fault.
pub fn read_request<'de, D: serde::Deserializer<'de>>(route: Route, from: D) -> Result<Request> {
    let mut track = serde_path_to_error::Track::new();
    route.read_request(serde_path_to_error::Deserializer::new(from, &mut track)).map_err(|error| {
        match (error.to_string(), track.path()) {
            (complaint, path) if complaint.starts_with("unknown field") || path.iter().len() == 0 => {
                unreadable(&complaint)
            }
            (complaint, path) => unreadable(&complaint).at(path),
        }
    })
}

fn too_large(route: Route) -> Error {
    Error::new(ErrorKind::TooLarge, format!("the request is larger than {} MiB", route.size_limit() >> 20))
        .hint("Shorten it, and put long material in an attachment.")
}

pub fn respond(route: Route, reply: Reply) -> Response {
    match reply {
        Reply::Claim(claimed) if claimed.is_none() => StatusCode::NO_CONTENT.into_response(),
        reply if route.effect() == Effect::Create => (StatusCode::CREATED, Json(reply)).into_response(),
        reply => Json(reply).into_response(),
    }
}

/// An event as streams carry it. Readers know its card as both `card` and `card_id`.
pub fn event_line(event: &Event) -> String {
    let mut line = serde_json::json!(event);
    line["card"] = event.card_id.clone().into();
    line.to_string()
}

pub fn refuse(error: Error) -> Response {
    let status = match error.kind {
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::Unauthenticated => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::Damaged | ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, Json(Refusal::from(error))).into_response()
}
