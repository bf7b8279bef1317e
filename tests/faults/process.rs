//! A process that is started again whenever it ends, as a service manager would see to.

use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard};

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::Command;

use crate::record::{Breach, Record, now};
use crate::{PATIENCE, poll, rest};

/// Goes before a program, so that it can't outlive a run that is itself killed.
pub const DIES_WITH_US: [&str; 2] = ["setpriv", "--pdeathsig=KILL"];

pub struct Process {
    pub name: String,
    /// Held by a fault for as long as it lasts.
    pub turn: tokio::sync::Mutex<()>,
    /// What it prints once it is ready.
    greeting: &'static str,
    life: Mutex<Life>,
    log: File,
    record: Arc<Record>,
}

/// What is known of the present incarnation.
#[derive(Default)]
pub struct Life {
    /// Nothing once it has been reaped, so no signal can reach a stranger.
    pid: Option<Pid>,
    pub is_ready: bool,
    is_doomed: bool,
    pub address: Option<SocketAddr>,
    /// Whether it says that it is the coordinator, and how often it has said that it no longer is.
    pub leads: bool,
    pub times_deposed: u32,
}

impl Process {
    pub fn keep(
        name: &str,
        greeting: &'static str,
        logs: &Path,
        record: &Arc<Record>,
        command: impl Fn() -> Command + Send + 'static,
    ) -> Arc<Self> {
        let process = Arc::new(Self {
            name: name.to_owned(),
            turn: Default::default(),
            greeting,
            life: Mutex::default(),
            log: File::create(logs.join(format!("{name}.log"))).unwrap(),
            record: record.clone(),
        });
        let kept = process.clone();
        tokio::spawn(async move {
            loop {
                let command = command();
                kept.live(command).await;
                rest(300).await;
            }
        });
        process
    }

    async fn live(&self, mut command: Command) {
        // In this process's group, a paused one would be woken if the shell that began the run exits.
        command.process_group(0);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        *self.life() = Life { pid: Pid::from_raw(child.id().unwrap() as i32), ..Life::default() };
        tokio::join!(self.listen(child.stdout.take().unwrap()), self.listen(child.stderr.take().unwrap()));
        self.life().pid = None;
        let status = child.wait().await.unwrap();
        let life = std::mem::take(&mut *self.life());
        self.note(&format!("ended with {status}"));
        // PostgreSQL gives up on a full disk. Andon may only fail to start.
        if life.is_ready && !life.is_doomed && self.name != "postgres" {
            self.record.breach(Breach::Malfunction, format!("{} ended by itself with {status}", self.name));
        }
    }

    async fn listen(&self, output: impl AsyncRead + Unpin) {
        let mut lines = BufReader::new(output).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let _ = writeln!(&self.log, "{line}");
            let mut life = self.life();
            if line.contains(self.greeting) {
                life.is_ready = true;
                life.address = line.split_once("http://").and_then(|(_, address)| address.parse().ok());
            } else if line.contains("this process is the coordinator") {
                life.leads = true;
            } else if line.contains("no longer the coordinator, and stands by") {
                (life.leads, life.times_deposed) = (false, life.times_deposed + 1);
            } else if line.contains("panicked") {
                self.record.breach(Breach::Malfunction, format!("{}: {line}", self.name));
            }
        }
    }

    pub fn life(&self) -> MutexGuard<'_, Life> {
        self.life.lock().unwrap()
    }

    pub async fn until_ready(&self) {
        let ready = poll(PATIENCE, || self.life().is_ready.then_some(())).await;
        assert!(ready.is_some(), "{} did not start", self.name);
    }

    fn note(&self, what: &str) {
        let _ = writeln!(&self.log, "{} HARNESS {what}", now());
    }

    pub fn signal(&self, signal: Signal) {
        self.note(&format!("sends {signal:?}"));
        let _ = self.life().pid.map(|pid| kill_process(pid, signal));
    }

    /// Sends a signal that should end it, and waits until it has.
    pub async fn end(&self, signal: Signal) {
        self.life().is_doomed = true;
        self.signal(signal);
        if poll(PATIENCE, || (!self.life().is_doomed).then_some(())).await.is_none() {
            self.record.breach(Breach::Malfunction, format!("{} outlived {signal:?}", self.name));
            self.signal(Signal::KILL);
        }
    }

    /// Kills one of its keepers, or the worker under it. False if it has none.
    pub fn kill_a_worker(&self, or_its_keeper: bool) -> bool {
        let Some(own) = self.life().pid else { return false };
        let family = parents();
        let children = |of: Pid| family.iter().filter(move |(_, parent)| *parent == of).map(|(pid, _)| *pid);
        let pair = children(own).find_map(|keeper| Some((keeper, children(keeper).next()?)));
        let Some((keeper, worker)) = pair else { return false };
        self.note(if or_its_keeper { "kills a keeper" } else { "kills a worker" });
        kill_process(if or_its_keeper { keeper } else { worker }, Signal::KILL).is_ok()
    }
}

/// Each live process with its parent.
fn parents() -> Vec<(Pid, Pid)> {
    let read = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        fields.next().filter(|state| *state != "Z")?;
        Some((pid, Pid::from_raw(fields.next()?.parse().ok()?)?))
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(read).collect()
}
