//! `doctor`, the watchdog and the log, which say when the alarm itself is broken.

use std::process::{Child, Stdio};

use super::*;

/// What `doctor` wants mended, by subject.
fn faults(andon: &Andon) -> Vec<String> {
    let output = andon.run(&["--json", "doctor"]);
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(!report.to_string().contains(TOKEN));
    let failed = report["findings"].as_array().unwrap().iter().filter(|finding| finding["ok"] == false);
    let subjects = column(&failed.cloned().collect(), "subject");
    assert_eq!(output.status.code(), Some(i32::from(!subjects.is_empty())));
    subjects
}

/// A server that logs all it can to a file.
struct Logged(Child);

impl Logged {
    fn serve(andon: &Andon) -> Self {
        let log = std::fs::File::create(andon.folder().join("log")).unwrap();
        let mut command = andon.command(&["serve", "--verbose", "--listen", "127.0.0.1:0"]);
        Self(command.stdout(Stdio::null()).stderr(log).spawn().unwrap())
    }
}

impl Drop for Logged {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn doctor_seeks_no_program_for_an_agent_that_claims_its_own_cards() {
    let andon = Andon::new("agents.sable.runtime = 'laptop'\nagents.scout.command = ['./scout.sh']");
    let about_agents = faults(&andon).into_iter().filter(|subject| subject.starts_with("agent "));
    assert_eq!(Vec::from_iter(about_agents), ["agent scout"]);
}

#[track_caller]
fn log_with(andon: &Andon, part: &str) -> String {
    eventually(part, || {
        std::fs::read_to_string(andon.folder().join("log")).ok().filter(|log| log.contains(part))
    })
}

on_both_databases!(doctor_passes_a_healthy_board_and_names_each_fault);

fn doctor_passes_a_healthy_board_and_names_each_fault(board: fn(&str) -> Andon) {
    let scene = Scene::new(board, "agents.scout.command = ['./scout.sh']");
    let Scene { andon, telegram } = &scene;
    assert_eq!(faults(andon), ["coordinator", "route to ana", "route to sponsor", "agent scout"]);
    andon.script("scout.sh", "true");
    let server = andon.serve();
    scene.ask("Bucket");
    scene.hears(SPONSOR, "Pick a region.");
    assert_eq!(faults(andon), [""; 0]);

    until("the first poll", || !telegram.calls("getUpdates").is_empty());
    telegram.fail("getMe", Fault::status(401, "Unauthorized"));
    assert_eq!(faults(andon), ["telegram"]);
    telegram.block(SPONSOR);
    scene.ask("Cover");
    until("an incident", || faults(andon).contains(&"incident".into()));
    drop(server);
    assert_eq!(faults(andon)[0], "coordinator");
    std::fs::write(andon.home().join("andon.toml"), "waits.digets = '1h'").unwrap();
    assert_eq!(faults(andon), ["settings"]);
}

#[test]
fn with_no_route_serve_status_and_doctor_say_that_nobody_will_be_told() {
    let andon = Andon::new("");
    let _server = Logged::serve(&andon);
    log_with(&andon, "Nobody will be told");
    assert_has(&andon.ok(&["status"]), "Nobody will be told");
    assert_has(&String::from_utf8_lossy(&andon.run(&["doctor"]).stdout), "Nobody will be told");
    assert_has(&andon.refused(&["pair"]), "TELEGRAM_BOT_TOKEN");
}

#[test]
fn the_default_owner_hears_of_an_owner_who_has_no_route() {
    let scene = Scene::unpaired(
        Andon::new,
        "telegram.owner_ids.sponsor = 11\nboards.default.waits.default_owner = 'ana'",
    );
    scene.ask("Bucket");
    let _server = scene.andon.serve();
    scene.hears(SPONSOR, "andon pair ana");
    assert_eq!(faults(&scene.andon)[0], "route to ana");
}

#[test]
fn the_bots_token_stays_out_of_the_log_and_of_incidents() {
    let scene = Scene::new(Andon::new, "telegram.pin_live_panel = false");
    let Scene { andon, telegram } = &scene;
    telegram.fail("getUpdates", Fault::dropped());
    telegram.fail(
        "sendMessage",
        Fault::status(401, &format!("Unauthorized: /bot{TOKEN}/sendMessage")).times(100),
    );
    scene.ask("Bucket");
    let _server = Logged::serve(andon);
    log_with(andon, "can't poll Telegram");
    until("an incident", || !incidents(andon).is_empty());
    let (log, status) = (log_with(andon, "can't deliver to sponsor"), andon.ok(&["status"]));
    assert!(!format!("{log}{status}").contains("the-secret"), "{log}{status}");
}

#[test]
fn the_watchdog_is_pinged_while_a_coordinator_passes_and_every_view_says_when_none_does() {
    let monitor = Recorder::start();
    let andon = Andon::new(&format!("watchdog = {{ url = '{}', every = '1s' }}", monitor.url("/ping/key")));
    monitor.answer(andon_testkit::Answer::status(500));
    let (id, server) = (andon.create(&["Work"]), andon.serve());
    assert_eq!(monitor.wait_for(|ping| ping.status == 200).target, "/ping/key");
    drop(server);
    for view in [&["status"][..], &["explain", &id]] {
        assert_has(&andon.ok(view), "No coordinator is running");
    }
    assert_has(
        &Andon::new("watchdog.url = 'monitor'").refused(&["serve", "--listen", "127.0.0.1:0"]),
        "watchdog.url",
    );
}
