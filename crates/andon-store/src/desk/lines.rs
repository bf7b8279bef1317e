//! The first cards in the lines that claims take from.

use std::collections::{BTreeMap, HashMap};
use std::iter::repeat;

use andon_core::Result;
use andon_core::card::{Card, Status};

use crate::db::{Db, Memo, Query};

/// SQLite joins at most 500 queries into one.
const LINES_AT_ONCE: usize = 100;
const FRONTS: Memo<HashMap<Line, Front>> = Memo::new("fronts", &["cards"]);

/// The cards that wait for one kind of run by one agent.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(crate) enum Line {
    /// With no agent, the pool.
    Work(Option<String>),
    Review(String),
    /// Of every card in triage, or only of those that a person has asked a plan for.
    Planning {
        of_all: bool,
    },
}

/// A card, and where it stands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Waiting {
    pub line: Line,
    pub place: i64,
    pub card_id: String,
    board: String,
}

/// The start of a line, on all boards.
#[derive(Clone, Debug, PartialEq)]
struct Front {
    cards: Vec<Waiting>,
    is_whole: bool,
}

impl Line {
    /// It only spares the evaluation cards that it would refuse anyway.
    fn filter(&self, query: &mut Query) -> String {
        match self {
            Self::Work(None) => "status = 'ready' AND assignee IS NULL".into(),
            Self::Work(Some(agent)) => format!("status = 'ready' AND assignee = {}", query.param(agent)),
            Self::Review(agent) => {
                format!("status = 'review' AND step = 'review' AND reviewer = {}", query.param(agent))
            }
            Self::Planning { of_all: true } => "status = 'triage' AND draft = 0".into(),
            Self::Planning { of_all: false } => "status = 'triage' AND draft = 0 AND step <> 'work'".into(),
        }
    }
}

/// The first card after a place in each line that has one.
pub(crate) fn heads(db: &Db, boards: &[String], lines: Vec<Line>, after: i64) -> Result<Vec<Waiting>> {
    let (mut heads, mut unread) = (Vec::new(), Vec::new());
    for line in lines {
        let known = db.change_memo(&FRONTS, "", |fronts| {
            let front = fronts.get(&line)?;
            let head = front.cards.iter().find(|card| card.place > after && boards.contains(&card.board));
            (head.is_some() || front.is_whole).then(|| head.cloned())
        });
        match known.flatten() {
            Some(head) => {
                debug_assert_eq!(
                    head,
                    read(db, Some(boards), &[(line, 1)], after)?.pop(),
                    "a front is stale"
                );
                heads.extend(head);
            }
            None => unread.push((line, 1)),
        }
    }
    heads.extend(read(db, Some(boards), &unread, after)?);
    Ok(heads)
}

/// Finds the cards that these agents may take, with one claim for each time that they are named.
pub(super) fn read_ahead(db: &Db, agents: &[String]) -> Result<Vec<String>> {
    let mut claims = BTreeMap::new();
    agents.iter().for_each(|agent| *claims.entry(agent.as_str()).or_default() += 1);
    // Lines of nobody's bring the count to a power of two, so that there are few statements to prepare.
    let padded = claims.len().next_power_of_two();
    let own = claims.into_iter().chain(repeat(("", 0))).take(padded).flat_map(|(agent, count)| {
        [(Line::Work(Some(agent.into())), count), (Line::Review(agent.into()), count)]
    });
    let lines = Vec::from_iter(own.chain([(Line::Work(None), agents.len())]));
    let found = read(db, None, &lines, i64::MIN)?;
    let front = |(line, wanted): (Line, usize)| {
        let cards = Vec::from_iter(found.iter().filter(|card| card.line == line).cloned());
        (line, Front { is_whole: cards.len() < wanted, cards })
    };
    db.remember(&FRONTS, "", lines.into_iter().map(front).collect());
    Ok(found.into_iter().map(|card| card.card_id).collect())
}

/// Keeps the fronts true after a change to a card.
pub(super) fn follow(db: &Db, card: &Card) {
    db.change_memo(&FRONTS, "", |fronts| match card.status {
        Status::Ready | Status::Review | Status::Triage => fronts.clear(),
        _ => fronts.values_mut().for_each(|front| front.cards.retain(|other| other.card_id != card.id)),
    });
}

/// So many of the first cards in each line, in their order.
fn read(db: &Db, boards: Option<&[String]>, lines: &[(Line, usize)], after: i64) -> Result<Vec<Waiting>> {
    let mut found = Vec::new();
    for lines in lines.chunks(LINES_AT_ONCE) {
        let mut query = boards.map_or_else(Query::default, |boards| Query::among("board_slug", boards));
        query.filter("place > ?", Some(&after)).and("retry_at IS NULL");
        let firsts = Vec::from_iter(lines.iter().enumerate().map(|(number, (line, count))| {
            let (filter, count) = (line.filter(&mut query), query.param(&(*count as i64)));
            let first = format!("{query} AND {filter} ORDER BY place LIMIT {count}");
            format!("SELECT CAST({number} AS BIGINT), firsts.* FROM (SELECT place, id, board_slug FROM cards {first}) AS firsts")
        }));
        db.each(
            &firsts.join(" UNION ALL "),
            &query.params,
            |(number, place, card_id, board): (i64, _, _, _)| {
                found.push(Waiting { line: lines[number as usize].0.clone(), place, card_id, board })
            },
        )?;
    }
    found.sort_by_key(|card| card.place);
    Ok(found)
}
