//! Messages and the panel, as they are laid out from a real store on simulated time.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use andon_attention::channels::telegram::{Button, LONGEST_TEXT, utf16_len};
use andon_attention::layout::{self, Draft, Medium, Reader};
use andon_core::authority::Credential;
use andon_core::notice::{Act, Incoming, Letter, Recipient, SentMessage};
use andon_core::request::*;
use andon_core::settings::Settings;
use andon_core::{Period, Time};
use andon_store::{Clock, Location, Store, Term};
use serde_json::{Value, json};

/// The titles and asks that agents write, in English and in Portuguese.
const CARDS: [[&str; 2]; 8] = [
    ["Renew the domain", "Renovar o domínio"],
    [
        "Need: Renew the shop's domain at the registrar.\nWhy: It lapses on Friday.\n\
         How to reply: send \"renewed\"\nNext step: Reissue the certificate.",
        "Preciso: Renove o domínio da loja.\nPor quê: Expira na sexta-feira.\n\
         Como responder: envie \"renovado\"\nPróximo passo: Emitir o certificado.",
    ],
    ["Friday's post", "Artigo de sexta"],
    [
        "Need: Which cover should it use?\nWhy: t_3fa9c2d41b07 can't start without one.\n\
         How to reply: one letter\nOptions:\nA — The harbour photo\nB — The diagram",
        "Preciso: Que capa devo usar?\nPor quê: Sem ela, t_3fa9c2d41b07 não começa.\n\
         Como responder: uma letra\nOpções:\nA — A foto do porto\nB — O diagrama",
    ],
    ["Launch", "Lançamento"],
    [
        "Need: Approve the launch.\nWhy: The prices change at once.\nHow to reply: approve or reject",
        "Preciso: Aprove o lançamento.\nPor quê: Os preços mudam logo.\nComo responder: aprovo ou rejeito",
    ],
    ["Translate the menu", "Traduzir o menu"],
    ["1 — renewed\n2 — snooze 2h\n3 — not yet", "1 — renovado\n2 — adiar 2h\n3 — ainda não"],
];

struct Story {
    store: Store,
    clock: Arc<AtomicI64>,
    term: Term,
    page: String,
    _folder: tempfile::TempDir,
}

impl Story {
    async fn new(language: &str) -> Self {
        let settings = format!(
            "language = '{language}'\nwaits.escalate_to = 'ana'\ntelegram.owner_ids.sponsor = 1\n[agents.scout]"
        );
        let (folder, clock) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(1_800_000_000_000)));
        let (location, settings) =
            (Location::Sqlite(folder.path().join("db")), Settings::parse(&settings).unwrap());
        let store = Store::init(location, settings, Clock::Simulated(clock.clone())).await.unwrap();
        let term = store.elect("story").await.unwrap().unwrap();
        Self { store, clock, term, page: String::new(), _folder: folder }
    }

    async fn call<O: Operation + serde::de::DeserializeOwned>(&self, request: Value) -> O::Reply {
        self.store
            .call(&Credential::Local(None), serde_json::from_value::<O>(request).unwrap())
            .await
            .unwrap()
    }

    async fn ask(&self, board: &str, title: &str, reason: &str) -> String {
        let id = self.call::<CreateCard>(json!({"title": title, "board": board})).await.card.id;
        self.call::<Block>(json!({"id": id, "reason": reason})).await;
        id
    }

    async fn wait(&mut self, period: Period) {
        self.store.resign(self.term).await.unwrap();
        self.clock.fetch_add(period.0, Ordering::SeqCst);
        self.term = self.store.elect("story").await.unwrap().unwrap();
        self.store.pass(self.term).await.unwrap();
    }

    fn reader(&self, can_reply: bool) -> Reader {
        let (language, now) = (self.store.settings().language, Time(self.clock.load(Ordering::SeqCst)));
        Reader { language, now, can_reply, longest: if can_reply { LONGEST_TEXT } else { 2000 } }
    }

    /// Delivers a recipient's mail, and writes it on the page.
    async fn read(&mut self, heading: &str, to: &str, message_id: i64) {
        let (to, reader) = (Recipient::from(to.to_owned()), self.reader(!to.starts_with('#')));
        let letters = self.store.mail(self.term, to.clone()).await.unwrap().letters;
        let edits = letters.iter().filter_map(|(_, letter)| match letter {
            Letter::Refresh { message_id: 3, asks, footnote } => Some(layout::again(asks, footnote, &reader)),
            _ => None,
        });
        let drafts =
            layout::news(&letters, &reader).into_iter().chain(layout::waits(&letters, &reader)).chain(edits);
        for Draft { text, buttons, notices, asks, footnote } in drafts {
            let row = |row: &Vec<Button>| {
                Vec::from_iter(row.iter().map(|button| button.label.as_str())).join(" | ")
            };
            let buttons: String = buttons.iter().map(|buttons| format!("\n[ {} ]", row(buttons))).collect();
            if !text.is_empty() {
                self.page += &format!("━━━ {heading}\n{text}{buttons}\n\n");
            }
            let sent = Some(SentMessage { chat: 1, message_id, asks, footnote }).filter(|_| message_id > 0);
            self.store.delivered(self.term, to.clone(), notices, sent).await.unwrap();
        }
    }

    async fn write(&self, text: &str, reply_to: Option<i64>) {
        let (at, text) = (self.reader(true).now, text.to_owned());
        let (key, act) =
            (text.clone(), Act::Wrote { message_id: 100 + text.len() as i64, at, text, reply_to });
        self.store.receive(self.term, Incoming { key, chat: 1, from: 1, act }).await.unwrap();
    }

    async fn panel(&mut self) {
        let status = self.call::<GetStatus>(json!({"owner": "sponsor"})).await;
        let panel = layout::panel(&status, self.store.settings().zone_of("sponsor"), Medium::Chat);
        self.page += &format!("━━━ The panel\n{panel}\n\n");
    }
}

async fn a_day_on_the_phone(language: &str) -> String {
    let [domain, renew, post, cover, launch, approve, menu, reply] =
        CARDS.map(|both| both[usize::from(language != "en")]);
    let mut story = Story::new(language).await;
    story.panel().await;
    story.call::<CreateBoard>(json!({"slug": "shop", "name": "Shop"})).await;
    story.call::<Subscribe>(json!({"board": "shop", "platform": "telegram", "address": "-1"})).await;
    let first = story.ask("shop", domain, renew).await;
    story.call::<CreateCard>(json!({"title": "TLS", "board": "shop", "deps": [first]})).await;
    story.wait(Period::seconds(1)).await;
    story.read("One ask", "sponsor", 1).await;

    story.ask("default", post, cover).await;
    story.wait(Period::minutes(1)).await;
    story.ask("shop", launch, approve).await;
    story.call::<CreateCard>(json!({"title": menu, "assignee": "scout"})).await;
    story.wait(Period::hours(9)).await;
    story.read("After nine hours of downtime", "sponsor", 3).await;
    story.read("The copies", "ana", 0).await;
    let running = story.call::<CreateCard>(json!({"title": "Sitemap", "assignee": "scout"})).await.card.id;
    story.call::<Claim>(json!({"agent": "scout", "task_id": running})).await;
    story.store.cannot_poll(story.term, true, String::new()).await.unwrap();
    story.panel().await;

    story.write(reply, Some(3)).await;
    for (text, reply_to) in [("ok", Some(3)), ("2 — C", Some(3)), ("1 — ok ok", Some(3)), ("?", None)] {
        story.write(text, reply_to).await;
    }
    story.read("An incident, receipts, and the edited list", "sponsor", 0).await;
    story.read("A subscription", "#1", 0).await;
    regex::Regex::new("t_[0-9a-f]{12}").unwrap().replace_all(&story.page, "t_000000000000").into_owned()
}

#[tokio::test]
async fn messages_read_well_in_each_language() {
    for language in ["en", "pt", "pt-BR"] {
        insta::assert_snapshot!(language, a_day_on_the_phone(language).await);
    }
}

#[tokio::test]
async fn a_long_ask_keeps_its_need_options_and_way_to_reply_on_every_channel() {
    let (mut story, long) = (Story::new("en").await, "🐑 and more ".repeat(60));
    let options: String =
        ('A'..='H').map(|letter| format!("\n{letter} — Choice {letter} {}", &long[..140])).collect();
    let reason =
        format!("Need: Choose. {long}\nWhy: {}\nHow to reply: one letter\nOptions:{options}", long.repeat(3));
    for _ in 0..12 {
        story.ask("default", &long[..140], &reason).await;
    }
    story.wait(Period::seconds(1)).await;
    let letters = story.store.mail(story.term, Recipient::Person("sponsor".into())).await.unwrap().letters;
    for reader in [story.reader(true), story.reader(false)] {
        let drafts = layout::waits(&letters, &reader);
        assert!(drafts.iter().all(|draft| utf16_len(&draft.text) <= reader.longest));
        let all: String = drafts.iter().map(|draft| draft.text.as_str()).collect();
        for part in ["👉 Choose.", "H — Choice H", "How to reply: one letter"] {
            assert_eq!(all.matches(part).count(), 12, "{part} in {all}");
        }
        assert!(all.lines().filter(|line| line.starts_with("Why:")).all(|why| why.ends_with('…')));
    }
    let status = story.call::<GetStatus>(json!({"limit": layout::PANEL_ITEMS})).await;
    let panel = layout::panel(&status, &jiff::tz::TimeZone::UTC, Medium::Chat);
    assert!(
        utf16_len(&panel) <= LONGEST_TEXT && panel.contains("…and 2 more") && panel.contains("↩️"),
        "{panel}"
    );
}

#[tokio::test]
async fn a_hundred_asks_are_each_sent_in_full_once_and_after_downtime_are_one_message() {
    let mut story = Story::new("en").await;
    for number in 0..100 {
        story.ask("default", &format!("Post {number}"), CARDS[3][0]).await;
    }
    story.wait(Period::seconds(1)).await;
    story.read("At first", "sponsor", 0).await;
    assert_eq!(std::mem::take(&mut story.page).matches('👉').count(), 100);

    story.wait(Period::days(4)).await;
    for person in ["sponsor", "ana"] {
        story.read("Later", person, 0).await;
        let page = std::mem::take(&mut story.page);
        assert_eq!(page.matches("[Andon]").count(), 1, "{page}");
        assert!(
            page.contains("Post 0")
                && page.contains(&format!("…and {} more", 100 - page.matches('⏳').count())),
            "{page}"
        );
    }
    assert_eq!(story.store.due_recipients().await.unwrap().0, []);
}
