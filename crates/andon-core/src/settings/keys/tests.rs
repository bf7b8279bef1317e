use super::*;
use crate::ErrorKind;

const FILE: &str = r#"# Ours.
[waits]
# Soon, then later.
reminders = ["5m"]   # short
digest = "daily"

[people."Zoë"]
team = "web"

[agents."v1.2"]
command = ["./run.sh", "--key", "hunter2"]
args = ["hunter2"]
env = ["KEY=hunter2"]
budget = { runs = 3 }

[boards]
shop = { waits = { default_owner = "zoe" } }

[resources]
gpu = 1

[repos]
shop = "https://me:hunter2@git.example/shop"
odd = "https://me:hunter2/x@git.example/shop"

[watchdog]
url = "https://ping.example/hunter2"

[telegram]
api_url = "https://bots.example?key=hunter2"
owner_ids = { zoe = 7 }
"#;

fn keys(source: &str) -> Vec<Key> {
    list(&Settings::parse(source).unwrap(), source, Language::English)
}

fn key(source: &str, path: &str) -> Key {
    keys(source).into_iter().find(|key| key.path == path).unwrap()
}

/// The fields of the struct at `pattern`, which serde names when it is given another.
fn fields(pattern: &str) -> Vec<String> {
    let source = format!("{}no-such-field = 1", pattern.replace('*', "name"));
    let complaint = toml::from_str::<Settings>(&source).err().map(|error| error.message().to_owned());
    let known = complaint.as_deref().and_then(|text| text.strip_prefix("unknown field `no-such-field`"));
    known.unwrap_or_default().split('`').skip(1).step_by(2).map(str::to_owned).collect()
}

fn patterns_under(prefix: &str) -> Vec<String> {
    let has_row = |pattern: &str| ROWS.iter().any(|row| row.pattern == pattern);
    let within = |field: String| {
        let (plain, named) = (format!("{prefix}{field}"), format!("{prefix}{field}.*"));
        if let Some(found) = [&plain, &named].into_iter().find(|pattern| has_row(pattern)) {
            return vec![found.clone()];
        }
        let table = [format!("{plain}."), format!("{named}.")].into_iter().find(|at| !fields(at).is_empty());
        table.map_or(vec![plain], |table| patterns_under(&table))
    };
    fields(prefix).into_iter().flat_map(within).collect()
}

#[test]
fn every_field_has_one_row_and_a_sentence_in_each_language() {
    let found = patterns_under("");
    for pattern in &found {
        let row = ROWS.iter().find(|row| row.pattern == pattern);
        let row = row.unwrap_or_else(|| panic!("add a line for {pattern} to settings/keys/table.rs"));
        for language in Language::ALL {
            assert!(row.about(*language).is_some(), "add {pattern} to locales/settings/{language}.ftl");
        }
    }
    assert_eq!(found.len(), ROWS.len(), "a row is there twice, or names no field");
}

#[test]
fn every_named_table_lists_its_entries() {
    for family in ROWS.iter().filter_map(Row::family) {
        let entries =
            ["{}", "1", "\"text\""].map(|value| Settings::parse(&format!("{family}.one = {value}")));
        // An entry with fields that it must have can't be made up here.
        for settings in entries.into_iter().flatten() {
            assert_eq!(table::names(&settings, family), ["one"], "add {family} to `names` in table.rs");
        }
    }
}

#[test]
fn no_secret_is_shown() {
    assert!(!format!("{:?}", keys(FILE)).contains("hunter2"));
    assert_eq!(key(FILE, "agents.v1.2.command").value, "./run.sh …");
    assert_eq!(key(FILE, "repos.shop").value, "https://git.example/…");
}

#[test]
fn every_value_reads_back_as_it_is_shown() {
    let values = |source: &str| Vec::from_iter(keys(source).into_iter().map(|key| (key.path, key.value)));
    for key in keys(FILE).into_iter().filter(|key| key.editable) {
        assert_eq!(values(&change(FILE, &key.path, &key.value).unwrap()), values(FILE), "{}", key.path);
    }
}

#[test]
fn values_are_read_as_people_type_them() {
    for (path, typed, shown) in [
        ("language", "PT-br", "pt-BR"),
        ("waits.reminders", " 30m,2h, ", "30m, 2h"),
        ("waits.reminders", "[]", "[]"),
        ("kanban.auto_decompose", "No", "false"),
        ("infra_failures.undo_budget.count", "4", "4"),
        ("infra_failures.patterns", r#"["a, b", "c"]"#, r#"["a, b", "c"]"#),
        ("people.zoe.quiet_hours", "10pm-7am", "22:00-07:00"),
        ("people.zoe.description", "a\"\n[agents.x]", "a\"\n[agents.x]"),
        ("agents.v1.2.budget", "usd = 2.5", "usd = 2.5"),
        ("boards.shop.budget", "turns = 9", "turns = 9"),
    ] {
        let changed = key(&change(FILE, path, typed).unwrap(), path);
        assert_eq!((changed.value.as_str(), changed.is_set), (shown, true), "{path}");
        let reset = change(&change(FILE, path, typed).unwrap(), path, "").unwrap();
        assert!(!key(&reset, path).is_set, "{path}");
    }
}

#[test]
fn a_change_keeps_comments_order_and_line_ends() {
    let on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (path, typed, expected) in [
        ("waits.reminders", "1h, 2h", FILE.replace(r#"["5m"]"#, r#"["1h", "2h"]"#)),
        ("waits.reminders", "", FILE.replace(r#"reminders = ["5m"]   "#, "")),
        ("waits.digest", "", FILE.replace("digest = \"daily\"\n", "")),
        ("people.zoe.team", "ops", FILE.replace("\"web\"", "\"ops\"")),
        ("guards.alert_after", "1h", format!("{FILE}\n[guards]\nalert_after = \"1h\"\n")),
    ] {
        assert_eq!(change(FILE, path, typed).unwrap(), expected);
        assert_eq!(change(&on_windows(FILE), path, typed).unwrap(), on_windows(&expected));
    }
    assert!(key(&on_windows(FILE), "waits.digest").is_set);
}

#[test]
fn a_bad_value_and_a_fixed_or_unknown_key_are_refused() {
    let refusal = |path, typed| change(FILE, path, typed).unwrap_err();
    assert!(refusal("waits.digest", "soon").message.starts_with("waits.digest: \"soon\" is not a length"));
    assert!(refusal("kanban.max_runs", "0").to_string().contains("from 1 to"));
    assert!(refusal("kanban.max_runs", "many").message.contains("not a whole number"));
    assert!(refusal("agents.v1.2.budget", "usd = 1 }\ncommand = { a = 1").message.contains("not a list"));
    assert_eq!(refusal("waits.digst", "1h").hint.unwrap(), "Did you mean \"waits.digest\"?");
    assert_eq!(refusal("agents.new.provider", "x").kind, ErrorKind::NotFound);
    for path in ["agents.v1.2.command", "agents.v1.2.env", "repos.shop", "watchdog.url", "telegram.api_url"] {
        assert_eq!([refusal(path, "x").kind, refusal(path, "").kind], [ErrorKind::Forbidden; 2], "{path}");
    }
}
