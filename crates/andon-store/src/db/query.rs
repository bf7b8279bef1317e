//! A `WHERE` clause built from optional filters. Values only ever travel as parameters.

use super::{Column, Values};

#[derive(Default)]
pub(crate) struct Query {
    conditions: Vec<String>,
    pub params: Values,
}

impl Query {
    /// The rows whose column has one of the values.
    pub fn among<'a, T: Column + 'a>(column: &str, values: impl IntoIterator<Item = &'a T>) -> Self {
        let mut query = Self::default();
        query.one_of(column, values);
        query
    }

    /// Adds a parameter, and gives its `$N`.
    pub fn param<T: Column + ?Sized>(&mut self, value: &T) -> String {
        self.params.push(value.to_value().into_owned());
        format!("${}", self.params.len())
    }

    pub fn and(&mut self, condition: impl Into<String>) -> &mut Self {
        self.conditions.push(condition.into());
        self
    }

    /// Adds the condition, with the value in place of `?`, if there is a value.
    pub fn filter<T: Column + ?Sized>(&mut self, condition: &str, value: Option<&T>) -> &mut Self {
        let Some(value) = value else { return self };
        let mark = self.param(value);
        self.and(condition.replace('?', &mark))
    }

    pub fn one_of<'a, T: Column + 'a>(
        &mut self,
        column: &str,
        values: impl IntoIterator<Item = &'a T>,
    ) -> &mut Self {
        let marks: Vec<String> = values.into_iter().map(|value| self.param(value)).collect();
        self.and(if marks.is_empty() {
            "1 = 0".to_owned()
        } else {
            format!("{column} IN ({})", marks.join(", "))
        })
    }
}

impl std::fmt::Display for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.conditions.is_empty() {
            true => Ok(()),
            false => write!(f, "WHERE {}", self.conditions.join(" AND ")),
        }
    }
}
