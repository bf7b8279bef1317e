//! Proof before done: the lane, not the worker, verifies a card's outputs and runs its check.

use std::fs::File;
use std::io::{ErrorKind, Read};

use andon_client::Client;
use andon_core::card::{Card, output_name};
use andon_core::error::Attempt;
use andon_core::request::{Attach, Content};
use andon_core::{Error, Result, limits, text};
use tokio_util::sync::CancellationToken;

use crate::job::Job;
use crate::keeper::Report;
use crate::output::append;
use crate::workspace::Workspace;
use crate::{launch, unsent};

/// How many bytes of a failed check's output the worker is shown. The log has all of it.
const SHOWN: usize = 8_000;

/// Succeeds once the check has passed and the outputs are stored. `client` acts as the run.
pub(crate) async fn prove(
    job: &Job,
    workspace: &Workspace,
    card: &Card,
    client: &Client,
    halt: &CancellationToken,
) -> Result<()> {
    let faults = Vec::from_iter(card.outputs.iter().filter_map(|output| open(workspace, output).err()));
    if !faults.is_empty() {
        return Err(not_done(card, &faults.join("; ")));
    }
    if let Some(check) = &card.check {
        run_check(job, workspace, card, check, halt).await?;
    }
    // Opened afresh, since the check may have rewritten them.
    for output in &card.outputs {
        let file = open(workspace, output).map_err(|fault| not_done(card, &fault))?;
        let mut bytes = Vec::new();
        // One byte too many is enough for the board to refuse a file that has grown since.
        file.take(limits::ATTACHMENT as u64 + 1)
            .read_to_end(&mut bytes)
            .trying(format_args!("read {output}"))?;
        let attach = Attach {
            id: card.id.clone(),
            filename: output_name(output).to_owned(),
            content_type: mime_guess::from_path(output).first_raw().map(str::to_owned),
            content_base64: Content(bytes),
        };
        // Storing an output again replaces it.
        let stored = halt.run_until_cancelled(unsent::insist_on(client, attach)).await;
        stored.ok_or_else(|| not_done(card, "the run was stopped"))??;
    }
    Ok(())
}

fn not_done(card: &Card, fault: &str) -> Error {
    Error::conflict(format!("{} is not done: {fault}", card.id))
        .hint("Your run is still live. Mend the work and finish again, or block the card with an ask.")
}

fn open(workspace: &Workspace, output: &str) -> Result<File, String> {
    let fault = match workspace.open(output).and_then(|file| Ok((file.metadata()?, file))) {
        Ok((found, _)) if !found.is_file() => "is not a regular file".to_owned(),
        Ok((found, _)) if found.len() > limits::ATTACHMENT as u64 => {
            format!("is larger than {} MiB", limits::ATTACHMENT >> 20)
        }
        Ok((_, file)) => return Ok(file),
        Err(error) if error.kind() == ErrorKind::NotFound => "is missing from the workspace".to_owned(),
        Err(error) => format!("can't be read: {error}"),
    };
    Err(format!("the output {output} {fault}"))
}

async fn run_check(
    job: &Job,
    workspace: &Workspace,
    card: &Card,
    check: &str,
    halt: &CancellationToken,
) -> Result<()> {
    let (limit, halt) = (job.lane.settings.kanban.check_timeout, halt.child_token());
    let mut keeper = job.keeper(&workspace.path)?;
    // Not the first `sh` on PATH, which the worker may have put there.
    keeper.command.args(["/bin/sh", "-c", check]);
    job.output.add(&format!("[check] {check}\n"));

    let mut printed = String::new();
    let running = keeper.run(&halt, |line| append(&mut printed, &job.output.add(line), SHOWN));
    let fault = match launch::within(limit.into(), &halt, running).await? {
        _ if halt.is_cancelled() => format!("was stopped before it ended (kanban.check_timeout is {limit})"),
        Some(Report::Exited { code: 0 }) => {
            job.output.add("[check] passed\n");
            return Ok(());
        }
        Some(Report::Exited { code }) => format!("exited with status {code}"),
        Some(Report::Killed { signal }) => format!("was killed by signal {signal}"),
        Some(Report::NotStarted { cause }) => format!("could not start: {cause}"),
        Some(Report::Started { .. }) | None => "lost its keeper".to_owned(),
    };
    job.output.add(&format!("[check] {fault}\n"));
    let printed = match text::tail(&printed, SHOWN).trim_end() {
        "" => String::new(),
        printed => format!(". Its output:\n{printed}"),
    };
    Err(not_done(card, &format!("its check `{}` {fault}{printed}", text::clip(check, 200))))
}
