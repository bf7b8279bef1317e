//! Bad routes. The name `telegram.test` is never looked up: every bot here is told its address.

use std::net::Ipv4Addr;
use std::sync::Arc;

use andon_attention::channels::telegram::{Bot, Discovery, Options, Path};
use andon_testkit::{Answer, Fault, Recorder, Telegram};
use rustls::pki_types::PrivateKeyDer;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use crate::{TOKEN, closed_port, verdict};

const HOST: &str = "telegram.test";
const GOOD: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);
const SPARE: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 3);
const CLOSED: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 4);

/// The mock behind TLS at `GOOD`, with a certificate for `HOST` alone.
struct Front {
    mock: Telegram,
    port: u16,
    pem: String,
    tls: tokio_rustls::TlsAcceptor,
}

impl Front {
    async fn start() -> Self {
        let made = rcgen::generate_simple_self_signed([HOST.to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        // Starting a client installs Andon's choice of cryptography.
        drop(andon_client::web_client());
        let provider = rustls::crypto::CryptoProvider::get_default().unwrap().clone();
        let config = rustls::ServerConfig::builder_with_provider(provider);
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
        let listener = TcpListener::bind((GOOD, 0)).await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let front =
            Self { mock: Telegram::start(), port, pem: made.cert.pem(), tls: Arc::new(config).into() };
        front.serve(listener);
        front
    }

    async fn listen(&self, address: Ipv4Addr) -> TcpListener {
        TcpListener::bind((address, self.port)).await.unwrap()
    }

    fn serve(&self, listener: TcpListener) -> JoinHandle<()> {
        let (tls, mock) = (self.tls.clone(), self.mock.address());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let handshake = tls.accept(stream);
                tokio::spawn(async move {
                    let mut outer = handshake.await?;
                    tokio::io::copy_bidirectional(&mut outer, &mut TcpStream::connect(mock).await?).await
                });
            }
        })
    }

    fn options(&self, host_address: Ipv4Addr, fallback_ips: &[Ipv4Addr]) -> Options {
        Options {
            api_url: Some(format!("https://{HOST}:{}", self.port)),
            host_address: Some(host_address),
            fallback_ips: fallback_ips.into(),
            extra_roots: Some(self.pem.clone().into()),
            ..Options::default()
        }
    }
}

fn bot(options: Options) -> Bot {
    Bot::new(TOKEN, options).unwrap()
}

async fn path_taken(bot: &Bot) -> Path {
    bot.get_me().await.unwrap();
    bot.path().unwrap()
}

fn discovery(host: &str, resolver: &Recorder) -> Option<Discovery> {
    Some(Discovery { host: host.to_owned(), endpoints: vec![resolver.url("/resolve")] })
}

#[tokio::test]
async fn a_fallback_address_is_used_and_then_kept() {
    let front = Front::start().await;
    let bot = bot(front.options(SPARE, &[CLOSED, GOOD]));
    assert_eq!(path_taken(&bot).await, Path::Address(GOOD));
    front.serve(front.listen(SPARE).await);
    assert_eq!(path_taken(&bot).await, Path::Address(GOOD));
    assert_eq!(front.mock.calls("getMe").len(), 2);
}

#[tokio::test]
async fn a_stored_path_goes_first_and_gives_way_when_it_fails() {
    let front = Front::start().await;
    let spare = front.serve(front.listen(SPARE).await);
    let options = front.options(GOOD, &[SPARE]);
    assert_eq!(path_taken(&bot(options.clone())).await, Path::Host);

    let last_path = Some(Path::Address(SPARE).to_string().parse().unwrap());
    let seeded = bot(Options { last_path, ..options });
    assert_eq!(path_taken(&seeded).await, Path::Address(SPARE));
    spare.abort();
    spare.await.unwrap_err();
    assert_eq!(path_taken(&seeded).await, Path::Host);
}

#[tokio::test]
async fn a_stalled_handshake_counts_as_not_connecting() {
    let front = Front::start().await;
    let _silent = front.listen(SPARE).await;
    assert_eq!(path_taken(&bot(front.options(SPARE, &[GOOD]))).await, Path::Address(GOOD));
}

#[tokio::test]
async fn a_request_that_may_have_arrived_takes_no_second_path() {
    let front = Front::start().await;
    front.serve(front.listen(SPARE).await);
    let bot = bot(front.options(GOOD, &[SPARE]));
    front.mock.fail("sendMessage", Fault::dropped().late());
    assert_eq!(verdict(bot.send(1, "Ship?", &[]).await), "unsure");
    assert_eq!(front.mock.messages().len(), 1);
    assert_eq!(path_taken(&bot).await, Path::Address(SPARE));
}

#[tokio::test]
async fn a_fallback_address_must_prove_the_host_name() {
    let front = Front::start().await;
    let options = front.options(CLOSED, &[GOOD]);
    let other_name =
        Options { api_url: Some(format!("https://other.test:{}", front.port)), ..options.clone() };
    assert_eq!(verdict(bot(other_name).get_me().await), "unsent");
    assert_eq!(verdict(bot(Options { extra_roots: None, ..options }).get_me().await), "unsent");
    assert!(front.mock.calls("getMe").is_empty());
}

#[tokio::test]
async fn addresses_are_discovered_only_for_the_one_host_and_only_at_need() {
    let (front, resolver) = (Front::start().await, Recorder::start());
    let records = json!([{"type": 5, "data": "alias.test."}, {"type": 1, "data": GOOD}]);
    resolver.answer(Answer::status(200).body(json!({"Answer": records})));
    let with =
        |host, address| bot(Options { discovery: discovery(host, &resolver), ..front.options(address, &[]) });

    assert_eq!(path_taken(&with(HOST, GOOD)).await, Path::Host);
    assert_eq!(verdict(with("other.test", CLOSED).get_me().await), "unsent");
    assert!(resolver.received().is_empty());

    assert_eq!(path_taken(&with(HOST, CLOSED)).await, Path::Address(GOOD));
    assert_eq!(resolver.received()[0].target, "/resolve?name=telegram.test&type=A");

    // The resolver now answers nonsense, and is not asked again at once.
    let lost = with(HOST, CLOSED);
    assert_eq!(verdict(lost.get_me().await), "unsent");
    assert_eq!(verdict(lost.get_me().await), "unsent");
    assert_eq!(resolver.received().len(), 2);
}

#[tokio::test]
async fn a_proxy_is_the_only_route_except_to_loopback() {
    let (front, proxy) = (Front::start().await, Recorder::start());
    let options = Options { proxy: Some(proxy.url("")), ..front.options(GOOD, &[GOOD]) };
    proxy.answer(Answer::status(502));
    assert_eq!(verdict(bot(options.clone()).get_me().await), "unsent");
    assert_eq!(proxy.received()[0].target, format!("{HOST}:{}", front.port));

    let (_socket, url) = closed_port();
    for scheme in ["http", "socks5h"] {
        let proxy = Some(url.replace("http://", &format!("{scheme}://ana:s3cret@")));
        assert_eq!(verdict(bot(Options { proxy, ..options.clone() }).get_me().await), "unsent");
    }
    assert!(front.mock.calls("getMe").is_empty());

    proxy.answer(Answer::status(200).body(json!({"ok": true, "result": {"id": 1, "username": "bot"}})));
    let plain = Options { api_url: Some(format!("http://{HOST}:{}", front.port)), ..options.clone() };
    assert_eq!(path_taken(&bot(plain)).await, Path::Proxy);
    assert_eq!(path_taken(&bot(Options { api_url: Some(front.mock.url()), ..options })).await, Path::Host);
    assert_eq!(proxy.received().len(), 2);
}

#[test]
fn the_proxy_comes_from_the_usual_variables() {
    let proxy = |set: &[(&str, &str)]| {
        let variable =
            |name: &str| set.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        Options { api_url: Some("https://api.telegram.test".into()), ..Options::default() }
            .proxy_from(variable)
            .proxy
    };
    assert_eq!(proxy(&[("HTTPS_PROXY", " ")]), None);
    assert_eq!(proxy(&[("ALL_PROXY", "a"), ("https_proxy", "b"), ("NO_PROXY", "gram.test,")]).unwrap(), "b");
    assert_eq!(proxy(&[("ALL_PROXY", "a"), ("no_proxy", "x, .telegram.test")]), None);
    assert_eq!(proxy(&[("TELEGRAM_PROXY", "c"), ("HTTPS_PROXY", "b"), ("NO_PROXY", "*")]).unwrap(), "c");
}

#[test]
fn bad_options_are_refused_with_a_next_step() {
    let good = Options { api_url: Some(format!("https://{HOST}")), ..Options::default() };
    for options in [
        Options { api_url: Some(HOST.into()), ..good.clone() },
        Options { proxy: Some("ftp://ana:s3cret@127.0.0.1".into()), ..good.clone() },
        Options { extra_roots: Some(b"no PEM".into()), ..good },
    ] {
        let error = Bot::new(TOKEN, options).unwrap_err();
        assert!(error.hint.is_some() && !error.to_string().contains("s3cret"), "{error}");
    }
}
