//! Accepts connections, and sees that none holds a descriptor for ever by being slow or silent.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::Tls;

const MOST_CONNECTIONS: u64 = 4_096;
/// The descriptors that are kept for the store, the workers and the channels.
const SPARE_FILES: u64 = 512;
const LARGEST_HEAD: usize = 64 * 1024;
/// For a connection's first byte, or its TLS handshake.
const GREETING: Duration = Duration::from_secs(10);
/// For the head of the next request. It is longer than proxies keep an idle connection.
const IDLE: Duration = Duration::from_secs(75);
/// For a peer to take what is sent to it.
const STALL: Duration = Duration::from_secs(60);
/// For requests that are under way at the stop.
const FAREWELL: Duration = Duration::from_secs(5);

pub(crate) async fn accept(
    listener: TcpListener,
    mut tls: Option<Tls>,
    router: Router,
    stop: CancellationToken,
) {
    let (most, mut open) = (room_for_connections(), JoinSet::new());
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        while open.try_join_next().is_some() {}
        match accepted {
            Ok(_) if open.len() >= most => {
                tracing::warn!("{most} connections are open, so new ones are closed")
            }
            Ok((socket, peer)) => {
                let connection = Connection { peer, router: router.clone(), stop: stop.clone() };
                open.spawn(connection.greet(socket, tls.as_mut().map(Tls::acceptor)));
            }
            Err(error) => {
                tracing::warn!("can't accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    let _ = timeout(FAREWELL, async { while open.join_next().await.is_some() {} }).await;
}

/// Raises this process's limit on open files, which is often too low for a thousand streams.
fn room_for_connections() -> usize {
    let (limit, wanted) = (getrlimit(Resource::Nofile), MOST_CONNECTIONS + SPARE_FILES);
    if limit.current.is_some_and(|current| current < wanted) {
        let current = Some(limit.maximum.map_or(wanted, |most| most.min(wanted)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
    let files = getrlimit(Resource::Nofile).current.map_or(wanted, |current| current.min(wanted));
    (files - SPARE_FILES.min(files / 4)) as usize
}

struct Connection {
    peer: SocketAddr,
    router: Router,
    stop: CancellationToken,
}

impl Connection {
    async fn greet(self, socket: TcpStream, tls: Option<TlsAcceptor>) -> Option<()> {
        let _ = tune(&socket);
        match tls {
            Some(tls) => {
                let secured = self.in_time(tls.accept(socket)).await?;
                self.serve(secured).await
            }
            None => {
                self.in_time(socket.peek(&mut [0])).await?;
                self.serve(socket).await
            }
        }
    }

    async fn in_time<T>(&self, step: impl Future<Output = io::Result<T>>) -> Option<T> {
        self.stop.run_until_cancelled(timeout(GREETING, step)).await?.ok()?.ok()
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin) -> Option<()> {
        let (router, peer) = (TowerToHyperService::new(self.router), self.peer);
        let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            router.call(request)
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(IDLE)
            .max_header_size(LARGEST_HEAD)
            .max_buf_size(2 * LARGEST_HEAD);
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        if self.stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            connection.await.ok()?;
        }
        Some(())
    }
}

fn tune(socket: &TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let socket = SockRef::from(socket);
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(STALL / 2).with_interval(STALL / 6))?;
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(STALL))?;
    Ok(())
}
