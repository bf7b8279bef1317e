//! Several servers on one PostgreSQL.

use rustix::process::Signal;

use super::certify;
use super::relay::{Link, Relay};
use crate::harness::{Andon, assert_has, column, eventually};

const URL: &str = "ANDON_DATABASE_URL";

fn database(andon: &Andon) -> postgres::Client {
    postgres::Client::connect(andon.variable(URL), postgres::NoTls).unwrap()
}

on_both_databases!(servers_that_overlap_in_a_restart_start_each_card_once);

fn servers_that_overlap_in_a_restart_start_each_card_once(board: fn(&str) -> Andon) {
    let andon = board("kanban.drain_timeout = '1m'\nagents.scout.command = ['./scout.sh']");
    andon.script("scout.sh", r#"echo $ANDON_CARD >> "$OUT/started"; andon complete"#);
    // The one file that processes on a machine share can't be opened.
    std::fs::create_dir(andon.home().join("andon.wake")).unwrap();
    let token = andon.token("sponsor");
    let (mut old, new) = (andon.serve(), andon.serve());
    let doors = [andon.through(&old, &token), andon.through(&new, &token)];
    let mut ids = Vec::from_iter((0..12).map(|turn| doors[turn % 2].create(&["Work", "--to", "scout"])));
    assert!(old.process.stop(Signal::TERM).success());
    for id in &ids {
        assert_eq!(column(&doors[1].wait_for(id, "done")["runs"], "outcome"), ["done"]);
    }
    let mut started = Vec::from_iter(andon.wait_for_file("started").lines().map(str::to_owned));
    started.sort();
    ids.sort();
    assert_eq!(started, ids);
    let leads = || {
        andon.json(&["status"])["coordinator"]["holder"]
            .as_str()?
            .ends_with(&format!(":{}", new.process.id()))
            .then_some(())
    };
    eventually("the new server to lead", leads);
}

#[test]
fn a_leader_that_is_frozen_with_the_write_lock_is_replaced() {
    let andon = Andon::on_postgres("");
    let (first, token) = (andon.serve(), andon.token("sponsor"));
    let old = andon.json(&["status"])["coordinator"]["holder"].clone();
    // The leader's next pass takes the write lock, and then waits for this one.
    let (mut obstacle, mut watcher) = (database(&andon), database(&andon));
    obstacle.batch_execute("BEGIN; SELECT FROM leader FOR UPDATE").unwrap();
    let waits =
        "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'";
    eventually("the leader to wait", || watcher.query_opt(waits, &[]).unwrap());
    first.process.signal(Signal::STOP);
    obstacle.batch_execute("ROLLBACK").unwrap();

    let second = andon.serve();
    let door = andon.through(&second, &token);
    door.create(&["Written while the leader is frozen"]);
    eventually("a new leader", || (door.json(&["status"])["coordinator"]["holder"] != old).then_some(()));
}

#[test]
fn a_server_whose_link_to_the_database_goes_silent_refuses_and_then_recovers() {
    let andon = Andon::on_postgres("");
    let (url, token) = (andon.variable(URL), andon.token("sponsor"));
    let address = url.rsplit_once('@').unwrap().1.split_once('/').unwrap().0;
    let relay = Relay::to(address);
    let server = andon.with(URL, &url.replace(address, &relay.address)).serve();
    let door = andon.through(&server, &token);
    door.create(&["Before"]);
    relay.set(Link::Silent);
    assert_has(&door.refused(&["list"]), "PostgreSQL");
    relay.set(Link::Sound);
    eventually("a write", || door.run(&["create", "After"]).status.success().then_some(()));
}

#[test]
fn tls_is_asked_for_in_libpqs_words() {
    let andon = Andon::on_postgres("");
    let own: String = database(&andon)
        .query_one("SELECT pg_read_file(current_setting('ssl_cert_file'))", &[])
        .unwrap()
        .get(0);
    std::fs::write(andon.folder().join("own.pem"), own).unwrap();
    certify(andon.folder(), "other", "");
    let by = |host: &str, query: &str| {
        andon.with(URL, &format!("{}?{query}", andon.variable(URL).replace("127.0.0.1", host)))
    };

    by("127.0.0.1", "sslmode=require").ok(&["list"]);
    by("127.0.0.1", "sslmode=verify-ca&sslrootcert=own.pem").ok(&["list"]);
    for (query, fault) in [
        ("sslmode=verify-full&sslrootcert=own.pem", "not valid for name"),
        ("sslmode=require&sslrootcert=other.pem", "invalid peer certificate"),
        ("sslmode=verify-full", "add ?sslrootcert=FILE"),
        ("sslmode=verify-ful", "Did you mean \"verify-full\""),
    ] {
        assert_has(&by("127.0.0.1", query).refused(&["list"]), fault);
    }
    let _server = by("localhost", "sslrootcert=own.pem&application_name=secure").serve();
    let sql = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'secure'";
    assert!(database(&andon).query_one(sql, &[]).unwrap().get::<_, bool>(0));
}
