//! What callers can take of a server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::http;
use crate::harness::{Andon, PATIENCE, Server, eventually};

fn open(server: &Server, request: &str) -> TcpStream {
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.write_all(request.as_bytes()).unwrap();
    socket
}

fn status(socket: &TcpStream) -> u16 {
    BufReader::new(socket).lines().next().unwrap().unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn streams_are_allowed_up_to_the_limit_and_a_silent_connection_is_closed() {
    let andon = Andon::new("");
    let (server, token) = (andon.serve(), andon.token("sponsor"));
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.current.max(Some(4_096)), ..files }).unwrap();
    let mut silent = open(&server, "");
    let stream = || {
        let socket = open(
            &server,
            &format!("GET /api/board/events HTTP/1.1\r\nAuthorization: Bearer {token}\r\n\r\n"),
        );
        (status(&socket), socket)
    };
    let mut streams = Vec::from_iter((0..2_000).map(|_| stream()));
    assert!(streams.iter().all(|(status, _)| *status == 200));
    assert_eq!(stream().0, 503);
    andon.through(&server, &token).ok(&["list"]);
    streams.pop();
    eventually("a place to be free again", || (stream().0 == 200).then_some(()));
    drop(streams);
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_flood_of_wrong_tokens_is_turned_away_and_locks_nobody_out() {
    let andon = Andon::new("");
    let (server, http) = (andon.serve(), http());
    let ask = |token: &str| {
        http.get(format!("{}/api/board/boards", server.url)).bearer_auth(token).send().unwrap().status()
    };
    assert!((0..30).all(|_| ask("revoked") == 401), "one token again and again is one guess");
    assert!((0..50).any(|guess| ask(&format!("guess-{guess}")) == 429));
    assert_eq!(ask(&andon.token("sponsor")), 200);
}

#[test]
fn wrong_sign_in_links_count_toward_the_same_limit_and_visits_do_not() {
    let (andon, http) = (Andon::new(""), http());
    let server = andon.serve();
    let visit = |path: String| http.get(format!("{}{path}", server.url)).send().unwrap().status();
    assert!((0..30).all(|page| visit(format!("/cards/{page}")) == 401));
    assert!((0..50).any(|guess| visit(format!("/sign-in?code={guess}")) == 429));
}

#[test]
fn large_bodies_share_a_fixed_memory_and_a_strangers_is_not_read() {
    let andon = Andon::new("");
    let (server, token) = (andon.serve(), andon.token("sponsor"));
    let post = |token: &str, path: &str| {
        let head = format!("Authorization: Bearer {token}\r\nContent-Length: 48000000");
        open(&server, &format!("POST /api/board{path} HTTP/1.1\r\n{head}\r\n\r\n"))
    };
    assert_eq!(status(&post("wrong", "/cards")), 401);

    let most_of_it = vec![b' '; 47_000_000];
    let uploads = [0; 6].map(|_| {
        let mut socket = post(&token, "/import");
        (socket.write_all(&most_of_it).is_ok(), socket)
    });
    assert_eq!(uploads.iter().filter(|(is_taken, _)| *is_taken).count(), 4);
    andon.through(&server, &token).create(&["A small request still fits"]);
}
