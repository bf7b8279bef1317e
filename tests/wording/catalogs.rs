//! The catalogs agree with each other and with the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use andon_core::catalog::{FluentArgs, Language};
use regex::Regex;

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// Each message's id, and its variables.
fn messages(language: Language) -> BTreeMap<String, BTreeSet<String>> {
    let (message, mut found) = (Regex::new(r"(?m)^([a-z][\w-]*) =(.*(?:\n .*)*)").unwrap(), BTreeMap::new());
    for parts in message.captures_iter(language.source()) {
        let earlier = found.insert(parts[1].to_owned(), captures(r"\$(\w+)", &parts[2]));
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
    assert!(call.is_match(&code));
    for found in call.captures_iter(&code) {
        let (id, mut depth) = (&found[1], 1);
        let is_inside = |c: &char| {
            depth += i32::from(*c == '(') - i32::from(*c == ')');
            depth > 0
        };
        let arguments: String = code[found.get(0).unwrap().end()..].chars().take_while(is_inside).collect();
        let needed = english.get(id).unwrap_or_else(|| panic!("{id} is in no catalog"));
        assert!(needed.is_subset(&captures(r"(\w+) =\s", &arguments)), "{id} needs {needed:?}: {arguments}");
    }
    for id in captures(r#""(label-[a-z-]+)""#, &code) {
        assert!(english.contains_key(&id), "{id} is in no catalog");
    }
}
