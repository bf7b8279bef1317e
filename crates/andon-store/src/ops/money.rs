//! What has been spent, and which providers are paused.

use andon_core::authority::Caller;
use andon_core::card::{Card, Status};
use andon_core::fleet::Pause;
use andon_core::request::{
    GetSpend, HeldCard, ListPauses, OKAY, Okay, PauseList, ResumeProvider, SpendReport,
};
use andon_core::{Error, Period, Result, limits};

use super::list::on_boards;
use crate::flow::{budgets, quota};
use crate::tx::Tx;

pub(super) fn spend(tx: &Tx, caller: &Caller, request: GetSpend) -> Result<SpendReport> {
    limits::within("days", request.days, 1, 3_650)?;
    let days = request.days.unwrap_or(30);
    let by = |key: &str, rest: &str| {
        let mut query = on_boards(tx, caller, "board_slug", request.board.as_deref())?;
        query.filter("claimed_at > ?", Some(&(tx.now - Period::days(days)))).and("lease_seconds > 0");
        Result::<_>::Ok(budgets::spend(tx, key, query, rest)?.into_iter().collect())
    };
    let dearest =
        "ORDER BY coalesce(sum(cost_usd), 0) DESC, coalesce(sum(tokens), 0) DESC, count(*) DESC, 1 LIMIT 20";
    Ok(SpendReport {
        days,
        by_board: by("board_slug", "")?,
        by_agent: by("agent_name", "")?,
        by_card: by("card_id", dearest)?,
    })
}

pub(super) fn pauses(tx: &Tx, caller: &Caller, _: ListPauses) -> Result<PauseList> {
    let pauses: Vec<Pause> = tx.all("ORDER BY provider", &[])?;
    let mut query = on_boards(tx, caller, "board_slug", None)?;
    query.one_of(
        "status",
        if pauses.is_empty() { &[][..] } else { &[Status::Ready, Status::Review, Status::Triage] },
    );
    let held = |card: &Card| {
        let agent = card.next_run(tx.settings)?.1?;
        let pause = pauses.iter().find(|pause| pause.provider == tx.settings.account_of(agent))?;
        Some(HeldCard { card: card.link(), agent: agent.to_owned(), provider: pause.provider.clone() })
    };
    let held =
        tx.all_sound(&format!("{query} ORDER BY place"), &query.params)?.0.iter().filter_map(held).collect();
    Ok(PauseList { pauses, held })
}

pub(super) fn resume(tx: &Tx, caller: &Caller, request: ResumeProvider) -> Result<Okay> {
    caller.must_be_person("resume a provider")?;
    let paused: Vec<String> = tx.query("SELECT provider FROM pauses", &[])?;
    if !paused.contains(&request.provider) {
        return Err(
            Error::unknown("paused provider", &request.provider, paused).hint("`andon quota` lists them.")
        );
    }
    quota::resume(tx, &request.provider, &format!("Resumed by {}.", caller.name())).map(|()| OKAY)
}
