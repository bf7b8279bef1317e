//! Markdown that anyone may have written. Its HTML stays text, it loads nothing, and its links
//! lead only to the web or to mail.

use andon_core::text;
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::parts;

/// Text that nests deeper is shown as it was written.
const DEEPEST: i32 = 24;

pub(super) fn render(written: &str) -> Markup {
    let source = text::inert(written);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut events, mut links, mut depth) = (Vec::new(), Vec::new(), 0);
    for event in Parser::new_ext(&source, options) {
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        if depth > DEEPEST {
            return html! { .markdown { (parts::prose(written)) } };
        }
        events.push(tame(event, &mut links));
    }
    let mut page = String::new();
    pulldown_cmark::html::push_html(&mut page, events.into_iter());
    html! { .markdown { (PreEscaped(page)) } }
}

/// `links` says, for each link that is open, whether it was kept.
fn tame<'a>(event: Event<'a>, links: &mut Vec<bool>) -> Event<'a> {
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        // The language would become a class.
        Event::Start(Tag::CodeBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            let address = dest_url.to_ascii_lowercase();
            let is_kept = ["https://", "http://", "mailto:"].iter().any(|scheme| address.starts_with(scheme));
            links.push(is_kept);
            let link =
                html! { a href=(*dest_url) target="_blank" rel="noopener noreferrer" {} }.into_string();
            Event::InlineHtml(if is_kept {
                link.trim_end_matches("</a>").to_owned().into()
            } else {
                "".into()
            })
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            Event::InlineHtml(if links.pop() == Some(true) { "</a>" } else { "" }.into())
        }
        Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
            level: lower(level),
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        }),
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lower(level))),
        // An alignment would be an inline style, which the page's policy refuses.
        Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
        Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
        Event::SoftBreak => Event::HardBreak,
        event => event,
    }
}

/// The page's own headings are the first two levels.
fn lower(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inner(written: &str) -> String {
        let page = render(written).into_string();
        page["<div class=\"markdown\">".len()..page.len() - "</div>".len()].trim().to_owned()
    }

    #[test]
    fn html_stays_text() {
        assert_eq!(inner("a <img src=x onerror=go()>"), "<p>a &lt;img src=x onerror=go()&gt;</p>");
        assert_eq!(
            inner("<script>go()</script>"),
            "<pre><code>&lt;script&gt;go()&lt;/script&gt;</code></pre>"
        );
    }

    #[test]
    fn only_links_to_the_web_or_to_mail_are_kept_and_no_picture_loads() {
        for link in
            ["[x](javascript:go())", "[x]( JavaScript:go())", "[x](data:text/html,y)", "[x](sign-in?code=y)"]
        {
            assert_eq!(inner(link), "<p>x</p>");
        }
        assert_eq!(
            inner("![x](https://example.com/\"a.png)"),
            "<p><a href=\"https://example.com/&quot;a.png\" target=\"_blank\" rel=\"noopener noreferrer\">x</a></p>"
        );
    }

    #[test]
    fn text_that_nests_without_end_does_not_swell() {
        assert!(render(&">".repeat(60_000)).into_string().len() < 250_000);
    }
}
