//! `folkways search`.

use folkways_core::{Claim, Error};
use folkways_pipeline::dataset::{Dataset, Found, Hit, Query};
use folkways_settings::Settings;

use super::flags::FilterFlags;
use super::render::{citation, headline};
use super::session::{self, OpenSearcher};
use super::terminal::{complain, say, say_json};
use super::{Exit, Globals, job_control};

const EXAMPLES: &str = "\
Examples:
  folkways search tipping --culture Japan
  folkways search \"Ana, from Brazil, is invited to dinner by her boss in Munich\" --top 2 --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A phrase or a whole situation, in plain words
    #[arg(value_name = "TEXT", required_unless_present = "culture")]
    text: Vec<String>,
    /// Search this culture, not those that the text names; repeat it for several
    #[arg(long, value_name = "NAME")]
    culture: Vec<String>,
    /// The most claims to show
    #[arg(long, value_name = "N", default_value_t = Query::new("").top)]
    top: usize,
    /// If the index is not built yet, answer now from the claims that best match the words
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    filter: FilterFlags,
}

/// What a program gets for one of its texts.
#[derive(serde::Serialize)]
struct Answer<'a> {
    hits: &'a [Hit],
    notes: Vec<String>,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let mut query = Query::new(args.text.join(" "));
    (query.cultures, query.top, query.filter) = (args.culture.clone(), args.top, args.filter.options());
    let dataset = Dataset::new(&globals.dataset);
    dataset.check_query(&query)?;
    let open = if args.no_wait { Dataset::quick_searcher } else { Dataset::searcher };
    let control = job_control();
    if let Some((texts, earlier)) = session::with(|call| (std::mem::take(&mut call.texts), call.searcher.take())) {
        let files = [Some(globals.dataset.join("aliases.csv")), globals.config.clone(), settings.files.aliases.clone()];
        let files =
            files.map(|file| file.map(|file| (file.clone(), file.metadata().and_then(|it| it.modified()).ok())));
        let earlier = earlier.filter(|it| it.files == files && it.is_quick == args.no_wait).map(|it| it.searcher);
        let searcher = earlier.map_or_else(|| open(&dataset, &settings, &control), Ok)?;
        for text in texts {
            control.check()?;
            query.text = text;
            let found = searcher.search(&query)?;
            say_json(&Answer { notes: found.notes(), hits: &found.hits });
        }
        session::with(|call| call.searcher = Some(OpenSearcher { files, is_quick: args.no_wait, searcher }));
        return Ok(Exit::Done);
    }
    let found = open(&dataset, &settings, &control)?.search(&query)?;

    if found.masked != query.text {
        complain("note: ", format!("read as: {}", found.masked));
    }
    if query.cultures.is_empty() && !found.cultures.is_empty() {
        complain("note: ", format!("cultures named: {}", found.cultures.join(", ")));
    }
    found.notes().into_iter().for_each(|note| complain("note: ", note));
    if globals.json {
        found.hits.iter().for_each(say_json)
    } else {
        say(lines(&found))
    }
    Ok(Exit::Done)
}

fn lines(found: &Found) -> Vec<String> {
    let mut lines = Vec::new();
    for hit in &found.hits {
        lines.push(format!("{:.2}  {}", hit.score, marked(&hit.claim)));
        lines.extend(hit.claim.sources.iter().map(|source| format!("      {}", citation(source))));
        lines.extend(hit.conflicting.iter().map(|other| format!("      conflicts with {}", marked(other))));
    }
    lines
}

/// The headline, with any flag and where review has left the claim.
fn marked(claim: &Claim) -> String {
    let flags = claim.flags.iter().map(|flag| format!(" [flagged: {flag}]"));
    let review = claim.review.iter().map(|review| format!(" [{}]", review.state));
    headline(claim) + &String::from_iter(flags.chain(review))
}
