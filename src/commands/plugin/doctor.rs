//! The rows that `hermes andon doctor` adds. They have kanban-empowered's names.

use andon_core::Result;
use andon_core::request::Finding;
use andon_core::settings::read_toml;
use andon_hermes::plugin::settings::{PluginSettings, differences};
use andon_hermes::plugin::{Config, FORERUNNER, NAME};

use super::{Boards, Plugin};
use crate::home::read_text;

/// The release of Hermes that the tests run against.
const TESTED_ON: &str = "0.19.0";
/// As `coordinator_profile`, it means that no gateway starts Andon.
const NO_PROFILE: &str = "none";

/// None, unless the command came through Hermes.
pub async fn findings() -> Vec<Finding> {
    match Plugin::inherited() {
        None => Vec::new(),
        Some(Err(error)) => vec![Finding::new("config", Err(error.to_string()))],
        Some(Ok(plugin)) => [about_hermes(&plugin), about_the_home(&plugin).await, faults(&plugin)].concat(),
    }
}

fn fact(subject: &str, value: impl ToString) -> Finding {
    Finding::new(subject, Ok(value.to_string()))
}

fn presence(is_there: bool) -> &'static str {
    if is_there { "present" } else { "missing" }
}

fn about_hermes(plugin: &Plugin) -> Vec<Finding> {
    let (facts, coordinator) = (&plugin.facts, &plugin.settings.coordinator_profile);
    let with = |is_so: &dyn Fn(&Config) -> bool| {
        Vec::from_iter(
            facts.profiles.iter().filter(|(_, config)| is_so(config)).map(|(name, _)| name.as_str()),
        )
        .join(", ")
    };
    let (enabled, lacking) = (with(&|config| config.enables(NAME)), with(&|config| !config.enables(NAME)));
    let doubled = with(&|config| config.enables(FORERUNNER));
    let profiles = match (lacking.is_empty(), doubled.is_empty()) {
        (true, true) => Ok(enabled),
        (false, _) => Err(format!("{enabled}, but not {lacking}. Run `andon hermes install ROOT` again.")),
        (_, false) => {
            Err(format!("{FORERUNNER} is enabled too in {doubled}, so reminders come twice. Disable it."))
        }
    };
    let coordinator = match facts.profiles.contains_key(coordinator) || coordinator == NO_PROFILE {
        true => Ok(coordinator.clone()),
        false => {
            Err(format!("Hermes has no profile {coordinator}, so no gateway starts Andon. Name another."))
        }
    };
    let held = match facts.has_veto {
        true => "New claims, through the veto hook. It does not cover review claims.",
        false => "New claims, through the dispatch lock, while Andon runs.",
    };
    vec![
        fact("hermes_compat", TESTED_ON),
        fact("hermes_head", facts.version.as_deref().unwrap_or("unknown")),
        fact("veto_hooks", presence(facts.has_veto)),
        fact("active_profile", &facts.profile),
        Finding::new("coordinator_profile", coordinator),
        fact("shared_state_dir", plugin.home.path.display()),
        Finding::new("profiles_with_plugin", profiles),
        fact("telegram_token", presence(facts.has_token)),
        fact("boards_hold_scope", held),
        fact(
            "hermes_workers",
            "Workers that Hermes starts can't run andon, but nothing hides the store from them.",
        ),
    ]
}

/// What can't be read is left out, since `doctor`'s own rows say why.
async fn about_the_home(plugin: &Plugin) -> Vec<Finding> {
    let chats = plugin.home.settings().map(|settings| settings.telegram.owner_ids.len());
    let path = async { plugin.open().await?.telegram_path().await }.await;
    let rows = [
        chats.ok().map(|count| fact("owner_chats", count)),
        suspended(plugin).await.ok().map(|boards| fact("boards_suspended", boards)),
        path.ok().flatten().map(|path| fact("telegram_path", path)),
    ];
    rows.into_iter().flatten().collect()
}

async fn suspended(plugin: &Plugin) -> Result<String> {
    let boards = Boards::new(plugin, &plugin.open().await?)?.mirrors().await?;
    let held = boards.iter().filter(|(_, board)| !board.is_active());
    let held = Vec::from_iter(held.map(|(slug, board)| format!("{slug} ({})", board.status)));
    Ok(if held.is_empty() { "none".to_owned() } else { held.join(", ") })
}

fn faults(plugin: &Plugin) -> Vec<Finding> {
    let own = &plugin.settings;
    let file = read_text(&plugin.home.settings_file()).and_then(|text| read_toml(&text)).unwrap_or_default();
    let hidden = differences(&file, &own.layers.over).into_iter();
    let hidden =
        hidden.map(|(key, old, new)| format!("{key} is {new} in Hermes, which hides {old} in andon.toml."));
    let disagrees = |config: &Config| {
        let theirs = PluginSettings::of(config);
        (&theirs.coordinator_profile, &theirs.shared_state_dir)
            != (&own.coordinator_profile, &own.shared_state_dir)
    };
    let others = plugin.facts.profiles.iter().filter(|(_, config)| config.enables(NAME) && disagrees(config));
    let others = others.map(|(name, _)| {
        format!("The profile {name} has another coordinator_profile or shared_state_dir. Give every profile the same.")
    });
    let conflicts = own.conflicts.iter().cloned().chain(hidden).chain(others);
    let conflicts = conflicts.map(|conflict| Finding::new("config_conflict", Err(conflict)));
    conflicts.chain(own.fault.as_ref().map(|fault| Finding::new("config", Err(fault.to_string())))).collect()
}
