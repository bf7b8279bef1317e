//! Drives real servers, lanes and workers through seeded faults, and then checks the promise
//! against what the clients saw. `docs/faults.md` has the method and the commands.
#![cfg(target_os = "linux")]

mod checks;
mod clients;
mod cluster;
mod disk;
mod door;
mod faults;
mod person;
mod postgres;
mod process;
mod proxy;
mod record;

use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::cluster::{Cluster, Engine};
use crate::record::Record;

/// How long anything may take that should happen once the faults allow it.
const PATIENCE: Duration = Duration::from_secs(120);
const FILERS: usize = 10;
const WORKERS: usize = 18;
const READERS: usize = 4;
const HANDS: usize = 6;

#[test]
fn the_promise_holds_under_faults_on_sqlite() {
    run(Engine::Sqlite);
}

#[test]
fn the_promise_holds_under_faults_on_postgres() {
    run(Engine::Postgres);
}

/// A run goes on until it has had this many of each, and a fault of every kind.
struct Plan {
    seed: u64,
    faults: u64,
    operations: u64,
}

impl Plan {
    fn from_environment() -> Self {
        let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
        Self {
            seed: number("ANDON_TEST_SEED", 1),
            faults: number("ANDON_TEST_FAULTS", 15),
            operations: number("ANDON_TEST_OPERATIONS", 500),
        }
    }
}

fn run(engine: Engine) {
    let (plan, record, start) = (Plan::from_environment(), Arc::new(Record::default()), Instant::now());
    // One thread, since every process is tied to the life of the thread that starts it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let cluster = runtime.block_on(play(engine, &plan, &record));
    drop(runtime);
    println!("{engine:?}, seed {}, {} s\n{}", plan.seed, start.elapsed().as_secs(), record.summary());
    if let Some(breaches) = record.breaches() {
        panic!("{breaches}\nThe processes' logs are in {}.", cluster.keep_logs().display());
    }
}

async fn play(engine: Engine, plan: &Plan, record: &Arc<Record>) -> Arc<Cluster> {
    let (cluster, mut rng) = (Cluster::start(engine, record).await, Rng::with_seed(plan.seed));
    let (mut filers, mut others) = (JoinSet::new(), JoinSet::new());
    for _ in 0..FILERS {
        filers.spawn(clients::file(cluster.door(cluster::CHIEF), rng.fork()));
    }
    for _ in 0..WORKERS {
        others.spawn(clients::work(cluster.door(cluster::OUTSIDE), rng.fork()));
    }
    for reader in 0..READERS {
        others.spawn(clients::read_stream(cluster.door(cluster::CHIEF), reader));
    }
    let pile = person::Pile::default();
    for _ in 0..HANDS {
        others.spawn(person::answer(cluster.door(cluster::OWNER), cluster.clone(), pile.clone(), rng.fork()));
    }

    faults::inflict(&cluster, plan, rng.fork()).await;
    stop(filers).await;
    let mut owner = cluster.door(cluster::OWNER);
    checks::every_card_ends_done_or_told(&mut owner).await;
    checks::the_rest(&mut owner, &cluster).await;
    stop(others).await;
    cluster
}

/// A client that has panicked fails the run.
async fn stop(mut clients: JoinSet<()>) {
    clients.abort_all();
    while let Some(ended) = clients.join_next().await {
        assert!(ended.is_err_and(|error| error.is_cancelled()), "a client stopped early");
    }
}

/// Looks until there is something to see, or `patience` runs out.
async fn poll<T>(patience: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let give_up = Instant::now() + patience;
    loop {
        match look() {
            None if Instant::now() < give_up => sleep(Duration::from_millis(50)).await,
            seen => return seen,
        }
    }
}

async fn rest(milliseconds: u64) {
    sleep(Duration::from_millis(milliseconds)).await;
}
