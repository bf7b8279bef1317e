//! A first look at Andon: the blog example, told as it happens.

mod stage;
mod story;

use std::io::IsTerminal;

use andon_client::Client;
use andon_core::ask::Ask;
use andon_core::card::Status;
use andon_core::member::Standing;
use andon_core::request::*;
use andon_core::{Error, ErrorKind, Result, pipeline};
use clap::Args;
use tokio::sync::mpsc;

use self::stage::{HERALD, PIPELINE, Stage};
use crate::render;
use crate::service::shutdown_on_signal;
use crate::session::Session;

/// See Andon at work, with no key, account or settings
///
/// Scripted agents write a blog post in a throw-away home. One crashes and recovers, one card is
/// stuck, and four gates wait for you, in the terminal and in the page. An empty line takes the
/// suggested answer. Your own board is not touched, and nothing is left behind.
#[derive(Args)]
#[command(after_help = "Example: andon demo")]
pub struct Demo {}

impl Demo {
    pub async fn run(self, session: &Session) -> Result<()> {
        if session.json {
            return Err(
                Error::invalid("the demo is for people, and prints no JSON").hint("Leave out --json.")
            );
        }
        let stop = shutdown_on_signal()?.drain;
        let mut stage = Stage::set().await?;
        let played = stop.run_until_cancelled(play(&mut stage)).await;
        stage.strike().await?;
        played.transpose()?;
        render::print("\nThe demo's board is gone. Make your own with `andon init`.")
    }
}

async fn play(stage: &mut Stage) -> Result<()> {
    let link = stage.link().await?;
    story::opening(&link, &stage.home.path)?;
    let client = &stage.client;
    let after = client.call(ListEvents::default()).await?.next;
    let last = file_cards(client).await?;
    let mut telling = Telling { client, after, typed: Some(typed_lines()), asked: None, stuck: Vec::new() };
    loop {
        // Read before the events, so that nothing is asked or ended before what led to it is told.
        let status = client.call(GetStatus::default()).await?;
        let last = client.call(ShowCard { id: last.clone() }).await?.card;
        telling.catch_up().await?;
        if !last.status.is_open() {
            return telling.end(last.status).await;
        }
        if !status.coordinator.present {
            return Err(Error::unavailable("the demo's server has stopped").hint("Run `andon demo` again."));
        }
        telling.call_for(&status.needs_you).await?;
        telling.listen().await?;
    }
}

/// Gives the id of the pipeline's last card.
async fn file_cards(client: &Client) -> Result<String> {
    let pause = EditMember { name: HERALD.into(), status: Some(Standing::Paused), ..Default::default() };
    client.call(pause).await?;
    let title = "Tell the newsletter that a post is coming".into();
    client.call(CreateCard { title, assignee: Some(HERALD.into()), ..Default::default() }).await?;
    let post = pipeline::read(PIPELINE, [("topic".into(), "human gates".into())].into(), true)?;
    let last = client.call(post).await?.cards.remove("publish");
    last.ok_or_else(|| Error::internal("the demo's pipeline publishes nothing"))
}

/// On a thread of its own, since a read that never ends would keep the runtime from stopping.
fn typed_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
    });
    lines
}

struct Telling<'a> {
    client: &'a Client,
    /// The last event that has been told.
    after: i64,
    /// None once standard input has ended.
    typed: Option<mpsc::Receiver<String>>,
    /// The question on the screen.
    asked: Option<Ask>,
    /// The cards that have been shown as stuck.
    stuck: Vec<String>,
}

impl Telling<'_> {
    async fn catch_up(&mut self) -> Result<()> {
        let page = self.client.call(ListEvents { after: Some(self.after), ..Default::default() }).await?;
        self.after = page.next;
        for event in page.events {
            let Some(id) = event.card_id.clone() else { continue };
            // The card may have been deleted in the page.
            let Ok(shown) = self.client.call(ShowCard { id }).await else { continue };
            let is_over =
                |ask: &mut Ask| ask.card_id == shown.card.id && shown.card.status != Status::Blocked;
            if self.asked.take_if(is_over).is_some() {
                story::aside("(answered in the page)")?;
            }
            story::event(&event, &shown.card)?;
        }
        Ok(())
    }

    async fn call_for(&mut self, needs_you: &[StuckCard]) -> Result<()> {
        for stuck in needs_you.iter().filter(|stuck| stuck.ask.is_none()) {
            if !self.stuck.contains(&stuck.card.id) {
                self.stuck.push(stuck.card.id.clone());
                story::stuck(stuck)?;
            }
        }
        let first = needs_you.iter().find_map(|stuck| Some((stuck, stuck.ask.as_ref()?)));
        if let Some((stuck, ask)) = first.filter(|(_, ask)| self.asked.as_ref() != Some(ask)) {
            story::question(stuck, ask, &self.writing_before(&ask.card_id).await?)?;
            self.asked = Some(ask.clone());
            self.prompt(ask)?;
        }
        Ok(())
    }

    /// What the gate's parents made, so that nobody approves it unread.
    async fn writing_before(&self, gate: &str) -> Result<String> {
        let mut text = String::new();
        for parent in self.client.call(ShowCard { id: gate.to_owned() }).await?.depends_on {
            let files = self.client.call(ListAttachments { id: parent.id }).await?.attachments;
            let Some(file) = files.last() else { continue };
            if !file.filename.ends_with(".md") {
                text += &format!("{} is in the page.\n", file.filename);
            } else {
                let fetched = self.client.call(GetAttachment { attachment_id: file.id }).await?;
                text += &String::from_utf8_lossy(&fetched.content_base64.0);
            }
        }
        Ok(text)
    }

    fn prompt(&self, ask: &Ask) -> Result<()> {
        match self.typed {
            Some(_) => story::prompt(suggestion(ask)),
            None => story::aside("There is no keyboard here, so answer in the page."),
        }
    }

    /// Waits for an event or, while a question is open, for a line.
    async fn listen(&mut self) -> Result<()> {
        let news =
            self.client.call(ListEvents { after: Some(self.after), wait: Some(5.0), ..Default::default() });
        let (Some(ask), Some(typed)) = (self.asked.clone(), &mut self.typed) else {
            return news.await.map(drop);
        };
        match tokio::select! { news = news => return news.map(drop), line = typed.recv() => line } {
            Some(line) => self.answer(&ask, line.trim()).await,
            None => {
                self.typed = None;
                render::print("")?;
                self.prompt(&ask)
            }
        }
    }

    async fn answer(&mut self, ask: &Ask, line: &str) -> Result<()> {
        let text = if line.is_empty() { suggestion(ask) } else { line };
        render::print(if std::io::stdin().is_terminal() { "" } else { text })?;
        let answer = Answer {
            note: None,
            id: ask.card_id.clone(),
            text: text.to_owned(),
            revision: Some(ask.revision),
        };
        match self.client.call(answer).await {
            Ok(Answered { resolved: true, .. }) => {
                self.asked = None;
                return Ok(());
            }
            Ok(Answered { message, .. }) => story::aside(&message)?,
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
            Err(error) => story::aside(&error.message)?,
        }
        self.prompt(ask)
    }

    async fn end(&mut self, last: Status) -> Result<()> {
        if last == Status::Done {
            story::ending()?;
        }
        if let Some(typed) = self.typed.as_mut().filter(|_| std::io::stdin().is_terminal()) {
            story::linger()?;
            typed.recv().await;
        }
        Ok(())
    }
}

fn suggestion(ask: &Ask) -> &str {
    ask.question.options.first().map_or("approve", |choice| &choice.letter)
}
