//! Runs the real binary in a throw-away home, with an emptied environment.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// How long a test waits for something before it fails. Nothing should come near it.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub const ASK: &str = "Need: Pick a region.\nWhy: The bucket can't move later.\nHow to reply: one letter\nOptions:\nA — Frankfurt\nB — Dublin";

#[derive(Clone)]
pub struct Andon {
    folder: Arc<TempDir>,
    variables: Vec<(String, String)>,
}

impl Andon {
    /// A home that does not exist yet.
    pub fn without_home() -> Self {
        let andon = Self { folder: Arc::new(tempfile::tempdir().unwrap()), variables: Vec::new() };
        andon.with("ANDON_HOME", andon.home().to_str().unwrap())
    }

    /// A board on SQLite with these settings.
    pub fn new(settings: &str) -> Self {
        Self::without_home().init(settings)
    }

    /// A board on a new PostgreSQL database.
    pub fn on_postgres(settings: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let server = std::env::var("ANDON_TEST_POSTGRES")
            .expect("run the tests with scripts/test, which starts PostgreSQL");
        let name = format!("cli_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        postgres::Client::connect(&server, postgres::NoTls)
            .unwrap()
            .batch_execute(&format!("CREATE DATABASE {name}"))
            .unwrap();
        let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0);
        Self::without_home().with("ANDON_DATABASE_URL", &url).init(settings)
    }

    fn init(self, settings: &str) -> Self {
        std::fs::create_dir(self.home()).unwrap();
        std::fs::write(self.home().join("andon.toml"), settings).unwrap();
        self.ok(&["init"]);
        self
    }

    /// A folder beside the home, which is also where commands run.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn home(&self) -> PathBuf {
        self.folder().join("home")
    }

    /// The same board, with one more variable in the environment.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut other = self.clone();
        other.variables.push((name.to_owned(), value.to_owned()));
        other
    }

    /// The value that a variable has for its commands.
    pub fn variable(&self, name: &str) -> &str {
        &self.variables.iter().rfind(|(known, _)| known == name).unwrap().1
    }

    pub fn as_member(&self, name: &str) -> Self {
        self.with("ANDON_AGENT", name)
    }

    /// The same board through a server, from a machine that has no store.
    pub fn through(&self, server: &Server, token: &str) -> Self {
        let elsewhere = self.folder().join("elsewhere");
        let remote = Self { folder: self.folder.clone(), variables: Vec::new() };
        remote
            .with("ANDON_HOME", elsewhere.to_str().unwrap())
            .with("ANDON_URL", &server.url)
            .with("ANDON_TOKEN", token)
    }

    /// Writes a shell script into the home, for an agent's `command`. `$OUT` in it is [`Self::folder`].
    pub fn script(&self, name: &str, body: &str) {
        // Written by another process: a handle that leaked into a fork here would make the script "busy".
        let text = format!("#!/bin/sh\nOUT='{}'\n{body}\n", self.folder().display());
        let path = self.home().join(name);
        assert!(
            Command::new("sh")
                .args(["-c", "printf %s \"$1\" > \"$2\"", "sh", &text])
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_andon"));
        command.args(arguments).current_dir(self.folder()).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder()).env("TZ", "UTC");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(
            output.status.success(),
            "andon {arguments:?} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// The standard error of a command that must fail, and print nothing else.
    #[track_caller]
    pub fn refused(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(
            matches!(output.status.code(), Some(1 | 2)),
            "andon {arguments:?} ended with {}",
            output.status
        );
        assert_eq!(String::from_utf8_lossy(&output.stdout), "");
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["--json"], arguments].concat())).unwrap()
    }

    /// Files a card, and gives its id.
    #[track_caller]
    pub fn create(&self, arguments: &[&str]) -> String {
        self.json(&[&["create"], arguments].concat())["id"].as_str().unwrap().to_owned()
    }

    pub fn token(&self, member: &str) -> String {
        self.json(&["token", "create", member])["token"].as_str().unwrap().to_owned()
    }

    pub fn show(&self, id: &str) -> Value {
        self.json(&["show", id])
    }

    pub fn status(&self, id: &str) -> String {
        self.show(id)["card"]["status"].as_str().unwrap().to_owned()
    }

    /// The kinds of the card's conditions.
    pub fn conditions(&self, id: &str) -> Vec<String> {
        column(&self.json(&["explain", id])["conditions"], "kind")
    }

    /// Waits until the card has the status, and gives what `show` says then.
    #[track_caller]
    pub fn wait_for(&self, id: &str, status: &str) -> Value {
        self.wait_until(id, |shown| shown["card"]["status"] == status)
    }

    #[track_caller]
    pub fn wait_until(&self, id: &str, is_so: impl Fn(&Value) -> bool) -> Value {
        poll(|| Some(self.show(id)).filter(&is_so))
            .unwrap_or_else(|| panic!("gave up waiting:\n{}", self.ok(&["show", id])))
    }

    /// Waits for a line that a worker writes to a file in [`Self::folder`].
    #[track_caller]
    pub fn wait_for_file(&self, name: &str) -> String {
        eventually(name, || {
            std::fs::read_to_string(self.folder().join(name)).ok().filter(|text| text.ends_with('\n'))
        })
    }

    pub fn spawn(&self, arguments: &[&str]) -> Process {
        Process::start(&mut self.command(arguments))
    }

    pub fn serve(&self) -> Server {
        self.serve_on("127.0.0.1:0")
    }

    pub fn serve_on(&self, address: &str) -> Server {
        self.serve_with(&["--listen", address])
    }

    pub fn serve_with(&self, flags: &[&str]) -> Server {
        let process = self.spawn(&[&["serve"], flags].concat());
        Server { url: process.line().rsplit(' ').next().unwrap().to_owned(), process }
    }
}

/// A command that keeps running. It is stopped when the test ends.
pub struct Process {
    child: Child,
    lines: mpsc::Receiver<String>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let output = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).expect("the process printed no more")
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stop(&mut self, signal: Signal) -> std::process::ExitStatus {
        self.signal(signal);
        self.wait()
    }

    pub fn wait(&mut self) -> std::process::ExitStatus {
        eventually("the process to exit", || self.child.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.signal(Signal::CONT);
            self.signal(Signal::INT);
            if poll(|| self.child.try_wait().ok().flatten()).is_none() {
                self.signal(Signal::KILL);
            }
        }
    }
}

pub struct Server {
    pub url: String,
    pub process: Process,
}

fn poll<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let give_up = Instant::now() + PATIENCE;
    loop {
        match look() {
            None if Instant::now() < give_up => std::thread::sleep(Duration::from_millis(25)),
            found => return found,
        }
    }
}

#[track_caller]
pub fn eventually<T>(what: &str, look: impl FnMut() -> Option<T>) -> T {
    poll(look).unwrap_or_else(|| panic!("gave up waiting for {what}"))
}

/// One text field of each item of an array.
pub fn column(items: &Value, field: &str) -> Vec<String> {
    items.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap_or("null").to_owned()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Runs a test, which takes the way to make its board, on both databases.
macro_rules! on_both_databases {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn sqlite() {
                super::$test($crate::harness::Andon::new);
            }

            #[test]
            fn postgres() {
                super::$test($crate::harness::Andon::on_postgres);
            }
        }
    )+};
}
