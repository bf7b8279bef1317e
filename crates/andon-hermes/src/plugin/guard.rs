//! Judges the tool calls of Hermes' agents: a block on a person needs a structured ask, and only a
//! person ends one.
//!
//! A shell command is judged by its words, which stops an agent that is mistaken, not one that hides.

use std::path::Path;

use andon_core::ask::Question;
use andon_core::card::{BlockKind, card_id};
use andon_core::settings::Waits;
use andon_core::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use super::cards;

/// The verbs of `hermes kanban` that take a card out of its wait. Archiving one frees its children.
const VERBS: [&str; 7] = ["unblock", "promote", "complete", "schedule", "specify", "decompose", "archive"];
const FUNCTIONS: [&str; 7] = [
    "unblock_task",
    "promote_task",
    "complete_task",
    "schedule_task",
    "specify_triage_task",
    "decompose_triage_task",
    "archive_task",
];

#[derive(Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
}

impl Call {
    /// The error is what the agent is told in place of the tool's result.
    pub fn judge(&self, root: &Path, waits: &Waits) -> Result<()> {
        let ids = match self.tool.as_str() {
            "kanban_block" => return self.judge_block(waits),
            "kanban_unblock" | "kanban_complete" => Vec::from_iter(card_id(self.text("task_id"))),
            "terminal" => ids_moved_by(self.text("command")),
            "execute_code" => ids_moved_by(self.text("code")),
            _ => Vec::new(),
        };
        match ids.iter().find(|id| waits_on_a_person(root, id, waits)) {
            Some(id) => Err(Error::forbidden(format!("{id} waits on a person, and only a person can answer it")).hint(
                format!(
                    "Leave it blocked, and add a comment if you know something. The person can reply to the reminder, \
                     or run `hermes andon answer {id} TEXT` in their own terminal."
                ),
            )),
            None => Ok(()),
        }
    }

    fn judge_block(&self, waits: &Waits) -> Result<()> {
        // Hermes itself refuses a kind that it does not know.
        let kind = match self.text("kind").trim() {
            "" => Some(BlockKind::NeedsInput),
            kind => kind.parse().ok(),
        };
        match waits.require_structured_ask && kind.is_some_and(|kind| waits.asks(kind)) {
            true => Question::from_agent(self.text("reason")).map(drop),
            false => Ok(()),
        }
    }

    fn text(&self, argument: &str) -> &str {
        self.arguments[argument].as_str().unwrap_or_default()
    }
}

/// The card ids in each command of a script that would move a card on.
fn ids_moved_by(script: &str) -> Vec<String> {
    let ids = |command: &str| {
        let words = command.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let moves = (0..words.len()).any(|at| match words[at..] {
            ["kanban", "--board", _, verb, ..] | ["kanban", verb, ..] => VERBS.contains(&verb),
            _ => FUNCTIONS.contains(&words[at]),
        });
        Vec::from_iter(words.iter().filter(|_| moves).filter_map(|word| card_id(word).ok()))
    };
    script.replace("\\\n", " ").split(['\n', ';', '&', '|']).flat_map(ids).collect()
}

fn waits_on_a_person(root: &Path, id: &str, waits: &Waits) -> bool {
    cards::find(root, id)
        .iter()
        .any(|(_, found)| found.asks || found.card.block_kind.is_some_and(|kind| waits.asks(kind)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_block_on_a_person_needs_an_ask() {
        let passes = |kind: Value, waits: &Waits| {
            let call =
                Call { tool: "kanban_block".into(), arguments: json!({"reason": "stuck", "kind": kind}) };
            call.judge(Path::new(""), waits).is_ok()
        };
        let (usual, capability) = (Waits::default(), json!("capability"));
        assert!(!passes(Value::Null, &usual) && !passes(json!("needs_input"), &usual));
        assert!(passes(capability.clone(), &usual));
        assert!(!passes(capability, &Waits { human_kinds: vec![BlockKind::Capability], ..usual.clone() }));
        assert!(passes(Value::Null, &Waits { require_structured_ask: false, ..usual }));
    }

    #[test]
    fn a_command_is_judged_by_its_verb() {
        for moves in [
            "hermes kanban unblock t_0123abcd",
            "hermes kanban archive t_0123abcd",
            "cd /tmp && hermes -p ops kanban --board=shop promote \\\n 't_0123abcd' --force",
            "hermes kanban show t_99999999; hermes kanban --board shop complete t_0123abcd",
            "kb.unblock_task(conn, \"t_0123abcd\")",
        ] {
            assert_eq!(ids_moved_by(moves), ["t_0123abcd"], "{moves}");
        }
        assert!(ids_moved_by("hermes kanban comment t_0123abcd 'please unblock this'").is_empty());
    }
}
