//! The keeper: a small process between a lane and its worker, which outlives everything that the
//! worker starts.
//!
//! When the worker exits, or the keeper's standard input closes, it stops the whole tree and exits
//! once all of it is gone. The lane holds the other end of that pipe, so a lane that is killed
//! takes its workers with it. Each line on the pipe says how long the lease is still safe, so a lane
//! that is frozen does too, and no worker starts before the first line. On Linux the keeper adopts
//! processes that detach; elsewhere it can only reach the worker's process group.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::iter::{once, repeat};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdin, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, test_kill_process_group};
use serde::{Deserialize, Serialize};

use crate::isolation;
use crate::processes::descendants;

/// The first argument that makes this program a keeper.
pub const VERB: &str = "__keep";
/// The worker's standard input, in the run's folder.
pub(crate) const CONTEXT_FILE: &str = "context.md";

/// How long processes get between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// What the keeper tells the lane, one JSON line each.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Report {
    Started { pid: i32 },
    NotStarted { cause: String },
    Exited { code: i32 },
    Killed { signal: i32 },
}

enum News {
    Worker(Report),
    TimeLeft(Duration),
    LaneHungUp,
    AllGone,
}

/// The keeper's `main`. Its arguments are the run's folder, the home to hide (empty for none), the
/// program and the program's arguments. With none, it only says whether it could hide a home.
pub fn keep(arguments: &[OsString]) -> ExitCode {
    let [folder, home, program, arguments @ ..] = arguments else {
        return u8::from(!isolation::is_possible()).into();
    };
    let folder = Path::new(folder);
    let started = confine(Path::new(home), folder)
        .map_err(|error| format!("can't isolate it (see kanban.isolate_workers): {error}"))
        .and_then(|()| time_left().filter(|left| !left.is_zero()).ok_or("its run has been stopped".into()))
        .and_then(|left| {
            let worker = start(folder, Command::new(program).args(arguments));
            worker.map(|worker| (worker, left)).map_err(|error| format!("{}: {error}", program.display()))
        });
    match started {
        Ok((worker, left)) => {
            tell(&Report::Started { pid: worker.as_raw_pid() });
            watch(worker, left).iter().for_each(tell);
        }
        Err(cause) => tell(&Report::NotStarted { cause }),
    }
    // The lane would do it, but it may be the one that died.
    let _ = std::fs::remove_file(folder.join(CONTEXT_FILE));
    ExitCode::SUCCESS
}

fn confine(home: &Path, folder: &Path) -> io::Result<()> {
    isolation::mark()?;
    if home.as_os_str().is_empty() { Ok(()) } else { isolation::enter(home, folder) }
}

/// The lane's next word. Nothing once it has hung up.
fn time_left() -> Option<Duration> {
    io::stdin().lines().next()?.ok()?.parse().ok().map(Duration::from_millis)
}

fn tell(report: &Report) {
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(report));
}

fn start(folder: &Path, command: &mut Command) -> io::Result<Pid> {
    // Leaves the terminal, so that Ctrl-C reaches only the lane, and no worker can prompt anyone.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let log = io::stderr().as_fd().try_clone_to_owned()?;
    let worker =
        command.stdin(File::open(folder.join(CONTEXT_FILE))?).stdout(log).process_group(0).spawn()?;
    Ok(Pid::from_child(&worker))
}

/// Starts a shell that kills the worker's process group if this pipe closes with nothing said. The lane
/// would do it for a keeper that is killed, but the lane may be frozen or gone.
fn post_deputy(worker: Pid) -> Option<ChildStdin> {
    let script = format!("trap '' TERM; read -r _ || kill -s KILL -- -{}", worker.as_raw_pid());
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &script]).env_clear().process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?.stdin
}

fn watch(worker: Pid, mut left: Duration) -> Option<Report> {
    let deputy = post_deputy(worker);
    let (sender, news) = mpsc::channel();
    let hang_up = sender.clone();
    std::thread::spawn(move || {
        while let Some(left) = time_left() {
            let _ = hang_up.send(News::TimeLeft(left));
        }
        hang_up.send(News::LaneHungUp)
    });
    std::thread::spawn(move || reap(worker, &sender));

    let mut ending = loop {
        match news.recv_timeout(left) {
            Ok(News::TimeLeft(new)) => left = new,
            Ok(News::Worker(report)) => break Some(report),
            _ => break None,
        }
    };
    stop_all(worker, deputy, &news, &mut ending);
    #[cfg(not(target_os = "linux"))]
    let _ = kill_process_group(worker, Signal::KILL);
    ending
}

/// Sends SIGTERM, and SIGKILL once the grace is over, until nothing is left.
fn stop_all(worker: Pid, mut deputy: Option<ChildStdin>, news: &Receiver<News>, ending: &mut Option<Report>) {
    // Most workers leave nothing behind, and then there is nothing to look for.
    let first_look = (Duration::from_millis(5), Some(Signal::TERM));
    let grace_ends = Instant::now() + GRACE;
    let grace = repeat((Duration::from_millis(10), None)).take_while(|_| Instant::now() < grace_ends);
    let kills = repeat((Duration::from_millis(50), Some(Signal::KILL)));
    let mut group = Some(worker);
    for (patience, signal) in once(first_look).chain(grace).chain(kills) {
        // The id of a group that has gone may pass to another.
        group = group.filter(|group| test_kill_process_group(*group).is_ok());
        if group.is_none() {
            // It is one of the children that are waited for.
            let _ = deputy.take().map(|mut deputy| writeln!(deputy));
        }
        if are_all_gone(news, patience, ending) {
            return;
        }
        if let Some(signal) = signal {
            let _ = group.map(|group| kill_process_group(group, signal));
            descendants().into_iter().for_each(|pid| _ = kill_process(pid, signal));
        }
    }
}

fn reap(worker: Pid, news: &Sender<News>) {
    loop {
        let item = match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == worker => News::Worker(match status.exit_status() {
                Some(code) => Report::Exited { code },
                None => Report::Killed { signal: status.terminating_signal().unwrap_or_default() },
            }),
            Ok(_) | Err(rustix::io::Errno::INTR) => continue,
            Err(_) => return drop(news.send(News::AllGone)),
        };
        let _ = news.send(item);
    }
}

fn are_all_gone(news: &Receiver<News>, patience: Duration, ending: &mut Option<Report>) -> bool {
    let until = Instant::now() + patience;
    loop {
        match news.recv_timeout(until.saturating_duration_since(Instant::now())) {
            Ok(News::Worker(report)) => *ending = Some(report),
            Ok(News::TimeLeft(_) | News::LaneHungUp) => {}
            Ok(News::AllGone) | Err(RecvTimeoutError::Disconnected) => return true,
            Err(RecvTimeoutError::Timeout) => return false,
        }
    }
}
