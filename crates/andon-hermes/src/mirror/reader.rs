//! Keeping one board's copy up to date, through one read-only connection that stays open.
//!
//! Hermes' events say which cards have changed. A few changes write none, such as a deletion, so
//! after a commit the statuses on both sides are also compared, as often as that stays cheap. The
//! first reading is that same comparison, and so it goes on from wherever it was cut short.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use andon_core::card::Status;
use andon_core::{Result, text};
use andon_store::{MirrorSync, Store, Term};

use super::card;
use crate::database::Database;
use crate::order::{self, Entry};
use crate::pace::{BATCH_BYTES, Pace};

const COMPARE_EVERY: Duration = Duration::from_secs(2);
/// The rest after a comparison, as a multiple of the time that it took.
const REST: u32 = 200;

pub(super) struct Reader {
    pub database: Database,
    /// The board here, and in Hermes.
    slugs: (String, String),
    files: PathBuf,
    read_to: Option<i64>,
    /// SQLite's count of others' commits, at the last reading and at the last comparison.
    read_version: Option<i64>,
    compared_version: Option<i64>,
    compare_at: Instant,
    /// Why each card that is not mirrored can't be.
    unreadable: BTreeMap<String, String>,
}

impl Reader {
    pub fn new(database: Database, slugs: (String, String), files: PathBuf, read_to: Option<i64>) -> Self {
        let (compare_at, unreadable) = (Instant::now(), BTreeMap::new());
        Self {
            database,
            slugs,
            files,
            read_to,
            read_version: None,
            compared_version: None,
            compare_at,
            unreadable,
        }
    }

    pub fn fault(&self) -> Option<String> {
        let (id, why) = self.unreadable.first_key_value()?;
        Some(format!("{} of its cards can't be read; {}: {why}", self.unreadable.len(), text::clip(id, 80)))
    }

    /// Makes the next reading a full comparison.
    pub fn look_closely(&mut self) {
        self.compared_version = None;
    }

    pub async fn catch_up(&mut self, store: &Store, term: Term) -> Result<()> {
        let version = Some(self.database.version()?);
        // A comparison is slow, so news goes first, unless the copy may still lack its parents.
        if self.read_version != version && self.compared_version.is_some() {
            self.read(store, term, false).await?;
            self.read_version = version;
        }
        if self.compared_version.is_none()
            || (self.compared_version != version && Instant::now() >= self.compare_at)
        {
            self.read(store, term, true).await?;
            (self.read_version, self.compared_version) = (version, version);
        }
        Ok(())
    }

    async fn read(&mut self, store: &Store, term: Term, compares: bool) -> Result<()> {
        let newest = self.database.newest_event()?;
        let from = match self.read_to {
            None => self.mark(store, term, Vec::new(), newest).await.map(|()| newest)?,
            // The board has been put back from a backup.
            Some(read_to) if read_to > newest => 0,
            Some(read_to) => read_to,
        };
        let mut changed = BTreeSet::from_iter(self.database.changed_between(from, newest)?);
        let missing = if compares { self.compare(store, &mut changed).await? } else { BTreeSet::new() };
        let (entries, gone) = self.database.snapshot(|database| database.entries_of(changed))?;
        let mut in_order =
            order::parents_first(&entries)?.into_iter().map(|place| &entries[place]).peekable();
        let (mut sending, mut pace) = (None, Pace::new());
        while sending.is_some() || in_order.peek().is_some() {
            let (slug, sync) = (self.slugs.0.clone(), sending.take());
            let send = async {
                match sync {
                    Some(sync) => store.mirror_cards(term, slug, sync).await,
                    None => Ok(()),
                }
            };
            // The next batch is read while the store takes this one.
            let read = async {
                in_order
                    .peek()
                    .is_some()
                    .then(|| self.batch(in_order.by_ref().take(pace.cards), from, &missing))
                    .transpose()
            };
            let (sent, next) = tokio::join!(biased; send, read);
            sending = sent.and(next)?;
            pace.after_batch();
        }
        self.mark(store, term, gone, newest).await
    }

    /// Removes the cards that are gone, and records how far the events have been read.
    async fn mark(&mut self, store: &Store, term: Term, gone: Vec<String>, read_to: i64) -> Result<()> {
        for gone in gone.chunks(Pace::new().cards) {
            gone.iter().for_each(|id| drop(self.unreadable.remove(id)));
            let sync = MirrorSync { gone: gone.to_vec(), ..MirrorSync::default() };
            store.mirror_cards(term, self.slugs.0.clone(), sync).await?;
        }
        if self.read_to != Some(read_to) {
            let sync = MirrorSync { read_to: Some(read_to), ..MirrorSync::default() };
            store.mirror_cards(term, self.slugs.0.clone(), sync).await?;
            self.read_to = Some(read_to);
        }
        Ok(())
    }

    /// Adds the cards that differ to `changed`, and gives those that are not here at all.
    async fn compare(&mut self, store: &Store, changed: &mut BTreeSet<String>) -> Result<BTreeSet<String>> {
        let (began, mut missing) = (Instant::now(), BTreeSet::new());
        let mut here: HashMap<String, Status> = store.mirrored_cards(self.slugs.0.clone()).await?;
        self.database.each_status(|id, status| match here.remove(id) {
            None => missing.extend([id.to_owned()]),
            // A claim is renewed without an event.
            Some(ours) if ours.as_str() != status || ours == Status::Running => {
                changed.insert(id.to_owned());
            }
            Some(_) => {}
        })?;
        changed.extend(here.into_keys().chain(missing.iter().chain(self.unreadable.keys()).cloned()));
        self.compare_at = Instant::now() + (began.elapsed() * REST).clamp(COMPARE_EVERY, 60 * COMPARE_EVERY);
        Ok(missing)
    }

    /// Each batch is a snapshot of its own, since a long one would make Hermes' log grow.
    fn batch<'a>(
        &mut self,
        entries: impl Iterator<Item = &'a Entry>,
        from: i64,
        missing: &BTreeSet<String>,
    ) -> Result<MirrorSync> {
        self.database.snapshot(|database| {
            let (mut sync, mut bytes) = (MirrorSync::default(), 0);
            for entry in entries {
                let task = database.task(entry)?;
                let mut new_events =
                    task.events.iter().filter(|row| row.number("id").is_ok_and(|id| id > Some(from)));
                let has_new_files = missing.contains(&entry.id)
                    || new_events.any(|row| row.word("kind").as_deref() == Some("attached"));
                self.unreadable.remove(&entry.id);
                match card::read(&task, &self.slugs.1, has_new_files.then_some(&self.files)) {
                    Ok(card) => {
                        bytes += card.attachments.iter().map(|file| file.content.0.len()).sum::<usize>();
                        sync.cards.push(card);
                    }
                    Err(_) if task.row.0.is_empty() => sync.gone.push(entry.id.clone()),
                    Err(error) => drop(self.unreadable.insert(entry.id.clone(), error.message)),
                }
                if bytes >= BATCH_BYTES {
                    break;
                }
            }
            Ok(sync)
        })
    }
}
