//! The tab in Hermes' web dashboard, in a real browser.

use serde_json::json;

use super::site::{Site, said};
use crate::harness::{ASK, eventually};

offline!(the_tab_shows_the_page_once_the_person_signs_in_and_takes_an_answer);

fn the_tab_shows_the_page_once_the_person_signs_in_and_takes_an_answer() {
    let site = Site::new();
    site.set("default", json!({"default_owner": "ana"}));
    let id = site.card("default", "Deploy the bucket", Some(ASK));
    let _dashboard = site.start("default", &["dashboard", "--no-open", "--port", "9119"]);
    let gateway = site.start("default", &["gateway", "run"]);
    eventually("the dashboard", || std::net::TcpStream::connect("127.0.0.1:9119").ok());
    eventually("Andon", || std::net::TcpStream::connect("127.0.0.1:7700").ok());

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/hermes-tab.mjs");
    let mut browser = site.command("node", &[script, "http://127.0.0.1:9119"]);
    let output =
        browser.envs(std::env::vars().filter(|(name, _)| name.starts_with("ANDON_TEST_"))).output().unwrap();
    assert!(output.status.success(), "{}", said(&output));
    eventually("the card to be unblocked", || (site.status_in_hermes(&id) == "ready").then_some(()));
    assert_eq!(site.andon.show(&id)["asks"][0]["answered_by"], "ana");
    assert!(!gateway.log().contains("sign-in"), "{}", gateway.log());
}
