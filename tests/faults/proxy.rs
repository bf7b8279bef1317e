//! A link on loopback that can be cut and healed.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

/// Links have a thread of their own, so that busy clients don't slow each query to the database.
static WIRES: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Whole,
    /// Connections are closed, old and new.
    Cut,
    /// Nothing arrives until the link heals, and neither end is told.
    Silent,
    /// Requests arrive, and the connection closes in place of each reply.
    LosingReplies,
}

pub enum Target {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

pub struct Proxy {
    pub address: SocketAddr,
    state: watch::Sender<State>,
    connections: Arc<AtomicUsize>,
    /// Held by a fault for as long as it lasts.
    pub turn: tokio::sync::Mutex<()>,
}

impl Proxy {
    /// `target` says where each new connection goes, if anywhere.
    pub async fn start(target: impl Fn() -> Option<Target> + Send + 'static) -> Arc<Self> {
        let listener = WIRES.spawn(TcpListener::bind("127.0.0.1:0")).await.unwrap().unwrap();
        let (address, (state, seen)) = (listener.local_addr().unwrap(), watch::channel(State::Whole));
        let (mut life, connections) = (state.subscribe(), Arc::new(AtomicUsize::new(0)));
        let count = connections.clone();
        let accept = async move {
            loop {
                let (client, _) = listener.accept().await.unwrap();
                count.fetch_add(1, Ordering::Relaxed);
                if let Some(target) = target() {
                    tokio::spawn(connect(client, target, seen.clone()));
                }
            }
        };
        // It listens until the proxy is dropped.
        WIRES.spawn(async move {
            tokio::select! { () = accept => {}, _ = life.wait_for(|_| false) => {} }
        });
        Arc::new(Self { address, state, connections, turn: Default::default() })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// How many have been opened so far.
    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    pub fn set(&self, state: State) {
        self.state.send_replace(state);
    }
}

async fn connect(client: TcpStream, target: Target, state: watch::Receiver<State>) -> io::Result<()> {
    client.set_nodelay(true)?;
    match target {
        Target::Unix(path) => relay(client, UnixStream::connect(path).await?, state).await,
        Target::Tcp(address) => {
            let server = TcpStream::connect(address).await?;
            server.set_nodelay(true)?;
            relay(client, server, state).await
        }
    }
}

async fn relay(
    mut client: TcpStream,
    server: impl AsyncRead + AsyncWrite,
    state: watch::Receiver<State>,
) -> io::Result<()> {
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), tokio::io::split(server));
    let mut cut = state.clone();
    tokio::select! {
        biased;
        _ = cut.wait_for(|state| *state == State::Cut) => Ok(()),
        ended = pump(from_client, to_server, state.clone(), false) => ended,
        ended = pump(from_server, to_client, state.clone(), true) => ended,
    }
}

async fn pump(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    mut state: watch::Receiver<State>,
    is_reply: bool,
) -> io::Result<()> {
    let mut buffer = vec![0; 16 * 1024];
    loop {
        let length = from.read(&mut buffer).await?;
        let now = *state.wait_for(|state| *state != State::Silent).await.map_err(io::Error::other)?;
        if length == 0 || (is_reply && now == State::LosingReplies) {
            return Ok(());
        }
        to.write_all(&buffer[..length]).await?;
    }
}
