//! The channels against stand-ins on loopback.

mod hooks;
mod routes;
mod telegram;

use andon_attention::channels::Failure;

const SECRET: &str = "AAH-s3cret_part";
const TOKEN: &str = "4242:AAH-s3cret_part";

/// What the failure tells the caller to do. Also checks that it keeps the secret.
fn verdict<T: std::fmt::Debug>(result: Result<T, Failure>) -> String {
    let failure = result.unwrap_err();
    let shown = format!("{failure} {failure:?}");
    assert!(!shown.contains("s3cret"), "{shown}");
    match failure {
        Failure::RetryAfter(period) => format!("wait {period}"),
        Failure::Transient { may_have_arrived: true, .. } => "unsure".into(),
        Failure::Transient { may_have_arrived: false, .. } => "unsent".into(),
        Failure::Dead(_) => "dead".into(),
        Failure::Gone => "gone".into(),
        Failure::Rival(_) => "rival".into(),
        Failure::Refused(_) => "refused".into(),
    }
}

/// A loopback port that refuses connections for as long as the socket is kept.
fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}
