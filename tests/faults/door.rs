//! A client's way to the board. It stays with one server until that fails it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use andon_client::Client;
use andon_core::request::{Effect, Operation, Reply};
use andon_core::{ErrorKind, Result};
use tokio::time::timeout;

use crate::record::{Breach, Record};
use crate::{PATIENCE, rest};

/// It doubles each time that it runs out, as the machine may only be slow.
const WAIT_FOR_REPLY: Duration = Duration::from_secs(5);

pub struct Door {
    pub record: Arc<Record>,
    pub token: String,
    servers: Vec<(String, Client)>,
    turn: usize,
}

impl Door {
    pub fn new(urls: Vec<String>, token: String, record: &Arc<Record>) -> Self {
        static DOORS: AtomicUsize = AtomicUsize::new(0);
        let connect = |url: String| (url.clone(), Client::remote(&url, Some(token.clone())).unwrap());
        let servers = urls.into_iter().map(connect).collect();
        Self { record: record.clone(), token, servers, turn: DOORS.fetch_add(1, Ordering::Relaxed) }
    }

    /// Goes over to the next server, and gives its URL.
    pub fn move_on(&mut self) -> String {
        self.turn += 1;
        self.servers[self.turn % self.servers.len()].0.clone()
    }

    /// Repeats a request until the board answers it. An earlier try may have had its effect.
    pub async fn call<O: Operation>(&mut self, operation: O) -> Result<O::Reply> {
        let (request, give_up) = (operation.into_request(), Instant::now() + PATIENCE);
        let (route, mut wait) = (request.route(), WAIT_FOR_REPLY);
        while Instant::now() < give_up {
            let (_, client) = &self.servers[self.turn % self.servers.len()];
            match timeout(wait, client.send(request.clone())).await.inspect_err(|_| wait *= 2) {
                Ok(Ok(reply)) => {
                    self.record.count(match &reply {
                        Reply::Claim(claimed) if claimed.is_none() => "claims that found nothing",
                        _ if route.effect() == Effect::Read => "operations: reads answered",
                        _ => "operations: writes acknowledged",
                    });
                    return Ok(O::from_reply(reply));
                }
                Ok(Err(error)) if matches!(error.kind, ErrorKind::Internal | ErrorKind::Damaged) => {
                    self.record.breach(Breach::Malfunction, format!("{route:?} got a 500: {error}"));
                }
                Ok(Err(error)) if error.kind != ErrorKind::Unavailable => return Err(error),
                _ => self.record.count("requests that failed, and were repeated"),
            }
            self.move_on();
            rest(100).await;
        }
        panic!("no server answers {route:?}\n{}", self.record.breaches().unwrap_or_default());
    }

    /// A request that the board has no reason to refuse.
    pub async fn must<O: Operation + std::fmt::Debug>(&mut self, operation: O) -> Option<O::Reply> {
        let asked = format!("{operation:?}");
        let reply = self.call(operation).await;
        reply.map_err(|error| self.record.breach(Breach::Malfunction, format!("{error} to {asked}"))).ok()
    }
}
