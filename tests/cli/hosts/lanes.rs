//! A lane with nothing but a URL, a token and its own agents, over a link that fails.

use andon_testkit::{Answer, Recorder};
use rustix::process::Signal;
use serde_json::Value;

use super::relay::{Link, Relay};
use crate::harness::{Andon, Process, Server, assert_has, column, eventually};
use crate::workers::wait_until_gone;

/// The first run of a card finishes when it is told to, and any other at once.
const WORKER: &str = r#"
    [ -e "$OUT/$ANDON_CARD" ] && exec andon finish --done again
    echo $$ > "$OUT/$ANDON_CARD"
    until [ -e "$OUT/go" ]; do sleep 0.05; done
    echo "last words"; echo found > notes.md
    andon finish --done "the result""#;

struct Fleet {
    board: Andon,
    host: Andon,
    relay: Relay,
    _server: Server,
}

impl Fleet {
    fn new(lease: &str) -> Self {
        let board = Andon::new(&format!(
            "kanban.lane_lease = '{lease}'\n[agents.scout]\n[agents.runner]\ncapabilities = ['dispatch']"
        ));
        let (server, host) = (board.serve(), Andon::without_home());
        let relay = Relay::to(server.url.trim_start_matches("http://"));
        std::fs::create_dir(host.home()).unwrap();
        std::fs::write(host.home().join("andon.toml"), "agents.scout.command = ['./scout.sh']").unwrap();
        host.script("scout.sh", WORKER);
        let host = host
            .with("ANDON_URL", &format!("http://{}", relay.address))
            .with("ANDON_TOKEN", &board.token("runner"));
        Self { board, host, relay, _server: server }
    }

    fn lane(&self) -> Process {
        let lane = self.host.spawn(&["lane"]);
        assert_eq!(lane.line(), "The lane runs scout");
        lane
    }

    /// Files a card, and gives its id and its worker's.
    fn start(&self, flags: &[&str]) -> (String, String) {
        let id = self.board.create(&[&["Work", "--to", "scout"], flags].concat());
        let worker = self.host.wait_for_file(&id);
        (id, worker)
    }

    fn finish_while_cut(&self) {
        self.relay.set(Link::Cut);
        self.go();
        eventually("the result to be on disk", || self.unsent().contains("the result").then_some(()));
    }

    fn go(&self) {
        std::fs::write(self.host.folder().join("go"), "").unwrap();
    }

    fn unsent(&self) -> String {
        let files = std::fs::read_dir(self.host.home().join("unsent")).into_iter().flatten().flatten();
        let kept = files.filter(|file| file.path().extension().is_some_and(|kind| kind == "json"));
        kept.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect()
    }

    fn done(&self, id: &str) -> Value {
        let shown = self.board.wait_until(id, |shown| {
            shown["card"]["status"] == "done"
                && shown["runs"].as_array().unwrap().iter().all(|run| run["slot_until"].is_null())
        });
        eventually("nothing to be left unsent", || self.unsent().is_empty().then_some(()));
        assert_eq!(shown["card"]["failures"], 0);
        // A late report may have been the last thing to be sent.
        self.board.show(id)
    }
}

/// A claim that was already waiting may take the card once more, and lose it the same way.
fn outcomes(shown: &Value) -> Vec<String> {
    let mut outcomes = column(&shown["runs"], "outcome");
    outcomes.dedup_by(|later, earlier| later == earlier && later == "lost");
    outcomes
}

#[test]
fn a_result_its_files_and_its_log_wait_out_a_short_cut() {
    let fleet = Fleet::new("60s");
    let _lane = fleet.lane();
    assert_has(&fleet.board.ok(&["status"]), "runs scout (seen ");
    let (id, _) = fleet.start(&["--output", "notes.md"]);
    fleet.finish_while_cut();
    // The reply to the report that counts is lost too, so it is sent twice.
    fleet.relay.set(Link::Loses("\"status\":\"done\""));
    assert_eq!(column(&fleet.done(&id)["runs"], "summary"), ["the result"]);
    assert_has(&fleet.board.ok(&["attachments", &id]), "notes.md");
    assert_has(&fleet.board.ok(&["log", &id]), "last words");
}

#[test]
fn a_result_outlasts_a_lane_that_is_killed_before_the_board_has_it() {
    let fleet = Fleet::new("60s");
    let mut lane = fleet.lane();
    let (id, worker) = fleet.start(&[]);
    fleet.finish_while_cut();
    lane.stop(Signal::KILL);
    wait_until_gone(&worker);

    fleet.relay.set(Link::Sound);
    let _lane = fleet.lane();
    assert_eq!(column(&fleet.board.wait_for(&id, "done")["runs"], "summary"), ["the result"]);
}

#[test]
fn a_cut_that_outlasts_the_lease_stops_the_worker_and_its_result_is_kept_for_inspection() {
    let fleet = Fleet::new("12s");
    let _lane = fleet.lane();
    let (id, worker) = fleet.start(&[]);
    fleet.finish_while_cut();
    wait_until_gone(&worker);
    fleet.board.wait_for(&id, "ready");

    fleet.relay.set(Link::Sound);
    let shown = fleet.done(&id);
    assert_eq!(outcomes(&shown), ["lost", "done"]);
    let late = shown["events"].as_array().unwrap().iter().find(|event| event["kind"] == "late_report");
    assert_has(&late.unwrap().to_string(), "the result");
    assert_has(&fleet.board.ok(&["log", &id]), "last words");
}

#[test]
fn a_claim_whose_reply_is_lost_lapses_and_a_frozen_lanes_worker_is_gone_by_then() {
    let fleet = Fleet::new("12s");
    let lane = fleet.lane();
    let (frozen, worker) = fleet.start(&[]);
    fleet.relay.set(Link::Loses("\"token\":\"run_"));
    let unheard = fleet.board.create(&["Unheard", "--to", "scout"]);
    fleet.board.wait_for(&unheard, "running");
    lane.signal(Signal::STOP);

    fleet.board.wait_for(&frozen, "ready");
    let worker = rustix::process::Pid::from_raw(worker.trim().parse().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(worker).is_err(), "the worker outlived its lease");
    fleet.board.wait_for(&unheard, "ready");
    fleet.go();
    lane.signal(Signal::CONT);
    for id in [frozen, unheard] {
        assert_eq!(outcomes(&fleet.done(&id)), ["lost", "done"]);
    }
}

#[test]
fn a_lane_with_a_full_disk_gets_no_work_and_its_owner_is_told() {
    let fleet = Fleet::new("60s");
    let settings = |text| std::fs::write(fleet.host.home().join("andon.toml"), text).unwrap();
    settings("agents.scout.command = ['andon', 'complete']\nguards.min_free_mb = 1000000000");
    let _lane = fleet.lane();
    let id = fleet.board.create(&["Work", "--to", "scout"]);
    assert_eq!(fleet.board.conditions(&id), ["guard"]);
    assert_has(&fleet.board.ok(&["status"]), "is nearly full, so it gets no new work");
    settings("agents.scout.command = ['andon', 'complete']");
    fleet.done(&id);
}

#[test]
fn a_proxys_refusal_of_a_large_request_names_the_proxy() {
    let proxy = Recorder::start();
    proxy.answer(Answer::status(413).body("<h1>Too large</h1>"));
    let andon = Andon::without_home().with("ANDON_URL", &proxy.url("")).with("ANDON_TOKEN", "sbb_x");
    assert_has(&andon.refused(&["create", "Work"]), "Raise its proxy's limit");
}

#[test]
fn a_lane_whose_new_agent_is_refused_takes_no_card_for_the_one_that_it_has_dropped() {
    let fleet = Fleet::new("60s");
    let _lane = fleet.lane();
    let runs = |agents: Value| (fleet.board.json(&["status"])["lanes"][0]["agents"] == agents).then_some(());
    std::fs::write(fleet.host.home().join("andon.toml"), "agents.spy.command = ['./scout.sh']").unwrap();
    eventually("the lane to drop its agent", || runs(Value::Null));
    fleet.board.ok(&["member", "add", "spy"]);
    eventually("the lane to run the new one", || runs(["spy"].into()));
}
