//! The sentences that Andon writes for people, in each language.

use std::sync::OnceLock;

pub use fluent_bundle::FluentArgs;
use fluent_bundle::FluentResource;
use fluent_bundle::concurrent::FluentBundle;

use crate::Period;

words! {
    #[derive(Default)]
    pub enum Language as "language" {
        #[default]
        English = "en",
        Portuguese = "pt" | "pt-PT",
        Brazilian = "pt-BR",
    }
}

/// A sentence from the catalog: `say!(language, "why-ask", owner = name)`.
#[macro_export]
macro_rules! say {
    ($language:expr, $id:literal $(, $name:ident = $value:expr)* $(,)?) => {
        $language.say($id, &$crate::catalog::FluentArgs::from_iter::<[(&str, $crate::catalog::Argument); _]>([
            $((stringify!($name), $crate::catalog::Argument::from($value))),*
        ]))
    };
}

pub type Argument<'a> = fluent_bundle::FluentValue<'a>;

impl Language {
    pub fn source(self) -> &'static str {
        match self {
            Self::English => include_str!("../locales/en.ftl"),
            Self::Portuguese => include_str!("../locales/pt.ftl"),
            Self::Brazilian => include_str!("../locales/pt-BR.ftl"),
        }
    }

    /// The page's sentences, whose ids start with `page-`. They are apart so that no command parses them.
    pub fn page_source(self) -> &'static str {
        match self {
            Self::English => include_str!("../locales/page/en.ftl"),
            Self::Portuguese => include_str!("../locales/page/pt.ftl"),
            Self::Brazilian => include_str!("../locales/page/pt-BR.ftl"),
        }
    }

    /// Prefer the [`say!`] macro, whose ids a test checks against the catalogs.
    pub fn say(self, id: &str, arguments: &FluentArgs) -> String {
        static MESSAGES: Catalog = Catalog::new(Language::source);
        static PAGE: Catalog = Catalog::new(Language::page_source);
        let catalog = if id.starts_with("page-") { &PAGE } else { &MESSAGES };
        catalog.say(self, id, arguments).unwrap_or_else(|| id.to_owned())
    }

    /// A length of time in its largest unit, in words.
    pub fn length(self, period: Period) -> String {
        let count = |unit: Period| period.0 / unit.0;
        match (count(Period::days(1)), count(Period::hours(1)), count(Period::minutes(1))) {
            (days @ 2.., ..) => say!(self, "days", count = days),
            (_, hours @ 1.., _) => say!(self, "hours", count = hours),
            (.., minutes @ 1..) => say!(self, "minutes", count = minutes),
            _ => say!(self, "moments"),
        }
    }
}

/// One file of sentences for each language, parsed when it is first needed.
pub struct Catalog {
    source: fn(Language) -> &'static str,
    bundles: [OnceLock<FluentBundle<FluentResource>>; Language::ALL.len()],
}

impl Catalog {
    pub const fn new(source: fn(Language) -> &'static str) -> Self {
        Self { source, bundles: [const { OnceLock::new() }; _] }
    }

    pub fn say(&self, language: Language, id: &str, arguments: &FluentArgs) -> Option<String> {
        let bundle = self.bundle(language);
        let pattern = bundle.get_message(id)?.value()?;
        Some(bundle.format_pattern(pattern, Some(arguments), &mut Vec::new()).into_owned())
    }

    fn bundle(&self, language: Language) -> &FluentBundle<FluentResource> {
        self.bundles[language as usize].get_or_init(|| {
            let mut bundle = FluentBundle::new_concurrent(language.as_str().parse().into_iter().collect());
            // Isolation marks would end up inside the commands that people copy.
            bundle.set_use_isolating(false);
            let resource = FluentResource::try_new((self.source)(language).to_owned())
                .expect("a test parses every catalog");
            bundle.add_resource_overriding(resource);
            bundle
        })
    }
}
