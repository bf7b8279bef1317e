//! Sending Hermes' boards to Andon.
//!
//! Every card of every board is checked before the first is written, so a refusal changes nothing.
//! Each batch is then one transaction, and a repeat finishes an import that was cut short.

use std::collections::{BTreeMap, HashMap};

use andon_client::Client;
use andon_core::board::BoardStatus;
use andon_core::card::Status;
use andon_core::request::{CreateBoard, Import, ImportReport, ImportedCard, ListBoards, ListCards, TakeOver};
use andon_core::settings::Settings;
use andon_core::{Error, Result, Time, limits};
use serde::Serialize;

use crate::board::{Board, Reading, slug_here};
use crate::handover::{self, Attached};
use crate::pace::{BATCH_BYTES, Pace};

/// The size of a card that just fits into a request after an almost full batch.
const CARD_BYTES: usize = limits::UPLOAD - BATCH_BYTES - limits::REQUEST;

#[derive(Default)]
pub struct Options {
    /// An existing board that takes every card.
    pub board: Option<String>,
    /// Write nothing, and only report.
    pub check: bool,
    /// They may name the Python that a take-over needs.
    pub settings: Settings,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Checking,
    Writing,
}

/// How many cards a pass has been through.
pub struct Progress {
    pub pass: Pass,
    pub done: usize,
    pub total: usize,
}

/// What became of one board or, in a check, what would.
#[derive(Default, Serialize)]
pub struct Summary {
    pub source: String,
    /// The board in Andon.
    pub board: String,
    /// Null if a check found no such board.
    pub status: Option<BoardStatus>,
    /// What the form of the source does not hold.
    pub lacks: Option<&'static str>,
    /// It was attached, and Hermes gives it up.
    pub taken_over: bool,
    #[serde(flatten)]
    pub report: ImportReport,
    /// Only a check looks for these.
    pub only_in_andon: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// Each thing that was changed or left behind, with the cards that it is true of.
    pub notes: BTreeMap<String, Vec<String>>,
}

#[derive(Serialize)]
pub struct Skipped {
    pub card: String,
    pub reason: String,
}

impl Summary {
    /// Whether the source has a card that Andon lacks, or has with another status.
    pub fn differs(&self) -> bool {
        !(self.report.added.is_empty() && self.skipped.is_empty() && self.report.status_differs.is_empty())
    }

    fn is_settled(&self) -> bool {
        let ImportReport { added, updated, kept, .. } = &self.report;
        self.status.is_some() && !self.taken_over && added.is_empty() && updated.is_empty() && kept.is_empty()
    }
}

pub async fn import(
    client: &Client,
    boards: &mut [Board],
    options: &Options,
    show: impl Fn(Progress),
) -> Result<Vec<Summary>> {
    let attached = &if options.board.is_none() { handover::find(client, boards).await? } else { Vec::new() };
    let pass = |pass| Sender {
        client,
        options,
        attached,
        show: &show,
        pass,
        done: 0,
        total: 0,
        pace: Pace::new(),
        seen: HashMap::new(),
    };
    let mut checking = pass(Pass::Checking);
    let mut summaries = checking.send(boards).await?;
    if options.check {
        checking.find_strangers(&mut summaries).await?;
    } else if !summaries.iter().all(Summary::is_settled) {
        drop(checking);
        handover::begin(client, attached, boards, &options.settings).await?;
        summaries = pass(Pass::Writing).send(boards).await?;
        for board in attached {
            board.step(client, TakeOver::Finish, false).await?;
        }
    }
    Ok(summaries)
}

/// One pass over the source.
struct Sender<'a> {
    client: &'a Client,
    options: &'a Options,
    attached: &'a [Attached],
    show: &'a dyn Fn(Progress),
    pass: Pass,
    done: usize,
    total: usize,
    pace: Pace,
    /// The time of creation and the title of each id so far.
    seen: HashMap<String, (Time, String)>,
}

impl Sender<'_> {
    async fn send(&mut self, boards: &[Board]) -> Result<Vec<Summary>> {
        self.total = boards.iter().map(Board::card_count).sum();
        let mut summaries = Vec::new();
        for (place, board) in boards.iter().enumerate() {
            let attached = self.attached.iter().find(|attached| attached.place == place);
            summaries.push(self.send_board(board, attached).await?);
        }
        if let (true, Some(first)) = (self.seen.is_empty(), summaries.iter().find(|s| !s.skipped.is_empty()))
        {
            let Skipped { card, reason } = &first.skipped[0];
            return Err(Error::invalid(format!(
                "{}: none of its cards can be read; {card}: {reason}",
                first.source
            ))
            .hint("Name a Hermes home, or the output of `hermes kanban list --archived --json`."));
        }
        let here = self.client.call(ListBoards { all: true }).await?.boards;
        for summary in &mut summaries {
            summary.status =
                here.iter().find(|here| here.board.slug == summary.board).map(|here| here.board.status);
        }
        Ok(summaries)
    }

    async fn send_board(&mut self, board: &Board, attached: Option<&Attached>) -> Result<Summary> {
        let slug = match &self.options.board {
            Some(slug) => limits::name("board", slug)?,
            None => attached.map_or_else(|| slug_here(&board.details.slug), |attached| attached.slug.clone()),
        };
        let source = board.path.display().to_string();
        let mut summary = Summary {
            source,
            board: slug.clone(),
            lacks: board.lacks(),
            taken_over: attached.is_some(),
            ..Default::default()
        };
        let (client, mut readings) = (self.client, board.cards().peekable());
        let mut cards = self.batch(&mut readings, &mut summary)?;
        // An empty board is sent too, so that it is made.
        loop {
            let request = Import {
                board: CreateBoard { slug: slug.clone(), ..board.details.clone() },
                create_board: self.options.board.is_none(),
                check: self.pass == Pass::Checking,
                take_over: attached.map(|_| TakeOver::Cards),
                cards,
            };
            let (done, is_last) = (self.done, readings.peek().is_none());
            // The next batch is read while the store takes this one.
            let (report, next) =
                tokio::join!(biased; client.call(request), async { self.batch(&mut readings, &mut summary) });
            summary.report.absorb(report?);
            (self.show)(Progress { pass: self.pass, done, total: self.total });
            if is_last {
                return Ok(summary);
            }
            self.pace.after_batch();
            cards = next?;
        }
    }

    fn batch(
        &mut self,
        readings: impl Iterator<Item = Result<Reading>>,
        summary: &mut Summary,
    ) -> Result<Vec<ImportedCard>> {
        let (mut cards, mut bytes) = (Vec::new(), 0);
        for reading in readings.take(self.pace.cards) {
            let Reading { name, card, mut notes } = reading?;
            self.done += 1;
            let size = card.as_ref().map_or(0, size_in_json);
            let reason = match card {
                Err(error) => error.message,
                Ok(_) if size > CARD_BYTES => format!("with its history it is over {} MiB", CARD_BYTES >> 20),
                Ok(card) if self.was_seen(&card)? => "it is in the source twice".to_owned(),
                Ok(card) => {
                    let absent = card.parents.iter().flatten().filter(|id| !self.seen.contains_key(*id));
                    notes.extend(absent.map(|id| format!("its parent {id} did not come with it")));
                    notes
                        .into_iter()
                        .for_each(|note| summary.notes.entry(note).or_default().push(name.clone()));
                    cards.push(card);
                    bytes += size;
                    if bytes >= BATCH_BYTES { break } else { continue }
                }
            };
            summary.skipped.push(Skipped { card: name, reason });
        }
        Ok(cards)
    }

    /// A check writes nothing, so the store can't notice two cards of the source that share an id.
    fn was_seen(&mut self, imported: &ImportedCard) -> Result<bool> {
        let card = &imported.card;
        match self.seen.insert(card.id.clone(), (card.created_at, card.title.clone())) {
            None => Ok(false),
            Some((created_at, title)) if created_at == card.created_at && title == card.title => Ok(true),
            Some((_, title)) => Err(Error::conflict(format!(
                "the source gives the id {} to two different cards, “{title}” and “{}”",
                card.id, card.title
            ))
            .hint("Nothing was imported. Remove one of the two, and import again.")),
        }
    }

    /// Finds the cards on each board that are nowhere in the source.
    async fn find_strangers(&self, summaries: &mut [Summary]) -> Result<()> {
        // With `--board` every summary names the same board.
        let distinct = if self.options.board.is_some() { 1 } else { summaries.len() };
        for summary in summaries.iter_mut().take(distinct).filter(|summary| summary.status.is_some()) {
            let mut request = ListCards {
                board: Some(summary.board.clone()),
                status: Some(Status::list(Status::ALL)),
                done_days: Some(0),
                limit: Some(limits::PAGE),
                ..ListCards::default()
            };
            loop {
                let page = self.client.call(request.clone()).await?;
                let ids = page.cards.into_iter().map(|card| card.id);
                summary.only_in_andon.extend(ids.filter(|id| !self.seen.contains_key(id)));
                request.after = page.next;
                if request.after.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }
}

fn size_in_json(card: &ImportedCard) -> usize {
    serde_json::to_vec(card).map_or(usize::MAX, |json| json.len())
}
