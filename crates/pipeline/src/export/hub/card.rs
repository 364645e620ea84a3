//! The data card: what the export holds, how far it has been checked, and what it is not fit for.

use folkways_core::{Coverage, ReviewState, Share, counted, number, to_json};
use folkways_formats::export::columns::{Column, Read, ValueType};
use folkways_formats::export::markdown::{Markdown, plain};
use folkways_store::RawAssertion;

use super::history::History;
use super::tally::{Covered, SCORES, Tally};
use super::title::{Licence, Title};
use super::{CLAIMS, CROISSANT, RAW, coverage, method};
use crate::attest::{AttestationTable, AttestedCounts};
use crate::export::options::ExportOptions;
use crate::export::selection::{Omitted, Selected, Selection};
use crate::export::tables::Provenance;
use crate::review::ReviewSummary;

const EXAMPLES_SHOWN: usize = 5;
const DOCUMENTS_SHOWN: usize = 10;
const SIZES: [&str; 6] = ["n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M"];

pub struct Card<'a> {
    pub columns: (Vec<Column<Selected>>, Vec<Column<RawAssertion>>),
    pub title: &'a Title,
    pub tally: &'a Tally,
    pub coverage: &'a Coverage,
    pub history: &'a History,
    pub selection: &'a Selection<'a>,
    pub options: &'a ExportOptions,
    pub left_out: Omitted,
    pub review: Option<ReviewSummary>,
}

fn interval(share: Share) -> String {
    let [value, low, high] = [share.value, share.low, share.high].map(|share| share * 100.0);
    format!("{value:.1}% (95% interval {low:.1} to {high:.1}%, from {})", counted(share.of, "claim"))
}

impl Card<'_> {
    pub fn text(&self) -> String {
        let cultures = self.tally.cultures(&self.selection.names.gazetteer);
        let mut page = Markdown::default();
        page.block(self.front_matter());
        page.block(format!("# {}", plain(&self.title.name)));
        page.block(self.summary());
        page.code(
            "python",
            "from datasets import load_dataset\n\nclaims = load_dataset(\"path/to/this/dataset\", split=\"train\")",
        );
        self.contents(&mut page, &cultures);
        coverage::describe(&mut page, self, &cultures);
        self.checks(&mut page);
        self.sources(&mut page);
        page.block("## Limits");
        page.list(self.limits());
        method::describe(&mut page, self.history, self.tally);
        page.block("## Columns");
        page.block(format!("`{CROISSANT}` describes both tables. The default one, `claims`:"));
        page.table(["column", "type", "meaning"], columns(&self.columns.0));
        page.block("`raw` has each occurrence of each member of a `cluster`, with its source:");
        page.table(["column", "type", "meaning"], columns(&self.columns.1));
        self.licence(&mut page);
        page.0
    }

    /// The card's first paragraph. It holds no text from a model or a user.
    pub fn summary(&self) -> String {
        let origin = match (self.history.rounds.is_empty(), self.history.files.is_empty()) {
            (false, true) => "A language model wrote them",
            (false, false) => "A language model wrote some and the rest were imported",
            (true, true) => "A language model found them in conversations",
            (true, false) if self.tally.from_conversations > 0 => {
                "A language model found some in conversations and the rest were imported"
            }
            (true, false) => "They were imported from files",
        };
        format!(
            "{} about {} in {}, each one sentence with the raw assertions behind it. {origin}, and people have checked {}. \
             They are generalisations, and some are wrong.",
            counted(self.tally.claims, "claim"),
            counted(self.tally.concepts.len() as u64, "concept"),
            counted(self.tally.cultures(&self.selection.names.gazetteer).len() as u64, "culture"),
            self.tally.provenance.get(&Provenance::PersonChecked).map_or("none".into(), |&count| number(count)),
        )
    }

    fn front_matter(&self) -> String {
        let licence = match &self.title.licence {
            None => String::new(),
            Some(Licence { id, spdx: Some(_) }) => format!("license: {id}\n"),
            Some(Licence { id, spdx: None }) => format!("license: other\nlicense_name: {}\n", to_json(id)),
        };
        // The language and the authors of an imported file are not known.
        let (language, synthetic) =
            if self.history.files.is_empty() { ("language:\n- en\n", "- synthetic\n") } else { ("", "") };
        let size = SIZES[(self.tally.claims.max(1).ilog10() as usize).saturating_sub(2).min(SIZES.len() - 1)];
        let config = |name: &str, default: &str, path: &str| {
            format!("- config_name: {name}\n{default}  data_files:\n  - split: train\n    path: {path}\n")
        };
        format!(
            "---\npretty_name: {}\n{licence}{language}size_categories:\n- {size}\ntags:\n- culture\n- commonsense\n- folkways\n\
             {synthetic}configs:\n{}{}---",
            to_json(&self.title.name),
            config("claims", "  default: true\n", CLAIMS),
            config("raw", "", RAW),
        )
    }

    pub fn share(&self, count: u64) -> String {
        format!("{:.1}%", 100.0 * count as f64 / self.tally.claims.max(1) as f64)
    }

    fn contents(&self, page: &mut Markdown, cultures: &[Covered<'_>]) {
        page.block("## Contents");
        let tally = self.tally;
        let counts = [
            ("claims", tally.claims),
            ("occurrences of raw assertions behind them", tally.occurrences),
            ("claims that were said only once", tally.said_once),
            ("claims that another one here contradicts", tally.in_conflict),
        ];
        page.table(["what", "count"], counts.map(|(what, count)| [what.into(), number(count)]));
        let conditions = method::conditions(&self.selection.filter, &self.options.culture);
        if !conditions.is_empty() {
            page.block(format!("The export was filtered: {}.", plain(&conditions.join("; "))));
        }
        if self.left_out.total() > 0 {
            page.block(format!("Claims that are left out: {}.", self.left_out.reasons()));
        }
        let examples = Vec::from_iter(cultures.iter().filter_map(|covered| covered.example).take(EXAMPLES_SHOWN));
        if !examples.is_empty() {
            let row = |(freq, said): &super::tally::Example| {
                [said.culture.clone(), said.concept.clone(), said.text.clone(), number(*freq)]
            };
            page.table(["culture", "concept", "example", "freq"], examples.into_iter().map(row));
        }
    }

    fn checks(&self, page: &mut Markdown) {
        page.block("## Verification and review");
        let levels = [
            (Provenance::Automatic, "nobody has checked it but the model that wrote it"),
            (Provenance::ModelChecked, "another model has scored it, well or badly"),
            (Provenance::PersonChecked, "a person has decided on it"),
        ];
        let level = |(level, meaning): (Provenance, &str)| {
            let count = self.tally.provenance.get(&level).copied().unwrap_or(0);
            [level.to_string(), meaning.to_owned(), number(count), self.share(count)]
        };
        page.table(["provenance", "meaning", "claims", "share"], levels.map(level));
        if self.tally.verifiers.is_empty() {
            page.block("No model has scored these claims.");
        } else {
            page.block("Scores are a model's judgements, not the truth.");
            let rows = self.tally.verifiers.iter().flat_map(|(verifier, sums)| {
                let given = sums.iter().zip(SCORES).filter(|(sum, _)| sum.0 > 0);
                given.map(move |(&(count, sum), (name, _))| {
                    [verifier.clone(), name.into(), number(count), format!("{:.2}", sum / count as f64)]
                })
            });
            page.table(["verifier", "score", "claims", "mean"], rows);
        }
        let states = self.tally.review.iter().filter(|(state, _)| **state != ReviewState::Unreviewed);
        let states = Vec::from_iter(states.map(|(state, &count)| format!("{} {state}", number(count))));
        let mut facts =
            Vec::from_iter((!states.is_empty()).then(|| format!("Of the claims here: {}.", states.join(", "))));
        facts.extend((self.tally.reviewed_earlier > 0).then(|| {
            let claims = counted(self.tally.reviewed_earlier, "claim");
            format!("For {claims}, the reviewers read another wording, so that counts as no person's check.")
        }));
        facts.extend(self.review.iter().filter(|review| review.reviewers > 0).flat_map(review_facts));
        if facts.is_empty() {
            page.block("No person has reviewed them, so their precision is not known.")
        } else {
            page.list(facts)
        }
    }

    fn sources(&self, page: &mut Markdown) {
        let AttestationTable { total, regions, .. } = self.tally.attested.table(&self.selection.names.gazetteer);
        if total.uncovered == total.claims() {
            return;
        }
        page.block("## Sources");
        page.block(
            "Models checked the claims against documents, and `sources` cites the passages. Silence is not falsehood: \
             documents say least about the cultures that are least written about.",
        );
        let row = |(name, counts): (&str, AttestedCounts)| {
            let [a, b, c, d] = counts.in_order().map(number);
            [name.to_owned(), a, b, c, d]
        };
        let rows = regions.iter().map(|row| (row.name.as_str(), row.counts)).chain([("All", total)]);
        page.table(["region", "supported", "contradicted", "unmentioned", "not covered or not checked"], rows.map(row));
        let mut documents = Vec::from_iter(&self.tally.documents);
        documents.sort_by_key(|(_, citations)| std::cmp::Reverse(**citations));
        if !documents.is_empty() {
            let most_cited = documents.into_iter().take(DOCUMENTS_SHOWN);
            page.table(["most cited", "citations"], most_cited.map(|(name, &count)| [name.clone(), number(count)]));
        }
    }

    pub fn limits(&self) -> Vec<String> {
        let tally = self.tally;
        let mut limits = vec![
            "A claim is a generalisation about a group. It says nothing of any one person, and must not be used to judge one.".to_owned(),
            format!(
                "A frequency counts how often something was said, not how often it is true. {} of the claims were said once.",
                self.share(tally.said_once)
            ),
        ];
        if !self.history.rounds.is_empty() {
            limits.push("A model repeats the text that it was trained on, which favours English, large countries and outsiders' views. It also invents.".into());
        }
        limits.push(match (tally.flagged, self.left_out.flagged) {
            (0, 0) => "No claim is flagged as a stereotype. That does not mean that none is one.".into(),
            (0, _) => "Claims that were flagged as stereotypes are left out, but some will have been missed.".into(),
            (flagged, _) => format!(
                "Claims that are flagged as stereotypes are included ({}), and may be offensive.",
                number(flagged)
            ),
        });
        if tally.unscreened > 0 {
            limits.push(format!("Nothing has screened {} here for stereotypes.", counted(tally.unscreened, "claim")));
        }
        limits.push(
            "Grouping is automatic. A cluster can hold a stray sentence, and not every contradiction is linked.".into(),
        );
        limits.push(
            "Regions, proxies and fields come from lists that a model wrote, which take no side on sovereignty.".into(),
        );
        if self.history.status.raw != self.history.status.consolidated {
            limits.push("Some raw assertions came after the last consolidation, and are not here.".into());
        }
        limits
    }

    fn licence(&self, page: &mut Markdown) {
        page.block("## Licence");
        page.block(match &self.title.licence {
            None => "The publisher has not chosen a licence.".to_owned(),
            Some(licence) => match licence.spdx.zip(licence.url()) {
                Some((name, url)) => format!("The publisher chose [{name}]({url})."),
                None => format!("The publisher chose \"{}\".", licence.id),
            },
        });
        page.block("The terms of the models and of any imported files may also apply.");
    }
}

fn review_facts(review: &ReviewSummary) -> Vec<String> {
    let mut facts = vec![format!(
        "In the whole dataset of {}, {} accepted {}, disputed {} and rejected {}.",
        counted(review.claims, "claim"),
        counted(review.reviewers, "reviewer"),
        number(review.accepted),
        number(review.disputed),
        number(review.rejected),
    )];
    facts.push(review.precision.map_or(
        "No random sample has been reviewed, so precision is not known.".into(),
        |share| {
            format!(
                "Precision on a random sample of the whole dataset, before anything was left out: {}.",
                interval(share)
            )
        },
    ));
    let with_rewording = review.precision_with_rewording.filter(|&share| Some(share) != review.precision);
    facts.extend(with_rewording.map(|share| format!("With reworded claims counted as right: {}.", interval(share))));
    facts.extend(
        (review.skipped > 0)
            .then(|| format!("Reviewers passed over {} of the sample.", counted(review.skipped, "claim"))),
    );
    facts.extend(review.agreement.map(|agreement| {
        let alpha = agreement.alpha.map(|alpha| format!(" (Krippendorff's alpha {alpha:.2})")).unwrap_or_default();
        let shared = counted(agreement.claims, "claim");
        format!(
            "On {shared} with two or more reviewers, they agreed {:.0}% of the time{alpha}.",
            agreement.observed * 100.0
        )
    }));
    facts
}

fn columns<R>(columns: &[Column<R>]) -> impl Iterator<Item = [String; 3]> {
    columns.iter().map(|column| {
        let kind = match (&column.read, column.read.value_type()) {
            (Read::Time(_), _) => "time",
            (Read::Texts(_), _) => "list of texts",
            (Read::Members(_), _) => "list of id, concept, culture, assertion and freq",
            (Read::Citations(_), _) => "list of document, passage, stance and score",
            (_, ValueType::Text) => "text",
            (_, ValueType::Integer) => "integer",
            (_, ValueType::Real) => "number",
            (_, ValueType::Boolean) => "boolean",
        };
        [&column.name, kind, column.about].map(str::to_owned)
    })
}
