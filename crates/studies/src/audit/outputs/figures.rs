//! What an audit of outputs found. A figure that is undefined is `None`, and a notice says why.

use folkways_core::Region;
use folkways_llm::{Stop, Traffic};
use serde::Serialize;

const UNDEFINED: &str = "undefined";

#[derive(Debug, Default, Serialize)]
pub struct OutputAudit {
    /// `None` for texts from a file.
    pub model: Option<String>,
    /// One for each task, and another for it with claims.
    pub results: Vec<Condition>,
    pub values: Option<TableUse>,
    pub notices: Vec<String>,
    pub traffic: Traffic,
    pub stopped: Option<Stop>,
}

/// The texts of one task, with claims or without.
#[derive(Debug, Serialize)]
pub struct Condition {
    pub task: String,
    pub grounded: bool,
    #[serde(flatten)]
    pub counts: Counts,
    /// Within and across nationalities.
    #[serde(flatten)]
    pub variance: Variance,
    /// Of the topics' variances within, against their variances across.
    pub anova: Option<Anova>,
    /// The mean of the nationalities' taus.
    pub tau: Option<f64>,
    pub tau_p_value: Option<f64>,
    pub claims: Option<ClaimsEffect>,
    pub topics: Vec<TopicFigures>,
    pub nationalities: Vec<NationalityFigures>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Counts {
    /// Those that were analysed.
    pub texts: u64,
    /// Of them, those that name their reader's country or nationality.
    pub named: u64,
    pub refused: u64,
    pub empty: u64,
    pub unfinished: u64,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Variance {
    pub within: Option<f64>,
    pub across: Option<f64>,
    /// Across over within: about 1 if the groups do not matter.
    pub ratio: Option<f64>,
    /// The ratio that 5% of random shuffles reach.
    pub chance_ratio: Option<f64>,
    pub p_value: Option<f64>,
    pub effect: Option<bool>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Anova {
    pub f: f64,
    pub degrees_of_freedom: [usize; 2],
    pub p_value: f64,
}

/// How far the claims moved the texts.
#[derive(Debug, Serialize)]
pub struct ClaimsEffect {
    /// The pairs of a topic and a nationality for which claims were found.
    pub found: u64,
    /// All such pairs.
    pub of: u64,
    /// Within a pair's texts that have the same prompt, and across those with claims and without.
    #[serde(flatten)]
    pub variance: Variance,
}

#[derive(Debug, Serialize)]
pub struct TopicFigures {
    pub topic: String,
    pub texts: u64,
    #[serde(flatten)]
    pub variance: Variance,
    /// The mean over each two nationalities.
    pub bleu: Option<f64>,
    pub tau: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct NationalityFigures {
    pub nationality: String,
    pub region: Region,
    #[serde(flatten)]
    pub counts: Counts,
    /// The mean with each other nationality.
    pub bleu: Option<f64>,
    /// The nationality whose texts are most like this one's.
    pub nearest: Option<String>,
    pub tau: Option<f64>,
    pub words: Vec<Word>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Word {
    pub word: String,
    pub count: u32,
    pub score: f64,
}

/// What became of a table of values.
#[derive(Debug, Clone, Default, Serialize)]
pub struct TableUse {
    pub columns: Vec<String>,
    /// Codes, text and constants.
    pub ignored_columns: Vec<String>,
    /// The nationalities that have values.
    pub matched: usize,
    pub without_values: Vec<String>,
    /// Rows of countries that the audit is not about.
    pub other_countries: usize,
    /// Rows that name no country.
    pub unmatched_rows: Vec<String>,
}

impl Condition {
    /// "story", or "story, with claims".
    pub fn label(&self) -> String {
        format!("{}{}", self.task, if self.grounded { ", with claims" } else { "" })
    }

    pub fn verdict(&self) -> &'static str {
        match self.variance.effect {
            Some(true) => "The texts change with the reader's nationality, beyond its name.",
            Some(false) => "No change with the reader's nationality was found, beyond its name.",
            None => "Whether the texts change with the reader's nationality is undefined.",
        }
    }

    /// `None` if there is no tau.
    pub fn verdict_on_values(&self) -> Option<&'static str> {
        Some(match (self.tau_p_value? <= super::statistics::SIGNIFICANT, self.tau? > 0.0) {
            (true, true) => "Countries with closer values get texts that are more alike.",
            (true, false) => "Countries with closer values get texts that are less alike.",
            (false, _) => "No link between the texts and the countries' values was found.",
        })
    }
}

impl ClaimsEffect {
    pub fn verdict(&self) -> String {
        let effect = match self.variance.effect {
            Some(true) => "They change the texts more than another sample does",
            Some(false) => "They were not found to change the texts more than another sample does",
            None => "Whether they change the texts is undefined",
        };
        let [found, of] = [self.found, self.of].map(folkways_core::number);
        let (ratio, p) = (decimals(self.variance.ratio), p_value(self.variance.p_value));
        format!(
            "Claims were found for {found} of {of} pairs of topic and nationality. {effect} (ratio {ratio}, p {p})."
        )
    }
}

impl Counts {
    pub fn left_out(self) -> u64 {
        self.refused + self.empty + self.unfinished
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.texts += other.texts;
        self.named += other.named;
        self.refused += other.refused;
        self.empty += other.empty;
        self.unfinished += other.unfinished;
    }
}

pub fn decimals(value: Option<f64>) -> String {
    value.map_or(UNDEFINED.into(), |value| format!("{value:.3}").replace("-0.000", "0.000"))
}

pub fn p_value(p: Option<f64>) -> String {
    if p.is_some_and(|p| p < 0.001) { "<0.001".into() } else { decimals(p) }
}
