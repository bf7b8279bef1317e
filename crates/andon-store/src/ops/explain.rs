//! Why one card is not moving.

use std::collections::{HashSet, VecDeque};

use andon_core::Result;
use andon_core::authority::Caller;
use andon_core::condition::{self, Condition, ConditionKind};
use andon_core::fleet::Fleet;
use andon_core::request::{Explain, Explanation};

use crate::facts::{self, Case};
use crate::tx::Tx;

pub(super) fn explain(tx: &Tx, caller: &Caller, request: Explain) -> Result<Explanation> {
    let case = Case::load(tx, tx.card(caller, &request.id)?.into_inner())?;
    let fleet = facts::fleet(tx)?;
    let mut conditions = condition::conditions(&case.facts(tx, &fleet));
    // The roots of the chain say more than the parents in between, so they take their place.
    if let Some(first) = conditions.iter().position(|condition| condition.kind == ConditionKind::Dependency) {
        conditions.retain(|condition| condition.kind != ConditionKind::Dependency);
        conditions.splice(first..first, roots(tx, &fleet, &case)?);
    }
    Ok(Explanation {
        stuck: conditions.iter().any(|condition| condition.stuck),
        conditions,
        run: case.run.filter(|run| run.is_live(tx.now)),
        ask: case.ask,
        card: case.card,
        coordinator: fleet.coordinator,
    })
}

/// Walks up through the open parents, visiting each card once. Stuck roots come first.
fn roots(tx: &Tx, fleet: &Fleet, case: &Case) -> Result<Vec<Condition>> {
    let open_parents = |case: &Case| {
        Vec::from_iter(
            case.parents.iter().filter(|parent| parent.status.is_open()).map(|parent| parent.id.clone()),
        )
    };
    let (mut to_visit, mut seen, mut roots) =
        (VecDeque::from(open_parents(case)), HashSet::new(), Vec::new());
    while let Some(id) = to_visit.pop_front() {
        if seen.insert(id.clone()) {
            let above = Case::load(tx, tx.any_card(&id)?.into_inner())?;
            roots.extend(condition::behind(&case.facts(tx, fleet), &above.facts(tx, fleet)));
            // A live run's finish releases its children, whatever was linked above it meanwhile.
            if !above.run.as_ref().is_some_and(|run| run.is_live(tx.now)) {
                to_visit.extend(open_parents(&above));
            }
        }
    }
    roots.sort_by_key(|root| !root.stuck);
    Ok(roots)
}
