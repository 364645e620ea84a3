//! The data card's section on whom and what the export covers.

use folkways_core::{CategoryCoverage, Coverage, Reach, number};
use folkways_formats::export::markdown::Markdown;

use super::card::Card;
use super::method;
use super::tally::Covered;

const CULTURES_SHOWN: usize = 10;

pub fn describe(page: &mut Markdown, card: &Card<'_>, cultures: &[Covered<'_>]) {
    let Coverage { skew, proxies, fields, countries, unseen, .. } = card.coverage;
    let row =
        |name: &str, count: u64, claims: u64| [name.to_owned(), number(count), number(claims), card.share(claims)];
    let reach = |name: &str, reach: &Reach| row(name, reach.cultures, reach.claims);
    page.block("## Coverage");
    let regions = card.coverage.shown_regions().map(|row| reach(row.region.label(), &row.reach));
    page.table(["region", "cultures", "claims", "share"], regions);

    let mut facts = Vec::from_iter(skew.map(|skew| {
        format!(
            "Regional skew is {skew:.2}: that share of the claims on the map would have to move to another region for \
             every region to have as many claims a country."
        )
    }));
    facts.push(format!(
        "Countries with no claim: {} of {}. With fewer than {}: {} more.",
        countries.nothing.len(),
        countries.all().count(),
        number(countries.little_below),
        countries.little.len(),
    ));
    // A filter hides the rare claims that the estimate rests on.
    if method::conditions(&card.selection.filter, &card.options.culture).is_empty() {
        facts.push(format!(
            "As many raw assertions again, from the same source, should bring about {} new claims.",
            number(unseen.claims.new_if_doubled)
        ));
    }
    page.list(facts);

    page.block("A group such as \"Japanese women\" counts under each of its demographic proxies.");
    page.table(
        ["proxy", "cultures", "claims", "share"],
        proxies.iter().map(|row| reach(row.proxy.label(), &row.reach)),
    );
    let fields = fields.iter().map(|field| row(field.name.label(), field.concepts, field.claims));
    page.table(["semantic field", "concepts", "claims", "share"], fields);
    if !card.coverage.categories.is_empty() {
        let row = |row: &CategoryCoverage| [row.label().to_owned(), number(row.claims), card.share(row.claims)];
        page.table(["category", "claims", "share"], card.coverage.categories.iter().map(row));
    }
    let most = cultures.iter().take(CULTURES_SHOWN);
    page.table(
        ["most covered culture", "claims", "share"],
        most.map(|covered| [covered.culture.name.clone(), number(covered.claims), card.share(covered.claims)]),
    );
}
