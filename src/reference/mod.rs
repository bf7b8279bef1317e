//! Writes the manual's reference pages from the code, and checks the manual. Only tests build this.

mod api;
mod commands;

use std::fs;
use std::path::{Path, PathBuf};

use andon_core::catalog::Language;
use andon_core::settings::keys;
use regex::Regex;

const NOTICE: &str = "<!-- Made from the code by scripts/reference. Don't edit it. -->";

fn in_repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Plain words as Markdown. What is between backticks is Markdown already.
fn prose(words: &str) -> String {
    let escape = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('<', "\\<").replace('*', "\\*"),
        _ => part.to_owned(),
    };
    Vec::from_iter(words.split('`').enumerate().map(escape)).join("`")
}

fn code(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("`{text}`") }
}

fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let cell = |text: String| andon_core::text::one_line(&text).replace('|', "\\|");
    let rows = String::from_iter(rows.into_iter().map(|row| format!("| {} |\n", row.map(cell).join(" | "))));
    if rows.is_empty() {
        rows
    } else {
        format!("\n| {} |\n|{}\n{rows}", header.join(" | "), " --- |".repeat(N))
    }
}

fn settings() -> String {
    let mut page =
        "# Settings reference\n\nEvery key of `andon.toml`. [Settings](../settings.md) shows how the \
        file is written: text goes in quotes, and a list in brackets, as in `[\"30m\", \"2h\"]`. A key \
        with 🔒 can't be changed in the page.\n"
            .to_owned();
    let heading =
        |key: &keys::Key| key.path.split_once('.').map_or("General".into(), |(first, _)| code(first));
    for group in keys::reference(Language::English).chunk_by(|one, next| heading(one) == heading(next)) {
        let row = |key: &keys::Key| {
            let choices = match key.choices.len() {
                0..=2 => String::new(),
                _ => format!(" One of {}.", key.choices.join(", ")),
            };
            let lock = if key.editable { "" } else { " 🔒" };
            [code(&key.path) + lock, code(&key.value), prose(&key.about) + &choices]
        };
        page += &format!("\n## {}\n", heading(&group[0]));
        page += &table(["Key", "Default", "Meaning"], group.iter().map(row));
    }
    page
}

#[test]
fn the_reference_is_what_the_code_says() {
    for (name, page) in [("commands", commands::page()), ("settings", settings()), ("api", api::page())] {
        let (file, page) = (in_repo(&format!("docs/reference/{name}.md")), format!("{NOTICE}\n\n{page}"));
        if std::env::var_os("ANDON_WRITE_REFERENCE").is_some() {
            fs::write(&file, &page).unwrap();
        }
        let is_current = fs::read_to_string(&file).is_ok_and(|written| written == page);
        assert!(is_current, "docs/reference/{name}.md is out of date. Run scripts/reference");
    }
}

fn pages_in(folder: &str) -> Vec<PathBuf> {
    let files = in_repo(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|ending| ending == "md")).collect()
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let slug = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    fs::read_to_string(page).unwrap().lines().any(|line| line.starts_with('#') && slug(line) == anchor)
}

#[test]
fn every_link_leads_somewhere_and_the_index_has_every_page() {
    let (link, mut faults) = (Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap(), Vec::new());
    for page in ["", "docs", "docs/reference", "examples/blog"].into_iter().flat_map(pages_in) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            if !target.exists() || found.get(2).is_some_and(|anchor| !has_anchor(&target, anchor.as_str())) {
                faults.push(format!("{} has the dead link {}", page.display(), &found[0]));
            }
        }
    }
    let index = fs::read_to_string(in_repo("docs/README.md")).unwrap();
    for page in ["docs", "docs/reference"].into_iter().flat_map(pages_in) {
        let name = page.strip_prefix(in_repo("docs")).unwrap().display().to_string();
        if name != "README.md" && !index.contains(&format!("({name})")) {
            faults.push(format!("docs/README.md does not list {name}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
