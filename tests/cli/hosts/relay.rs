//! A link on loopback that a test can spoil.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Sound,
    /// Whatever is sent closes its connection.
    Cut,
    /// Whatever is sent vanishes, and its connection stays open and silent for good.
    Silent,
    /// The next message with this text in it closes its connection.
    Loses(&'static str),
}

pub struct Relay {
    pub address: String,
    link: Arc<Mutex<Link>>,
}

impl Relay {
    pub fn to(address: &str) -> Self {
        let (listener, far) = (TcpListener::bind("127.0.0.1:0").unwrap(), address.to_owned());
        let relay =
            Self { address: listener.local_addr().unwrap().to_string(), link: Arc::new(Link::Sound.into()) };
        let link = relay.link.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(&far) else { continue };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to, link) = (from.try_clone().unwrap(), to.try_clone().unwrap(), link.clone());
                    std::thread::spawn(move || carry(from, to, &link));
                }
            }
        });
        relay
    }

    pub fn set(&self, link: Link) {
        *self.link.lock().unwrap() = link;
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, link: &Mutex<Link>) {
    let (mut buffer, mut is_silent) = ([0; 65536], false);
    let _ = to.set_nodelay(true);
    while let Ok(size @ 1..) = from.read(&mut buffer) {
        let mut link = link.lock().unwrap();
        match *link {
            Link::Cut => break,
            Link::Silent => is_silent = true,
            Link::Loses(text) if String::from_utf8_lossy(&buffer[..size]).contains(text) => {
                *link = Link::Sound;
                break;
            }
            _ => {}
        }
        drop(link);
        if !is_silent && to.write_all(&buffer[..size]).is_err() {
            break;
        }
    }
    if !is_silent {
        let _ = to.shutdown(Shutdown::Both);
    }
}
