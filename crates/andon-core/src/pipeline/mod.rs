//! A pipeline file: stages that become cards, all or none.

mod values;

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use self::values::Values;
use crate::budget::Budget;
use crate::card::{Contract, Kind, WorkType};
use crate::request::{CreateCard, GateOption, RunPipeline, Stage};
use crate::review::ReviewRule;
use crate::settings::read_toml;
use crate::{Error, ErrorKind, Period, Result, limits, text};

const MOST_STAGES: i64 = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    /// Values that `--set` need not give.
    #[serde(default)]
    defaults: BTreeMap<String, String>,
    #[serde(default)]
    stage: Vec<WrittenStage>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenStage {
    id: String,
    title: String,
    body: Option<String>,
    to: Option<String>,
    after: Names,
    gate: bool,
    options: Vec<GateOption>,
    on_reject: Names,
    outputs: Names,
    check: Option<String>,
    review: Option<ReviewRule>,
    reviewer: Option<String>,
    resources: Names,
    priority: i64,
    kind: Option<Kind>,
    #[serde(rename = "type")]
    work: Option<WorkType>,
    needs: Option<String>,
    repo: Option<String>,
    workspace: Option<String>,
    model: Option<String>,
    skills: Names,
    budget: Option<Budget>,
    max_runtime: Option<Period>,
}

/// One name, or a list of them.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name in quotes, or a list of them")]
enum Names {
    One(String),
    Many(Vec<String>),
}

impl Default for Names {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl From<Names> for Vec<String> {
    fn from(names: Names) -> Self {
        match names {
            Names::One(name) => vec![name],
            Names::Many(names) => names,
        }
    }
}

/// Reads a pipeline file, filling each `{key}` from `set`. With `must_fill` off, a missing value is no fault.
pub fn read(source: &str, set: BTreeMap<String, String>, must_fill: bool) -> Result<RunPipeline> {
    let file: File = read_toml(source)?;
    let mut values = Values::new(file.defaults, set, must_fill);
    let stages = (file.stage.into_iter().zip(key_lines(source)?))
        .map(|(written, lines)| fill(written, &mut values, lines))
        .collect::<Result<_>>()?;
    values.refuse_unused()?;
    let pipeline = RunPipeline { name: file.name, stages, ..RunPipeline::default() };
    in_order(&pipeline.stages)?;
    Ok(pipeline)
}

/// For each stage, the line of each key and, under the empty key, of its header.
fn key_lines(source: &str) -> Result<Vec<BTreeMap<String, usize>>> {
    #[derive(Deserialize)]
    struct Keys {
        #[serde(default)]
        stage: Vec<Spanned<BTreeMap<Spanned<String>, IgnoredAny>>>,
    }
    let line = |offset: usize| source[..offset].matches('\n').count() + 1;
    let stages = read_toml::<Keys>(source)?.stage.into_iter().map(|stage| {
        let keys = stage.get_ref().keys().map(|key| (key.get_ref().clone(), line(key.span().start)));
        keys.chain([(String::new(), line(stage.span().start))]).collect()
    });
    Ok(stages.collect())
}

fn fill(written: WrittenStage, values: &mut Values, lines: BTreeMap<String, usize>) -> Result<Stage> {
    let (after, on_reject) = (written.after.into(), written.on_reject.into());
    let stage = Stage { id: written.id, after, on_reject, lines, ..Stage::default() };
    let check = written.check.map(|check| values.fill_command(&check.replace("\r\n", "\n")));
    // A name that is still to be given can't be checked.
    let [to, reviewer, repo, workspace] = [written.to, written.reviewer, written.repo, written.workspace]
        .map(|name| name.filter(|name| !values.is_pending(name)));
    let mut fill = |key: &str, text: String| {
        values.fill(&text.replace("\r\n", "\n")).map_err(|error| stage.blame(key, error))
    };
    let card = CreateCard {
        title: fill("title", written.title)?,
        body: written.body.map(|text| fill("body", text)).transpose()?,
        assignee: to.map(|text| fill("to", text)).transpose()?,
        reviewer: reviewer.map(|text| fill("reviewer", text)).transpose()?,
        repo: repo.map(|text| fill("repo", text)).transpose()?,
        workspace: workspace.map(|text| fill("workspace", text)).transpose()?,
        model: written.model.map(|text| fill("model", text)).transpose()?,
        outputs: (Vec::from(written.outputs).into_iter().map(|text| fill("outputs", text)))
            .collect::<Result<_>>()?,
        options: (written.options.into_iter())
            .map(|option| Ok(GateOption { label: fill("options", option.label)?, ..option }))
            .collect::<Result<_>>()?,
        check,
        contract: written.budget.map(|budget| Contract { budget: Some(budget), ..Contract::default() }),
        max_runtime_seconds: written.max_runtime.map(Period::as_seconds),
        gate: written.gate,
        review: written.review,
        resources: written.resources.into(),
        priority: written.priority,
        kind: written.kind,
        work: written.work,
        needs: written.needs,
        skills: written.skills.into(),
        ..CreateCard::default()
    };
    limits::required("stage's title", &card.title, limits::TITLE)
        .map_err(|error| stage.blame("title", error))?;
    Ok(Stage { card, ..stage })
}

impl Stage {
    /// Says where in its file, or failing that in which stage, something is wrong with a key.
    pub fn blame(&self, key: &str, error: Error) -> Error {
        let error = error.at(format_args!("stage \"{}\"", text::clip(&self.id, 80)));
        match self.lines.get(key).or(self.lines.get("")) {
            Some(line) => error.at(format_args!("line {line}")),
            None => error,
        }
    }
}

/// The stages, each after those that it waits for. Unknown names, repeated ids and cycles are refused.
pub fn in_order(stages: &[Stage]) -> Result<Vec<&Stage>> {
    limits::within("the number of stages", Some(stages.len() as i64), 1, MOST_STAGES)?;
    for (index, stage) in stages.iter().enumerate() {
        check_names(stage, &stages[..index], stages)?;
    }
    let (mut waiting, mut ordered) = (Vec::from_iter(stages), Vec::<&Stage>::new());
    let mut placed = HashSet::new();
    while let Some(first) = waiting.first() {
        let is_free = |stage: &&Stage| stage.after.iter().all(|name| placed.contains(name));
        let Some(free) = waiting.iter().position(is_free) else {
            let ids = Vec::from_iter(waiting.iter().map(|stage| stage.id.as_str())).join(", ");
            return Err(first.blame(
                "after",
                Error::invalid(format!("there is a cycle among {ids}")).hint("Remove one `after`."),
            ));
        };
        let stage = waiting.remove(free);
        placed.insert(&stage.id);
        ordered.push(stage);
    }
    ordered
        .iter()
        .filter(|stage| !stage.on_reject.is_empty())
        .try_for_each(|stage| check_on_reject(stage, &ordered))?;
    Ok(ordered)
}

fn check_names(stage: &Stage, earlier: &[Stage], all: &[Stage]) -> Result<()> {
    limits::required("stage's id", &stage.id, limits::NAME).map_err(|error| stage.blame("id", error))?;
    if earlier.iter().any(|other| other.id == stage.id) {
        return Err(
            stage.blame("id", Error::invalid("another stage has the same id").hint("Rename one of them."))
        );
    }
    for (key, names) in [("after", &stage.after), ("on_reject", &stage.on_reject)] {
        limits::within("the number of stages named", Some(names.len() as i64), 0, MOST_STAGES)
            .map_err(|error| stage.blame(key, error))?;
        if let Some(name) = names.iter().find(|name| all.iter().all(|other| other.id != **name)) {
            let unknown = Error::unknown("stage", name, all.iter().map(|other| &other.id));
            return Err(stage.blame(key, unknown.with_kind(ErrorKind::Invalid)));
        }
    }
    Ok(())
}

fn check_on_reject(stage: &Stage, ordered: &[&Stage]) -> Result<()> {
    let mut above: HashSet<&String> = stage.after.iter().collect();
    for other in ordered.iter().rev() {
        if above.contains(&other.id) {
            above.extend(&other.after);
        }
    }
    match stage.on_reject.iter().find(|name| !stage.card.gate || !above.contains(*name)) {
        Some(name) => Err(stage.blame(
            "on_reject",
            Error::invalid(format!("rejecting this stage can't reopen \"{name}\""))
                .hint("`on_reject` belongs on a gate, and names a stage that comes before it."),
        )),
        None => Ok(()),
    }
}
