//! Members and their tokens.

use andon_core::Result;
use andon_core::member::{self, Standing};
use andon_core::request::{AddMember, CreateToken, EditMember, ListMembers, ListTokens, RevokeToken};
use clap::{Args, Subcommand};

use crate::render::{self, or_dash};
use crate::session::Session;

/// List and change the roster of people and agents
#[derive(Args)]
#[command(after_help = "Example: andon member add sable --team web --can code,deploy")]
pub struct Member {
    #[command(subcommand)]
    action: Option<MemberAction>,
}

#[derive(Subcommand)]
enum MemberAction {
    /// List the roster
    #[command(alias = "ls", after_help = "Example: andon member list")]
    List,
    /// Add a person, or an agent that claims its own cards
    #[command(after_help = "Example: andon member add ana --human")]
    Add {
        #[command(flatten)]
        profile: Profile,
        /// It is a person
        #[arg(long)]
        human: bool,
    },
    /// Change a member. Empty text clears a field
    #[command(after_help = "Example: andon member edit sable --can code,deploy")]
    Edit(Profile),
    /// Start no new runs for an agent
    #[command(after_help = "Example: andon member pause scout")]
    Pause {
        /// The member
        name: String,
    },
    /// Undo a pause or a retirement
    #[command(after_help = "Example: andon member resume scout")]
    Resume {
        /// The member
        name: String,
    },
    /// Take a member off the roster, which also stops its tokens
    #[command(after_help = "Example: andon member retire scout")]
    Retire {
        /// The member
        name: String,
    },
}

#[derive(Args)]
struct Profile {
    /// The member's name
    name: String,
    /// What it is good at
    #[arg(long)]
    description: Option<String>,
    /// Its team
    #[arg(long)]
    team: Option<String>,
    /// It leads its team, and may give the team's agents cards
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    lead: Option<bool>,
    /// Its capabilities, such as code, deploy, web or dispatch
    #[arg(long, visible_aliases = ["capability", "capabilities"], value_name = "NAME,NAME", value_delimiter = ',')]
    can: Option<Vec<String>>,
    /// The name by which `claim --runtime` finds its cards
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
}

impl Member {
    pub async fn run(self, session: &Session) -> Result<()> {
        let set = |name, status| EditMember { name, status: Some(status), ..EditMember::default() };
        let reply = match self.action.unwrap_or(MemberAction::List) {
            MemberAction::List => {
                let members = session.call(ListMembers {}).await?.members;
                return session.show(&members, || roster(&members));
            }
            MemberAction::Add { profile: Profile { name, description, team, lead, can, runtime }, human } => {
                let (lead, capabilities) = (lead.unwrap_or(false), can.unwrap_or_default());
                session
                    .call(AddMember { name, human, description, team, lead, capabilities, runtime })
                    .await?
            }
            MemberAction::Edit(Profile { name, description, team, lead, can, runtime }) => {
                session
                    .call(EditMember {
                        name,
                        description,
                        team,
                        lead,
                        capabilities: can,
                        runtime,
                        status: None,
                    })
                    .await?
            }
            MemberAction::Pause { name } => session.call(set(name, Standing::Paused)).await?,
            MemberAction::Resume { name } => session.call(set(name, Standing::Active)).await?,
            MemberAction::Retire { name } => session.call(set(name, Standing::Retired)).await?,
        };
        session.show(&reply.member, || roster(std::slice::from_ref(&reply.member)))
    }
}

fn roster(members: &[member::Member]) -> String {
    let row = |member: &member::Member| {
        let runtime = if member.human { "person".to_owned() } else { or_dash(member.runtime.as_ref()) };
        let team = format!("{}{}", or_dash(member.team.as_ref()), if member.lead { " (lead)" } else { "" });
        let description = member.description.clone().unwrap_or_default();
        [
            member.name.clone(),
            runtime,
            member.status.to_string(),
            team,
            member.capabilities.join(", "),
            description,
        ]
    };
    render::table(
        ["NAME", "RUNTIME", "STATUS", "TEAM", "CAN", "DESCRIPTION"],
        members.iter().map(row),
        "Nobody.",
    )
}

/// Mint, list and revoke the tokens with which members reach a server
#[derive(Args)]
#[command(after_help = "Example: andon token create sable --label laptop")]
pub struct Token {
    #[command(subcommand)]
    action: Option<TokenAction>,
}

#[derive(Subcommand)]
enum TokenAction {
    /// List the tokens, without their secrets
    #[command(alias = "ls", after_help = "Example: andon token list")]
    List,
    /// Mint a token for a member. It is shown once
    #[command(after_help = "Example: andon token create sable --label laptop")]
    Create {
        /// The member
        name: String,
        /// Where it will be used
        #[arg(long)]
        label: Option<String>,
    },
    /// Revoke a token at once
    #[command(after_help = "Example: andon token revoke 1")]
    Revoke {
        /// Its id in `token list`
        id: i64,
    },
}

impl Token {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self.action.unwrap_or(TokenAction::List) {
            TokenAction::List => {
                let tokens = session.call(ListTokens {}).await?.tokens;
                session.show(&tokens, || token_table(&tokens))
            }
            TokenAction::Create { name, label } => {
                let new = session.call(CreateToken { name, label }).await?;
                render::note(&format!(
                    "This is token {}. Put it in ANDON_TOKEN now: it won't be shown again.",
                    new.id
                ));
                session.show(&new, || new.token.clone())
            }
            TokenAction::Revoke { id } => {
                let reply = session.call(RevokeToken { token_id: id }).await?;
                session.show(&reply, || format!("Token {id} is revoked."))
            }
        }
    }
}

fn token_table(tokens: &[member::Token]) -> String {
    let row = |token: &member::Token| {
        let [created, seen, revoked] = [Some(token.created_at), token.last_seen_at, token.revoked_at]
            .map(|at| or_dash(at.map(render::local)));
        [
            token.id.to_string(),
            token.agent_name.clone(),
            or_dash(token.label.as_ref()),
            created,
            seen,
            revoked,
        ]
    };
    render::table(
        ["ID", "MEMBER", "LABEL", "CREATED", "LAST SEEN", "REVOKED"],
        tokens.iter().map(row),
        "No tokens.",
    )
}
