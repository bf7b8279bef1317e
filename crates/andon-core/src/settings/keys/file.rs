//! Finds, sets and removes one key in the text of the settings, and leaves the rest as it was.

use toml_edit::{Document, DocumentMut, Item, Table, TableLike, Value};

use crate::{Error, Result, limits};

/// The key as the file spells it: `[people."Zoë"]` is the entry `zoe`.
fn spelling(table: &dyn TableLike, step: &str) -> Option<String> {
    let mut keys = table.iter().map(|(key, _)| key);
    keys.find(|key| *key == step || limits::name("key", key).is_ok_and(|name| name == step))
        .map(str::to_owned)
}

pub(super) fn find<'a>(root: &'a Item, steps: &[&str]) -> Option<&'a Item> {
    steps.iter().try_fold(root, |item, step| item.get(spelling(item.as_table_like()?, step)?))
}

/// The table that holds the key, made if need be.
fn holder<'a>(root: &'a mut Item, steps: &[&str]) -> Result<&'a mut dyn TableLike> {
    let table = root.as_table_like_mut().ok_or_else(|| Error::invalid("a table is written as a value"))?;
    let Some((step, rest)) = steps.split_first() else { return Ok(table) };
    let key = spelling(table, step).unwrap_or_else(|| {
        let mut new = Table::new();
        new.set_implicit(true);
        table.insert(step, Item::Table(new));
        (*step).to_owned()
    });
    holder(table.entry(&key).or_insert(Item::None), rest)
}

fn unreadable(error: toml_edit::TomlError) -> Error {
    Error::invalid(error.message())
}

pub(super) fn set(source: &str, steps: &[&str], mut value: Value) -> Result<String> {
    let mut document: DocumentMut = source.parse().map_err(unreadable)?;
    let (tables, last) = (&steps[..steps.len() - 1], steps[steps.len() - 1]);
    if !tables.is_empty() && find(document.as_item(), &steps[..1]).is_none() {
        // A new table goes after the comments that end the file, which the library would push down.
        let gap = if source.is_empty() { "" } else { "\n" };
        return Ok(format!("{}{gap}{gap}{}", source.trim_end(), set_in_new(steps, value)?));
    }
    let table = holder(document.as_item_mut(), tables)?;
    let key = spelling(table, last).unwrap_or_else(|| last.to_owned());
    match table.get_mut(&key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => {
            table.remove(&key);
            table.insert(&key, Item::Value(value));
        }
    }
    Ok(document.to_string())
}

fn set_in_new(steps: &[&str], value: Value) -> Result<String> {
    let mut document = DocumentMut::new();
    let (tables, last) = (&steps[..steps.len() - 1], steps[steps.len() - 1]);
    holder(document.as_item_mut(), tables)?.insert(last, Item::Value(value));
    Ok(document.to_string())
}

pub(super) fn remove(source: &str, steps: &[&str]) -> Result<String> {
    let document = Document::parse(source).map_err(unreadable)?;
    let root = document.as_item();
    let Some(item) = find(root, steps) else { return Ok(source.to_owned()) };
    let (tables, last) = (&steps[..steps.len() - 1], steps[steps.len() - 1]);
    // The library drops a key's comments with it, so a key with a line of its own is cut from the text.
    let has_a_line = item.is_value() && find(root, tables).is_some_and(Item::is_table);
    if let Some(span) = item.span().filter(|_| has_a_line) {
        let start = source[..span.start].rfind('\n').map_or(0, |end| end + 1);
        let rest = source[span.end..].trim_start_matches([' ', '\t']);
        return Ok(format!("{}{}", &source[..start], rest.strip_prefix('\n').unwrap_or(rest)));
    }
    let mut document = document.into_mut();
    let table = holder(document.as_item_mut(), tables)?;
    if let Some(key) = spelling(table, last) {
        table.remove(&key);
    }
    Ok(document.to_string())
}
