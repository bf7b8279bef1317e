//! The page: its doors over plain HTTP on both databases, and the rest in a browser.

use std::process::Command;

use reqwest::blocking::{Client, ClientBuilder, RequestBuilder};
use reqwest::redirect::Policy;

use crate::harness::{ASK, Andon, Server, assert_has};

const SETTINGS: &str = "[people.ops]\n[agents.scout]\nruntime = 'external'";

struct Browser {
    url: String,
    cookie: String,
    key: String,
}

fn client() -> Client {
    ClientBuilder::from(andon_client::web_client().no_proxy()).redirect(Policy::none()).build().unwrap()
}

impl Browser {
    fn sign_in(andon: &Andon, server: &Server, person: &str) -> Self {
        let reply = client().get(andon.json(&["open", person])["url"].as_str().unwrap()).send().unwrap();
        let header = |name: &str| reply.headers()[name].to_str().unwrap();
        Self {
            url: server.url.clone(),
            cookie: header("set-cookie").split(';').next().unwrap().to_owned(),
            key: header("location").strip_prefix("./#key=").unwrap().to_owned(),
        }
    }

    fn get(&self, path: &str) -> (u16, String) {
        let reply =
            client().get(format!("{}/{path}", self.url)).header("cookie", &self.cookie).send().unwrap();
        (reply.status().as_u16(), reply.text().unwrap())
    }

    fn post(&self, path: &str) -> RequestBuilder {
        client().post(format!("{}/{path}", self.url)).header("cookie", &self.cookie)
    }
}

fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

fn views(card: &str) -> Vec<String> {
    let fixed = ["", "board", "board?q=pick&archived=1", "board/blocked?skip=0", "flow"].map(str::to_owned);
    [&fixed[..], &[format!("cards/{card}"), format!("flow/{card}")]].concat()
}

fn every_view_shows_a_card_to_those_who_may_see_it_and_to_nobody_else(board: fn(&str) -> Andon) {
    let andon = board(SETTINGS);
    andon.ok(&["member", "add", "locksmith", "--team", "inner"]);
    andon.ok(&["boards", "create", "vault", "--team", "inner"]);
    let card = andon.create(&["Pick the hiding place", "--board", "vault"]);
    andon.create(&["Hide it", "--board", "vault", "--after", &card]);
    andon.ok(&["block", &card, ASK]);
    let (server, agent) = (andon.serve(), andon.token("scout"));
    let [owner, outsider] = ["sponsor", "ops"].map(|person| Browser::sign_in(&andon, &server, person));
    for view in views(&card) {
        let (code, page) = owner.get(&view);
        assert_eq!(code, 200, "{view}: {page}");
        assert_has(&page, "Pick the hiding place");
        assert!(!page.contains(">page-"), "{view} has a sentence that is in no catalog");
        assert!(!outsider.get(&view).1.contains("hiding"), "{view}");
        let stranger = || client().get(format!("{}/{view}", server.url));
        assert_eq!((status(stranger()), status(stranger().bearer_auth(&agent))), (401, 403), "{view}");
    }
    for view in ["projects", "people", "settings"] {
        assert_eq!(owner.get(view).0, 200, "{view}");
    }
    assert_eq!(outsider.get("settings").0, 403);
    let change = r#"{"key": "waits.default_owner", "value": "ops"}"#;
    assert_eq!(status(outsider.post("settings").header("x-andon-key", &outsider.key).body(change)), 403);
    assert_has(&owner.get("board?board=valut").1, "Did you mean");
}

on_both_databases!(every_view_shows_a_card_to_those_who_may_see_it_and_to_nobody_else);

#[test]
fn a_cookie_alone_writes_nothing_and_no_other_site_can_use_it() {
    let andon = Andon::new(SETTINGS);
    let (gate, server) = (andon.create(&["Ship it", "--gate"]), andon.serve());
    let browser = Browser::sign_in(&andon, &server, "sponsor");
    let approve = || browser.post(&format!("api/board/cards/{gate}/approve"));
    let with_key = || approve().header("x-andon-key", &browser.key);
    assert_eq!(status(approve()), 401);
    assert_eq!(status(approve().header("x-andon-key", "guess")), 401);
    assert_eq!(status(approve().bearer_auth(browser.cookie.split_once('=').unwrap().1)), 401);
    assert_eq!(status(browser.post("settings").body(r#"{"key": "language", "value": "pt"}"#)), 401);
    assert_eq!(status(with_key().header("origin", "http://127.0.0.1:1")), 403);
    assert_eq!(status(with_key().header("host", "evil.example")), 403);
    assert_eq!(status(browser.post("api/board/invitations").header("x-andon-key", &browser.key)), 403);
    assert_eq!(andon.status(&gate), "blocked");
    assert_eq!(status(with_key()), 200);
}

#[test]
fn serve_and_open_print_links_for_people_only() {
    let andon = Andon::new(SETTINGS);
    assert_has(&andon.refused(&["open"]), "andon serve");
    let server = andon.serve();
    assert_has(&server.process.line(), "To sign in as sponsor");
    assert_has(&server.process.line(), &format!("{}/sign-in?code=", server.url));
    assert_has(&andon.refused(&["open", "scout"]), "is an agent");
    assert_has(&andon.as_member("scout").refused(&["open"]), "only a person can");
    assert_has(&andon.as_member("ops").refused(&["open", "sponsor"]), "only sponsor can");
}

#[test]
fn serve_gives_no_link_to_an_agents_shell_or_to_the_journal() {
    let andon = Andon::new(SETTINGS);
    let link = |variable: &str| {
        let mut shell = Command::new("sh");
        let script = format!("export {variable}; exec \"$0\" serve --json --listen 127.0.0.1:0");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_andon")]).env_clear();
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("ANDON_HOME", andon.home());
        let said = crate::harness::Process::start(&mut shell).line();
        serde_json::from_str::<serde_json::Value>(&said).unwrap()["sign_in"].is_string()
    };
    assert!(link("JOURNAL_STREAM=1:1"));
    assert!(!link("JOURNAL_STREAM=$(stat -L -c %d:%i /proc/$$/fd/1)"));
    assert!(!link("ANDON_AGENT=scout"));
}

#[test]
fn in_a_browser() {
    let root = env!("CARGO_MANIFEST_DIR");
    let output = Command::new(format!("{root}/tests/tools/offline"))
        .args(["node", "--test", "--test-reporter=spec", &format!("{root}/tests/browser/page.test.mjs")])
        .env("ANDON_BINARY", env!("CARGO_BIN_EXE_andon"))
        .output()
        .unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}
