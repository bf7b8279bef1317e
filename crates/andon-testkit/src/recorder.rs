//! A web server that records every request and answers from a script.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, Response, Uri};
use tokio::runtime::{Builder, Runtime};

#[derive(Clone, Debug)]
pub struct Received {
    /// The path and query, or the whole URL of a request that was sent to a proxy.
    pub target: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// The status that it was answered with.
    pub status: u16,
}

impl Received {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).expect("a JSON body")
    }
}

#[derive(Clone, Debug)]
pub struct Answer {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

impl Answer {
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: String::new() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn body(self, body: impl ToString) -> Self {
        Self { body: body.to_string(), ..self }
    }
}

#[derive(Default)]
struct Log {
    script: VecDeque<Answer>,
    received: Vec<Received>,
}

/// Answers `200 ok` once its script has run out. Stops when dropped.
pub struct Recorder {
    base: String,
    log: Arc<Mutex<Log>>,
    runtime: Option<Runtime>,
}

impl Recorder {
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a free port");
        listener.set_nonblocking(true).unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let log = Arc::default();
        let app = axum::Router::new().fallback(record).with_state(Arc::clone(&log));
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await });
        Self { base, log, runtime: Some(runtime) }
    }

    /// The address of a path, such as "/hook".
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    /// Adds an answer to the script.
    pub fn answer(&self, answer: Answer) {
        self.log.lock().unwrap().script.push_back(answer);
    }

    pub fn received(&self) -> Vec<Received> {
        self.log.lock().unwrap().received.clone()
    }

    /// The requests since the last time that they were taken.
    pub fn take(&self) -> Vec<Received> {
        std::mem::take(&mut self.log.lock().unwrap().received)
    }

    /// The first request that fits, as soon as there is one.
    #[track_caller]
    pub fn wait_for(&self, fits: impl Fn(&Received) -> bool) -> Received {
        let found = crate::eventually(|| self.received().into_iter().find(&fits));
        let Some(found) = found else { panic!("no such request among {:#?}", self.received()) };
        found
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // A plain drop would panic inside another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn record(
    State(log): State<Arc<Mutex<Log>>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response<String> {
    let mut log = log.lock().unwrap();
    let answer = log.script.pop_front().unwrap_or_else(|| Answer::status(200).body("ok"));
    let headers =
        headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().to_owned())).collect();
    log.received.push(Received { target: uri.to_string(), headers, body, status: answer.status });
    let head = Response::builder().status(answer.status);
    answer
        .headers
        .iter()
        .fold(head, |head, (name, value)| head.header(name, value))
        .body(answer.body)
        .unwrap()
}
