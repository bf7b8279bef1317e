use super::*;

fn read(entries: Value) -> PluginSettings {
    PluginSettings::of(&Config { entries: serde_json::from_value(entries).unwrap(), ..Config::default() })
}

fn fault(settings: Value) -> String {
    read(json!({NAME: settings})).fault.unwrap().to_string()
}

#[test]
fn the_forerunners_nested_settings_are_read_as_they_are() {
    let read = read(json!({FORERUNNER: {
        "mode": "cooperative-only", "language": "pt-br", "coordinator_profile": "Ops", "shared_state_dir": "/srv/state",
        "telegram": {"owner_ids": {"sponsor": 7, "ops": "8"}, "pin_live_panel": false, "reply_ttl": "2d"},
        "waits": {"reminders": ["10m", 3600], "escalate_to": "ops", "digest": "weekly", "blocking_digest_every": "",
                  "human_kinds": ["needs_input", "capability"]},
        "boards": {"side": {"waits": {"default_owner": "ops"}}},
        "guards": {"alert_after": "5m"},
        "infra_failures": {"undo_budget": {"count": 1, "window": "2h"}, "alert_count": 0, "patterns": ["boom"]},
    }}));
    assert_eq!((&read.fault, &read.conflicts[..]), (&None, &[][..]));
    assert_eq!((&*read.coordinator_profile, read.shared_state_dir), ("ops", Some("/srv/state".into())));
    let settings = read.layers.around("").unwrap();
    assert_eq!((settings.language, settings.telegram.owner_ids["ops"]), (Language::Brazilian, 8));
    assert_eq!(settings.waits.reminders, [Period::minutes(10), Period::hours(1)]);
    assert_eq!((settings.owner_of("hermes-side"), settings.infra_failures.undo_budget.count), ("ops", 1));
}

#[test]
fn a_flat_key_wins_unless_it_is_blank_and_only_a_real_difference_is_a_conflict() {
    let read = read(json!({NAME: {
        "reminders": "30m, 2h", "escalate_after": "4h", "digest": " ", "undo_budget_count": 0,
        "waits": {"reminders": [1800, "120m"], "escalate_after": "8h", "digest": "hourly"},
    }}));
    assert_eq!(
        read.conflicts,
        [r#"escalate_after is "4h" in the form, which hides waits.escalate_after: "8h"."#]
    );
    let settings = read.layers.around("").unwrap();
    assert_eq!((settings.waits.escalate_after, settings.waits.digest), (Period::hours(4), Period::hours(1)));
    assert_eq!(settings.infra_failures.undo_budget.count, 0);
}

#[test]
fn the_forms_owner_id_is_the_default_owners_unless_there_is_a_mapping() {
    let alone = read(json!({NAME: {"telegram_owner_id": 7}}));
    assert_eq!(alone.layers.around("waits.default_owner = 'ana'").unwrap().telegram.owner_ids["ana"], 7);
    for (ids, conflicts) in [(json!({"sponsor": 7}), 0), (json!({"sponsor": 8}), 1), (json!({"ops": 7}), 1)] {
        let both = read(json!({NAME: {"telegram_owner_id": 7, "telegram": {"owner_ids": ids}}}));
        assert_eq!((both.conflicts.len(), both.layers.default_owner_id), (conflicts, None));
    }
}

#[test]
fn our_entry_wins_over_the_forerunners_whose_unknown_keys_are_only_noted() {
    let read = read(json!({
        FORERUNNER: {"digest": "weekly", "escalate_after": "1h", "novelty": true},
        NAME: {"waits": {"digest": "hourly"}},
    }));
    let waits = read.layers.around("").unwrap().waits;
    assert_eq!((waits.digest, waits.escalate_after), (Period::hours(1), Period::hours(1)));
    assert_eq!((read.conflicts.len(), read.fault), (2, None));
}

#[test]
fn the_language_is_the_plugins_then_the_files_then_hermes() {
    let language = |own: &str, file: &str, hermes: &str| {
        let config =
            Config { entries: [(NAME.to_owned(), json!({"language": own}))].into(), ..Config::default() };
        let facts = Facts { config, languages: vec![hermes.to_owned()], ..Facts::default() };
        PluginSettings::with_defaults(&facts).layers.around(file).unwrap().language.as_str()
    };
    assert_eq!(language("pt", "language = 'en'", "pt-br"), "pt");
    assert_eq!(language("", "language = 'en'", "pt-br"), "en");
    assert_eq!(language("", "", "pt-br"), "pt-BR");
    assert_eq!(language("", "", "de"), "en");
}

#[test]
fn a_fault_is_named_and_leaves_the_coordinator_and_the_guard_as_they_were() {
    assert_eq!(
        fault(json!({"remindres": "1h"})),
        r#"unknown setting "remindres". Did you mean "reminders"?"#
    );
    assert!(fault(json!({"escalate_after": "soon"})).starts_with("waits.escalate_after: "));
    assert!(fault(json!({"waits": {"digets": "daily"}})).contains(r#"Did you mean "digest"?"#));
    assert!(fault(json!({"mode": "strict"})).contains("cooperative-only"));
    assert!(fault(json!({"shared_state_dir": "state"})).contains("not a full path"));
    assert!(fault(json!({"agents": {"x": {"command": ["sh"]}}})).contains("unknown setting"));
    assert!(fault(json!(["a list"])).contains("not a mapping"));
    let read =
        read(json!({NAME: {"coordinator_profile": "ops", "require_structured_ask": false, "digest": "0s"}}));
    assert_eq!(read.coordinator_profile, "ops");
    assert!(read.layers.around("").unwrap().waits.require_structured_ask);
}

#[test]
fn the_form_has_every_flat_key_and_its_defaults_are_andons() {
    let form =
        include_str!("../../../../../plugins/hermes/plugin.yaml").split_once("config_schema:").unwrap().1;
    let (mut saved, mut key) = (Table::new(), "");
    for line in form.lines() {
        match line.trim().split_once(':') {
            Some((name, "")) => key = name,
            Some(("default", value)) => {
                saved.insert(key.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into()));
            }
            _ => {}
        }
    }
    assert!(FLAT.iter().all(|(flat, _)| saved.contains_key(*flat)), "{saved:?}");
    let read = read(json!({NAME: saved}));
    assert_eq!(read.fault, None);
    assert_eq!(format!("{:?}", read.layers.around("")), format!("{:?}", Layers::default().around("")));
}
