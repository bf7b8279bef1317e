//! Installing the plugin, its commands, and its hooks, with no gateway.

use std::fs;

use serde_json::{Value, json};

use super::site::{Site, TOKEN, said};
use crate::harness::{ASK, assert_has};

offline!(
    it_takes_over_kanban_empowereds_settings_and_commands_until_it_is_uninstalled,
    the_guard_survives_bad_settings_and_hermes_survives_a_missing_program,
    the_veto_hook_holds_the_claims_of_a_suspended_board,
);

/// Each of doctor's rows, as a line.
fn doctor(site: &Site, name: &str) -> String {
    let output = site.hermes(&[name, "--json", "doctor"]);
    assert_eq!(output.status.code(), Some(1), "{}", said(&output));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let line = |row: &Value| {
        let mark = if row["ok"] == true { "ok" } else { "MEND" };
        format!("{mark} {}: {}\n", row["subject"].as_str().unwrap(), row["message"].as_str().unwrap())
    };
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

fn it_takes_over_kanban_empowereds_settings_and_commands_until_it_is_uninstalled() {
    let site = Site::bare();
    let (root, state) = (site.folder("default"), site.andon.folder().join("state"));
    fs::create_dir_all(root.join("plugins/kanban-empowered")).unwrap();
    fs::write(root.join("plugins/kanban-empowered/plugin.yaml"), "name: kanban-empowered").unwrap();
    fs::write(root.join(".env"), format!("TELEGRAM_BOT_TOKEN={TOKEN}\n")).unwrap();
    let settings = json!({
        "shared_state_dir": state, "default_owner": "ana", "escalate_after": "4h",
        "waits": {"escalate_after": "8h"}, "telegram": {"owner_ids": {"ana": 7, "ops": 8}},
    });
    let entries = json!({"kanban-empowered": {"settings": settings}});
    site.configure("default", "plugins", json!({"enabled": ["kanban-empowered"], "entries": entries}));
    site.configure("default", "display.language", json!("pt-br"));
    let id = site.card("shop", "Deploy", Some(ASK));
    site.card("attic", "Tidy", None);
    fs::create_dir(&state).unwrap();
    fs::create_dir(root.join("profiles/default")).unwrap();
    let its_own =
        "CREATE TABLE board_status (board, status); INSERT INTO board_status VALUES ('attic', 'suspended')";
    rusqlite::Connection::open(state.join("state.db")).unwrap().execute_batch(its_own).unwrap();
    assert_has(&site.andon.ok(&["hermes", "install", ".hermes"]), ".hermes, in place of kanban-empowered.");

    let run = |words: &[&str], code: i32| {
        let output = site.hermes(&[&["kanban-empowered"], words].concat());
        assert_eq!(output.status.code(), Some(code), "{words:?}: {}", said(&output));
        said(&output)
    };
    assert_has(&run(&["status"], 0), "Pick a region.");
    assert_has(&run(&["explain", &id, "--board", "shop"], 0), "ana");
    assert_has(&run(&["release", &id, "--to", "pen"], 1), "error: ");
    assert_has(&run(&["board-status", "shop", "concluído"], 0), "shop");
    assert_has(&run(&["dne", &id], 2), "done");
    let plain = site.card("default", "Renew", Some("Need: Renew it.\nWhy: It ends.\nHow to reply: done"));
    run(&["done", &plain], 0);
    assert_has(&run(&["--json", "explain", &plain], 0), r#""kind": "pending""#);

    let rows = doctor(&site, "andon");
    for row in [
        "ok hermes_compat: 0.19.0\nok hermes_head: 0.19.0\nok veto_hooks: missing\nok active_profile: default\n",
        &format!("ok coordinator_profile: default\nok shared_state_dir: {}/andon\n", state.display()),
        "ok profiles_with_plugin: default, pen\nok telegram_token: present\nok boards_hold_scope: ",
        "ok owner_chats: 2\nok boards_suspended: attic (suspended), shop (done)\n",
        "MEND coordinator: ",
        "MEND config_conflict: escalate_after is \"4h\" in the form, which hides waits.escalate_after: \"8h\".",
        "MEND config_conflict: The profile pen has another coordinator_profile or shared_state_dir.",
    ] {
        assert_has(&rows, row);
    }
    assert!(!rows.contains(TOKEN));
    let in_its_home = site.andon.with("ANDON_HOME", state.join("andon").to_str().unwrap());
    assert_has(&in_its_home.ok(&["explain", &id]), "O quadro hermes-shop está concluído");

    // A board's new owner gets its cards, but for those that a person has given away.
    let given = site.card("shop", "Keep", None);
    run(&["edit", &given, "--owner", "ops"], 0);
    site.set("default", json!({"boards": {"shop": {"waits": {"default_owner": "rui"}}}}));
    run(&["status"], 0);
    assert_eq!(
        [&id, &given, &plain].map(|id| in_its_home.show(id)["card"]["owner"].take()),
        ["rui", "ops", "ana"]
    );

    assert_has(&site.andon.ok(&["hermes", "uninstall", ".hermes"]), "The plugin is gone from");
    let config = fs::read_to_string(root.join("config.yaml")).unwrap();
    assert_has(&config.split_whitespace().collect::<Vec<_>>().join(" "), " enabled: - kanban-empowered ");
    assert!(!config.contains("allow_tool_override: true"), "{config}");
    assert!(["default", "pen"].iter().all(|profile| !site.folder(profile).join("plugins/andon").exists()));
    assert_has(&site.andon.ok(&["hermes", "uninstall", ".hermes"]), "is not installed");
}

fn the_guard_survives_bad_settings_and_hermes_survives_a_missing_program() {
    let site = Site::new();
    let (asks, free) = (site.card("shop", "Deploy", Some(ASK)), site.card("shop", "Build", None));
    let calls = json!([
        ["kanban_block", {"reason": "stuck"}],
        ["kanban_unblock", {"task_id": asks}],
        ["kanban_complete", {"task_id": asks}],
        ["kanban_complete", {"task_id": free}],
        ["kanban_block", {"reason": ASK}],
    ]);
    let judge = || site.script("tools", &[&calls.to_string()]);
    let passes = |verdicts: String| Vec::from_iter(verdicts.lines().map(|verdict| verdict == "null"));
    site.set("default", json!({"require_structured_ask": false}));
    assert_eq!(passes(judge()), [true, false, false, true, true]);

    site.set("default", json!({"require_structured_ask": false, "digets": "daily"}));
    assert_eq!(passes(judge()), [false, false, false, true, true]);
    assert_has(
        &doctor(&site, "kanban-empowered"),
        "MEND config: unknown setting \"digets\". Did you mean \"digest\"?",
    );

    let record = site.folder("default").join("plugins/andon/install.json");
    let moved = fs::read_to_string(&record).unwrap().replace(env!("CARGO_BIN_EXE_andon"), "/gone/andon");
    fs::write(record, moved).unwrap();
    let verdicts = judge();
    assert_eq!(
        (verdicts.matches("null").count(), verdicts.matches("/gone/andon is missing").count()),
        (5, 1)
    );
    let status = site.hermes(&["andon", "status"]);
    assert_eq!(status.status.code(), Some(1));
    assert_has(&said(&status), "andon hermes install");
}

/// No release of Hermes has the hook, so its name is added to Hermes' list, and it is called as its patch does.
fn the_veto_hook_holds_the_claims_of_a_suspended_board() {
    let site = Site::new();
    let (held, free) = (site.card("shop", "Deploy", None), site.card("default", "Build", None));
    assert!(site.hermes(&["andon", "board-status", "shop", "suspended"]).status.success());
    let unseen = site.card("shop", "Not mirrored yet", None);
    let refusal = r#"[{"refuse": "The project is not active in Andon. To go on, run: hermes andon board-status shop active"}]"#;
    assert_eq!(site.script("claims", &[&held, &unseen, &free]), format!("{refusal}\n{refusal}\n[]"));
    site.andon.ok(&["board-status", "hermes-shop", "active"]);
    assert_eq!(site.script("claims", &[&held]), "[]");
}
