//! What a statement may change, as far as its first words tell.

/// Deleting from these deletes from other tables too.
const CASCADING: [&str; 4] = ["boards", "cards", "messages", "routines"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reach<'a> {
    Nothing,
    Table(&'a str),
    /// Such as a savepoint, a rollback or a cascade.
    Unknown,
}

impl<'a> Reach<'a> {
    pub fn of(sql: &'a str) -> Self {
        let writes = || ["INSERT", "UPDATE", "DELETE"].iter().any(|verb| sql.contains(verb));
        if sql.starts_with("SELECT") || (sql.starts_with("WITH") && !writes()) {
            return Self::Nothing;
        }
        let table_after = |verb: &str| sql.strip_prefix(verb)?.split_whitespace().next();
        let deleted_from = || table_after("DELETE FROM ").filter(|table| !CASCADING.contains(table));
        let inserted_into = table_after("INSERT INTO ").or_else(|| table_after("INSERT OR REPLACE INTO "));
        let table = inserted_into.or_else(|| table_after("UPDATE ")).or_else(deleted_from);
        table.filter(|table| !table.starts_with('"')).map_or(Self::Unknown, Self::Table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_that_others_are_deleted_with_is_listed() {
        let cascades = crate::migrations::MIGRATIONS.iter().flat_map(|sql| sql.lines());
        let cascades = Vec::from_iter(cascades.filter(|line| line.contains("ON DELETE")));
        assert!(cascades.len() > 10);
        for line in cascades {
            let table = line.split_once("REFERENCES ").unwrap().1.split(' ').next().unwrap();
            assert_eq!(Reach::of(&format!("DELETE FROM {table} WHERE 1 = 1")), Reach::Unknown, "{line}");
        }
    }
}
