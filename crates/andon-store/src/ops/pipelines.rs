//! Filing a graph of cards, all or none.

use std::collections::BTreeMap;

use andon_core::authority::Caller;
use andon_core::card::Card;
use andon_core::request::{CreateCard, PipelineRun, RunPipeline, Stage};
use andon_core::{Result, limits, pipeline, text};

use super::{cards, edit};
use crate::db::Stored;
use crate::secret;
use crate::tx::Tx;

pub(super) fn run(tx: &Tx, caller: &Caller, request: RunPipeline) -> Result<PipelineRun> {
    if request.dry_run { tx.rehearse(|| file(tx, caller, &request)) } else { file(tx, caller, &request) }
}

fn file(tx: &Tx, caller: &Caller, request: &RunPipeline) -> Result<PipelineRun> {
    limits::required("pipeline's name", &request.name, limits::NAME)?;
    let mut run = format!("{}-{}", text::one_line(&request.name).replace(' ', "-"), secret::suffix()?);
    let mut cards = BTreeMap::<String, String>::new();
    for stage in pipeline::in_order(&request.stages)? {
        let ids =
            |stages: &[String]| Vec::from_iter(stages.iter().filter_map(|stage| cards.get(stage).cloned()));
        let card = CreateCard {
            board: request.board.clone(),
            deps: [ids(&stage.after), stage.card.deps.clone()].concat(),
            on_reject: ids(&stage.on_reject),
            idempotency_key: request.idempotency_key.as_ref().map(|key| format!("{key}/{}", stage.id)),
            ..stage.card.clone()
        };
        check_names(tx, stage)?;
        let filed = cards::create(tx, caller, card).map_err(|error| stage.blame("", error))?;
        let mut card = Stored::new(filed.card);
        run.clone_from(card.graph.get_or_insert(run.clone()));
        card.node = Some(stage.id.clone());
        tx.update(&mut card)?;
        cards.insert(stage.id.clone(), card.into_inner().id);
    }
    Ok(PipelineRun { run, cards })
}

/// Filing the card would refuse these too, but could not say on which line they are.
fn check_names(tx: &Tx, stage: &Stage) -> Result<()> {
    for (key, name) in [("to", &stage.card.assignee), ("reviewer", &stage.card.reviewer)] {
        let name = text::filled(name.clone()).filter(|name| !name.eq_ignore_ascii_case("none"));
        name.map(|name| tx.member(&name)).transpose().map_err(|error| stage.blame(key, error))?;
    }
    edit::set_resources(tx, &mut Card::default(), stage.card.resources.clone())
        .map_err(|error| stage.blame("resources", error))
}
