//! Planning, quota and cost, with scripts as the agents.

use serde_json::json;

use crate::api::Api;
use crate::harness::{Andon, assert_has, column};

#[test]
fn exit_75_pauses_the_provider_and_its_cards_resume_unaided() {
    let andon = Andon::new(
        "kanban = { quota_backoff = '1s', failure_limit = 1 }
        agents.scout = { command = ['./scout.sh'], provider = 'acme', max_in_progress = 1 }
        agents.other.command = ['andon', 'finish', '--done', 'Unaffected']",
    );
    andon.script(
        "scout.sh",
        r#"[ -e "$OUT/reset" ] && exec andon finish --done Through; echo 'weekly limit'; exit 75"#,
    );
    let ids = ["First", "Second"].map(|title| andon.create(&[title, "--to", "scout"]));
    andon.ok(&["dispatch"]);
    let (quota, held) = (andon.ok(&["quota"]), andon.ok(&["held"]));
    assert_has(&quota, "acme");
    assert_has(&quota, "weekly limit");
    ids.iter().for_each(|id| assert_has(&held, id));
    assert_has(&andon.refused(&["quota", "--resume", "acne"]), "acme");

    let _server = andon.serve();
    andon.wait_for(&andon.create(&["Elsewhere", "--to", "other"]), "done");
    std::fs::write(andon.folder().join("reset"), "").unwrap();
    andon.wait_for(&ids[1], "done");
    let shown = andon.wait_for(&ids[0], "done");
    assert_eq!(
        (column(&shown["runs"], "outcome")[0].as_str(), &shown["card"]["runs_used"]),
        ("quota", &1.into())
    );
    assert_has(&andon.ok(&["quota"]), "No provider is paused.");
    assert_has(&andon.ok(&["held"]), "No card waits");
}

#[test]
fn a_script_decomposes_a_triage_card_whose_parts_then_run() {
    let andon = Andon::new(
        "kanban = { orchestrator_profile = 'planner', auto_decompose = false }
        agents.planner.command = ['./planner.sh']
        agents.scout = { command = ['andon', 'finish', '--done', 'Found'], description = 'Finds things out' }",
    );
    andon.script(
        "planner.sh",
        r#"andon context | grep -q 'Finds things out' || exec andon finish --done 'Summed up'
        echo '{"cards": [{"titel": "Typo"}]}' | andon plan - 2> "$OUT/refusal"
        echo '{"cards": [{"id": "a", "title": "Look", "assignee": "scout"},
                         {"title": "Look again", "assignee": "scout", "after": ["a"]}]}' > plan.json
        andon plan plan.json"#,
    );
    let (id, draft) = (andon.create(&["A shop", "--triage"]), andon.create(&["Not yet", "--draft"]));
    andon.ok(&["decompose", "--all"]);
    let _server = andon.serve();
    let shown = andon.wait_for(&id, "done");
    assert_eq!(column(&shown["runs"], "purpose"), ["decompose", "work"]);
    assert_eq!(column(&shown["depends_on"], "status"), ["done", "done"]);
    assert_has(&andon.wait_for_file("refusal"), "titel");
    assert_eq!(andon.status(&draft), "triage");
}

#[test]
fn stats_shows_cost_and_says_where_it_is_unknown() {
    let andon = Andon::new("[agents.priced]\n[agents.silent]");
    let server = andon.serve();
    let lane = Api::new(&server, &andon.token("sponsor"));
    lane.post("/lanes", json!({"name": "far", "agents": ["priced", "silent"]}));
    let runs = [("priced", json!({"tokens": 750, "cost_usd": 1.25})), ("silent", json!({}))];
    let [priced, _] = runs.map(|(agent, usage)| {
        let id = andon.create(&["Work", "--to", agent]);
        let run = &lane.post("/claim", json!({"lane": "far", "agent": agent})).1["run"]["id"];
        assert_eq!(lane.post(&format!("/runs/{run}/exit"), json!({"usage": usage})).0, 200);
        id
    });
    let stats = andon.ok(&["stats"]);
    let row = |name: &str| stats.lines().rfind(|line| line.trim_start().starts_with(name)).unwrap();
    assert_has(row("default"), "$1.25, and 1 unknown");
    assert_has(row("priced"), "750");
    assert_has(row(&priced), "$1.25");
    assert_has(row("silent"), "unknown");
}
