//! Who is told what, and when.

mod alerts;
mod ladder;
mod mirror;
mod month;
mod outbox;
mod replies;

use andon_core::notice::{Letter, Mail, Recipient};
use andon_store::Term;

use crate::harness::*;

/// A letter that was delivered.
struct Heard {
    at: Time,
    to: String,
    letter: Letter,
}

impl Heard {
    fn wait(&self) -> Option<&StuckCard> {
        if let Letter::Wait(wait) | Letter::Reminder(wait) = &self.letter { Some(wait) } else { None }
    }
}

/// A coordinator with a perfect courier. Like the real one it stays elected and sleeps until its next
/// deadline, so a wait for which nothing set a deadline is never heard of.
struct Desk<'a> {
    world: &'a World,
    term: Term,
    opened: Time,
    last_pass: Time,
    heard: Vec<Heard>,
}

impl<'a> Desk<'a> {
    fn open(world: &'a World) -> Self {
        let term = world.wait_for(world.store.elect("desk")).unwrap().expect("the lease is free");
        Self { world, term, opened: world.now(), last_pass: world.now(), heard: Vec::new() }
    }

    /// The coordinator dies, and another takes over after this long.
    fn restart_after(&mut self, downtime: &str) {
        self.world.advance(downtime);
        self.term = Self::open(self.world).term;
    }

    fn pass(&mut self) {
        // This stands for the renewals that a real one makes every few seconds.
        self.world.database.sql(&format!("UPDATE leader SET lease_until = {}", self.world.now().0 + 1));
        self.last_pass = self.world.wait_for(self.world.store.pass(self.term)).unwrap();
    }

    fn due(&self) -> Vec<Recipient> {
        self.world.wait_for(self.world.store.due_recipients()).unwrap().0
    }

    fn mail(&self, person: &str) -> Mail {
        self.world.wait_for(self.world.store.mail(self.term, person.to_owned().into())).unwrap()
    }

    fn delivered(&mut self, person: &str, mail: Mail) {
        let (world, ids) = (self.world, mail.letters.iter().map(|(id, _)| *id).collect());
        world.wait_for(world.store.delivered(self.term, person.to_owned().into(), ids, None)).unwrap();
        let heard = |(_, letter)| Heard { at: mail.now, to: person.to_owned(), letter };
        self.heard.extend(mail.letters.into_iter().map(heard));
    }

    fn run_for(&mut self, period: &str) {
        self.run_until(self.world.now() + period.parse::<Period>().unwrap());
    }

    fn run_until(&mut self, end: Time) {
        let (world, store) = (self.world, &self.world.store);
        loop {
            self.pass();
            for to in self.due().iter().map(Recipient::to_string) {
                self.delivered(&to, self.mail(&to));
            }
            let deadline = world.wait_for(store.until_next_deadline(self.last_pass)).unwrap();
            let notice = world.wait_for(store.due_recipients()).unwrap().1;
            let next = deadline.into_iter().chain(notice).min().map(|left| world.now() + left);
            if world.now() >= end && next.is_none_or(|at| at > end) {
                return;
            }
            let step = next.map_or(end, |at| at.min(end)) - world.now();
            world.advance(&format!("{}s", step.as_seconds().max(0)));
        }
    }

    fn hours(&self, person: &str, fits: impl Fn(&Heard) -> bool) -> Vec<f64> {
        let theirs = self.heard.iter().filter(|heard| heard.to == person && fits(heard));
        theirs.map(|heard| (heard.at - self.opened).as_seconds() as f64 / 3600.0).collect()
    }

    /// The hours, since the desk opened, at which a person heard of a card of theirs.
    fn told(&self, person: &str, id: &str) -> Vec<f64> {
        self.hours(person, |heard| heard.wait().is_some_and(|wait| wait.card.id == id))
    }

    fn copied(&self, person: &str) -> Vec<f64> {
        self.hours(person, |heard| matches!(heard.letter, Letter::Copy(_)))
    }

    fn texts(&self, person: &str) -> Vec<&str> {
        let theirs = self.heard.iter().filter(|heard| heard.to == person);
        theirs
            .filter_map(|heard| match &heard.letter {
                Letter::Text { text, .. } => Some(text.as_str()),
                _ => None,
            })
            .collect()
    }

    /// What the latest message about a card said.
    #[track_caller]
    fn last_about(&self, id: &str) -> &StuckCard {
        self.heard.iter().filter_map(Heard::wait).rfind(|wait| wait.card.id == id).expect("a message")
    }
}

const NEVER: [f64; 0] = [];

fn incidents(world: &World) -> Vec<String> {
    world.owner().ok(GetStatus::default()).incidents.into_iter().map(|incident| incident.cause).collect()
}
