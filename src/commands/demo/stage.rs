//! The demo's throw-away home, and the server that runs in it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use andon_client::Client;
use andon_core::authority::Credential;
use andon_core::error::Attempt;
use andon_core::{Error, Result};
use andon_store::{Clock, Location, Store};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::home::{Home, read_text};

macro_rules! blog {
    ($file:literal) => {
        include_str!(concat!("../../../examples/blog/", $file))
    };
}

pub const PIPELINE: &str = blog!("post.toml");
/// The agent that is paused.
pub const HERALD: &str = "herald";

/// Each agent's name, what it does first in the demo, and its script.
const AGENTS: [(&str, &str, &str); 6] = [
    ("desk", "", blog!("agents/desk.sh")),
    ("scout", "[ -e tried ] || { : >tried; kill -KILL $$; }", blog!("agents/scout.sh")),
    ("pen", "", blog!("agents/pen.sh")),
    ("sub", "", blog!("agents/sub.sh")),
    ("press", "", blog!("agents/press.sh")),
    (HERALD, "", "andon finish --done 'The newsletter has been told.'"),
];

const SETTINGS: &str = concat!(
    "[waits]\ndefault_owner = \"you\"\n\n[kanban]\nretry_delay = \"1s\"\ndrain_timeout = \"0s\"\n\n[guards]\nmin_free_mb = 1\n\n",
    blog!("andon.toml"),
    "\n[agents.herald]\ndescription = \"Writes to the newsletter\"\ncommand = [\"./agents/herald.sh\"]\n"
);

/// Runs the server until its own input closes, and then removes the home. The demo holds the other
/// end of that pipe, so nothing is left behind even if it is killed.
const JANITOR: &str = r#"
"$0" serve --listen 127.0.0.1:0 --json </dev/null 2>"$ANDON_HOME/serve.log" &
exec >/dev/null
read -r nothing
kill $! && wait
rm -rf -- "$TMPDIR"
"#;

pub struct Stage {
    pub home: Home,
    pub client: Client,
    janitor: Child,
    _folder: TempDir,
}

impl Stage {
    pub async fn set() -> Result<Self> {
        let folder = new_folder()?;
        let home = Home { path: folder.path().join("home") };
        furnish(&home).trying("write the demo's files")?;
        // Not `home.location()`, which would be the user's own database if they have named one.
        let location = Location::Sqlite(home.path.join("andon.db"));
        let store = Store::init(location, home.settings()?, Clock::Database).await?;
        let janitor = start_janitor(&home, folder.path())?;
        Ok(Self { home, client: Client::local(store, Credential::Local(None)), janitor, _folder: folder })
    }

    /// Waits for the server, and gives a link that signs in to its page.
    pub async fn link(&mut self) -> Result<String> {
        let mut line = String::new();
        if let Some(output) = self.janitor.stdout.as_mut() {
            BufReader::new(output).read_line(&mut line).await.trying("hear from the server")?;
        }
        let said: Value = serde_json::from_str(&line).unwrap_or_default();
        said["sign_in"].as_str().map(str::to_owned).ok_or_else(|| {
            let log = read_text(&self.home.path.join("serve.log")).unwrap_or_default();
            Error::unavailable(format!("the demo's server did not start: {}", log.trim()))
        })
    }

    /// Returns once the server, its workers and the home are gone.
    pub async fn strike(mut self) -> Result<()> {
        drop(self.client);
        // Waiting closes the janitor's input.
        self.janitor.wait().await.map(drop).trying("stop the demo's server")
    }
}

/// The workers' sockets go in it too, and a socket's whole path must fit in 103 bytes.
fn new_folder() -> Result<TempDir> {
    let place = std::env::temp_dir().canonicalize().ok().filter(|place| place.as_os_str().len() <= 50);
    let place = place.unwrap_or("/tmp".into());
    let folder = tempfile::Builder::new()
        .prefix("andon-demo-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(&place);
    folder.trying(format_args!("make a folder in {}", place.display()))
}

fn furnish(home: &Home) -> std::io::Result<()> {
    let mut settings = SETTINGS.to_owned();
    std::fs::create_dir_all(home.path.join("agents"))?;
    for (name, first, script) in AGENTS {
        let file = home.path.join(format!("agents/{name}.sh"));
        // The pause lets the eye follow.
        std::fs::write(&file, format!("sleep 0.6\n{first}\n{script}"))?;
        // Through `sh`, since some systems run nothing from their temporary folder.
        let command = json!(["sh", file.to_string_lossy()]).to_string();
        settings = settings.replace(&format!("[\"./agents/{name}.sh\"]"), &command);
    }
    std::fs::write(home.settings_file(), settings)
}

/// With none of the user's variables, which may name their own store, server or bot.
fn start_janitor(home: &Home, folder: &Path) -> Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", JANITOR])
        .arg(std::env::current_exe().trying("find this program")?)
        .env_clear()
        .envs(["PATH", "TZ"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .envs([("ANDON_HOME", &*home.path), ("HOME", folder), ("TMPDIR", folder)])
        .current_dir(folder)
        // Ctrl-C is for the demo alone.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .trying("start the demo's server")
}
