//! Every route and tool, against every kind of credential that must not get through. They come from
//! the server's own lists, and one that is not named here must refuse.

use serde_json::{Value, json};

use super::http;
use crate::api::Api;
use crate::harness::{ASK, Andon, Server};

const SETTINGS: &str = "[people.outsider]\nteam = 'blue'\n[agents.rival]\nteam = 'blue'
    [agents.builder]\nteam = 'red'\n[agents.peer]\nteam = 'red'";

/// What an agent may do, on its team's board, about a card that is another's and waits on a person.
const OPEN_TO_AN_AGENT: &str = "ShowCard AddComment GetContext ShowRun ReadLog ListAttachments GetAttachment
    Explain GetFlow RunPipeline";
/// What names nothing on the other team's board. The answer must still show nothing of it.
const OPEN_TO_ANOTHER_TEAM: &str =
    "Describe ListBoards ListCards GetStatus GetStats GetMetrics Scrape GetSpend
    ListPauses ListEvents StreamEvents ListVerifications WhoAmI ListColumns ListFlows ListMembers";
/// What any person may do besides.
const OPEN_TO_ANOTHER_TEAMS_PERSON: &str =
    "CreateBoard ListRoutines LaneBeat GetActivity ListTokens ListSubscriptions Audit";
/// A run that has ended gets as far as the fence, which keeps its report.
const LATE_REPORTS: &str = "Finish Block Heartbeat";

struct Scene {
    andon: Andon,
    server: Server,
    http: reqwest::blocking::Client,
    /// A good value for each field that a request may need.
    fields: Value,
    revoked: String,
    finished: String,
}

impl Scene {
    fn new() -> Self {
        let andon = Andon::new(SETTINGS);
        andon.ok(&["boards", "create", "red", "--team", "red"]);
        let [card, other] = [0; 2].map(|_| andon.create(&["Hidden", "--board", "red", "--to", "builder"]));
        let server = andon.serve();
        let claimed = Api::new(&server, &andon.token("builder")).post("/claim", json!({"task_id": card})).1;
        andon.ok(&["attach", &card, "home/andon.toml"]);
        andon.ok(&["block", &card, ASK]);
        andon.ok(&["routine", "add", "red", "--title", "Hidden", "--cron", "0 0 1 1 *", "--board", "red"]);
        let token = andon.json(&["token", "create", "sponsor"]);
        andon.ok(&["token", "revoke", &token["id"].to_string()]);
        let mut fields = json!({
            "id": card, "task_id": card, "card": card, "parent": other, "parent_id": other, "child_id": card,
            "run_id": claimed["run"]["id"], "attachment_id": 1, "token_id": token["id"], "slug": "red", "board": "red",
            "name": "red", "provider": "red", "agents": ["builder"], "assignee": "builder", "outcome": "done",
            "verdict": "pass", "filename": "a.txt", "content_base64": "YQ==", "url": "https://example.com/a",
        });
        for prose in ["title", "body", "text", "reason", "summary", "changes"] {
            fields[prose] = "A".into();
        }
        let text = |value: &Value| value["token"].as_str().unwrap().to_owned();
        Self { server, http: http(), fields, revoked: text(&token), finished: text(&claimed), andon }
    }

    fn send(&self, token: Option<&str>, path: &str, body: Option<Value>) -> (u16, String) {
        let url = format!("{}{path}", self.server.url);
        let request = body.map_or_else(|| self.http.get(&url), |body| self.http.post(&url).json(&body));
        let request = token.into_iter().fold(request, |request, token| request.bearer_auth(token));
        let response = request.header("accept", "application/json, text/event-stream").send().unwrap();
        let is_endless =
            response.headers().get("content-type").is_some_and(|kind| kind == "text/event-stream");
        (response.status().as_u16(), if is_endless { String::new() } else { response.text().unwrap() })
    }

    fn fill(&self, schema: &Value) -> Value {
        let names = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        Value::from_iter(names.filter_map(|name| Some((name.clone(), self.fields.get(name)?.clone()))))
    }

    /// Each route's name, path and body.
    fn routes(&self) -> Vec<(String, String, Option<Value>)> {
        let mut routes = vec![("Describe".to_owned(), "/api/openapi.json".to_owned(), None)];
        for (path, methods) in andon_server::openapi::describe()["paths"].as_object().unwrap() {
            let value = |name: &str| self.fields[name].to_string().replace('"', "");
            let parts = path
                .split('/')
                .map(|part| andon_client::wire::parameter(part).map_or(part.to_owned(), value));
            let path = Vec::from_iter(parts).join("/");
            for (method, operation) in methods.as_object().unwrap() {
                let name = operation["operationId"].as_str().unwrap().to_owned();
                let body = (method == "post")
                    .then(|| self.fill(&operation["requestBody"]["content"]["application/json"]["schema"]));
                routes.push((name.clone(), path.clone(), body.map(|body| adjust(&name, body))));
            }
        }
        routes.retain(|(name, ..)| name != "Health");
        routes
    }

    fn state(&self) -> Value {
        let shown = self.andon.show(self.fields["id"].as_str().unwrap());
        json!([
            shown["card"]["status"],
            shown["card"]["title"],
            shown["ask"],
            shown["runs"],
            shown["depends_on"]
        ])
    }
}

/// The requests for which the common values are not valid.
fn adjust(name: &str, mut body: Value) -> Value {
    let pipeline = json!({"name": "new", "board": "red", "stages": [{"id": "a", "card": {"title": "A"}}]});
    let own = match name {
        "Move" => json!({"status": "ready"}),
        "CreateBoard" => json!({"slug": "blue"}),
        "RunPipeline" => pipeline,
        "AddRoutine" => json!({"name": "new", "cron": "0 0 1 1 *", "pipeline": pipeline}),
        "Subscribe" => json!({"address": "1", "board": null}),
        "Import" => json!({"board": {"slug": "red"}}),
        _ => json!({}),
    };
    body.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    body
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

#[test]
fn every_route_gives_each_credential_the_right_refusal() {
    let scene = Scene::new();
    let ([rival, outsider, peer], before) =
        (["rival", "outsider", "peer"].map(|name| scene.andon.token(name)), scene.state());
    let mut faults = Vec::new();
    for (name, path, body) in scene.routes() {
        let unless =
            |open: &[&str], refusals: &'static [u16]| match open.iter().any(|names| is_among(names, &name)) {
                true => &[200, 201, 204],
                false => refusals,
            };
        // What is hidden is unknown, unless the caller could not do it anywhere.
        for (who, token, expected) in [
            ("nobody", None, &[401][..]),
            ("revoked", Some(&scene.revoked), &[401]),
            ("finished", Some(&scene.finished), if is_among(LATE_REPORTS, &name) { &[404] } else { &[401] }),
            ("rival", Some(&rival), unless(&[OPEN_TO_ANOTHER_TEAM], &[403, 404])),
            (
                "outsider",
                Some(&outsider),
                unless(&[OPEN_TO_ANOTHER_TEAM, OPEN_TO_ANOTHER_TEAMS_PERSON], &[403, 404]),
            ),
            (
                "peer",
                Some(&peer),
                unless(
                    &[OPEN_TO_ANOTHER_TEAM, OPEN_TO_AN_AGENT],
                    if name == "GiveVerdict" { &[409] } else { &[403] },
                ),
            ),
        ] {
            let (status, text) = scene.send(token.map(String::as_str), &path, body.clone());
            if !expected.contains(&status) || (who != "peer" && text.contains("Hidden")) {
                faults.push(format!("{name} as {who}: {status} {text:.170}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(scene.state(), before);
}

const TOOLS_OPEN_TO_AN_AGENT: &str =
    "kanban_show kanban_true_state kanban_list kanban_attachments kanban_comment";

#[test]
fn every_tool_gives_each_credential_the_right_refusal() {
    let scene = Scene::new();
    let ([rival, peer], before) = (["rival", "peer"].map(|name| scene.andon.token(name)), scene.state());
    let rpc = |token, method, params| {
        scene.send(
            token,
            "/mcp",
            Some(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})),
        )
    };
    // An agent with no run is offered them all.
    let listed: Value = serde_json::from_str(&rpc(Some(&peer), "tools/list", json!({})).1).unwrap();
    let (tools, mut faults) = (listed["result"]["tools"].as_array().unwrap(), Vec::new());
    assert!(tools.len() >= 18);
    for tool in tools {
        let name = tool["name"].as_str().unwrap();
        let call = json!({"name": name, "arguments": adjust(name, scene.fill(&tool["inputSchema"]))});
        for token in [None, Some(&*scene.revoked), Some(&*scene.finished)] {
            assert_eq!(rpc(token, "tools/call", call.clone()).0, 401, "{name}");
        }
        let to_a_peer: &[&str] = if is_among(TOOLS_OPEN_TO_AN_AGENT, name) {
            &["\"isError\":false"]
        } else {
            &["peer can't", "this claim is not for it", "has no such live run", "is not under review"]
        };
        for (token, expected) in [(&rival, &["there is no card", "unknown board"][..]), (&peer, to_a_peer)] {
            let text = rpc(Some(token), "tools/call", call.clone()).1;
            if !expected.iter().any(|part| text.contains(part))
                || (*token == rival && text.contains("Hidden"))
            {
                faults.push(format!("{name}, wanting {expected:?}: {text:.260}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(scene.state(), before);
}
