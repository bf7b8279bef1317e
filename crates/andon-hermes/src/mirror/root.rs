//! One attached Hermes folder: which boards it has, and what is wrong there.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use andon_core::board::Board;
use andon_core::mirror::{BoardMirror, Root};
use andon_core::{Period, Result, Time};
use andon_store::Watchlist;

use super::Leader;
use super::board::Watched;
use crate::{board, dispatcher};

const SURVEY_EVERY: Duration = Duration::from_secs(1);
/// Looking for a gateway costs more than the rest of a survey.
const LOOK_FOR_GATEWAY_EVERY: Duration = Duration::from_secs(5);
/// A board that Hermes is just creating can't be read for a moment, which is no incident.
const FAULT_LASTS: Duration = Duration::from_secs(10);
/// A dispatcher outside a gateway shows only by what it does.
const DISPATCHER_SILENCE: Period = Period::minutes(5);

#[derive(Default)]
pub(super) struct Folder {
    /// By their slugs here.
    boards: BTreeMap<String, Watched>,
    /// The boards that Andon has imported, and so does not mirror.
    imported: HashSet<PathBuf>,
    surveyed_at: Option<Instant>,
    gateway: Option<(Instant, bool)>,
    /// What has gone wrong with each file since the last survey. It is not tried again before the next.
    faults: BTreeMap<String, String>,
    faulty_since: Option<Instant>,
    reported: Option<Option<String>>,
}

impl Folder {
    pub async fn round(&mut self, leader: &Leader, root: &Root, list: &mut Watchlist) -> Result<()> {
        if !root.is_read {
            (self.imported, self.gateway) = Default::default();
            self.boards.values_mut().for_each(|watched| watched.reader.look_closely());
        }
        if !root.is_read || self.surveyed_at.is_none_or(|at| at.elapsed() >= SURVEY_EVERY) {
            self.surveyed_at = Some(Instant::now());
            self.faults.clear();
            if let Err(error) = self.survey(leader, root, list).await {
                self.faults.insert(String::new(), error.to_string());
            }
        }
        self.boards
            .retain(|slug, _| list.boards.iter().any(|board| board.slug == *slug && !board.is_leaving()));
        for board in &list.boards {
            let Some(watched) = self.boards.get_mut(&board.slug) else { continue };
            let held = watched.hold_if(leader.acts && !board.is_active() && !root.has_veto);
            let mended = if leader.acts { watched.mend(leader, root).await } else { Ok(()) };
            if self.faults.contains_key(&board.slug) {
                continue;
            }
            let mut result = watched.catch_up(leader).await;
            if leader.acts && result.is_ok() {
                result = watched.start_job(leader, root, &board.slug, list.due.contains(&board.slug)).await;
            }
            let fault = result.and(held).and(mended).err().map(|error| error.message);
            self.faults.extend(fault.map(|fault| (board.slug.clone(), fault)));
        }
        self.report(leader, root).await
    }

    /// Matches the mirrors with the boards that Hermes has now.
    async fn survey(&mut self, leader: &Leader, root: &Root, list: &mut Watchlist) -> Result<()> {
        let folder = Path::new(&root.path);
        let live = board::live(folder)?;
        if self.gateway.is_none_or(|(at, _)| at.elapsed() >= LOOK_FOR_GATEWAY_EVERY) {
            self.gateway = Some((Instant::now(), dispatcher::is_in_a_gateway(folder)));
        }
        let profiles = dispatcher::profiles(folder);
        for (slug, path) in &live {
            let seen = BoardMirror {
                root: root.path.clone(),
                slug: slug.clone(),
                profiles: profiles.clone(),
                ..BoardMirror::default()
            };
            if let Err(error) = self.follow(leader, path, seen, &mut list.boards).await {
                self.faults.insert(slug.clone(), error.message);
            }
        }
        for board in &list.boards {
            let mirror = board.mirror.as_ref().filter(|mirror| mirror.root == root.path);
            let Some(mirror) = mirror.filter(|mirror| live.iter().all(|(slug, _)| *slug != mirror.slug))
            else {
                continue;
            };
            self.boards.remove(&board.slug);
            if board::is_removed(folder, &mirror.slug) {
                leader.store.forget_board(leader.term, board.slug.clone()).await?;
            } else {
                self.faults.insert(board.slug.clone(), "its database is gone".to_owned());
            }
        }
        Ok(())
    }

    async fn follow(
        &mut self,
        leader: &Leader,
        path: &Path,
        mut seen: BoardMirror,
        boards: &mut Vec<Board>,
    ) -> Result<()> {
        let is_it = |mirror: &BoardMirror| (&mirror.root, &mirror.slug) == (&seen.root, &seen.slug);
        let known = boards.iter().find(|board| board.mirror.as_ref().is_some_and(is_it)).cloned();
        if self.imported.contains(path) || known.as_ref().is_some_and(Board::is_leaving) {
            return Ok(());
        }
        let mut board = match known {
            Some(board) => board,
            None => match self.record(leader, path, seen.clone(), boards).await? {
                Some(board) => board,
                None => return Ok(()),
            },
        };
        let old = self.boards.remove(&board.slug);
        let is_replaced = old.is_some();
        let watched = match old.filter(|watched| watched.is_current(&board)) {
            Some(watched) => watched,
            None => Watched::open(path, board::surroundings(path)?.1, &board, is_replaced)?,
        };
        let watched = self.boards.entry(board.slug.clone()).or_insert(watched);
        let lately = Time::from(jiff::Timestamp::now()) - DISPATCHER_SILENCE;
        seen.dispatcher = self.gateway.is_some_and(|(_, is_there)| is_there)
            || watched.reader.database.has_dispatched_since(lately)?;
        if board.mirror.take().is_some_and(|known| BoardMirror { read_to: None, ..known } != seen) {
            self.record(leader, path, seen, boards).await?;
        }
        Ok(())
    }

    async fn record(
        &mut self,
        leader: &Leader,
        path: &Path,
        seen: BoardMirror,
        boards: &mut Vec<Board>,
    ) -> Result<Option<Board>> {
        let details = board::surroundings(path)?.0;
        let details = andon_core::request::CreateBoard {
            slug: board::slug_here(&seen.slug),
            name: details.name.clone().or(Some(seen.slug.clone())),
            ..details
        };
        let board = leader.store.mirror_board(leader.term, details, seen).await?;
        match &board {
            Some(board) => {
                boards.retain(|other| other.slug != board.slug);
                boards.push(board.clone());
            }
            None => self.imported.extend([path.to_owned()]),
        }
        Ok(board)
    }

    async fn report(&mut self, leader: &Leader, root: &Root) -> Result<()> {
        let lasting = self.boards.iter().filter_map(|(slug, watched)| Some((slug.clone(), watched.fault()?)));
        let faults = self.faults.clone().into_iter().chain(lasting);
        let faults =
            faults.map(|(board, fault)| if board.is_empty() { fault } else { format!("{board}: {fault}") });
        let fault = Some(Vec::from_iter(faults).join("; ")).filter(|all| !all.is_empty());
        self.faulty_since = fault.as_ref().and(self.faulty_since.or(Some(Instant::now())));
        let is_settled = self.faulty_since.is_none_or(|since| since.elapsed() >= FAULT_LASTS);
        if !root.is_read || (is_settled && self.reported.as_ref() != Some(&fault)) {
            leader.store.root_read(leader.term, root.path.clone(), fault.clone()).await?;
            self.reported = Some(fault);
        }
        Ok(())
    }
}
