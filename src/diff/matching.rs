//! Finds which new claim each old one is kept as, and which contradict it. Ids play no part.
//!
//! Wording settles all that it can, with no model. Only the claims that are left meet the judge: first those on one
//! concept in one culture, and then those whose concepts are merely close.

mod cases;
mod links;
mod odds;
mod trial;
mod wording;

use std::time::Duration;

use clap::ValueEnum;
use serde::Serialize;

pub use links::{Fate, Link, Matching, NEW, OLD, Relation};

use super::side::Side;
use crate::consolidate::local_models::LocalModels;
use crate::control::{Control, Unit};
use crate::error::Result;
use crate::knowledge::NameBook;
use cases::Case;
use odds::Finding;

/// Changed claims that a core gets through in a second, to warn of a long job.
const READ_A_SECOND: f64 = 15.0;
const EMBEDDED_A_SECOND: f64 = 90.0;
const LONG_JOB: Duration = Duration::from_secs(90);
/// Cases share their calls to the models until they hold this many claims.
const CLAIMS_AT_A_TIME: usize = 400;

/// Who decides whether two claims that are worded differently agree.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum DiffJudge {
    /// An inference model in process
    #[default]
    Local,
    /// Vectors alone: faster, and it finds only close rewordings and plain negations
    None,
}

/// Matches the claims of two sides, which were both read with `names`. No model is loaded unless it is needed.
pub fn match_claims<'a>(
    old: &'a Side,
    new: &'a Side,
    judge: DiffJudge,
    names: &NameBook,
    models: &mut LocalModels<'_>,
    control: &Control,
) -> Result<Matching<'a>> {
    let mut matching = Matching::new(old, new);
    wording::link_equals(&mut matching);
    wording::link_shared_members(&mut matching);

    let open = cases::by_culture(&matching);
    if open.is_empty() {
        return Ok(matching);
    }
    warn_if_long(judge, open.iter().flatten().map(Vec::len).sum(), control);
    let topics = cases::by_topic(&matching, open, names, models, control)?;
    let hear = |label, cases: Vec<Case>, models: &mut LocalModels<'_>| -> Result<Vec<Finding>> {
        let task = control.begin(label, cases.iter().map(|case| case.size() as u64).sum(), Unit::Items);
        let (mut findings, mut rest) = (Vec::new(), cases.iter());
        while rest.len() > 0 {
            control.check()?;
            let (mut batch, mut claims) = (Vec::new(), 0);
            while let Some(case) = (claims < CLAIMS_AT_A_TIME).then(|| rest.next()).flatten() {
                claims += case.size();
                batch.push(case);
            }
            findings.extend(trial::hear(&batch, [old, new], judge, &names.gazetteer, models)?);
            task.advance(claims as u64);
        }
        Ok(findings)
    };
    let mut findings = hear("Comparing changed claims", cases::within_topics(&mut matching, &topics), models)?;
    let near = cases::between_topics(&matching, topics, &findings, names, models, control)?;
    findings.extend(hear("Comparing across concepts", near, models)?);
    let odds = match judge {
        DiffJudge::Local => odds::in_context(&findings),
        // Vectors put opposites side by side, so they get no benefit of the doubt.
        DiffJudge::None => findings.iter().map(Finding::odds).collect(),
    };
    matching.accept(&findings, odds);
    Ok(matching)
}

fn warn_if_long(judge: DiffJudge, claims: usize, control: &Control) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    let time = |rate: f64| Duration::from_secs_f64(claims as f64 / rate / cores);
    let minutes = |time: Duration| humantime::format_duration(Duration::from_secs(time.as_secs().div_ceil(60) * 60));
    let by_vectors = time(EMBEDDED_A_SECOND);
    let (expected, faster) = match judge {
        DiffJudge::Local => (
            by_vectors + time(READ_A_SECOND),
            format!(". Faster, and less exact: --judge none, about {}", minutes(by_vectors)),
        ),
        DiffJudge::None => (by_vectors, String::new()),
    };
    if expected > LONG_JOB {
        let expected = minutes(expected);
        control.notice(format!(
            "comparing {claims} changed claims should take up to {expected}, less any work that is stored{faster}"
        ));
    }
}
