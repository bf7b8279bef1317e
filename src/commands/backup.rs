//! Backing up and restoring.

use std::path::{Path, PathBuf};

use andon_core::Result;
use andon_core::error::Attempt;
use andon_store::backup::{self, Contents, Progress, Report, Restored, Stage};
use clap::Args;
use serde_json::{Map, Value, json};

use crate::home::Home;
use crate::render;
use crate::session::Session;

/// Write the whole store and the settings to one file, and verify it
///
/// It is safe while the board is busy. The file restores into SQLite or PostgreSQL.
#[derive(Args)]
#[command(after_help = "Example: andon backup board.backup")]
pub struct Backup {
    /// The file to write. Only you will be able to read it
    file: PathBuf,
    /// Replace an earlier backup of that name
    #[arg(long)]
    force: bool,
}

impl Backup {
    pub async fn run(self, session: &Session) -> Result<()> {
        session.refuse_remote("backup")?;
        session.refuse_other_members("backup")?;
        session.home.settings()?;
        let (store, home, file) = (session.home.location(), session.home.path.clone(), self.file.clone());
        let contents =
            with_progress(move |report| backup::take(&store, &home, &file, self.force, report)).await?;
        session.show(&as_json(&self.file, &contents), || {
            format!("Backed up {} to {}, and verified it.", describe(&contents), self.file.display())
        })
    }
}

/// Put a backup in this home's store, or in the database that ANDON_DATABASE_URL names
///
/// It restores all or nothing, and refuses a store that is in use.
#[derive(Args)]
#[command(after_help = "Example: andon restore board.backup")]
pub struct Restore {
    /// A file that `andon backup` wrote, or one in the home's folder `backups`
    file: PathBuf,
    /// Replace a store that holds work, or is damaged. It is kept in the home's folder `backups`
    #[arg(long)]
    force: bool,
    /// Only verify the backup
    #[arg(long, conflicts_with = "force")]
    check: bool,
}

impl Restore {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (home, file) = (&session.home, self.file.clone());
        if self.check {
            let contents = with_progress(move |report| backup::verify(&file, report)).await?;
            return session.show(&as_json(&self.file, &contents), || {
                format!(
                    "The backup of {} is sound: {}.",
                    render::local(contents.taken_at),
                    describe(&contents)
                )
            });
        }
        session.refuse_remote("restore")?;
        session.refuse_other_members("restore")?;
        home.settings()?;
        let (store, path, is_new) = (home.location(), home.path.clone(), !home.path.exists());
        home.create_folder()?;
        let restored = with_progress(move |report| backup::restore(&file, &store, &path, self.force, report));
        let Restored { contents, replaced } = restored.await.inspect_err(|_| {
            // `serve` takes a home with no store for a disk that did not mount.
            let _ = is_new.then(|| std::fs::remove_dir(&home.path));
        })?;
        let settings =
            contents.settings.as_deref().map(|text| restore_settings(home, text)).transpose()?.flatten();

        let mut data = as_json(&self.file, &contents);
        (data["replaced"], data["settings"]) = (json!(replaced), json!(settings));
        session.show(&data, || {
            let (what, when) = (describe(&contents), render::local(contents.taken_at));
            let mut lines = vec![format!("Restored {what}, as of {when}, into {}.", home.location())];
            lines.extend(
                replaced.map(|path| format!("The store that was there is kept in {}.", path.display())),
            );
            lines.extend(settings.map(|path| match path == home.settings_file() {
                true => format!("Its settings are in {}.", path.display()),
                false => format!("Your andon.toml is unchanged; the backup's is in {}.", path.display()),
            }));
            lines.join("\n") + "\nNext: run `andon serve`."
        })
    }
}

/// Writes the backup's settings, beside the home's own if they differ. Gives the file, if it wrote one.
fn restore_settings(home: &Home, text: &str) -> Result<Option<PathBuf>> {
    let own = home.settings_file();
    let file = match std::fs::read(&own) {
        Ok(present) if present == text.as_bytes() => return Ok(None),
        Ok(_) => own.with_extension("toml.restored"),
        Err(_) => own,
    };
    let written = std::fs::write(&file, text);
    written
        .trying(format_args!("write {}, though the store is restored", file.display()))
        .map(|()| Some(file))
}

async fn with_progress<T: Send + 'static>(
    work: impl FnOnce(Report) -> Result<T> + Send + 'static,
) -> Result<T> {
    let bar = render::progress_bar("rows");
    let mut show = move |progress: Progress| {
        bar.set_length(progress.rows.unsigned_abs());
        bar.set_position(progress.rows_done.unsigned_abs());
        bar.set_message(if progress.stage == Stage::Copying { "Copying" } else { "Verifying" });
        Ok(())
    };
    tokio::task::spawn_blocking(move || work(&mut show)).await.trying("finish")?
}

fn as_json(file: &Path, contents: &Contents) -> Value {
    let rows = Map::from_iter(contents.rows.iter().map(|(table, rows)| (table.clone(), json!(rows))));
    json!({"file": file.to_string_lossy(), "taken_at": contents.taken_at, "rows": rows})
}

fn describe(contents: &Contents) -> String {
    let count = |noun: &str| {
        let rows = contents.rows.iter().find(|(table, _)| table.strip_suffix('s') == Some(noun));
        let rows = rows.map_or(0, |(_, rows)| *rows);
        format!("{rows} {noun}{}", if rows == 1 { "" } else { "s" })
    };
    format!("{}, {} and {}", count("card"), count("event"), count("attachment"))
}
