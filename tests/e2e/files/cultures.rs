//! The cultures that a user names, and those that a reply lists.

use crate::support::crawling::ONCE;
use crate::support::*;

#[test]
fn a_seed_or_a_scope_is_never_vague_and_a_list_is_kept_for_each() {
    let rows =
        ["some Texans", "Peru and Chile", "many others", "France and Italy"].map(|it| ["tea", it, "Tea is iced."]);
    let service = Service::new(move |_| says(assertions(&rows)));
    for (flags, kept) in [
        ("--concepts concepts.txt --cultures", ["France", "Italy", "Peru and Chile", "some Texans"].as_slice()),
        ("--concepts concepts.txt --only-cultures", &["Peru and Chile", "some Texans"]),
    ] {
        let scratch = Scratch::with_dishes(1);
        scratch.write("mine.txt", "some Texans\nPeru and Chile");
        scratch.run(&format!("crawl {ONCE} {flags} mine.txt {}", service.flags())).exits(0);
        let mut cultures = scratch.column("raw", "culture");
        cultures.dedup();
        assert_eq!(cultures, kept);
        assert!(scratch.column("rejected", "culture").contains(&"many others".into()));
    }
}
