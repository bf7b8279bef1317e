//! Signing in to the page.

use andon_core::request::{Invitation, Invite};
use andon_core::{Error, Result};
use clap::Args;
use serde_json::{Value, json};

use crate::session::Session;

/// Print a link that signs a person in to the page
#[derive(Args)]
#[command(after_help = "The link works once, within ten minutes.\n\nExample: andon open")]
pub struct Open {
    /// The person [default: you]
    name: Option<String>,
}

impl Open {
    pub async fn run(self, session: &Session) -> Result<()> {
        let link = SignInLink::new(session.call(Invite { name: self.name }).await?)?;
        session.show(&link.json(), || link.sentence())
    }
}

pub struct SignInLink {
    pub url: String,
    invitation: Invitation,
}

impl SignInLink {
    pub fn new(invitation: Invitation) -> Result<Self> {
        let page = invitation.page.as_deref().ok_or_else(|| {
            Error::conflict("no server has served the page yet").hint("Start one with `andon serve`.")
        })?;
        Ok(Self { url: andon_server::sign_in_link(page, &invitation.code), invitation })
    }

    pub fn sentence(&self) -> String {
        format!("To sign in as {}, open this within ten minutes:\n{}", self.invitation.person, self.url)
    }

    fn json(&self) -> Value {
        let Invitation { person, code, expires_at, .. } = &self.invitation;
        json!({"url": self.url, "code": code, "person": person, "expires_at": expires_at})
    }
}
