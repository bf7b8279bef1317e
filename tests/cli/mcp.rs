//! The tools, as the official MCP client SDK sees them through `tests/mcp/client.py`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use andon_client::Client;
use andon_core::request::Claim;
use serde_json::{Value, json};

use crate::harness::{ASK, Andon, Server, assert_has, column};
use crate::kanban::{differences, hermes};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/client.py");

struct Sdk {
    child: Child,
    replies: BufReader<ChildStdout>,
    /// The protocol's version, and each tool's schema.
    greeting: Value,
}

fn python() -> String {
    std::env::var("ANDON_TEST_MCP").expect("run the tests with scripts/test, which installs the MCP SDK")
        + "/bin/python"
}

impl Sdk {
    fn stdio(andon: &Andon, mode: &str, arguments: &[&str]) -> Self {
        Self::start(andon, &[&[mode, env!("CARGO_BIN_EXE_andon"), "mcp"], arguments].concat())
    }

    fn http(andon: &Andon, mode: &str, server: &Server, token: &str) -> Self {
        Self::start(&andon.through(server, token), &[mode, &format!("{}/mcp", server.url)])
    }

    fn start(andon: &Andon, arguments: &[&str]) -> Self {
        let (mut command, like) = (Command::new(python()), andon.command(&[]));
        command.arg(CLIENT).args(arguments).current_dir(andon.folder()).env_clear();
        command.envs(like.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut sdk = Self { child, replies, greeting: Value::Null };
        sdk.greeting = sdk.read();
        sdk
    }

    fn read(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the MCP client has exited")
    }

    /// The tools' names, without `kanban_`.
    fn tools(&self) -> String {
        let names = self.greeting["tools"].as_object().unwrap().keys();
        Vec::from_iter(names.map(|name| name.trim_start_matches("kanban_"))).join(" ")
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value, is_error: bool) -> Value {
        writeln!(self.child.stdin.as_ref().unwrap(), "{}", json!([format!("kanban_{tool}"), arguments]))
            .unwrap();
        let reply = self.read();
        assert_eq!(reply["is_error"], is_error, "{tool}: {reply}");
        serde_json::from_str(reply["text"].as_str().unwrap()).unwrap()
    }

    #[track_caller]
    fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments, false)
    }

    #[track_caller]
    fn refused(&mut self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments, true)["error"].as_str().unwrap().to_owned()
    }
}

impl Drop for Sdk {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}

fn board(settings: &str) -> Andon {
    let andon = Andon::new(settings);
    andon.ok(&["member", "add", "pen"]);
    andon.ok(&["member", "add", "critic"]);
    andon
}

/// Claims a card as the agent, and gives the run's token, which the command line does not print.
fn claim(andon: &Andon, server: &Server, agent: &str, id: &str) -> String {
    let client = Client::remote(&server.url, Some(andon.token(agent))).unwrap();
    let claim = client.call(Claim { task_id: Some(id.to_owned()), ..Claim::default() });
    tokio::runtime::Runtime::new().unwrap().block_on(claim).unwrap().unwrap().token
}

fn as_run(andon: &Andon, server: &Server, agent: &str, id: &str) -> Sdk {
    Sdk::stdio(&andon.through(server, &claim(andon, server, agent, id)), "auto", &[])
}

#[test]
fn an_agent_claims_asks_and_finishes_over_both_transports_and_both_protocols() {
    let andon = board("");
    let (server, token) = (andon.serve(), andon.token("pen"));
    for (mode, protocol) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        for mut sdk in
            [Sdk::stdio(&andon, mode, &["--agent", "pen"]), Sdk::http(&andon, mode, &server, &token)]
        {
            assert_eq!(sdk.greeting["protocol"], protocol);
            assert_eq!(sdk.ok("claim", json!({}))["task_id"], Value::Null);
            let id = andon.create(&["Make a bucket", "--to", "pen"]);
            assert_has(sdk.ok("claim", json!({}))["worker_context"].as_str().unwrap(), "Make a bucket");

            let ask = json!({
                "task_id": id, "need": "Pick a region.", "why": "It can't move.", "how_to_reply": "one letter",
                "options": ["Frankfurt", "Dublin"],
            });
            assert_eq!(sdk.ok("block", ask)["status"], "blocked");
            let state = sdk.ok("true_state", json!({"task_id": id}));
            assert_eq!(column(&state["conditions"], "kind"), ["ask"]);
            assert_eq!(column(&state["ask"]["question"]["options"], "label"), ["Frankfurt", "Dublin"]);
            assert_has(&sdk.refused("unblock", json!({"task_id": id})), "waits on");

            andon.ok(&["answer", &id, "B"]);
            assert_has(sdk.ok("claim", json!({"task_id": id}))["worker_context"].as_str().unwrap(), "Dublin");
            assert_eq!(sdk.ok("complete", json!({"task_id": id, "summary": "Made"}))["status"], "done");
            assert_eq!(column(&andon.show(&id)["runs"], "outcome"), ["blocked", "done"]);
        }
    }
}

#[test]
fn every_tool_of_hermes_is_there_with_its_arguments_and_results() {
    let calls = json!([
        ["kanban_create", {"title": "Research", "assignee": "pen", "body": "Sources", "priority": 2, "skills": "citing"}],
        ["kanban_create", {"title": "Write", "assignee": "pen", "parents": "$0", "tenant": "acme", "board": "default"}],
        ["kanban_create", {"title": "Idea", "assignee": "pen", "triage": true}],
        ["kanban_link", {"parent_id": "$1", "child_id": "$2"}],
        ["kanban_list", {"limit": 1}],
        ["kanban_list", {"status": "todo", "tenant": "acme"}],
        ["kanban_claim", {"task_id": "$0"}],
        ["kanban_heartbeat", {"task_id": "$0", "note": "reading"}],
        ["kanban_comment", {"task_id": "$0", "body": "Mind the date"}],
        ["kanban_attach", {"task_id": "$0", "filename": "a.txt", "content_base64": "aGk=", "content_type": "text/plain"}],
        ["kanban_attachments", {"task_id": "$0"}],
        ["kanban_complete", {"task_id": "$0", "summary": "Three", "result": "Found", "metadata": {"n": 3}}],
        ["kanban_show", {"task_id": "$0"}],
        ["kanban_claim", {"task_id": "$1"}],
        ["kanban_block", {"task_id": "$1", "reason": "No access", "kind": "capability"}],
        ["kanban_unblock", {"task_id": "$1"}],
    ]);
    let andon = board("");
    let script = Path::new(CLIENT).with_file_name("hermes_tools.py");
    let output = hermes(andon.folder(), "python", &[script.to_str().unwrap(), &calls.to_string()]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut theirs: Value = serde_json::from_slice(&output.stdout).unwrap();

    let mut sdk = Sdk::stdio(&andon.as_member("pen"), "legacy", &[]);
    assert_eq!(theirs["tools"].as_object().unwrap().len(), 12);
    for (tool, schema) in theirs["tools"].as_object().unwrap() {
        for (name, argument) in schema["properties"].as_object().unwrap() {
            let ours = &sdk.greeting["tools"][tool]["properties"][name];
            assert_eq!(ours["type"], argument["type"], "{tool} {name}");
        }
    }

    let mut ours = Vec::<Value>::new();
    for call in calls.as_array().unwrap() {
        let with_id = |call: String, (index, filed): (usize, &Value)| {
            call.replace(&format!("\"${index}\""), &filed["task_id"].to_string())
        };
        let arguments = ours.iter().enumerate().fold(call[1].to_string(), with_id).parse().unwrap();
        ours.push(sdk.ok(call[0].as_str().unwrap().trim_start_matches("kanban_"), arguments));
    }
    for (index, filed) in ours[..3].iter().enumerate() {
        let id = theirs["results"][index]["task_id"].to_string();
        theirs = theirs.to_string().replace(&id, &filed["task_id"].to_string()).parse().unwrap();
    }
    let found = differences("results", &theirs["results"], &ours.into());
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_run_gets_the_tools_of_its_role_and_its_own_card() {
    let andon = board("");
    let (server, id) = (andon.serve(), andon.create(&["Write", "--to", "pen"]));
    let mut worker = Sdk::http(&andon, "auto", &server, &claim(&andon, &server, "pen", &id));
    assert_eq!(
        worker.tools(),
        "show true_state heartbeat comment create link attachments attach attach_url complete request_review block"
    );
    assert_eq!(worker.ok("show", json!({}))["task"]["id"], id);
    assert_has(&worker.refused("verdict", json!({"verdict": "pass"})), "not one of your tools");
    assert_eq!(
        worker.ok("request_review", json!({"summary": "Drafted", "reviewer": "critic"}))["status"],
        "review"
    );

    let mut reviewer = as_run(&andon, &server, "critic", &id);
    assert_eq!(
        reviewer.tools(),
        "show true_state heartbeat comment attachments block verdict request_changes"
    );
    assert_eq!(reviewer.ok("request_changes", json!({"reason": "Add sources"}))["status"], "ready");
    assert_has(&reviewer.refused("comment", json!({"body": "One more thing"})), "has ended");

    as_run(&andon, &server, "pen", &id).ok("request_review", json!({"summary": "Sourced"}));
    assert_eq!(
        as_run(&andon, &server, "critic", &id).ok("verdict", json!({"verdict": "pass"}))["status"],
        "done"
    );

    let second_look = andon.create(&["Look again", "--kind", "review", "--to", "critic", "--after", &id]);
    let redone =
        as_run(&andon, &server, "critic", &second_look).ok("request_changes", json!({"reason": "Shorter"}));
    assert_eq!(andon.show(redone["changes_task_id"].as_str().unwrap())["card"]["assignee"], "pen");
}

#[test]
fn a_planner_splits_its_card_whole_or_not_at_all() {
    let andon = board("kanban.orchestrator_profile = 'lead'\nagents.lead.runtime = 'external'");
    let server = andon.serve();
    let id = andon.create(&["Launch", "--triage"]);
    andon.ok(&["decompose", &id]);
    let mut planner = as_run(&andon, &server, "lead", &id);
    assert_eq!(planner.tools(), "show true_state list heartbeat comment attachments block plan");

    let plan = |agent| {
        json!({"cards": [
            {"id": "a", "title": "Draft", "assignee": "pen"}, {"title": "Send", "assignee": agent, "after": ["a"]},
        ]})
    };
    assert_has(&planner.refused("plan", plan("nobody")), "nobody");
    assert_eq!(planner.ok("list", json!({}))["count"], 1);
    planner.ok("plan", plan("pen"));
    assert_eq!(column(&andon.json(&["list", "--sort", "title"]), "status"), ["ready", "todo", "todo"]);
}

#[test]
fn completing_verifies_the_cards_and_stores_only_files_of_the_workspace() {
    let andon = board("");
    let (id, workspace) = (andon.create(&["Write", "--to", "pen"]), andon.folder().join("workspace"));
    fs::create_dir_all(workspace.join("site")).unwrap();
    fs::write(workspace.join("site/draft.md"), "words").unwrap();
    fs::write(andon.folder().join("private"), "private").unwrap();
    std::os::unix::fs::symlink("../private", workspace.join("link")).unwrap();
    let server = andon.serve();
    let token = claim(&andon, &server, "pen", &id);
    let complete = |artifact: &Path| json!({"summary": "Written", "artifacts": ["site/draft.md", artifact]});

    let mut remote = Sdk::http(&andon, "legacy", &server, &token);
    let request = json!({"summary": "Written", "artifacts": workspace.join("site/draft.md")});
    assert_has(&remote.refused("complete", request), "does not read paths");

    let run = andon.through(&server, &token).with("ANDON_WORKSPACE", workspace.to_str().unwrap());
    let mut sdk = Sdk::stdio(&run, "legacy", &[]);
    for outside in [Path::new("../private"), Path::new("link"), &andon.folder().join("private")] {
        assert_has(&sdk.refused("complete", complete(outside)), "outside the workspace");
    }
    assert_has(&sdk.refused("complete", complete(Path::new("site"))), "not a regular file");
    assert_has(&sdk.refused("complete", complete(Path::new("lost.md"))), "lost.md");
    assert_has(
        &sdk.refused("complete", json!({"summary": "Filed", "created_cards": "t_00000000"})),
        "t_00000000",
    );
    assert_eq!(andon.show(&id)["attachments"], json!([]));

    let filed = sdk.ok("create", json!({"title": "Follow up", "assignee": "pen"}))["task_id"].clone();
    sdk.ok("attach", json!({"filename": "draft.md", "content_base64": "b2xk"}));
    sdk.ok(
        "complete",
        json!({"summary": "Written", "created_cards": [filed], "artifacts": ["site/draft.md"]}),
    );
    let shown = andon.show(&id);
    assert_eq!(shown["runs"][0]["metadata"], json!({"created_cards": [filed], "artifacts": ["draft.md"]}));
    assert_eq!(column(&shown["attachments"], "filename"), ["draft.md"]);
    assert_eq!(andon.ok(&["attach-get", &shown["attachments"][0]["id"].to_string(), "-o", "-"]), "words");
}

#[test]
fn a_link_is_stored_and_never_fetched() {
    let (andon, site) = (board(""), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let (id, url) =
        (andon.create(&["Read", "--to", "pen"]), format!("http://{}/a.pdf", site.local_addr().unwrap()));
    let mut sdk = Sdk::stdio(&andon.as_member("pen").with("ANDON_CARD", &id), "auto", &[]);
    let link = sdk.ok("attach_url", json!({"url": url}))["attachment_id"].to_string();
    assert_eq!(andon.ok(&["attach-get", &link, "-o", "-"]).trim(), url);
    assert_has(&sdk.refused("attach_url", json!({"url": "notes.txt"})), "not a web address");
    site.set_nonblocking(true).unwrap();
    assert_eq!(site.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn bad_arguments_are_refused_with_the_next_step() {
    let andon = board("");
    let (server, id) = (andon.serve(), andon.create(&["Write", "--to", "pen"]));
    let mut sdk = as_run(&andon, &server, "pen", &id);
    for (tool, arguments, expected) in [
        ("complete", json!({}), "Say what you did"),
        ("complete", json!({"sumary": "Done"}), "Did you mean \"summary\"?"),
        ("create", json!({"title": "More", "priority": "high"}), "priority"),
        ("create", json!({"title": "More", "workspace_path": "/srv"}), "only a person"),
        ("comment", json!({"body": null}), "missing field `body`"),
        ("attach", json!({"filename": "a", "content_base64": "?"}), "not base64"),
        ("block", json!({"reason": "I am stuck"}), "How to reply:"),
        ("block", json!({"need": "A key", "why": "To deploy"}), "lacks: how to reply"),
    ] {
        assert_has(&sdk.refused(tool, arguments), expected);
    }
    sdk.ok("block", json!({"reason": ASK, "task_id": null}));
    assert_eq!(andon.show(&id)["asks"][0]["question"]["need"], "Pick a region.");
}

#[test]
fn the_tools_never_act_as_a_person_and_stand_behind_the_servers_guard() {
    let andon = board("");
    andon.ok(&["member", "add", "ana", "--human"]);
    let (server, person, agent) = (andon.serve(), andon.token("ana"), andon.token("pen"));
    for door in
        [&andon.as_member("ana"), &andon.with("ANDON_TOKEN", &person), &andon.through(&server, &person)]
    {
        assert_has(&door.refused(&["mcp"]), "ANDON_AGENT");
    }
    assert_has(&andon.refused(&["mcp", "--agent", "ana"]), "never with a person's authority");
    assert_has(&andon.refused(&["mcp", "--agent", "pne"]), "pne");
    assert_has(&andon.through(&server, &person).refused(&["mcp", "--agent", "pen"]), "ANDON_TOKEN");

    let http = reqwest::blocking::ClientBuilder::from(andon_client::web_client().no_proxy()).build().unwrap();
    let list = |token: &str, (name, value): (&str, &str)| {
        let request = http.post(format!("{}/mcp", server.url)).bearer_auth(token).header(name, value);
        let request = request.header("accept", "application/json, text/event-stream");
        let reply = request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).send().unwrap();
        format!("{} {}", reply.status().as_u16(), reply.text().unwrap())
    };
    let plain = ("user-agent", "test");
    assert_has(&list(&agent, plain), "kanban_show");
    assert_has(&list(&person, plain), "andon token create");

    let (owner, gate) = (andon.token("sponsor"), andon.create(&["Approve", "--gate"]));
    let call = |name: &str, arguments: serde_json::Value| {
        let request = http
            .post(format!("{}/mcp", server.url))
            .bearer_auth(&owner)
            .header("accept", "application/json, text/event-stream");
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        request.json(&body).send().unwrap().text().unwrap()
    };
    assert_has(&call("kanban_unblock", json!({"task_id": gate})), "assistant can't");
    call("kanban_comment", json!({"task_id": gate, "body": "Looks fine"}));
    let comment = &andon.show(&gate)["comments"][0];
    assert_eq!([&comment["author"], &comment["origin"]], ["assistant", "agent"]);
    for (token, header, status) in [
        (&*person, plain, "403"),
        ("wrong", plain, "401"),
        ("run_1_wrong", plain, "401"),
        (&agent, ("origin", "https://other.example"), "403"),
        (&agent, ("host", "other.example"), "403"),
    ] {
        assert_eq!(&list(token, header)[..3], status, "{header:?}");
    }
}

#[test]
fn a_claim_that_is_called_off_takes_no_card() {
    let andon = Andon::new("[agents.scout]");
    let id = andon.create(&["Survey", "--to", "scout"]);
    let mut mcp = andon.command(&["mcp", "--agent", "scout"]);
    let mut mcp = mcp.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (input, mut replies) =
        (mcp.stdin.take().unwrap(), BufReader::new(mcp.stdout.take().unwrap()).lines());
    let send = |number: Option<i64>, method: &str, params: Value| {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        number.into_iter().for_each(|number| message["id"] = number.into());
        writeln!(&input, "{message}").unwrap();
    };
    let mut call = |number: i64, method: &str, params: Value| {
        send(Some(number), method, params);
        let mut replies = replies.by_ref().map(|line| line.unwrap().parse::<Value>().unwrap());
        assert!(replies.find(|reply| reply["id"] == number).unwrap()["result"].is_object());
    };
    let client = json!({"name": "test", "version": "1"});
    call(1, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    send(None, "notifications/initialized", json!({}));

    let store = rusqlite::Connection::open(andon.home().join("andon.db")).unwrap();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    send(Some(2), "tools/call", json!({"name": "kanban_claim", "arguments": {}}));
    send(None, "notifications/cancelled", json!({"requestId": 2}));
    call(3, "ping", json!({}));
    store.execute_batch("ROLLBACK").unwrap();
    // Writes take turns, so the claim has had its own by the time that this one is done.
    call(4, "tools/call", json!({"name": "kanban_comment", "arguments": {"task_id": id, "body": "Later"}}));
    assert_eq!(andon.status(&id), "ready");
    drop(input);
    mcp.wait().unwrap();
}
