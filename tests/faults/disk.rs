//! A small disk: a tmpfs in a user and mount namespace of its own, which only its guests see.

use std::ffi::OsStr;
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

pub const NOBODY: u32 = 65534;

pub struct Disk {
    pub path: PathBuf,
    /// Held by a fault for as long as it lasts.
    pub turn: tokio::sync::Mutex<()>,
    /// Keeps the namespaces until its standard input closes.
    holder: Child,
    /// Who its guests are outside, if not this process's user.
    user: Option<u32>,
    folder: TempDir,
}

impl Disk {
    pub async fn mount(mebibytes: u64, drop_root: bool) -> Self {
        let (folder, user) = (
            tempfile::tempdir().unwrap(),
            (drop_root && rustix::process::geteuid().is_root()).then_some(NOBODY),
        );
        let path = folder.path().join("disk");
        std::fs::create_dir(&path).unwrap();
        chown(folder.path(), user, user).unwrap();
        let script = format!("mount -t tmpfs -o size={mebibytes}m,mode=700 small \"$0\" && echo && exec cat");
        let mut command = as_user("unshare", user);
        command.args(["--map-root-user", "--mount", "--ipc", "sh", "-c", &script]).arg(&path);
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("unshare");
        let mounted = holder.stdout.as_mut().unwrap().read_u8().await;
        mounted.expect("the small disk needs user namespaces, and util-linux's unshare");
        Self { path, turn: Default::default(), holder, user, folder }
    }

    /// An ordinary folder, which both this process and the guests can use.
    pub fn beside(&self) -> &Path {
        self.folder.path()
    }

    /// A command that sees the disk. It keeps the process id that it starts with.
    pub fn guest(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = as_user("nsenter", self.user);
        command.arg(format!("--target={}", self.holder.id().unwrap()));
        command.args(["--user", "--mount", "--ipc", "--preserve-credentials"]).arg(program);
        command
    }

    pub async fn fill(&self) {
        let script = "fallocate -l $(($(stat -f -c '%a * %S' \"$0\") - 4000000)) \"$0/most\"
                      cat /dev/zero >\"$0/rest\"";
        let filled = self.guest("sh").args(["-c", script]).arg(&self.path).output().await.unwrap();
        assert!(String::from_utf8_lossy(&filled.stderr).contains("No space left"), "{filled:?}");
    }

    pub async fn empty(&self) {
        succeed(self.guest("rm").arg("-f").args(["most", "rest"].map(|name| self.path.join(name)))).await;
    }
}

/// A command with nothing of this process's environment but `PATH`.
pub fn as_user(program: &str, user: Option<u32>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir("/");
    command.stdin(Stdio::null()).kill_on_drop(true);
    if let Some(user) = user {
        command.uid(user).gid(user);
    }
    command
}

/// Runs a command to its end, and gives its standard output.
pub async fn succeed(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
