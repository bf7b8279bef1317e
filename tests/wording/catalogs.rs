//! The catalogs agree with each other and with the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use andon_core::card::Status;
use andon_core::catalog::{FluentArgs, Language};
use andon_core::condition::ConditionKind;
use andon_core::history::EventKind;
use andon_core::run::Outcome;
use regex::Regex;

fn captures(pattern: &Regex, text: &str) -> BTreeSet<String> {
    pattern.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// Each message's id, and its variables.
fn messages(language: Language) -> BTreeMap<String, BTreeSet<String>> {
    let (message, mut found) = (Regex::new(r"(?m)^([a-z][\w-]*) =(.*(?:\n .*)*)").unwrap(), BTreeMap::new());
    let variable = Regex::new(r"\$(\w+)").unwrap();
    for parts in message.captures_iter(&[language.source(), language.page_source()].concat()) {
        let earlier = found.insert(parts[1].to_owned(), captures(&variable, &parts[2]));
        assert!(earlier.is_none(), "{language} has {} twice", &parts[1]);
    }
    found
}

fn source_under(folder: &Path) -> String {
    let read = |path: std::path::PathBuf| match path.extension() {
        _ if path.is_dir() => source_under(&path),
        Some(ending) if ending == "rs" => std::fs::read_to_string(path).unwrap(),
        _ => String::new(),
    };
    folder.read_dir().unwrap().map(|entry| read(entry.unwrap().path())).collect()
}

#[test]
fn every_catalog_parses_and_has_the_same_ids_and_variables() {
    let english = messages(Language::English);
    for language in Language::ALL.iter().copied() {
        let own = messages(language);
        for (id, variables) in english.iter().chain(&own) {
            assert_eq!(own.get(id), english.get(id), "{id} in {language}");
            let arguments = FluentArgs::from_iter(variables.iter().map(|name| (name.as_str(), 2)));
            let text = language.say(id, &arguments);
            assert!(text != *id && !text.contains("{$"), "{id} in {language} reads {text:?}");
        }
    }
}

#[test]
fn the_source_says_only_what_is_in_the_catalogs_and_gives_each_variable() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (source, english) =
        (source_under(&root.join("src")) + &source_under(&root.join("crates")), messages(Language::English));
    let call = Regex::new(r#"say!\(\s*[^,"]+,\s*"([\w-]+)""#).unwrap();
    let code = Vec::from_iter(source.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n");
    let argument = Regex::new(r"(\w+) =\s").unwrap();
    assert!(call.is_match(&code));
    for found in call.captures_iter(&code) {
        let (id, mut depth) = (&found[1], 1);
        let is_inside = |c: &char| {
            depth += i32::from(*c == '(') - i32::from(*c == ')');
            depth > 0
        };
        let arguments: String = code[found.get(0).unwrap().end()..].chars().take_while(is_inside).collect();
        let needed = english.get(id).unwrap_or_else(|| panic!("{id} is in no catalog"));
        assert!(needed.is_subset(&captures(&argument, &arguments)), "{id} needs {needed:?}: {arguments}");
    }
    for id in captures(&Regex::new(r#""((?:label|page)-[a-z-]*[a-z])""#).unwrap(), &code) {
        assert!(english.contains_key(&id), "{id} is in no catalog");
    }
}

#[test]
fn the_page_has_a_name_for_every_status_condition_outcome_and_event() {
    let words = (Status::ALL.iter().map(|word| format!("page-status-{word}")))
        .chain(ConditionKind::ALL.iter().map(|word| format!("page-condition-{word}")))
        .chain(Outcome::ALL.iter().map(|word| format!("page-outcome-{word}")))
        .chain(EventKind::ALL.iter().map(|word| format!("page-deed-{word}")));
    let english = messages(Language::English);
    let missing = Vec::from_iter(words.filter(|id| !english.contains_key(id)));
    assert!(missing.is_empty(), "add {missing:?} to crates/andon-core/locales/page/");
}
