//! Operations on attachments. Files are named by id, never by a path.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

use crate::history::Attachment;

/// A file's bytes, written in JSON as base64.
#[derive(Clone, Debug, Default, PartialEq, ToSchema)]
#[schema(value_type = String, format = Byte)]
pub struct Content(pub Vec<u8>);

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let decoded = STANDARD.decode(String::deserialize(deserializer)?);
        decoded.map(Self).map_err(|error| de::Error::custom(format!("not base64: {error}")))
    }
}

requests! {
    /// Store a file on a card.
    pub struct Attach {
        pub id: String,
        pub filename: String,
        pub content_type: Option<String>,
        pub content_base64: Content,
    }

    /// List a card's files.
    pub struct ListAttachments {
        pub id: String,
    }

    /// Fetch a file.
    pub struct GetAttachment {
        pub attachment_id: i64,
    }

    /// Remove a file from its card.
    pub struct RemoveAttachment {
        pub attachment_id: i64,
    }
}

replies! {
    pub struct AttachmentReply {
        pub attachment: Attachment,
    }

    pub struct AttachmentList {
        pub attachments: Vec<Attachment>,
    }

    pub struct AttachmentContent {
        pub attachment: Attachment,
        pub content_base64: Content,
    }
}
