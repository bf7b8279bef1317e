//! Values as a person types them: to show, and to read back.

use toml_edit::{Array, Value};

use super::table::Form;
use crate::budget::Budget;
use crate::card::BlockKind;
use crate::catalog::Language;
use crate::hours::{QuietHours, Zone};
use crate::settings::Name;
use crate::{Error, Period, Result, text};

pub(super) trait Typed {
    fn typed(&self) -> String;
}

macro_rules! as_displayed {
    ($($kind:ty),+) => {$(
        impl Typed for $kind {
            fn typed(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

as_displayed!(str, String, bool, i64, Period, Language, BlockKind, QuietHours, std::net::Ipv4Addr);

impl Typed for Name {
    fn typed(&self) -> String {
        self.0.clone()
    }
}

impl Typed for Zone {
    fn typed(&self) -> String {
        self.0.iana_name().unwrap_or("UTC").to_owned()
    }
}

impl Typed for Budget {
    fn typed(&self) -> String {
        let limits = serde_json::json!(self);
        let pairs = limits.as_object().into_iter().flatten().map(|(unit, most)| format!("{unit} = {most}"));
        pairs.collect::<Vec<_>>().join(", ")
    }
}

impl<T: Typed> Typed for Option<T> {
    fn typed(&self) -> String {
        self.as_ref().map(T::typed).unwrap_or_default()
    }
}

impl<T: Typed> Typed for Vec<T> {
    fn typed(&self) -> String {
        let items: Vec<String> = self.iter().map(T::typed).collect();
        let is_plain = |item: &String| !item.contains([',', '[', '\n']) && item.trim() == item;
        if items.iter().all(is_plain) { items.join(", ") } else { Array::from_iter(items).to_string() }
    }
}

/// The first words of a command line. Any of the others may be a secret.
pub(super) fn first(count: usize, words: &[String]) -> String {
    let shown = words.iter().take(count).map(String::as_str);
    shown.chain((words.len() > count).then_some("…")).collect::<Vec<_>>().join(" ")
}

/// A variable's name, even if someone has written its value after it.
pub(super) fn name_of(variable: &str) -> String {
    variable.split('=').next().unwrap_or_default().to_owned()
}

/// A URL's scheme and host. Its user, path and query may each hold a secret.
pub(super) fn host_of(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.rsplit('@').next().unwrap_or_default().to_owned();
    };
    // After an `@` that is not plainly the end of the user, nothing is known to be the host.
    let (authority, more) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let host = if more.contains('@') { "" } else { authority.rsplit('@').next().unwrap_or_default() };
    format!("{scheme}://{host}{}", if more.len() > 1 { "/…" } else { "" })
}

/// The value for the file. What it means is for `Settings::parse` to judge.
pub(super) fn read(form: Form, typed: &str) -> Result<Value> {
    let refusal = |what: &str| Error::invalid(format!("\"{}\" is not {what}", text::clip(typed, 80)));
    match form {
        Form::Number => typed.parse::<i64>().map(Value::from).map_err(|_| refusal("a whole number")),
        Form::Switch => match text::fold(typed).as_str() {
            "true" | "yes" | "on" | "sim" => Ok(true.into()),
            "false" | "no" | "off" | "nao" => Ok(false.into()),
            _ => Err(refusal("true or false")),
        },
        Form::List if typed.starts_with('[') => typed.parse().map_err(|_| refusal("a list such as a, b")),
        Form::List => Ok(typed.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()),
        Form::Pairs => format!("{{ {} }}", typed.trim_matches(['{', '}', ' ']))
            .parse()
            .map_err(|_| refusal("a list of limits such as usd = 5, runs = 20")),
        Form::Text | Form::Word(_) | Form::Fixed => Ok(typed.into()),
    }
}
