//! The page layout, and the static assets that it loads.

use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::Html;
use folkways_core::Digest;
use folkways_html::{STYLESHEET, Tone, badge, head};
use maud::{DOCTYPE, Markup, html};

use super::problem::Problem;
use super::request_context::RequestContext;

pub const WRONG_TOKEN: &str = "that is not this server's token";
/// Each section's name, and the addresses that belong to it.
const SECTIONS: [(&str, &[&str]); 6] = [
    ("Overview", &["/", "/recipe"]),
    ("Search", &["/search"]),
    ("Cultures", &["/cultures", "/culture"]),
    ("Concepts", &["/concepts", "/concept"]),
    ("Compare", &["/compare"]),
    ("Review", &["/review", "/verdicts"]),
];

pub struct Page {
    pub title: String,
    pub content: Markup,
}

pub struct Asset {
    pub address: String,
    pub kind: &'static str,
    pub text: String,
}

/// The stylesheet, the script and the icon.
pub static ASSETS: LazyLock<[Asset; 3]> = LazyLock::new(|| {
    let asset = |ending: &str, kind, text: String| Asset {
        address: format!("/assets/{:016x}.{ending}", Digest::of([&text]).short()),
        kind,
        text,
    };
    [
        asset("css", "text/css; charset=utf-8", [STYLESHEET, include_str!("assets/explorer.css")].concat()),
        asset("js", "text/javascript; charset=utf-8", include_str!("assets/explorer.js").into()),
        asset("svg", "image/svg+xml", include_str!("assets/icon.svg").into()),
    ]
});

fn shell(page: &Page, path: &str, header: Markup) -> Html<String> {
    let [stylesheet, script, icon] = &*ASSETS;
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(&format!("{} · Folkways", page.title)))
                link rel="stylesheet" href=(stylesheet.address);
                link rel="icon" href=(icon.address);
                script type="module" src=(script.address) {}
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header.site {
                    a.brand href="/" { img src=(icon.address) alt="" width="26" height="26"; "Folkways" }
                    nav.pills aria-label="Sections" {
                        @for (name, paths) in SECTIONS {
                            a href=(paths[0]) aria-current=[paths.contains(&path).then_some("page")] { (name) }
                        }
                    }
                    (header)
                }
                main #content tabindex="-1" { (page.content) }
                p #keys-off .callout.tone-warn role="status" hidden {
                    "You typed while a verdict was being saved, so the keys are off. Press Esc or click to go on."
                }
                p #announcer .unseen role="status" {}
                footer.site {
                    "Language models wrote these claims. They may be wrong, and none is true of everyone in a group. "
                    a href="/api/openapi.json" { "JSON API" }
                }
            }
        }
    };
    Html(document.into_string())
}

pub fn document(page: Page, context: &RequestContext) -> Html<String> {
    let header = html! {
        @if context.app.is_read_only { (badge(Tone::Muted, "read-only")) }
        @if context.path != "/search" {
            form.quick action="/search" role="search" {
                input type="search" name="q" dir="auto" placeholder="Search claims" aria-label="Search claims" data-key="/";
            }
        }
    };
    shell(&page, &context.path, header)
}

/// A view's form as it was sent, with what is wrong with it.
pub fn form_with_problem(form: Page, problem: &Problem, context: &RequestContext) -> Html<String> {
    let content = html! { p.callout.tone-bad role="alert" data-problem { (sentence(&problem.error)) } (form.content) };
    document(Page { content, ..form }, context)
}

/// `text` with a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// The error page. It says nothing of the dataset, since the client may not be authorised.
pub fn error_page(problem: &Problem) -> Html<String> {
    let is_locked = problem.status == StatusCode::UNAUTHORIZED;
    let title = match problem.status {
        StatusCode::UNAUTHORIZED => "This explorer needs a token",
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::FORBIDDEN => "Not allowed",
        status if status.is_client_error() => "That cannot be done",
        _ => "Something failed",
    };
    let content = html! {
        div.blank {
            h1 { (title) }
            @if is_locked {
                p.lead data-problem {
                    @if problem.error == WRONG_TOKEN { (sentence(WRONG_TOKEN)) " " }
                    "Ask whoever started it for the token."
                }
                form #sign-in .row method="post" action="/sign-in" {
                    input type="password" name="token" aria-label="Token" placeholder="Token" required autofocus;
                    input type="hidden" name="back" value="/";
                    button.primary { "Enter" }
                }
            } @else {
                p.lead data-problem { (sentence(&problem.error)) }
                p.row { a.button href="/" { "Overview" } a.button href="/cultures" { "Cultures" } a.button href="/search" { "Search" } }
            }
        }
    };
    shell(&Page { title: title.into(), content }, "", html! {})
}
