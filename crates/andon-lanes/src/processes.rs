//! Finding processes by their kin, as far as `/proc` tells. Where there is none, none is found.

use rustix::process::{Pid, Signal, getpid, kill_process_group};

struct Process {
    id: i32,
    parent: i32,
    group: i32,
    session: i32,
}

/// Every process below this one.
pub(crate) fn descendants() -> Vec<Pid> {
    let (all, mut found, mut next) = (all(), vec![getpid().as_raw_pid()], 0);
    while let Some(&above) = found.get(next) {
        found.extend(all.iter().filter(|process| process.parent == above).map(|process| process.id));
        next += 1;
    }
    found.into_iter().skip(1).filter_map(Pid::from_raw).collect()
}

/// Kills each process group of the session that `leader` began. Its id must not have been given up yet.
pub(crate) fn kill_session(leader: u32) {
    let members = all().into_iter().filter(|process| process.session.cast_unsigned() == leader);
    for group in members.filter_map(|process| Pid::from_raw(process.group)) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

fn all() -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| read(entry.file_name().to_str()?.parse().ok()?)).collect()
}

fn read(id: i32) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The program's name comes in brackets, and may itself hold anything. Its state is next.
    let mut numbers =
        stat.rsplit_once(')')?.1.split_whitespace().skip(1).map_while(|field| field.parse().ok());
    Some(Process { id, parent: numbers.next()?, group: numbers.next()?, session: numbers.next()? })
}
