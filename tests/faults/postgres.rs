//! A PostgreSQL cluster of the run's own, on the small disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::process::Command;

use crate::disk::{Disk, NOBODY, succeed};
use crate::process::{DIES_WITH_US, Process};
use crate::proxy::{Proxy, Target};
use crate::record::Record;

const SETTINGS: [&str; 4] =
    ["listen_addresses=", "max_wal_size=32MB", "min_wal_size=4MB", "dynamic_shared_memory_type=sysv"];

pub struct Postgres {
    pub process: Arc<Process>,
    socket: PathBuf,
    password: String,
}

impl Postgres {
    pub async fn start(disk: &Arc<Disk>, logs: &Path, record: &Arc<Record>) -> Self {
        // Other users of the machine can reach the proxies.
        let password = String::from_iter((0..32).map(|_| fastrand::alphanumeric()));
        let file = disk.beside().join("password");
        std::fs::write(&file, &password).unwrap();
        let mut initdb = program(disk, "initdb");
        initdb.args(["--username=andon", "--auth=password", "--encoding=UTF8", "--locale=C", "--no-sync"]);
        succeed(initdb.args(["--wal-segsize=1", "--pwfile"]).arg(&file)).await;
        std::fs::remove_file(file).unwrap();

        let (socket, disk) = (disk.beside().join(".s.PGSQL.5432"), disk.clone());
        let process = Process::keep("postgres", "ready to accept connections", logs, record, move || {
            let mut postgres = program(&disk, "postgres");
            postgres.arg("-k").arg(disk.beside()).args(SETTINGS.map(|setting| format!("--{setting}")));
            postgres
        });
        process.until_ready().await;
        Self { process, socket, password }
    }

    /// A new link to the database, and its URL.
    pub async fn link(&self) -> (Arc<Proxy>, String) {
        let socket = self.socket.clone();
        let proxy = Proxy::start(move || Some(Target::Unix(socket.clone()))).await;
        let url = format!("postgres://andon:{}@{}/postgres", self.password, proxy.address);
        (proxy, url)
    }
}

/// PostgreSQL refuses to run as root, which the disk's guests are inside its namespace.
fn program(disk: &Disk, name: &str) -> Command {
    let folder = std::env::var_os("ANDON_TEST_POSTGRES_BIN")
        .expect("run the tests with scripts/test, which finds PostgreSQL's programs");
    let mut command = disk.guest("unshare");
    command.args([format!("--map-user={NOBODY}"), format!("--map-group={NOBODY}")]).args(DIES_WITH_US);
    command.arg(Path::new(&folder).join(name)).arg("-D").arg(disk.path.join("data"));
    command
}
