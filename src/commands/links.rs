//! Dependencies.

use andon_core::{Error, Result, request};
use clap::Args;
use serde_json::json;

use crate::args::card_or_own;
use crate::session::Session;

#[derive(Args)]
struct Ends {
    /// With --after, the card that waits [default: ANDON_CARD]. Without, the parent
    id: Option<String>,
    /// Without --after, the card that waits
    #[arg(conflicts_with = "after")]
    child: Option<String>,
    /// The cards that it waits for
    #[arg(long, value_name = "ID,ID", value_delimiter = ',')]
    after: Vec<String>,
}

impl Ends {
    /// The child and its parents.
    fn read(self) -> Result<(String, Vec<String>)> {
        match (self.id, self.child) {
            (Some(parent), Some(child)) => Ok((child, vec![parent])),
            (child, _) if !self.after.is_empty() => Ok((card_or_own(child)?, self.after)),
            _ => {
                Err(Error::invalid("a link has two ends").hint("Write CARD --after PARENT, or PARENT CHILD."))
            }
        }
    }
}

/// Make a card wait until another is done
#[derive(Args)]
#[command(after_help = "Example: andon link t_3fa9c2d41b07 --after t_81c0e6a2f5d9")]
pub struct Link {
    #[command(flatten)]
    ends: Ends,
}

impl Link {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, parents) = self.ends.read()?;
        let link = async |parent: String| {
            session.call(request::Link { id: id.clone(), depends_on: parent.clone() }).await?;
            Ok((json!({"id": id, "depends_on": parent}), format!("{id} waits for {parent}.")))
        };
        session.for_each(parents, link).await
    }
}

/// Let a card go on without another
#[derive(Args)]
#[command(after_help = "Example: andon unlink t_3fa9c2d41b07 --after t_81c0e6a2f5d9")]
pub struct Unlink {
    #[command(flatten)]
    ends: Ends,
}

impl Unlink {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (id, parents) = self.ends.read()?;
        let unlink = async |parent: String| {
            session.call(request::Unlink { id: id.clone(), depends_on: parent.clone() }).await?;
            Ok((json!({"id": id, "depends_on": parent}), format!("{id} no longer waits for {parent}.")))
        };
        session.for_each(parents, unlink).await
    }
}
