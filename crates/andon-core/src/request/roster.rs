//! Operations on members and their tokens.

use crate::member::{Member, Standing, Token};

requests! {
    /// List the roster.
    pub struct ListMembers {}

    /// Add a person or an agent.
    pub struct AddMember {
        pub name: String,
        pub human: bool,
        pub description: Option<String>,
        pub team: Option<String>,
        pub lead: bool,
        pub capabilities: Vec<String>,
        /// Any name by which `claim` can ask for the agent's cards. The default is `external`.
        pub runtime: Option<String>,
    }

    /// Change, pause or retire a member. Empty text clears a field.
    pub struct EditMember {
        pub name: String,
        pub description: Option<String>,
        pub team: Option<String>,
        pub lead: Option<bool>,
        pub capabilities: Option<Vec<String>>,
        pub runtime: Option<String>,
        pub status: Option<Standing>,
    }

    /// List tokens, without their secrets. For people only.
    pub struct ListTokens {}

    /// Mint a token. This needs the store itself, so that a stolen token can't breed.
    pub struct CreateToken {
        pub name: String,
        pub label: Option<String>,
    }

    /// Revoke a token at once.
    pub struct RevokeToken {
        pub token_id: i64,
    }
}

replies! {
    pub struct MemberList {
        pub members: Vec<Member>,
    }

    pub struct MemberReply {
        pub member: Member,
    }

    pub struct TokenList {
        pub tokens: Vec<Token>,
    }

    pub struct NewToken {
        pub id: i64,
        /// Shown this once.
        pub token: String,
    }
}
