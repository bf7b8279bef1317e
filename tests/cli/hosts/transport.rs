//! HTTPS, proxies, and tokens that stay off the network.

use super::{ANY_PORT, certify, http};
use crate::harness::{Andon, assert_has};

#[test]
fn https_is_trusted_by_its_issuer_and_takes_up_a_renewed_certificate() {
    let andon = Andon::new("");
    let (folder, token) = (andon.folder(), andon.token("sponsor"));
    certify(folder, "server", "");
    certify(folder, "ca", "");
    let flags = |key| [&ANY_PORT[..], &["--tls-cert", "server.pem", "--tls-key", key]].concat();
    assert_has(
        &andon.refused(&[&["serve"], &flags("ca.key")[..]].concat()),
        "can't use server.pem with the key ca.key",
    );
    let server = andon.serve_with(&flags("server.key"));
    let door = andon.through(&server, &token);
    let trusting = |file| door.with("ANDON_CA_FILE", file);

    trusting("server.pem").create(&["Over HTTPS"]);
    assert_has(&door.refused(&["list"]), "set ANDON_CA_FILE");
    assert_has(&trusting("ca.pem").refused(&["list"]), "invalid peer certificate");
    certify(folder, "server", "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE");
    assert_has(&trusting("ca.pem").ok(&["list"]), "Over HTTPS");
    let by_another_name = trusting("ca.pem").with("ANDON_URL", &server.url.replace("127.0.0.1", "localhost"));
    assert_has(&by_another_name.refused(&["list"]), "not valid for name");
}

#[test]
fn neither_end_uses_plain_http_beyond_this_machine_unasked() {
    let andon = Andon::new("");
    assert_has(&andon.refused(&["serve", "--listen", "0.0.0.0:0"]), "add --allow-http");
    let flags = ["--listen", "127.0.0.1:0", "--public-url", "http://board.example"];
    assert_has(&andon.refused(&[&["serve"], &flags[..]].concat()), "in the clear");
    andon.with("ANDON_ALLOW_HTTP", "1").serve_with(&flags);

    // Nothing is sent: a client is only made.
    let client = |allow_http| {
        let transport = andon_client::Transport { allow_http, ca_file: None };
        andon_client::Client::remote_by("http://board.example", None, &transport)
            .err()
            .map(|error| error.to_string())
    };
    assert_has(&client(false).unwrap(), "set ANDON_ALLOW_HTTP=1");
    assert_eq!(client(true), None);
}

#[test]
fn a_proxy_may_keep_or_change_the_host_and_the_prefix() {
    let andon = Andon::new("server.public_url = 'https://board.example/andon'");
    let (server, token, http) = (andon.serve(), andon.token("sponsor"), http());
    let get = |path: &str, headers: &[(&str, &str)]| {
        let request = http.get(format!("{}{path}", server.url)).bearer_auth(&token);
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send().unwrap()
    };
    let (host, origin) = (("host", "board.example"), ("origin", "https://board.example"));
    for path in ["/api/board/boards", "/andon/api/board/boards", "/andon/metrics", "/andon/healthz"] {
        assert_eq!(
            [get(path, &[host, origin]).status(), get(path, &[origin]).status()],
            [200, 200],
            "{path}"
        );
    }
    assert_eq!(get("/andon?a=b", &[host]).headers()["location"], "/andon/?a=b");
    assert_eq!(get("/andonapi/board/boards", &[host]).status(), 404);
    assert_eq!(get("/andon/api/board/boards", &[("host", "other.example")]).status(), 403);
    assert_eq!(get("/andon/api/board/boards", &[host, ("origin", "https://other.example")]).status(), 403);
    andon
        .through(&server, &token)
        .with("ANDON_URL", &format!("{}/andon", server.url))
        .create(&["By the prefix"]);
}
