//! The HTML document around a page's content.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// The server sends it as a file, and a report embeds it.
pub const STYLESHEET: &str = include_str!("style.css");

/// A report loads nothing and runs nothing, whatever a model wrote into it.
const STANDALONE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// What every page's `<head>` begins with.
pub fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        meta name="color-scheme" content="light dark";
        title { (title) }
    }
}

/// A whole document that needs no other file.
pub fn standalone(title: &str, content: Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(title))
                meta http-equiv="Content-Security-Policy" content=(STANDALONE_POLICY);
                style { (PreEscaped(STYLESHEET)) }
            }
            body {
                main { (content) }
                footer.site { "Made by Folkways " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    document.into_string()
}

/// Wraps a dataset's text in `<bdi>`, so that right-to-left text cannot reorder what is around it.
pub fn isolated(text: &str) -> Markup {
    html! { bdi dir="auto" { (text) } }
}
