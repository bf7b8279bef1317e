//! Watching boards that the real Hermes goes on changing, through `tests/hermes/live.py`.

mod reading;
mod suspension;
mod take_over;
mod writing;

use serde_json::Value;

use crate::harness::{Andon, column, eventually};
pub use crate::import::Hermes;

impl Hermes {
    /// The value of a Python expression, which may use the helpers in `live.py`.
    pub fn eval(&self, expression: &str) -> Value {
        self.eval_on("default", expression)
    }

    pub fn eval_on(&self, board: &str, expression: &str) -> Value {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hermes/live.py");
        serde_json::from_str(&self.run("python", &[script, expression, board])).unwrap()
    }

    /// The id that an expression gives.
    pub fn card(&self, expression: &str) -> String {
        self.eval(expression).as_str().unwrap().to_owned()
    }

    pub fn state(&self, id: &str) -> Value {
        self.eval(&format!("state('{id}')"))
    }

    /// Attaches this home to a board that finds Hermes' Python by the `hermes` on its PATH.
    pub fn attached_to(&self, andon: &Andon) -> Andon {
        let path =
            format!("{}/bin:{}", std::env::var("ANDON_TEST_HERMES").unwrap(), std::env::var("PATH").unwrap());
        let andon = andon.with("PATH", &path);
        assert_eq!(andon.json(&["hermes", "attach", &self.home])["warnings"], serde_json::json!([]));
        andon
    }
}

/// Waits until the card has been mirrored, with this condition first.
#[track_caller]
pub fn wait_for_condition(andon: &Andon, id: &str, kind: &str) -> Value {
    eventually(&format!("{id} to be held by {kind}"), || {
        let explained: Value = serde_json::from_slice(&andon.run(&["explain", id, "--json"]).stdout).ok()?;
        Some(explained["conditions"][0].clone()).filter(|condition| condition["kind"] == kind)
    })
}

/// Waits until nothing is left to write back for the card.
#[track_caller]
pub fn wait_until_written(andon: &Andon, id: &str) -> Value {
    andon.wait_until(id, |shown| shown["card"]["mirror"]["pending"][0].is_null())
}

fn incidents(andon: &Andon) -> Vec<String> {
    column(&andon.json(&["status"])["incidents"], "message")
}
