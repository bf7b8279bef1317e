//! The real Hermes, Claude Code and Codex as workers.

mod fleet;

use std::fs;

use serde_json::json;

use self::fleet::{CLAUDE, CODEX, Fleet, HERMES, KEY, complete, shell};
use crate::harness::{ASK, assert_has, column, eventually};

macro_rules! on_each_runtime {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn hermes() {
                super::$test(super::HERMES);
            }

            #[test]
            fn claude_code() {
                super::$test(super::CLAUDE);
            }

            #[test]
            fn codex() {
                super::$test(super::CODEX);
            }
        }
    )+};
}

on_each_runtime!(
    an_agent_asks_and_then_resumes_its_conversation_with_the_answer,
    an_agent_that_stops_early_is_prompted_once,
    a_429_pauses_the_provider_which_resumes_unaided,
    a_401_becomes_an_ask,
    a_hung_model_is_stopped_with_no_process_left,
);

fn an_agent_asks_and_then_resumes_its_conversation_with_the_answer(agent: &str) {
    let script = json!([
        {"tool": "kanban_show"},
        shell(agent, concat!("echo half >> work.txt; env > env.txt; ", env!("CARGO_BIN_EXE_andon"), " complete 2> refusal.txt")),
        {"tool": "kanban_block", "args": {"reason": ASK, "kind": "needs_input"}},
        {"say": "Waiting for the region."},
        shell(agent, "echo whole >> work.txt"),
        complete("Deployed"),
    ]);
    let fleet = Fleet::start(agent, "", script);
    let (andon, check) = (&fleet.andon, "grep -q whole work.txt");
    let id = andon.create(&["Deploy", "--to", agent, "--body", "Mind the marmots.", "--check", check]);
    fleet.wait_for_exit(&id, "blocked");
    assert_eq!(andon.conditions(&id), ["ask"]);
    andon.ok(&["answer", &id, "Neither, take Reykjavik"]);
    let shown = fleet.wait_for_exit(&id, "done");

    let heard = fleet.requests().last().unwrap().to_string();
    ["Mind the marmots.", "Waiting for the region.", "Reykjavik"]
        .iter()
        .for_each(|words| assert_has(&heard, words));
    let read = |name: &str| fs::read_to_string(andon.home().join("workspaces").join(&id).join(name)).unwrap();
    assert_eq!(read("work.txt"), "half\nwhole\n");
    // The agent's shell has no hold on the card.
    assert!(!read("env.txt").contains("ANDON_TOKEN"));
    assert_has(&read("refusal.txt"), "error: ");

    // The mock counts two tokens for each reply.
    let runs = shown["runs"].as_array().unwrap();
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run["tokens"].clone())), [8, 6]);
    assert!(runs[0]["session"].is_string() && runs[0]["session"] == runs[1]["session"]);
    match agent {
        CLAUDE => assert!(runs[1]["cost_usd"].as_f64().unwrap() < runs[0]["cost_usd"].as_f64().unwrap()),
        _ => assert!(runs.iter().all(|run| run["cost_usd"].is_null())),
    }
    let log = andon.ok(&["log", &id, "--follow"]);
    assert_has(&log, "→ kanban_show {}\n← ");
    assert_has(&log, "\nWaiting for the region.\n");
    assert!(!log.contains(KEY) && !log.contains("\n{\""), "{log}");
    assert_eq!(
        fs::read_to_string(andon.folder().join(".codex/config.toml")).unwrap(),
        fleet::codex_settings()
    );
}

fn an_agent_that_stops_early_is_prompted_once(agent: &str) {
    let script = json!([{"say": "All done, honest."}, {"say": "Really."}, complete("Too late")]);
    let fleet = Fleet::start(agent, "kanban.failure_limit = 1", script);
    let id = fleet.andon.create(&["Work", "--to", agent, "--model", "chosen-model"]);
    let shown = fleet.wait_for_exit(&id, "no_verdict");
    assert_has(shown["card"]["block_reason"].as_str().unwrap(), "Really.");
    assert_eq!((&shown["runs"][0]["tokens"], &shown["runs"][0]["turns"]), (&4.into(), &2.into()));
    let requests = fleet.requests();
    assert_eq!(column(&json!(requests), "model"), ["chosen-model"; 2]);
    assert_has(&requests[1].to_string(), "your card is still open");
}

fn a_429_pauses_the_provider_which_resumes_unaided(agent: &str) {
    let fleet = Fleet::start(
        agent,
        "kanban.failure_limit = 1\nkanban.quota_backoff = '3s'",
        json!([{"status": 429}]),
    );
    let id = fleet.andon.create(&["Work", "--to", agent]);
    let shown = fleet.wait_for_exit(&id, "quota");
    assert_has(shown["runs"][0]["error"].as_str().unwrap(), "429");
    let provider = match agent {
        CLAUDE => "anthropic",
        CODEX => "openai",
        _ => agent,
    };
    assert_has(&fleet.andon.ok(&["quota"]), provider);
    fleet.play(json!([complete("Worked")]));
    assert_eq!(fleet.andon.wait_for(&id, "done")["card"]["failures"], 0);
    eventually("the pause to end", || (!fleet.andon.ok(&["quota"]).contains(provider)).then_some(()));
}

fn a_401_becomes_an_ask(agent: &str) {
    let fleet = Fleet::start(agent, "", json!([{"status": 401, "message": "Invalid API key"}]));
    let id = fleet.andon.create(&["Work", "--to", agent]);
    let shown = fleet.wait_for_exit(&id, "unauthorized");
    assert_has(shown["runs"][0]["error"].as_str().unwrap(), "401");
    assert_eq!(
        (fleet.andon.conditions(&id), &shown["card"]["failures"]),
        (vec!["ask".to_owned()], &0.into())
    );
    fleet.play(json!([complete("Worked")]));
    fleet.andon.ok(&["done", &id]);
    fleet.andon.wait_for(&id, "done");
}

fn a_hung_model_is_stopped_with_no_process_left(agent: &str) {
    // The limit also covers the program's start, which is slow on a loaded machine.
    let limit = if agent == HERMES { "25s" } else { "10s" };
    let settings = format!("kanban.failure_limit = 1\nkanban.max_idle = '{limit}'");
    let fleet = Fleet::start(agent, &settings, json!([{"say": "Never said.", "sleep": 600}]));
    let id = fleet.andon.create(&["Work", "--to", agent]);
    eventually("the agent to start", || fleet.processes_of(&id).pop());
    fleet.wait_for_exit(&id, "stalled");
    assert!(!fleet.requests().is_empty());
    assert_eq!(fleet.processes_of(&id), [] as [std::path::PathBuf; 0]);
}

#[test]
fn one_piece_of_work_passes_through_all_three() {
    let stages =
        [(HERMES, "cat /dev/null"), (CLAUDE, "cat inputs/story.txt"), (CODEX, "cat inputs/story.txt")];
    let scenarios = stages.map(|(agent, so_far)| {
        let write = shell(agent, &format!("({so_far}; echo {agent}) > story.txt; git add .; git commit -m story"));
        json!({"when": format!("Assignee: {agent}"), "steps": [complete("Too early"), write, complete("Written")]})
    });
    let fleet = Fleet::start(HERMES, "", json!({"scenarios": scenarios}));
    let (andon, repository) = (&fleet.andon, crate::workspaces::repository(&fleet.andon));
    let workspace = format!("worktree:{}", repository.display());
    let ids = stages.iter().fold(Vec::<String>::new(), |mut ids, (agent, _)| {
        let mut arguments = vec!["Write", "--to", agent, "--output", "story.txt", "--workspace", &workspace];
        arguments.extend(ids.last().into_iter().flat_map(|before| ["--after", before]));
        ids.push(andon.create(&arguments));
        ids
    });
    for id in &ids {
        assert_eq!(column(&andon.wait_for(id, "done")["runs"], "summary"), ["Written"]);
    }
    let story = crate::workspaces::git(&repository, &["show", &format!("andon/{}:story.txt", ids[2])]);
    assert_eq!(story, "hermes\nclaude-code\ncodex\n");
}

#[test]
fn a_subagent_cannot_close_its_parents_card() {
    let errand = "Run the little errand";
    for (agent, delegate) in [
        (HERMES, json!({"tool": "delegate_task", "args": {"goal": errand}})),
        (
            CLAUDE,
            json!({"tool": "Agent", "args": {"description": "Errand", "prompt": errand, "run_in_background": false}}),
        ),
    ] {
        // Hermes' subagent runs in the background, so its parent waits until the model has seen the refusal.
        let andon = fleet::board("");
        if agent == HERMES {
            andon.ok(&["hermes", "install", ".hermes"]);
        }
        let requests = andon.folder().join("requests");
        let wait =
            format!("until grep -q 'Only the main agen[t]' {}; do sleep 0.1; done", requests.display());
        let script = json!({"scenarios": [
            {"when": "Assignee", "steps": [delegate, shell(agent, &wait), {"tool": "kanban_complete", "args": {"summary": "Parent", "metadata": {"agent_id": 1}}}]},
            {"when": errand, "steps": [complete("Subagent")]},
        ]});
        let fleet = Fleet::serve(andon, script);
        let id = fleet.andon.create(&["Work", "--to", agent]);
        assert_eq!(column(&fleet.wait_for_exit(&id, "done")["runs"], "summary"), ["Parent"]);
        assert_has(&json!(fleet.requests()).to_string(), "Only the main agent may use the board");
    }
}

#[test]
fn hermes_own_question_becomes_an_ask_and_its_own_board_stays_empty() {
    let file_natively = format!("{} kanban create Astray", fleet::hermes_program().display());
    let question = json!({"question": "Which region?", "choices": ["Frankfurt", "Dublin"]});
    let andon = fleet::board("");
    let skill = andon.folder().join(".hermes/profiles/pen/skills/regions");
    fs::create_dir_all(&skill).unwrap();
    fs::write(skill.join("SKILL.md"), "---\nname: regions\ndescription: Regions\n---\nAvoid volcanoes.")
        .unwrap();
    andon.ok(&["hermes", "install", ".hermes"]);
    let fleet =
        Fleet::serve(andon, json!([shell(HERMES, &file_natively), {"tool": "clarify", "args": question}]));
    let id = fleet.andon.create(&["Deploy", "--to", HERMES, "--skill", "regions"]);

    assert_has(fleet.wait_for_exit(&id, "blocked")["card"]["block_reason"].as_str().unwrap(), "B — Dublin");
    assert_eq!(fleet.andon.conditions(&id), ["ask"]);
    assert_has(&fleet.requests()[0].to_string(), "Avoid volcanoes.");
    assert_has(&fleet.andon.ok(&["log", &id]), "could not initialize database");
    assert!(!fleet.andon.folder().join(".hermes/kanban.db").exists());
}

#[test]
fn hermes_without_the_plugin_fails_with_the_command_that_adds_it() {
    let andon = fleet::board("kanban.failure_limit = 1");
    assert_has(&andon.refused(&["hermes", "install", "home"]), "is not a Hermes folder");
    assert_has(&andon.refused(&["hermes", "install", ".hermes", "--program", "./not-there"]), "--program");
    let fleet = Fleet::serve(andon, json!([]));
    let id = fleet.andon.create(&["Work", "--to", HERMES]);
    assert_has(
        fleet.wait_for_exit(&id, "spawn_failed")["runs"][0]["error"].as_str().unwrap(),
        "andon hermes install",
    );
}

#[test]
fn a_conversation_that_is_gone_is_started_afresh() {
    for (agent, history) in [(CLAUDE, ".claude/projects"), (CODEX, ".codex/sessions")] {
        let fleet = Fleet::start(agent, "", json!([{"tool": "kanban_block", "args": {"reason": ASK}}]));
        let id = fleet.andon.create(&["Work", "--to", agent]);
        fleet.wait_for_exit(&id, "blocked");
        fs::remove_dir_all(fleet.andon.folder().join(history)).unwrap();
        fleet.play(json!([complete("Worked")]));
        fleet.andon.ok(&["answer", &id, "A"]);
        assert_eq!(column(&fleet.wait_for_exit(&id, "done")["runs"], "outcome"), ["blocked", "done"]);
        assert_has(&fleet.andon.ok(&["log", &id]), "could not be resumed");
    }
}

#[test]
fn a_provider_that_asks_for_a_long_wait_does_not_hold_the_slot() {
    for (agent, seconds) in [(CLAUDE, 50), (CODEX, 3600)] {
        let fleet = Fleet::start(agent, "", json!([{"status": 429, "headers": {"Retry-After": seconds}}]));
        fleet.wait_for_exit(&fleet.andon.create(&["Work", "--to", agent]), "quota");
        assert_eq!(fleet.requests().len(), 1);
    }
}

#[test]
fn codex_has_no_subagents_to_hand_its_card_to() {
    let fleet = Fleet::start(CODEX, "", json!([complete("Worked")]));
    fleet.wait_for_exit(&fleet.andon.create(&["Work", "--to", CODEX]), "done");
    let request = fleet.requests()[0].to_string();
    assert!(request.contains(r#""name":"kanban_complete""#) && !request.contains(r#""name":"spawn_agent""#));
}
