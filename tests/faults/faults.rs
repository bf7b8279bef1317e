//! The faults. They are dealt from a shuffled deck, overlap, and each heals after a while.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;
use tokio::sync::MutexGuard;
use tokio::task::JoinSet;

use crate::cluster::Cluster;
use crate::process::Process;
use crate::proxy::{Proxy, State};
use crate::record::Breach;
use crate::{PATIENCE, Plan, poll, rest};

/// Longer than the leader's lease, and than a lane's.
const LONG: u64 = 12_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    KillServer,
    KillLeader,
    KillLane,
    KillWorker,
    KillKeeper,
    StopServer,
    PauseLeader,
    PauseLeaderPastItsLease,
    CutLanePastItsLease,
    FillDisk,
    ClientLink(State),
    LaneLink(State),
    PersonLink(State),
    DatabaseLink(State),
    RestartPostgres,
    CrashPostgres,
}

use Fault::*;

fn deck(cluster: &Cluster, round: usize, rng: &mut Rng) -> Vec<Fault> {
    let links = [State::Cut, State::Silent, State::LosingReplies];
    let mut deck =
        vec![KillServer, KillLeader, KillLane, KillWorker, KillKeeper, StopServer, PauseLeader, FillDisk];
    deck.extend(links.into_iter().flat_map(|state| [ClientLink(state), LaneLink(state), PersonLink(state)]));
    if cluster.postgres.is_some() {
        deck.extend(links.map(DatabaseLink).into_iter().chain([RestartPostgres, CrashPostgres]));
    }
    rng.shuffle(&mut deck);
    // These last long, so they come early in their round, and not in every round.
    if round.is_multiple_of(3) {
        deck.splice(2..2, [PauseLeaderPastItsLease, CutLanePastItsLease]);
    }
    deck
}

/// Deals whole decks until the plan is met, and returns when every fault has healed.
pub async fn inflict(cluster: &Arc<Cluster>, plan: &Plan, mut rng: Rng) {
    let (record, mut under_way, mut dealt) = (&cluster.record, JoinSet::new(), 0);
    for round in 0.. {
        for fault in deck(cluster, round, &mut rng) {
            // Faults are spread over the operations, or most would hit a board that is down already.
            let share = plan.operations * dealt / plan.faults;
            poll(Duration::from_secs(4), || (record.total("operation") >= share).then_some(())).await;
            rest(rng.u64(100..1200)).await;
            dealt += 1;
            under_way.spawn(strike(cluster.clone(), fault, rng.fork()));
        }
        // Faults that wait for their victims must not pile up.
        while under_way.len() > 4 {
            under_way.join_next().await.unwrap().unwrap();
        }
        println!("{dealt} faults dealt, {} operations", record.total("operation"));
        let is_met = dealt >= plan.faults && record.total("operation") >= plan.operations;
        if is_met || record.breaches().is_some() {
            break;
        }
    }
    under_way.join_all().await;
}

async fn strike(cluster: Arc<Cluster>, fault: Fault, mut rng: Rng) {
    let (brief, pick) = (rng.u64(300..2500), rng.usize(..6));
    let (server, lane) = (nth(&cluster.servers, pick), nth(&cluster.lanes, pick));
    let postgres = || &*cluster.postgres.as_ref().unwrap().process;
    match fault {
        KillServer => end(server, Signal::KILL).await,
        StopServer => end(server, Signal::TERM).await,
        KillLane => end(lane, Signal::KILL).await,
        RestartPostgres => end(postgres(), Signal::INT).await,
        CrashPostgres => end(postgres(), Signal::QUIT).await,
        KillLeader => {
            let (leader, _turn) = leader(&cluster).await;
            leader.end(Signal::KILL).await;
        }
        KillWorker | KillKeeper => {
            let hosts = Vec::from_iter(cluster.servers.iter().chain(&cluster.lanes));
            let mut in_turn = hosts.iter().cycle().skip(pick);
            let killed = poll(PATIENCE, || in_turn.next()?.kill_a_worker(fault == KillKeeper).then_some(()));
            killed.await.expect("some lane should run a worker");
        }
        PauseLeader => pause_leader(&cluster, brief).await,
        PauseLeaderPastItsLease => pause_leader(&cluster, LONG).await,
        CutLanePastItsLease => spoil(nth(&cluster.lane_links, pick), State::Silent, LONG).await,
        ClientLink(state) => spoil(nth(&cluster.client_links, pick), state, brief).await,
        LaneLink(state) => spoil(nth(&cluster.lane_links, pick), state, brief).await,
        DatabaseLink(state) => spoil(nth(&cluster.database_links, pick), state, brief).await,
        PersonLink(state) => spoil(&cluster.person_link, state, brief).await,
        FillDisk => {
            let _turn = cluster.disk.turn.lock().await;
            cluster.disk.fill().await;
            rest(brief).await;
            cluster.disk.empty().await;
        }
    }
    cluster.record.count(format!("faults: {fault:?}"));
}

fn nth<T>(all: &[Arc<T>], pick: usize) -> &T {
    &all[pick % all.len()]
}

async fn end(process: &Process, signal: Signal) {
    let _turn = process.turn.lock().await;
    process.until_ready().await;
    process.end(signal).await;
}

async fn spoil(link: &Proxy, state: State, milliseconds: u64) {
    let _turn = link.turn.lock().await;
    link.set(state);
    let before = link.connections();
    rest(milliseconds).await;
    // A cut that nobody ran into has tested nothing.
    if state == State::Cut {
        poll(Duration::from_secs(15), || (link.connections() > before).then_some(())).await;
    }
    link.set(State::Whole);
}

/// The server that says that it leads, once no other fault has it.
async fn leader(cluster: &Cluster) -> (&Process, MutexGuard<'_, ()>) {
    let look = || {
        let mut leaders =
            cluster.servers.iter().filter(|server| server.life().leads && server.life().is_ready);
        leaders.find_map(|server| Some((&**server, server.turn.try_lock().ok()?)))
    };
    poll(PATIENCE * 2, look).await.expect("some server should lead")
}

async fn pause_leader(cluster: &Cluster, milliseconds: u64) {
    let (leader, _turn) = leader(cluster).await;
    let before = leader.life().times_deposed;
    leader.signal(Signal::STOP);
    rest(milliseconds).await;
    if milliseconds == LONG && cluster.postgres.is_some() {
        // It may have been given the write lock late in its pause, and would then rightly lead on.
        let leads = || cluster.servers.iter().filter(|server| server.life().leads).count();
        poll(PATIENCE, || (leads() > 1).then_some(())).await;
    }
    leader.signal(Signal::CONT);
    let stands_down = || (leader.life().times_deposed > before).then_some(());
    if milliseconds == LONG && poll(Duration::from_secs(60), stands_down).await.is_none() {
        cluster.record.breach(Breach::TwoCoordinators, format!("{} led on past its lease", leader.name));
    }
}
