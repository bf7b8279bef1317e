//! The briefing that a worker gets: everything about its card, as Markdown.
//!
//! What others wrote is quoted line by line, so that it can't pass for a heading or a label of ours.

use std::fmt::{self, Display, Formatter};

use crate::ask::{Ask, TEMPLATE};
use crate::card::{Card, Contract};
use crate::history::{Attachment, Comment, Origin};
use crate::member::Member;
use crate::run::{Purpose, Run};

/// How many comments by agents a briefing holds, newest last. What people wrote is never left out.
const AGENT_COMMENTS: usize = 50;

const SPEC: &str = r#"{"title": "...", "body": "...", "assignee": "..."}"#;
const GRAPH: &str =
    r#"{"cards": [{"id": "a", "title": "...", "body": "...", "assignee": "...", "after": []}]}"#;

pub struct Context<'a> {
    pub card: &'a Card,
    /// The path or URL of the card's repo.
    pub repo: Option<&'a str>,
    pub purpose: Purpose,
    /// For a planner, the agents that it can give cards to.
    pub agents: Vec<Member>,
    pub hand_offs: Vec<HandOff>,
    pub runs: Vec<Run>,
    pub asks: Vec<Ask>,
    pub comments: Vec<Comment>,
    pub attachments: Vec<Attachment>,
}

/// What a parent leaves for its children.
pub struct HandOff {
    pub parent: Card,
    pub run: Option<Run>,
    pub attachments: Vec<Attachment>,
}

impl Display for Context<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.heading(f)?;
        self.card.contract.iter().try_for_each(|contract| write_contract(f, contract))?;
        section(f, "From the cards before this one", &self.hand_offs, write_hand_off)?;
        section(
            f,
            "Earlier attempts",
            self.runs.iter().filter(|run| run.finished_at.is_some()),
            write_attempt,
        )?;
        section(
            f,
            "Questions and answers",
            self.asks.iter().filter(|ask| ask.answer.is_some()),
            write_answer,
        )?;
        self.comments(f)?;
        section(f, "Attachments", &self.attachments, write_attachment)?;
        section(f, "Agents", &self.agents, write_agent)?;
        self.protocol(f)
    }
}

impl Context<'_> {
    fn heading(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let card = self.card;
        writeln!(f, "# {}: {}\n", card.id, crate::text::one_line(&card.title))?;
        let skills = Some(card.skills.join(", ")).filter(|skills| !skills.is_empty());
        let outputs = Some(card.outputs.join(", ")).filter(|outputs| !outputs.is_empty());
        let facts = [
            ("Board", Some(card.board_slug.as_str())),
            ("Assignee", card.assignee.as_deref()),
            ("Owner", Some(card.owner.as_str())),
            ("Created by", card.created_by.as_deref()),
            ("Tenant", card.tenant.as_deref()),
            ("Project", card.project_slug.as_deref()),
            ("Feature", card.feature_slug.as_deref()),
            ("Work", card.work_type.map(|work| work.as_str())),
            ("Repo", card.repo.as_deref()),
            ("Repo location", self.repo),
            ("Branch", card.branch.as_deref()),
            ("Skills", skills.as_deref()),
            ("Model", card.model.as_deref()),
            ("Files that must be in the workspace when you finish", outputs.as_deref()),
            ("Check that must pass there", card.check.as_deref()),
            ("Goal", card.goal.then_some("keep going until the objective is met")),
            (
                "Ship now",
                card.ship_now.then_some("yes, a person allows merging and deploying; gates still hold"),
            ),
        ];
        for (label, value) in facts {
            value.iter().try_for_each(|value| writeln!(f, "- {label}: {}", crate::text::one_line(value)))?;
        }
        section(f, "The work", &card.body, |f, body| quote(f, body))
    }

    fn comments(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let by_others = self.comments.iter().filter(|comment| comment.origin != Origin::Person).count();
        let left_out = by_others.saturating_sub(AGENT_COMMENTS);
        let mut seen = 0;
        let shown = self.comments.iter().filter(|comment| {
            seen += usize::from(comment.origin != Origin::Person);
            comment.origin == Origin::Person || seen > left_out
        });
        section(f, "Comments", shown, |f, comment| {
            writeln!(
                f,
                "{} ({}), {}:",
                crate::text::one_line(&comment.author),
                comment.origin,
                comment.created_at
            )?;
            quote(f, &comment.body)
        })?;
        match left_out {
            0 => Ok(()),
            _ => writeln!(
                f,
                "\n{left_out} older comments by agents are left out; `andon show {}` has them.",
                self.card.id
            ),
        }
    }

    fn protocol(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let id = &self.card.id;
        writeln!(f, "\n## Closing this card\n")?;
        writeln!(f, "Before you exit, run one of these. Exiting without one counts as a failure.\n")?;
        match self.purpose {
            Purpose::Work => writeln!(f, "- `andon finish {id} --done \"<what you did>\"`")?,
            Purpose::Review => {
                writeln!(
                    f,
                    "You are this card's reviewer. Judge the last attempt above; its files are in inputs/.\n"
                )?;
                writeln!(f, "- `andon verdict {id} pass \"<why>\"`")?;
                writeln!(f, "- `andon verdict {id} fail \"<what must change>\"`")?;
            }
            Purpose::Specify => {
                writeln!(
                    f,
                    "You are to rewrite this idea as a spec that an agent can work from, not to do the work.\n"
                )?;
                writeln!(f, "- `andon plan {id} FILE`, where FILE holds {SPEC}")?;
            }
            Purpose::Decompose => {
                writeln!(f, "You are to split this card among the agents above, not to do the work.\n")?;
                writeln!(f, "- `andon plan {id} FILE`, where FILE holds {GRAPH}")?;
                writeln!(f, "- the same with {SPEC}, if one card is enough")?;
            }
        }
        writeln!(f, "- `andon block {id} \"<ask>\"`, when you need a person. Write the ask like this:\n")?;
        TEMPLATE.lines().try_for_each(|line| writeln!(f, "      {line}"))
    }
}

fn section<T>(
    f: &mut Formatter<'_>,
    title: &str,
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        if index == 0 {
            writeln!(f, "\n## {title}")?;
        }
        writeln!(f)?;
        write(f, item)?;
    }
    Ok(())
}

fn quote(f: &mut Formatter<'_>, text: &str) -> fmt::Result {
    text.lines().flat_map(|line| line.split('\r')).try_for_each(|line| writeln!(f, "> {line}"))
}

fn write_contract(f: &mut Formatter<'_>, contract: &Contract) -> fmt::Result {
    let budget = contract.budget.as_ref().and_then(|budget| serde_json::to_string(budget).ok());
    let list = |items: &[String]| Some(items.join("\n")).filter(|text| !text.is_empty());
    let parts = [
        ("Objective", contract.objective.clone()),
        ("Returns", list(&contract.returns)),
        ("Budget", budget),
        ("Scope", list(&contract.scope)),
        ("Verification", contract.verification.clone()),
    ];
    section(
        f,
        "Contract",
        parts.iter().filter_map(|(label, text)| Some((label, text.as_ref()?))),
        |f, (label, text)| {
            writeln!(f, "{label}:")?;
            quote(f, text)
        },
    )
}

fn write_hand_off(f: &mut Formatter<'_>, hand_off: &HandOff) -> fmt::Result {
    let HandOff { parent, run, attachments } = hand_off;
    writeln!(f, "{} ({}): {}", parent.id, parent.status, crate::text::one_line(&parent.title))?;
    let summary = run
        .as_ref()
        .and_then(|run| run.summary.as_ref())
        .filter(|summary| Some(*summary) != parent.result.as_ref());
    parent.result.iter().chain(summary).try_for_each(|text| quote(f, text))?;
    if let Some(metadata) = run.as_ref().and_then(|run| run.metadata.as_ref()) {
        quote(f, &serde_json::to_string(metadata).unwrap_or_default())?;
    }
    attachments.iter().try_for_each(|attachment| write_attachment(f, attachment))
}

fn write_attempt(f: &mut Formatter<'_>, run: &Run) -> fmt::Result {
    let outcome = run.outcome.map_or("unknown", |outcome| outcome.as_str());
    writeln!(f, "Run {} by {}: {outcome}", run.id, run.agent_name)?;
    run.summary.iter().chain(&run.error).try_for_each(|text| quote(f, text))
}

fn write_answer(f: &mut Formatter<'_>, ask: &Ask) -> fmt::Result {
    writeln!(f, "Asked:")?;
    quote(f, &ask.question.need)?;
    writeln!(f, "Answer from {} (person):", ask.answered_by.as_deref().unwrap_or_default())?;
    quote(f, ask.answer.as_deref().unwrap_or_default())
}

fn write_agent(f: &mut Formatter<'_>, agent: &Member) -> fmt::Result {
    let description = crate::text::one_line(agent.description.as_deref().unwrap_or("no description"));
    writeln!(f, "- {}: {description} [{}]", agent.name, agent.capabilities.join(", "))
}

fn write_attachment(f: &mut Formatter<'_>, attachment: &Attachment) -> fmt::Result {
    let Attachment { id, filename, size, .. } = attachment;
    writeln!(f, "- {filename} ({size} bytes): `andon attach-get {id}`")
}
