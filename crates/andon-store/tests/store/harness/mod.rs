//! A fresh store for each test, and the members who act on it.
//!
//! ```text
//! on_both(|world| {
//!     let id = world.owner().file(req!(CreateCard { title: "Survey", assignee: "scout" }));
//!     world.member("scout").claim(&id).done("Surveyed");
//!     assert_eq!(world.status(&id), Status::Done);
//! });
//! ```

/// A request with the given fields, each written as it would be in JSON, and defaults for the rest.
macro_rules! req {
    ($request:ident { $($field:ident $(: $value:expr)?),+ $(,)? }) => {{
        let mut request = $request::default();
        $(request.$field = serde_json::from_value(req!(@json $field $($value)?)).expect(stringify!($field));)+
        request
    }};
    (@json $field:ident $value:expr) => { serde_json::to_value(&$value).unwrap() };
    (@json $field:ident) => { serde_json::to_value(&$field).unwrap() };
}

mod actor;
mod database;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

pub use actor::{Actor, Worker};
pub use andon_core::ErrorKind::{Conflict, Damaged, Forbidden, Invalid, NotFound, Unauthenticated};
use andon_core::authority::Credential;
pub use andon_core::card::{BlockKind, Card, Status};
pub use andon_core::condition::ConditionKind;
pub use andon_core::request::*;
pub use andon_core::run::Outcome;
use andon_core::settings::Settings;
pub use andon_core::{ErrorKind, Period, Time};
use andon_store::{Clock, Store};
pub use database::{Database, Engine};
pub use serde_json::json;
use tokio::runtime::Runtime;

/// The roster of every test. The default owner is `sponsor`.
const ROSTER: &str = r#"
    [people.ana]
    [repos]
    site = "/srv/site"
    [agents]
    scout = { capabilities = ["web"], description = "Finds things out" }
    chief = { capabilities = ["dispatch"] }
    lead = { team = "eng", lead = true }
    coder = { team = "eng", capabilities = ["code"], runtime = "my-harness" }
"#;

pub const ASK: &str = "Need: Pick a colour\nWhy: The page needs one\nHow to reply: Send a letter\n\
                       Options:\nA — Red\nB — Blue";

/// Runs a test once on each database.
pub fn on_both(test: impl Fn(&World)) {
    on_both_with("", test);
}

/// The same, with more settings as dotted keys, such as `kanban.max_runs = 2`.
pub fn on_both_with(settings: &str, test: impl Fn(&World)) {
    on_both_databases(|database| test(&World::new(database, settings)));
}

/// Runs a test once on an empty database of each kind.
pub fn on_both_databases(test: impl Fn(Database)) {
    for engine in [Engine::Sqlite, Engine::Postgres] {
        println!("On {engine:?}:");
        test(Database::new(engine));
    }
}

pub fn runtime() -> Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// One process's view of a store.
pub struct World {
    pub store: Store,
    pub database: Arc<Database>,
    clock: Arc<AtomicI64>,
    runtime: Runtime,
}

impl World {
    pub fn new(database: Database, settings: &str) -> Self {
        Self::with_roster(database, &format!("{settings}\n{ROSTER}"))
    }

    /// With a roster of the test's own in place of the usual one.
    pub fn with_roster(database: Database, settings: &str) -> Self {
        let settings = Settings::parse(settings).unwrap();
        Self::open(Arc::new(database), settings, Arc::new(AtomicI64::new(1_800_000_000_000)))
    }

    /// The same store and clock through connections of its own, as another process has them.
    pub fn another_process(&self) -> Self {
        Self::open(self.database.clone(), (*self.store.settings()).clone(), self.clock.clone())
    }

    fn open(database: Arc<Database>, settings: Settings, clock: Arc<AtomicI64>) -> Self {
        let runtime = runtime();
        let store = Store::init(database.location.clone(), settings, Clock::Simulated(clock.clone()));
        Self { store: runtime.block_on(store).unwrap(), database, clock, runtime }
    }

    pub fn wait_for<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    pub fn now(&self) -> Time {
        Time(self.clock.load(Ordering::SeqCst))
    }

    /// Moves the clock on. Nothing acts on that until a claim or [`Self::coordinate`].
    pub fn advance(&self, period: &str) {
        self.clock.fetch_add(period.parse::<Period>().unwrap().0, Ordering::SeqCst);
    }

    /// One pass of a coordinator, which then resigns.
    pub fn coordinate(&self) {
        let term = self.wait_for(self.store.elect("test")).unwrap().expect("the lease is free");
        self.wait_for(self.store.pass(term)).unwrap();
        self.wait_for(self.store.resign(term)).unwrap();
    }

    pub fn owner(&self) -> Actor<'_> {
        Actor::new(self, Credential::Local(None))
    }

    pub fn member(&self, name: &str) -> Actor<'_> {
        Actor::new(self, Credential::Local(Some(name.to_owned())))
    }

    pub fn bearer(&self, token: &str) -> Actor<'_> {
        Actor::new(self, Credential::Token(token.to_owned()))
    }

    /// Files a card for an agent.
    pub fn card_for(&self, assignee: &str) -> String {
        self.owner().file(req!(CreateCard { title: "Survey the field", assignee }))
    }

    /// Files a card for `scout` that waits for others.
    pub fn card_after(&self, deps: &[&str]) -> String {
        self.owner().file(req!(CreateCard { title: "Follow up", assignee: "scout", deps }))
    }

    /// Files a gate for the default owner.
    pub fn gate_after(&self, deps: &[&str]) -> String {
        self.owner().file(req!(CreateCard { title: "Go ahead?", gate: true, deps }))
    }

    /// Files a card for `scout`, whose run then asks [`ASK`].
    pub fn asking_card(&self) -> String {
        let id = self.card_for("scout");
        self.member("scout").claim(&id).ask(ASK);
        id
    }

    pub fn show(&self, id: &str) -> CardDetail {
        self.owner().ok(req!(ShowCard { id }))
    }

    pub fn card(&self, id: &str) -> Card {
        self.show(id).card
    }

    pub fn status(&self, id: &str) -> Status {
        self.card(id).status
    }

    pub fn event_kinds(&self, id: &str) -> Vec<String> {
        self.show(id).events.into_iter().map(|event| event.kind).collect()
    }

    pub fn explain(&self, id: &str) -> Explanation {
        self.owner().ok(req!(Explain { id }))
    }

    /// The kinds of a card's conditions, leaving out that no coordinator is running.
    pub fn reasons(&self, id: &str) -> Vec<ConditionKind> {
        let kinds = self.explain(id).conditions.into_iter().map(|condition| condition.kind);
        kinds.filter(|kind| *kind != ConditionKind::NoCoordinator).collect()
    }
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Starts `count` threads together, and gives what each returned.
pub fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&std::sync::Barrier::new(count), &work);
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..count).map(|number| {
            scope.spawn(move || {
                start.wait();
                work(number)
            })
        }));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
