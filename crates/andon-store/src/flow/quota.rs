//! A provider that is out of quota pauses all who share it, and one that refuses credentials is an ask.

use andon_core::ask::Question;
use andon_core::budget::Scope;
use andon_core::card::{BlockKind, Card};
use andon_core::fleet::Pause;
use andon_core::history::EventKind;
use andon_core::run::Run;
use andon_core::{Result, Time, ending, say, text};
use serde_json::json;

use super::{QUEUE, Stage, budgets, enter};
use crate::attention::{incidents, outbox};
use crate::db::Stored;
use crate::tx::Tx;

fn cause(provider: &str) -> String {
    format!("quota {provider}")
}

pub(super) fn pause(tx: &Tx, run: &Run, error: &str, reset_at: Option<Time>) -> Result<()> {
    let (settings, now, provider) = (tx.settings, tx.now, tx.settings.account_of(&run.agent_name));
    let evidence = text::clip(&text::one_line(error), 300);
    let keeper = &*settings.waits.default_owner;
    let message = |pause: &Pause| {
        let at = pause.probe_at.local(settings.zone_of(keeper));
        say!(settings.language, "incident-quota", provider = provider, at = at, evidence = &pause.evidence)
    };
    let Some(mut pause) = tx.load::<Pause>("WHERE provider = $1", params![provider])? else {
        let probe_at = ending::next_probe(reset_at, 0, now, settings);
        let pause =
            Pause { provider: provider.to_owned(), since: now, probe_at, probes: 0, evidence, told_at: now };
        incidents::open(tx, &cause(provider), message(&pause), None)?;
        return tx.insert(&pause);
    };
    if run.claimed_at >= pause.probe_at {
        pause.probes += 1;
        (pause.probe_at, pause.evidence) =
            (ending::next_probe(reset_at, pause.probes, now, settings), evidence);
    } else if reset_at.is_some_and(|at| at > pause.probe_at.max(now)) {
        // A run that started before the pause only hit the same wall, but may know when it ends.
        (pause.probe_at, pause.evidence) = (ending::next_probe(reset_at, 0, now, settings), evidence);
    }
    incidents::open_or_reword(tx, &cause(provider), message(&pause))?;
    if now - pause.told_at >= settings.waits.digest {
        outbox::alert(tx, keeper, &message(&pause))?;
        pause.told_at = now;
    }
    tx.update(&mut pause)
}

/// A run has shown that its provider answers. If it was a probe, the rest resume.
pub(crate) fn got_through(tx: &Tx, run: &Run) -> Result<()> {
    let provider = tx.settings.account_of(&run.agent_name);
    let is_probed = |pause: &Pause| pause.provider == provider && pause.probe_at <= run.claimed_at;
    if !tx.recall_all("ORDER BY provider")?.iter().any(is_probed) {
        return Ok(());
    }
    resume(tx, provider, &say!(tx.settings.language, "incident-quota-over", run = run.id.to_string()))
}

/// Ends the pauses that are due for a probe with no card left to make it. A later card finds out afresh.
pub(crate) fn end_idle_pauses(tx: &Tx) -> Result<()> {
    let due: Vec<String> = tx.query("SELECT provider FROM pauses WHERE probe_at <= $1", params![tx.now])?;
    if due.is_empty() {
        return Ok(());
    }
    let sql = "SELECT assignee FROM cards WHERE status = 'ready'
               UNION SELECT reviewer FROM cards WHERE status = 'review' AND step = 'review'
               UNION SELECT CAST($1 AS TEXT) FROM cards WHERE status = 'triage' AND step <> 'work'
               UNION SELECT agent_name FROM runs WHERE finished_at IS NULL";
    let busy: Vec<Option<String>> =
        tx.query(sql, params![tx.settings.kanban.orchestrator_profile.as_deref()])?;
    let is_idle =
        |provider: &&String| busy.iter().flatten().all(|agent| tx.settings.account_of(agent) != *provider);
    let evidence = || say!(tx.settings.language, "incident-quota-idle");
    due.iter().filter(is_idle).try_for_each(|provider| resume(tx, provider, &evidence()))
}

pub(crate) fn resume(tx: &Tx, provider: &str, evidence: &str) -> Result<()> {
    tx.execute("DELETE FROM pauses WHERE provider = $1", params![provider])?;
    incidents::close(tx, &cause(provider))?;
    tx.announce();
    let sql = "UPDATE incidents SET message = message || $1 WHERE id = (SELECT max(id) FROM incidents WHERE cause = $2)";
    tx.execute(sql, params![format!("\n{evidence}"), cause(provider)]).map(drop)
}

pub(super) fn ask_for_credentials(tx: &Tx, card: &mut Stored<Card>, run: &Run, error: &str) -> Result<()> {
    let (language, scope) =
        (tx.settings.language, Scope::Provider(tx.settings.account_of(&run.agent_name)).key());
    if budgets::is_asked_about(tx, card, &scope)? {
        return enter(tx, card, QUEUE);
    }
    let question = Question {
        need: say!(language, "credentials-need", agent = &run.agent_name),
        why: Some(say!(language, "credentials-why", error = text::clip(&text::one_line(error), 500))),
        how_to_reply: Some(say!(language, "credentials-reply")),
        reply_words: vec!["done".into(), "feito".into()],
        ..Question::default()
    };
    let (kind, reason) = (BlockKind::NeedsOwner, question.why.clone());
    tx.event(card, EventKind::Blocked, json!({"kind": kind, "reason": reason}))?;
    enter(tx, card, Stage::Blocked { kind, reason, question: Some(question) })?;
    card.ask_scope = Some(scope);
    tx.save(card)
}
