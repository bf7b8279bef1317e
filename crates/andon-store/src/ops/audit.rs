//! What `doctor` learns from the store: that it is sound, and that the promise holds on the live data.

use andon_core::authority::Caller;
use andon_core::condition::{self, Cause};
use andon_core::request::{Audit, Finding, Findings};
use andon_core::{Period, Result, Time, text};

use super::status::each_open_case;
use crate::attention::{incidents, reach};
use crate::facts;
use crate::tx::Tx;

/// How late a deadline or a notice may be before that is a fault.
const LEEWAY: Period = Period::minutes(1);

pub(super) fn audit(tx: &Tx, caller: &Caller, _: Audit) -> Result<Findings> {
    caller.must_be_person("audit the board")?;
    let mut findings = vec![Finding::new("store", store(tx)?), Finding::new("coordinator", coordinator(tx)?)];
    let unreachable = reach::unreachable(tx)?;
    for person in reach::people(tx)? {
        findings.push(Finding::new(
            format!("route to {person}"),
            route(tx, &person, unreachable.contains(&person))?,
        ));
    }
    findings.push(Finding::new("outbox", outbox(tx)?));
    findings.extend(
        incidents::all_open(tx)?.into_iter().map(|incident| Finding::new("incident", Err(incident.message))),
    );
    findings.push(Finding::new("promise", promise(tx, caller)?));
    Ok(Findings { findings })
}

type Verdict = Result<String, String>;

fn store(tx: &Tx) -> Result<Verdict> {
    let mut faults: Vec<String> = tx.query(tx.dialect().check_integrity, &[])?;
    faults.retain(|fault| fault != "ok");
    let cards = tx.value::<i64>("SELECT count(*) FROM cards", &[])?.unwrap_or(0);
    Ok(match faults.first() {
        Some(fault) => Err(format!("It is damaged: {fault}. Restore a backup.")),
        None => Ok(format!("Sound, with {cards} cards.")),
    })
}

fn coordinator(tx: &Tx) -> Result<Verdict> {
    let coordinator = crate::leader::coordinator(tx)?;
    let last_pass = coordinator
        .last_pass_at
        .map(|at| format!(" The last pass was {} ago.", (tx.now - at).rough()))
        .unwrap_or_default();
    Ok(match coordinator.holder.filter(|_| coordinator.present) {
        Some(holder) => Ok(format!("{holder} leads.{last_pass}")),
        None => Err(format!(
            "None is running, so nobody is reminded and no deadline is acted on.{last_pass} Run `andon serve`."
        )),
    })
}

fn route(tx: &Tx, person: &str, is_unreachable: bool) -> Result<Verdict> {
    let chat = reach::chat_of(tx, person)?;
    let path = reach::telegram_path(tx)?.map(|path| format!(" (last reached by {path})"));
    let fallbacks =
        reach::fallbacks(tx, person)?.into_iter().map(|route| format!("{} as a fallback", route.platform));
    let routes = Vec::from_iter(
        chat.map(|_| format!("Telegram{}", path.unwrap_or_default())).into_iter().chain(fallbacks),
    );
    Ok(match (is_unreachable, chat) {
        (false, _) => Ok(format!("{}.", routes.join(", "))),
        (true, Some(_)) => Err(format!(
            "Nobody will be told: {person} has a chat, but no coordinator has a bot. Run `andon serve` with TELEGRAM_BOT_TOKEN set."
        )),
        (true, None) => Err(format!(
            "Nobody will be told: {person} has no route. Set TELEGRAM_BOT_TOKEN, and run `andon pair {person}`."
        )),
    })
}

fn outbox(tx: &Tx) -> Result<Verdict> {
    let sql = "SELECT count(*), min(created_at) FROM notices WHERE created_at < $1 AND (failures > 0 OR due_at < $1)";
    Ok(match tx.query::<(i64, Option<Time>)>(sql, params![tx.now - LEEWAY])?.pop() {
        Some((count, Some(oldest))) => Err(format!(
            "{count} notices are undelivered, the oldest for {}. They go out once their route works.",
            (tx.now - oldest).rough()
        )),
        _ => Ok("No notice is late.".into()),
    })
}

/// Every open card has a live lease, or a condition that leads to a person being told.
fn promise(tx: &Tx, caller: &Caller) -> Result<Verdict> {
    let fleet = facts::fleet(tx)?;
    let (mut open, mut unkept) = (0, Vec::new());
    let damaged = each_open_case(tx, caller, None, |case| {
        open += 1;
        if case.run.as_ref().is_some_and(|run| run.is_live(tx.now)) {
            return;
        }
        let facts = case.facts(tx, &fleet);
        let causes = condition::causes(&facts);
        let check_at = case.watch.as_ref().and_then(|watch| watch.check_at);
        let fault = match condition::alert(&facts) {
            _ if causes
                .iter()
                .any(|cause| matches!(cause, Cause::LeaseExpired(at) if tx.now - *at > LEEWAY)) =>
            {
                "is running with no live lease"
            }
            Some(_) if case.run.is_none() && check_at.is_none() => "waits with nobody due to be told",
            Some(_) if check_at.is_some_and(|at| tx.now - at > LEEWAY) => {
                "is overdue for a look by the coordinator"
            }
            None if causes.is_empty() => "is neither running nor held by anything",
            _ => return,
        };
        unkept.push(format!("{} {fault}.", case.card.id));
    })?;
    let faults = [damaged, unkept].concat();
    Ok(match faults.is_empty() {
        true => Ok(format!("Each of the {open} open cards is running, or leads to a person.")),
        false => Err(format!(
            "Cards at fault: {}. {} `andon explain CARD` says more.",
            faults.len(),
            text::clip(&faults.join(" "), 400)
        )),
    })
}
