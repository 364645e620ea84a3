//! The audit of coverage as one HTML page, and the parts of it that the explorer shows.

use folkways_core::{CategoryCoverage, CountryCoverage, Coverage, Reach, RegionCoverage, Unseen};
use folkways_html::{
    Bar, Tile, Tone, bars, compared, counted, heat_map, isolated, number, percent, standalone, table, tiles,
};
use maud::{Markup, html};

use super::CoverageAudit;

const COUNTRIES_CHARTED: usize = 15;

pub fn page(audit: &CoverageAudit, dataset: &str) -> String {
    let coverage = &audit.coverage;
    let content = html! {
        p.eyebrow { "Folkways audit" }
        h1 { "Whom “" (isolated(dataset)) "” covers, and whom it leaves out" }
        p.lead {
            (size(coverage)) "."
            @if audit.claims_left_out > 0 { " The filter leaves out " (number(audit.claims_left_out)) " more." }
            @if audit.outdated { " " strong { "It has raw assertions that are not consolidated, and so not counted." } }
        }
        (tiles(&headline(coverage)))
        div.grid { (regions(coverage)) (leaders(coverage)) }
        section { h2 { "Fields" } (heat_maps(coverage)) }
        (countries(coverage))
        section {
            h2 { "What more crawling would find" }
            p { "This follows from how many things were said only once. It holds for more samples of the same questions: "
                "new seeds find more, and a file that lists each claim once makes everything look new." }
            (table(["", "Found", "Said once", "Chance that the next is new", "New if the crawl is doubled", "In all, at least"],
                coverage.unseen.labelled().map(|(name, unseen)| prospect(name, unseen))))
        }
        section {
            h2 { "Method" }
            p { "Skew is the share of the claims on the map that would have to move to another region for every region to have as "
                "many claims a country. It does not weigh population. A concept's field comes from its words, and a culture's "
                "region and proxies from its name, by lists that a model wrote. A count says nothing of whether claims are true." }
            p { code { "folkways run --fill-gaps" } " asks about the emptiest cells." }
        }
    };
    standalone(&format!("Folkways audit: coverage of {dataset}"), content)
}

/// "130 claims on 60 concepts in 30 cultures".
pub fn size(Coverage { claims, concepts, cultures, .. }: &Coverage) -> String {
    format!("{} on {} in {}", counted(*claims, "claim"), counted(*concepts, "concept"), counted(*cultures, "culture"))
}

pub fn prospect(name: &str, unseen: Unseen) -> [String; 6] {
    let [found, once, new] = [unseen.found, unseen.said_once, unseen.new_if_doubled].map(number);
    [name.into(), found, once, percent(unseen.chance_of_new), new, unseen.at_least.map_or("unknown".into(), number)]
}

pub fn headline(Coverage { skew, countries, unseen, .. }: &Coverage) -> [Tile; 4] {
    let count = |label, list: &[CountryCoverage]| Tile::new(label, number(list.len() as u64));
    [
        match skew {
            Some(skew) => {
                Tile::new("Regional skew", format!("{skew:.2}")).note("0 is as many claims a country in every region")
            }
            None => Tile::new("Regional skew", "–").note("no claim is on the map"),
        },
        count("Countries with nothing", &countries.nothing)
            .note(format!("of {}", countries.all().count()))
            .tone(Tone::Bad),
        count("Countries with little", &countries.little)
            .note(format!("under {} claims", number(countries.little_below)))
            .tone(Tone::Warn),
        Tile::new("Chance of a new claim", percent(unseen.claims.chance_of_new))
            .note("in the next assertion")
            .tone(Tone::Good),
    ]
}

pub fn heat_maps(coverage: &Coverage) -> Markup {
    let map = |caption: &str, columns: Vec<(&str, &Reach)>| {
        let counts = |field| columns.iter().map(|(_, reach)| reach.by_field[&field]).collect();
        let rows = Vec::from_iter(coverage.fields.iter().map(|row| (row.name.label(), counts(row.name))));
        heat_map(caption, &Vec::from_iter(columns.iter().map(|column| column.0)), &rows)
    };
    html! {
        (map("Claims by field and region", coverage.shown_regions().map(|row| (row.region.label(), &row.reach)).collect()))
        (map("Claims by field and demographic proxy", coverage.proxies.iter().map(|row| (row.proxy.label(), &row.reach)).collect()))
        @if !coverage.categories.is_empty() {
            @let regions = Vec::from_iter(coverage.shown_regions().map(|row| row.region));
            @let counts = |row: &CategoryCoverage| regions.iter().map(|it| row.by_region.get(it).copied().unwrap_or(0)).collect();
            (heat_map("Claims by category and region", &Vec::from_iter(regions.iter().map(|it| it.label())),
                &Vec::from_iter(coverage.categories.iter().map(|row| (row.label(), counts(row))))))
        }
        p.muted.small { "A group such as “Japanese women” counts under each of its proxies, and as an intersection." }
    }
}

fn regions(coverage: &Coverage) -> Markup {
    let bar = |share: f64| Bar::new("", share, percent(share));
    let group = |row: &RegionCoverage| Some((row.region.label(), vec![bar(row.share?), bar(row.even_share?)]));
    let series = [("of the claims on the map", Tone::Accent), ("of the countries", Tone::Muted)];
    compared("Each region's share", &series, &Vec::from_iter(coverage.regions.iter().filter_map(group)))
}

fn leaders(coverage: &Coverage) -> Markup {
    let most = coverage.countries.all().filter(|country| country.claims > 0).take(COUNTRIES_CHARTED);
    bars("The most covered countries", &Vec::from_iter(most.map(|country| Bar::count(&country.name, country.claims))))
}

fn countries(Coverage { countries, regions, .. }: &Coverage) -> Markup {
    let names = |list: &[CountryCoverage], row: &RegionCoverage| {
        let name = |it: &CountryCoverage| {
            if it.claims > 0 { format!("{}\u{a0}({})", it.name, number(it.claims)) } else { it.name.clone() }
        };
        Vec::from_iter(list.iter().filter(|country| country.region == row.region).map(name)).join(", ")
    };
    let rows =
        regions.iter().map(|row| (row.region.label(), names(&countries.nothing, row), names(&countries.little, row)));
    let rows = Vec::from_iter(rows.filter(|(_, nothing, little)| !nothing.is_empty() || !little.is_empty()));
    html! { @if !rows.is_empty() { section {
        h2 { "Countries with little or nothing" }
        p { "A country's claims include those of the places and groups within it." }
        div.card.scroll { table {
            thead { tr { @for name in ["Region", "Nothing", "Little"] { th scope="col" { (name) } } } }
            tbody { @for (region, nothing, little) in &rows { tr { th scope="row" { (region) } td { (nothing) } td { (little) } } } }
        } }
    } } }
}
