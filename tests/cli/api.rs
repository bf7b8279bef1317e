//! The HTTP API, as a program that has never heard of the command line would use it.

use std::io::{BufRead, BufReader};

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder, Response};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{ASK, Andon, PATIENCE, Server, assert_has, column};

#[derive(Clone)]
pub struct Api {
    url: String,
    token: String,
}

impl Api {
    pub fn new(server: &Server, token: &str) -> Self {
        Self { url: server.url.clone(), token: token.to_owned() }
    }

    pub fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        let builder = andon_client::web_client().tls_certs_only([]).no_proxy();
        let client: Client =
            reqwest::blocking::ClientBuilder::from(builder).timeout(PATIENCE).build().unwrap();
        client.request(method, format!("{}{path}", self.url))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.bare(method, &format!("/api/board{path}")).bearer_auth(&self.token)
    }

    pub fn get(&self, path: &str) -> (u16, Value) {
        answer(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: Value) -> (u16, Value) {
        answer(self.request(Method::POST, path).json(&body))
    }

    fn stream(&self, last_id: Option<&str>) -> Stream {
        let request = last_id
            .into_iter()
            .fold(self.request(Method::GET, "/events"), |request, id| request.header("last-event-id", id));
        Stream(BufReader::new(request.send().unwrap().error_for_status().unwrap()))
    }
}

pub fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().unwrap();
    (response.status().as_u16(), response.json().unwrap_or_default())
}

struct Stream(BufReader<Response>);

impl Stream {
    /// The value of the next line of that field. Nothing once the stream has ended.
    fn next(&mut self, field: &str) -> Option<String> {
        (&mut self.0)
            .lines()
            .map_while(Result::ok)
            .find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(": ")?.to_owned()))
    }

    fn event(&mut self) -> Value {
        serde_json::from_str(&self.next("data").unwrap()).unwrap()
    }
}

on_both_databases!(
    a_long_poll_and_a_stream_hear_another_process_commit,
    the_stream_resumes_with_nothing_missed
);

#[test]
fn a_card_can_be_worked_with_plain_http() {
    let andon = Andon::new("[agents.sable]\nruntime = 'zen-agent'\ncapabilities = ['deploy']");
    let server = andon.serve();
    let (owner, sable) =
        (Api::new(&server, &andon.token("sponsor")), Api::new(&server, &andon.token("sable")));
    assert_eq!(sable.post("/claim", json!({"runtime": "zen-agent"})), (204, Value::Null));

    let (status, created) =
        owner.post("/cards", json!({"title": "Ship", "assignee": "sable", "work": "ops", "deps": null}));
    assert_eq!((status, &created["card"]["work_type"]), (201, &json!("ops")));
    let card = format!("/cards/{}", created["card"]["id"].as_str().unwrap());
    assert_eq!(sable.post(&format!("{card}/flags"), json!({"ship_now": true})).0, 403);
    assert_eq!(owner.post(&format!("{card}/flags"), json!({"ship_now": true})).1["card"]["ship_now"], true);
    assert_eq!(
        owner.post(&format!("{card}/project"), json!({"feature": "cart"})).1["card"]["feature_slug"],
        "cart"
    );
    assert_eq!(sable.post(&format!("{card}/finish"), json!({"outcome": "done"})).0, 404);

    let run =
        sable.post("/claim", json!({"runtime": "zen-agent", "lease_minutes": 5})).1["run"]["id"].clone();
    assert_eq!(sable.post(&format!("{card}/heartbeat"), json!({"tokens": 1200})).1["run"]["tokens"], 1200);
    assert_eq!(
        sable.post(&format!("{card}/comment"), json!({"body": "Half way"})).1["comment"]["author"],
        "sable"
    );
    let block = json!({"outcome": "blocked", "block_kind": "needs-owner", "result": ASK, "run_id": run});
    assert_eq!(sable.post(&format!("{card}/finish"), block).1["card"]["status"], "blocked");
    assert_eq!(sable.post(&format!("{card}/move"), json!({"status": "ready"})).0, 403);
    assert_eq!(
        owner.post(&format!("{card}/answer"), json!({"text": "A", "revision": 1})).1["resolved"],
        true
    );

    sable.post("/claim", json!({}));
    let verification = json!({"kind": "test", "check": "smoke", "result": "pass", "evidence": "12 of 12"});
    sable.post(
        &format!("{card}/finish"),
        json!({"outcome": "done", "result": "Shipped", "verification": verification}),
    );
    assert_eq!(column(&owner.get("/cards?status=done&q=ship").1["cards"], "result"), ["Shipped"]);
    assert_eq!(
        column(&owner.get("/verifications?feature=cart").1["verifications"], "evidence"),
        ["12 of 12"]
    );
    assert_eq!(column(&owner.get(&card).1["runs"], "runtime"), ["zen-agent", "zen-agent"]);
}

#[test]
fn the_description_has_every_schema_that_it_refers_to() {
    let andon = Andon::new("");
    let server = andon.serve();
    let api = Api::new(&server, &andon.token("sponsor"));
    let described = answer(api.bare(Method::GET, "/api/openapi.json").bearer_auth(&api.token)).1;
    assert!(described["paths"].as_object().unwrap().len() > 40);
    assert_eq!(described["components"]["schemas"]["Status"]["enum"][0], "triage");
    for name in described
        .to_string()
        .split("#/components/schemas/")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
    {
        assert!(described["components"]["schemas"][name].is_object(), "the schema {name} is missing");
    }
}

#[test]
fn other_sites_and_paths_to_files_are_refused() {
    let andon = Andon::new("");
    let server = andon.serve();
    let api = Api::new(&server, &andon.token("sponsor"));
    let with = |name, value: &str| answer(api.request(Method::GET, "/boards").header(name, value)).0;
    assert_eq!(
        [with("origin", &server.url), with("origin", "https://site.example"), with("origin", "null")],
        [200, 403, 403]
    );
    assert_eq!(with("host", "site.example"), 403);
    assert_eq!(api.get("/attachments/..%2Fandon.toml").0, 400);
    assert_eq!(api.get("/cards/..%2F..%2Fandon.toml/log").0, 404);
    assert_eq!(api.post("/tokens", json!({"name": "sponsor"})).0, 403);
    let id = andon.create(&["Card"]);
    assert_eq!(
        api.post(&format!("/cards/{id}/attachments"), json!({"filename": "../x", "content_base64": ""})).0,
        400
    );
}

#[test]
fn a_bad_request_names_its_fault_and_changes_nothing() {
    let andon = Andon::new("");
    let server = andon.serve();
    let api = Api::new(&server, &andon.token("sponsor"));
    for (body, status, part) in [
        ("{\"title\": ".to_owned(), 400, "not a JSON object"),
        ("[".repeat(10_000), 400, "not a JSON object"),
        (json!({"titel": "x"}).to_string(), 400, "Did you mean \\\"title\\\""),
        (json!({"title": "x", "priority": "high"}).to_string(), 400, "priority: invalid type"),
        (json!({"title": "x", "kind": "biuld"}).to_string(), 400, "build"),
        (json!({"title": "a\0b"}).to_string(), 400, "NUL"),
        (json!({"title": "x", "body": "x".repeat(1_050_000)}).to_string(), 413, "larger than 1 MiB"),
    ] {
        let (answered, error) = answer(api.request(Method::POST, "/cards").body(body));
        assert_eq!(answered, status, "{error}");
        assert_has(&error["error"].to_string(), part);
    }
    assert_eq!(api.get("/cards?limit=9999").0, 400);
    assert_eq!(api.get("/cards").1["cards"], json!([]));
}

fn a_long_poll_and_a_stream_hear_another_process_commit(board: fn(&str) -> Andon) {
    let andon = board("[agents.sable]");
    let server = andon.serve();
    let token = andon.json(&["token", "create", "sable"]);
    let api = Api::new(&server, token["token"].as_str().unwrap());
    let mut stream = api.stream(None);
    let poll = std::thread::spawn(move || api.post("/claim", json!({"wait": 50})));
    crate::harness::eventually("the claim to arrive", || {
        andon.json(&["member", "list"])[0]["asked_at"].as_str().map(drop)
    });

    let id = andon.create(&["Work", "--to", "sable"]);
    assert_eq!(poll.join().unwrap().1["card"]["id"], id);
    let event = stream.event();
    assert_eq!([&event["card"], &event["kind"], &event["board"]], [&id, "created", "default"]);
    assert_eq!(stream.event()["kind"], "claimed");
    andon.ok(&["token", "revoke", &token["id"].to_string()]);
    assert_eq!(stream.next("data"), None, "revoking a token ends its stream");
}

fn the_stream_resumes_with_nothing_missed(board: fn(&str) -> Andon) {
    let andon = board("");
    let token = andon.token("sponsor");
    andon.create(&["Before the reader came"]);
    let mut server = andon.serve();
    let place = Api::new(&server, &token).stream(None).next("id").unwrap();
    server.process.stop(Signal::KILL);

    let writers = [0, 1, 2, 3]
        .map(|_| andon.clone())
        .map(|andon| std::thread::spawn(move || [0; 5].map(|_| andon.create(&["Card"]))));
    let server = andon.serve();
    let mut stream = Api::new(&server, &token).stream(Some(&place));
    let mut heard = [0; 20].map(|_| stream.event()["card"].as_str().unwrap().to_owned());
    let mut filed = writers.map(|writer| writer.join().unwrap()).concat();
    heard.sort();
    filed.sort();
    assert_eq!(heard[..], filed);
}
