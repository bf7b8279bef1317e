//! What each fuzz target does with one input. Each panics if a parser does, or breaks one of its
//! rules, and says whether the input was accepted.

mod import;

use std::collections::{BTreeMap, HashSet};

use andon_core::ask::Question;
use andon_core::catalog::Language;
use andon_core::reply::{self, Item, Meaning, Reading};
use andon_core::settings::{Settings, keys};
use andon_core::{Time, pipeline};
pub use import::import;

const NOW: Time = Time(1_800_000_000_000);

pub fn ask(text: &str) -> bool {
    let question = Question::from_anyone(text, "A title");
    assert!(!question.need.is_empty(), "a person's words always make an ask");
    for choice in &question.options {
        assert_eq!(question.choice(&choice.letter), Some(choice), "a letter names one option");
    }
    Question::from_agent(text).is_ok()
}

/// What comes before a first NUL is an ask, which is listed beside three fixed ones.
pub fn reply(input: &str) -> bool {
    let (ask, text) = input.split_once('\0').unwrap_or(("", input));
    let lettered = Item { options: vec!["A".into(), "B".into()], ..Item::default() };
    let items = [
        Item::new(&Question::from_anyone(ask, "A title"), false),
        Item { gate: true, ..Item::default() },
        Item { gate: true, ..lettered.clone() },
        lettered,
    ];
    if let Some(time) = reply::snooze(text) {
        let _ = Time::read(&time, NOW, Settings::default().zone_of("anyone"));
    }
    let (language, mut is_read) = (Language::ALL[text.len() % Language::ALL.len()], false);
    for (listed, panel) in
        items.chunks(1).map(|one| (one, false)).chain([(&items[..], false), (&items, true)])
    {
        let Reading::Lines(lines) = reply::read(text, listed, panel, language) else { continue };
        assert!(!lines.is_empty());
        for line in lines {
            let item = &listed[line.item];
            match line.meaning {
                Meaning::Option(letter) => assert!(item.options.contains(&letter), "no such option"),
                Meaning::Answer => assert!(!item.gate, "free text never opens a gate"),
                _ => {}
            }
        }
        is_read = true;
    }
    is_read
}

/// After each NUL comes a `KEY=VALUE` to fill in.
pub fn pipeline(input: &str) -> bool {
    let mut parts = input.split('\0');
    let source = parts.next().unwrap_or_default();
    let set = parts.filter_map(|pair| pair.split_once('=')).map(|(key, value)| (key.into(), value.into()));
    let _ = pipeline::read(source, set.collect(), true);
    let Ok(read) = pipeline::read(source, BTreeMap::new(), false) else { return false };
    let mut earlier = HashSet::new();
    for stage in pipeline::in_order(&read.stages).expect("a pipeline that was read has an order") {
        assert!(stage.after.iter().all(|id| earlier.contains(id)), "a stage comes after its parents");
        assert!(earlier.insert(&stage.id), "an id names one stage");
    }
    assert_eq!(earlier.len(), read.stages.len());
    true
}

/// After NULs come a key and a value, as the settings page would send them.
pub fn settings(input: &str) -> bool {
    let mut parts = input.split('\0');
    let source = parts.next().unwrap_or_default();
    let Ok(settings) = Settings::parse(source) else { return false };
    for person in settings.named_people() {
        assert!(settings.awake_from(person, NOW) >= NOW);
    }
    keys::list(&settings, source, settings.language);
    if let Some(Ok(changed)) = parts.next().map(|key| keys::change(source, key, parts.next().unwrap_or(""))) {
        Settings::parse(&changed).expect("a change leaves the file valid");
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Or the fuzzer would spend its time on the first refusal.
    #[test]
    fn every_seed_is_accepted() {
        let targets = [
            ("ask", ask as fn(&str) -> bool),
            ("import", |text| import(text.as_bytes())),
            ("pipeline", pipeline),
            ("reply", reply),
            ("settings", settings),
        ];
        for (name, target) in targets {
            for seed in std::fs::read_dir(format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
                let path = seed.unwrap().path();
                assert!(target(&std::fs::read_to_string(&path).unwrap()), "{}", path.display());
            }
        }
    }
}
