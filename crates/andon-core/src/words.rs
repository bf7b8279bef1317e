/// Declares a closed vocabulary: an enum that is written as one word in JSON, in the store and on
/// the command line. Reading ignores case, accents and `-` against `_`, takes the spellings
/// after `|`, and suggests the nearest word for a mistyped one.
macro_rules! words {
    (
        $(#[$meta:meta])*
        pub enum $name:ident as $noun:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal $(| $alias:literal)*,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, utoipa::ToSchema)]
        pub enum $name {
            // utoipa does not see a name that a macro has passed to serde.
            $($(#[$variant_meta])* #[serde(rename = $word)] #[schema(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                let plain = |word: &str| $crate::text::fold(word.trim()).replace('_', "-");
                match text {
                    $($word => Ok(Self::$variant),)+
                    $(_ if [$word $(, $alias)*].iter().any(|word| plain(word) == plain(text)) => Ok(Self::$variant),)+
                    _ => Err($crate::Error::unknown($noun, text, [$($word),+]).with_kind($crate::ErrorKind::Invalid)),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
