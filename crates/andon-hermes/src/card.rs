//! Turning a Hermes task into a card. Whatever has to change on the way is noted.

use std::path::Path;

use andon_core::budget::Budget;
use andon_core::card::{Card, Contract, card_id, workdir};
use andon_core::request::{Content, ImportedCard, ImportedFile};
use andon_core::{Error, Period, Result, limits, text};
use serde_json::Value;

use crate::row::{Row, Task};
use crate::{attachments, cli_board, history, standing};

/// Columns that steer a Hermes worker and have no place on a card.
const LEFT_BEHIND: [&str; 3] = ["provider_override", "reasoning_effort", "completion_contract"];

/// `files` is the folder of the board's attachments.
pub(crate) fn read(task: &Task, files: Option<&Path>, notes: &mut Vec<String>) -> Result<ImportedCard> {
    let mut card = fields(&task.row, notes)?;
    cli_board::add_fields(&task.row, &mut card)?;
    let stored_id = |id: &String| card_id(id).unwrap_or_else(|_| id.replace('\0', ""));
    let mut imported = ImportedCard {
        parents: task.parents.as_ref().map(|ids| ids.iter().map(stored_id).collect()),
        comments: history::comments(&task.comments, &card)?,
        events: history::events(&task.events, &card)?,
        runs: history::runs(&task.runs, &card)?,
        card,
        ..ImportedCard::default()
    };
    if let Some(folder) = files {
        imported.attachments = attachments::read(&task.attachments, folder, &imported.card, notes)?;
    }
    standing::decide(&task.row, &mut imported, notes);
    fit_text(&mut imported, notes);
    if imported.card.status.is_open() {
        note_left_behind(task, &imported.card, notes);
    }
    imported.card.check_limits()?;
    Ok(imported)
}

fn fields(row: &Row, notes: &mut Vec<String>) -> Result<Card> {
    let id = row.text("id").ok_or_else(|| Error::invalid("it has no id"))?;
    let turns = row.number("goal_max_turns")?.and_then(|turns| u32::try_from(turns).ok());
    let budget = turns.map(|turns| Budget { turns: Some(turns), ..Budget::default() });
    let folder = row.word("workspace_path").filter(|_| workspace_kind(row).as_deref() == Some("dir"));
    Ok(Card {
        id: card_id(&id).map_err(|_| Error::invalid("its id is not t_ and 6 to 32 hex digits"))?,
        title: row.word("title").ok_or_else(|| Error::invalid("it has no title"))?,
        body: row.text("body"),
        result: row.text("result"),
        contract: budget.map(|budget| Contract { budget: Some(budget), ..Contract::default() }),
        assignee: assignee(row, notes),
        created_by: label(row, "created_by", notes),
        tenant: label(row, "tenant", notes),
        project_slug: label(row, "project_id", notes),
        graph: label(row, "workflow_template_id", notes),
        node: label(row, "current_step_key", notes),
        session_id: label(row, "session_id", notes),
        model: label(row, "model_override", notes),
        branch: label(row, "branch_name", notes),
        idempotency_key: label(row, "idempotency_key", notes),
        skills: skills(row),
        goal: row.flag("goal_mode"),
        workdir: folder.and_then(|path| workdir(&format!("dir:{path}")).ok().flatten()),
        priority: within(row, "priority", -limits::PRIORITY, limits::PRIORITY, notes)?.unwrap_or(0),
        failures: within(row, "consecutive_failures", 0, 1_000, notes)?.unwrap_or(0),
        failure_limit: within(row, "max_retries", 1, 1_000, notes)?,
        max_runtime_seconds: within(row, "max_runtime_seconds", 1, Period::days(365).as_seconds(), notes)?,
        created_at: row.time("created_at")?.unwrap_or_default(),
        started_at: row.time("started_at")?,
        completed_at: row.time("completed_at")?,
        version: 1,
        ..Card::default()
    })
}

fn workspace_kind(row: &Row) -> Option<String> {
    row.word("workspace_kind").map(|kind| text::fold(&kind))
}

fn label(row: &Row, column: &str, notes: &mut Vec<String>) -> Option<String> {
    let whole = row.word(column)?;
    let clipped = text::clip(&whole, limits::LABEL);
    if clipped != whole {
        notes.push(format!("the {column} was cut to {} characters", limits::LABEL));
    }
    Some(clipped)
}

fn within(row: &Row, column: &str, least: i64, most: i64, notes: &mut Vec<String>) -> Result<Option<i64>> {
    let Some(number) = row.number(column)? else { return Ok(None) };
    let nearest = number.clamp(least, most);
    if nearest != number {
        notes.push(format!("the {column} was out of range, and is now {nearest}"));
    }
    Ok(Some(nearest))
}

fn skills(row: &Row) -> Vec<String> {
    let listed = match row.json("skills") {
        Value::Array(skills) => skills,
        other => vec![other],
    };
    listed.iter().filter_map(|skill| text::filled(skill.as_str().map(str::to_owned))).collect()
}

fn assignee(row: &Row, notes: &mut Vec<String>) -> Option<String> {
    let written = row.word("assignee").filter(|name| !name.eq_ignore_ascii_case("none"))?;
    let name = valid_name(&written);
    if name != text::fold(&written) {
        notes.push(format!("the assignee \"{}\" is called {name} here", text::clip(&written, 80)));
    }
    Some(name)
}

/// The nearest name that Andon accepts for a member or a board. A letter that has no Latin form
/// becomes its code point, so that names in other scripts stay apart.
pub(crate) fn valid_name(written: &str) -> String {
    if let Ok(name) = limits::name("member", written) {
        return name;
    }
    let spell = |c: char| match c {
        _ if c.is_ascii_alphanumeric() => c.to_string(),
        _ if c.is_alphanumeric() => format!("u{:x}", u32::from(c)),
        _ => " ".to_owned(),
    };
    let mut name =
        text::one_line(&text::fold(written).chars().map(spell).collect::<String>()).replace(' ', "-");
    name.truncate(limits::NAME);
    limits::name("member", &name).unwrap_or_else(|_| "unnamed".to_owned())
}

/// Cuts text to Andon's limits, and keeps the whole of it on the card.
fn fit_text(imported: &mut ImportedCard, notes: &mut Vec<String>) {
    let ImportedCard { card, attachments, .. } = imported;
    let title = text::clip(&card.title, limits::TITLE);
    if title != card.title {
        let whole = std::mem::replace(&mut card.title, title);
        card.body = Some(Vec::from_iter([whole].into_iter().chain(card.body.take())).join("\n\n"));
        notes.push("the title was too long; the whole of it opens the body".to_owned());
    }
    for (name, field, most) in
        [("body", &mut card.body, limits::BODY), ("result", &mut card.result, limits::REPORT)]
    {
        let Some(whole) = field.take_if(|text| limits::at_most(name, text, most).is_err()) else { continue };
        *field = Some(text::clip(&whole, most));
        notes.push(format!("the {name} was too long; the whole of it is attached as {name}.txt"));
        attachments.push(ImportedFile {
            filename: format!("{name}.txt"),
            content_type: Some("text/plain".to_owned()),
            uploaded_by: None,
            at: card.created_at,
            content: Content(whole.into_bytes()),
        });
    }
}

fn note_left_behind(task: &Task, card: &Card, notes: &mut Vec<String>) {
    if let Some(kind) = workspace_kind(&task.row).filter(|kind| kind != "scratch" && card.workdir.is_none()) {
        notes.push(format!("its {} workspace was not carried; it gets a private one", text::clip(&kind, 80)));
    }
    if task.is_followed {
        notes.push("its chat subscriptions were not carried".to_owned());
    }
    let set = LEFT_BEHIND.iter().filter(|column| task.row.word(column).is_some());
    notes.extend(set.map(|column| format!("its {column} was not carried")));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_names_become_valid_and_stay_apart() {
        for (written, name) in [
            ("Builder", "builder"),
            ("@João da Silva; rm -rf", "joao-da-silva-rm-rf"),
            ("作者", "u4f5cu8005"),
            ("编辑", "u7f16u8f91"),
            ("???", "unnamed"),
        ] {
            assert_eq!(valid_name(written), name);
        }
        assert_eq!(valid_name(&"x".repeat(100)).len(), limits::NAME);
    }
}
