//! `folkways audit coverage`.

use folkways_core::{CountryCoverage, Error, Field, RegionCoverage, number};
use folkways_html::percent;
use folkways_pipeline::dataset::Dataset;
use folkways_settings::Settings;
use folkways_studies::audit::coverage::{CoverageAudit, audit_coverage, report};

use super::columns::columns;
use crate::cli::flags::FilterFlags;
use crate::cli::html::HtmlFlag;
use crate::cli::terminal::complain;
use crate::cli::{Exit, Globals, show};

const NAMES_SHOWN: usize = 4;

const EXAMPLES: &str = "\
Examples:
  folkways audit coverage                        a summary
  folkways audit coverage --html coverage.html   and a report with heat maps
  folkways audit coverage --min-freq 2 --json    every figure, of the claims that were said twice
  folkways run --fill-gaps                       then asks about the emptiest cells

The dataset is not changed, and no model is called.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    html: HtmlFlag,
    #[command(flatten)]
    filter: FilterFlags,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&globals.dataset);
    args.html.check(&dataset, globals.yes)?;
    let audit = audit_coverage(&dataset, &args.filter.options(), &settings)?;
    show(globals, &audit, || summary(&audit));
    let folder = globals.dataset.display();
    if audit.outdated {
        complain(
            "warning: ",
            format!("some raw assertions are not counted; `folkways consolidate -d {folder}` is due"),
        );
    }
    args.html.write(|| report::page(&audit, &dataset.name()))?;
    if !args.html.is_given() && !globals.json {
        complain(
            "",
            format!("--html FILE writes heat maps, and `folkways run --fill-gaps -d {folder}` fills the gaps"),
        );
    }
    Ok(Exit::Done)
}

fn summary(audit: &CoverageAudit) -> Vec<String> {
    let (coverage, countries) = (&audit.coverage, &audit.coverage.countries);
    let left_out = if audit.claims_left_out > 0 {
        format!("; the filter leaves out {}", number(audit.claims_left_out))
    } else {
        String::new()
    };
    let skew = coverage.skew.map_or("none, since no claim is on the map".into(), |skew| {
        format!("{skew:.2}: that share of the claims would have to move for regions to be even by country")
    });
    let names = |list: &[CountryCoverage]| some(list.iter().map(|country| country.name.clone()));
    let named = || coverage.fields.iter().filter(|row| row.name != Field::Other);
    let field = |name: Field, claims: u64| format!("{} ({})", name.label(), number(claims));
    let mut lines = vec![
        format!("{}{left_out}", report::size(coverage)),
        String::new(),
        format!("Skew      {skew}"),
        format!(
            "Nothing   {} of {} countries{}",
            countries.nothing.len(),
            countries.all().count(),
            names(&countries.nothing)
        ),
        format!(
            "Little    {} with under {} claims{}",
            countries.little.len(),
            number(countries.little_below),
            names(&countries.little)
        ),
        format!("Fields    the fullest{}", some(named().map(|row| field(row.name, row.claims)))),
        format!("          the thinnest{}", some(named().rev().map(|row| field(row.name, row.claims)))),
    ];
    let region = |row: &RegionCoverage| {
        let [share, even] = [row.share, row.even_share].map(|share| share.map(percent).unwrap_or_default());
        [row.region.label().into(), number(row.reach.cultures), number(row.reach.claims), share, even]
    };
    lines.extend(columns(["region", "cultures", "claims", "share", "if even"], coverage.shown_regions().map(region)));
    if !coverage.categories.is_empty() {
        let rows = coverage.categories.iter().map(|row| [row.label().into(), number(row.claims)]);
        lines.extend(columns(["category", "claims"], rows));
    }
    let proxies = coverage
        .proxies
        .iter()
        .map(|row| [row.proxy.label().into(), number(row.reach.cultures), number(row.reach.claims)]);
    lines.extend(columns(["demographic proxy", "cultures", "claims"], proxies));
    let prospects = coverage.unseen.labelled().map(|(name, unseen)| report::prospect(name, unseen));
    lines.extend(columns(
        ["more crawling", "found", "said once", "chance of new", "new if doubled", "at least"],
        prospects,
    ));
    lines
}

/// ": a, b, …", or nothing.
fn some(mut names: impl Iterator<Item = String>) -> String {
    let mut shown = Vec::from_iter(names.by_ref().take(NAMES_SHOWN));
    shown.extend(names.next().map(|_| "…".into()));
    if shown.is_empty() { String::new() } else { format!(": {}", shown.join(", ")) }
}
