//! Results as lines for people to read.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

pub use folkways_core::counted;
use folkways_core::{Citation, Claim, Error, Id, Usd, Verdict, one_line};
use folkways_llm::{Caps, Forecast, Traffic};
use folkways_pipeline::dataset::{Dataset, Estimate, Evidence, Report};
use folkways_store::{Source, Status};
use indicatif::{HumanCount, HumanDuration};

const CLAIMS_SHOWN: usize = 5;
const SOURCES_SHOWN: usize = 5;

pub fn headline(claim: &Claim) -> String {
    let about = &claim.assertion;
    let said = said(claim.freq, claim.from_conversations);
    format!("{}  {} · {}: {} ({said})", claim.id, about.culture, about.concept, about.text)
}

/// "×3", or "×3, 1 from conversation".
pub fn said(freq: u64, from_conversations: u64) -> String {
    match from_conversations {
        0 => format!("×{freq}"),
        all if all == freq => format!("×{freq}, from conversation"),
        some => format!("×{freq}, {some} from conversation"),
    }
}

pub fn status(status: &Status) -> Vec<String> {
    let mut lines = counts(status);
    if !status.models.is_empty() {
        lines.push(format!("Models    {}", status.models.join(", ")));
    }
    if status.batched_requests > 0 {
        lines.push(format!(
            "Waiting   {} in open batches; the same command collects them",
            counted(status.batched_requests, "request")
        ));
    }
    if !status.failures.is_empty() {
        lines.extend([String::new(), "Failed requests (the next run asks again, unless refused):".into()]);
    }
    for failure in &status.failures {
        let subject = failure.question.lines().last().unwrap_or_default();
        lines.push(format!("  {subject}: {}{}", if failure.refused { "refused: " } else { "" }, failure.message));
    }
    lines
}

pub fn counts(status: &Status) -> Vec<String> {
    let mut claims = format!("Claims    {}", HumanCount(status.claims));
    if status.claims > 0 {
        claims += &format!(" on {} in {}", counted(status.concepts, "concept"), counted(status.cultures, "culture"));
    }
    if status.claims_in_conflict > 0 {
        claims += &format!("; {} in conflict", HumanCount(status.claims_in_conflict));
    }
    if status.consolidated != status.raw {
        claims += "; `folkways consolidate` is due";
    }
    let mut raw = format!("Raw       {} kept, {} rejected", HumanCount(status.raw), HumanCount(status.rejected));
    if status.rejected > 0 {
        let reasons =
            status.rejected_by_reason.iter().map(|(reason, count)| format!("{} {reason}", HumanCount(*count)));
        raw += &format!(" ({})", Vec::from_iter(reasons).join(", "));
    }
    let mut requests = format!(
        "Requests  {} answered, {} failed; {} tokens in, {} out",
        HumanCount(status.requests),
        HumanCount(status.failed_requests),
        HumanCount(status.input_tokens),
        HumanCount(status.output_tokens)
    );
    if status.reasoning_tokens > 0 {
        requests += &format!(", {} of them reasoning", HumanCount(status.reasoning_tokens));
    }
    if status.cut_replies > 0 {
        requests += &format!("; {} cut at the output token limit", HumanCount(status.cut_replies));
    }
    let mut cost = format!("Cost      {}", status.cost_usd);
    if status.carried_cost_usd.dollars() > 0.0 {
        let own = status.cost_usd - status.carried_cost_usd;
        cost += &format!(": {} in the datasets that were merged, and here {own}", status.carried_cost_usd);
    }
    cost += &match status.max_cost_usd {
        Some(cap) => format!(" of a cap of {cap}"),
        None if status.cost_usd > status.carried_cost_usd => {
            format!(" of the default cap of {}", Caps::default_max_cost())
        }
        None => String::new(),
    };
    if status.estimated_usage_requests > 0 {
        cost += &format!("; usage is estimated for {}", counted(status.estimated_usage_requests, "request"));
    }
    if status.unknown_cost_attempts > 0 {
        cost += &format!(
            "; {} of unknown cost counted at up to the worst case",
            counted(status.unknown_cost_attempts, "attempt")
        );
    }
    vec![claims, raw, requests, cost]
}

/// What a job bought, and what it did not have to.
pub fn this_run(report: &Report) -> Option<String> {
    let crawl = report.crawl.iter().map(|crawl| (&crawl.traffic, crawl.reused));
    let stages = crawl.chain(report.consolidation.iter().map(|stage| (&stage.traffic, stage.traffic.reused)));
    let stages = stages.chain(report.check.iter().map(|stage| (&stage.traffic, stage.traffic.reused)));
    let (new, reused, cost) = stages.fold((0, 0, Usd::ZERO), |(new, reused, cost), (traffic, stored)| {
        (new + traffic.answered, reused + stored, cost + traffic.cost_usd)
    });
    (new + reused > 0)
        .then(|| format!("Replies   {} new for {cost}, and {} from the store", HumanCount(new), HumanCount(reused)))
}

pub fn closing(dataset: &Dataset, status: &Status, report: &Report) -> Result<Vec<String>, Error> {
    let mut lines = counts(status);
    lines.extend(this_run(report));
    let folder = dataset.folder().display();
    if let Some(consolidation) = &report.consolidation {
        lines.extend(super::consolidation::lines(consolidation, dataset));
        lines.push(String::new());
        lines.extend(dataset.best_supported(CLAIMS_SHOWN)?.iter().map(headline));
        lines.extend([String::new(), format!("Wrote {}", dataset.claims_file().display())]);
        lines.extend(report.left_out.iter().filter(|left_out| left_out.total() > 0).map(ToString::to_string));
        lines.extend((status.claims > 0).then(|| format!("A claim's evidence: folkways show ID -d {folder}")));
    } else if report.stopped.is_none() {
        let next = format!("Next: folkways consolidate -d {folder}");
        lines.extend([String::new(), format!("Stored in {folder}. {next}")]);
    }
    if report.crawl.as_ref().is_some_and(|crawl| crawl.is_sample) {
        lines.extend([
            String::new(),
            "This was a small sample from a small model, and some of it is still wrong. To go bigger:".into(),
            "  folkways run --max-subjects 300 -d outputs/larger          more of the same, on this machine".into(),
            "  folkways run --model gpt-6-luna -d outputs/full --dry-run  what every seed would cost with a hosted model".into(),
        ]);
    }
    Ok(lines)
}

pub fn warnings(report: &Report) -> Vec<String> {
    let stages =
        report.crawl.iter().map(|crawl| &crawl.traffic).chain(report.consolidation.iter().map(|stage| &stage.traffic));
    let stages = stages.chain(report.check.iter().map(|stage| &stage.traffic));
    let mut warnings: Vec<String> = stages.flat_map(unanswered).collect();
    if let Some(crawl) = report.crawl.as_ref().filter(|crawl| crawl.wrong_attributes > 0) {
        let values = counted(crawl.wrong_attributes, "value");
        warnings.push(format!("{values} did not fit the attributes, and only the assertions were kept"));
    }
    if let Some(stage) = report.consolidation.as_ref().filter(|stage| stage.provisional > 0) {
        let claims = counted(stage.provisional as u64, "claim");
        warnings.push(format!(
            "the chat model gave no usable reply on {claims}, which may repeat others or lack a summary"
        ));
    }
    warnings
}

/// Warnings about the requests that one stage got no answer to.
pub fn unanswered(traffic: &Traffic) -> Vec<String> {
    let mut warnings = Vec::new();
    if traffic.set_aside > 0 {
        let (count, cause) =
            (counted(traffic.set_aside, "request"), traffic.last_failure.as_deref().unwrap_or_default());
        warnings.push(format!(
            "set aside {count} that kept failing ({cause}). `folkways status` lists them; the same command tries again"
        ));
    }
    if traffic.kept_cut > 0 {
        warnings.push(format!(
            "the output token limit cut {} of the replies short, and only their complete items were kept",
            HumanCount(traffic.kept_cut)
        ));
    }
    if traffic.refused > 0 {
        warnings
            .push(format!("the model refused {}. `folkways status` lists them", counted(traffic.refused, "request")));
    }
    warnings
}

pub fn estimate(estimate: &Estimate) -> Vec<String> {
    let row = |name: &str, stage: &Forecast| {
        let [requests, input, output] =
            [stage.requests, stage.input_tokens, stage.output_tokens].map(|count| HumanCount(count).to_string());
        let cost = stage.cost_usd.map_or("unknown".into(), |cost| cost.to_string());
        let time = HumanDuration(Duration::try_from_secs_f64(stage.seconds).unwrap_or(Duration::MAX / 4)).to_string();
        format!("{name:<14}{requests:>11}{input:>15}{output:>15}{cost:>11}  {time}")
    };
    let mut lines =
        vec![format!("{:<14}{:>11}{:>15}{:>15}{:>11}  time", "", "requests", "tokens in", "tokens out", "cost")];
    lines.extend(estimate.crawl.iter().map(|stage| row("Crawl", stage)));
    lines.extend(estimate.consolidation.iter().map(|stage| row("Consolidation", stage)));
    lines.extend(estimate.check.iter().map(|stage| row("Check", stage)));
    lines.extend([row("Total", &estimate.total), String::new()]);
    match (estimate.total.cost_usd, estimate.max_cost_usd, estimate.max_requests) {
        (_, _, Some(limit)) if estimate.total.requests + estimate.spent_requests > limit => {
            lines.push(format!(
                "It would stop at the limit of {}, of which {} are made. Raise --max-requests to finish.",
                counted(limit, "request"),
                HumanCount(estimate.spent_requests)
            ));
        }
        (Some(cost), Some(cap), _) if cost + estimate.spent_usd > cap => {
            lines.push(format!(
                "It would stop at the cap of {cap}, of which {} is spent. Raise --max-cost to finish.",
                estimate.spent_usd
            ));
        }
        (_, Some(cap), _) => {
            lines.push(format!("That is within the cap of {cap}, of which {} is spent.", estimate.spent_usd))
        }
        _ => {}
    }
    if estimate.total.cost_usd.is_none() {
        lines.push("The model's price is not known. Give --price-in and --price-out to see the cost.".into());
        lines.extend(
            estimate.max_requests.is_none().then(|| "It does not start without them, or --max-requests.".into()),
        );
    }
    lines.push(match estimate.total {
        Forecast { reasoning_tokens: 0, cut_replies: 0, .. } => {
            "No reasoning tokens or cut replies are counted, since this dataset has seen none from the model.".into()
        }
        Forecast { reasoning_tokens, cut_replies, .. } => format!(
            "At the model's rate so far, the cost includes {}, and {} of the replies will be cut.",
            counted(reasoning_tokens, "reasoning token"),
            HumanCount(cut_replies)
        ),
    });
    lines.push("Nothing was sent. Later rounds depend on the answers.".into());
    lines
}

pub fn evidence(asked: Id, evidence: &Evidence) -> Vec<String> {
    let claim = &evidence.claim;
    let mut lines = Vec::from_iter((asked != claim.id).then(|| format!("{asked} was merged into {}.", claim.id)));
    lines.push(headline(claim));
    lines.push(format!(
        "Worded by {}. Made with {}.",
        if evidence.summarized { "the model" } else { "its most central member" },
        evidence.recipe
    ));
    lines.extend(assessment(claim));
    if !claim.sources.is_empty() {
        lines.extend([String::new(), "Sources".into()]);
        lines.extend(claim.sources.iter().map(|source| format!("  {}", citation(source))));
    }
    lines.extend([String::new(), "Members".into()]);
    let mut by_member = BTreeMap::<Id, Vec<_>>::new();
    evidence.occurrences.iter().for_each(|raw| by_member.entry(raw.id).or_default().push(raw));
    for member in &claim.cluster {
        let said = &member.assertion;
        lines.push(format!("  ×{} {} · {}: {}", member.freq, said.culture, said.concept, said.text));
        let occurrences = by_member.remove(&member.id).unwrap_or_default();
        for raw in occurrences.iter().take(SOURCES_SHOWN) {
            lines.extend(
                raw.original.iter().map(|original| {
                    format!("     in {}: {original}", raw.language.as_deref().unwrap_or("the original"))
                }),
            );
            match &raw.source {
                Source::Reply { model, question, sample, round, reply, .. } => {
                    lines.push(format!(
                        "     {model}, round {round}, sample {sample}, reply {reply}: {}",
                        question.replace('\n', " | ")
                    ));
                }
                Source::Import { file, .. } => lines.push(format!("     imported from {file}")),
                Source::Conversation { model } => {
                    lines.push(format!("     a norm that {model} found in a conversation"))
                }
            }
        }
        if occurrences.len() > SOURCES_SHOWN {
            lines.push(format!("     and {} more, which --json lists", occurrences.len() - SOURCES_SHOWN));
        }
    }
    if !evidence.conflicting.is_empty() {
        lines.extend([String::new(), "Conflicts".into()]);
        lines.extend(evidence.conflicting.iter().map(|other| format!("  {}", headline(other))));
    }
    if !evidence.verdicts.is_empty() {
        lines.extend([String::new(), "Verdicts".into()]);
        lines.extend(evidence.verdicts.iter().map(|given| format!("  {}", verdict(given))));
    }
    lines
}

pub fn citation(Citation { document, passage, stance, score }: &Citation) -> String {
    let quoted = if passage.is_empty() { String::new() } else { format!(": \"{}\"", one_line(passage)) };
    format!("{stance} {score:.2}, {document}{quoted}")
}

/// What models and people have said of a claim.
fn assessment(claim: &Claim) -> Vec<String> {
    let mut lines = Vec::from_iter((!claim.models.is_empty()).then(|| format!("Said by {}.", claim.models.join(", "))));
    lines.extend(claim.details.samples.map(|samples| format!("Its questions have {}.", counted(samples, "sample"))));
    lines.extend(claim.details.category.iter().map(|category| format!("Category: {category}")));
    lines.extend(claim.details.attributes_in_words().map(|(name, value)| format!("{name}: {value}")));
    if let Some(scores) = &claim.scores {
        let named = [
            ("confidence", scores.confidence),
            ("attestation", scores.attestation),
            ("accuracy", scores.accuracy),
            ("correctness", scores.correctness),
            ("agreement", scores.agreement),
            ("specificity", scores.specificity),
            ("specificity against no culture named", scores.specificity_vs_unnamed),
        ];
        let given = Vec::from_iter(named.iter().filter_map(|(name, score)| Some(format!("{name} {:.2}", (*score)?))));
        let basis =
            scores.basis.map(|basis| format!(", from {}", basis.to_string().replace('_', " "))).unwrap_or_default();
        lines.extend(
            (!given.is_empty())
                .then(|| format!("In the judgement of {}{basis}: {}.", scores.verifier, given.join(", "))),
        );
        lines.extend(scores.explanation.iter().map(|reason| format!("  {reason}")));
    }
    lines.extend(claim.flags.iter().map(|flag| format!("Flagged: {flag}. Default exports leave it out.")));
    if let Some(review) = &claim.review {
        let outdated = if review.outdated { ", who read an earlier sentence" } else { "" };
        lines.push(match review.reviewers {
            0 => "Review: unreviewed. It was accepted only in another sentence.".into(),
            count => format!("Review: {} by {}{outdated}.", review.state, counted(count as u64, "reviewer")),
        });
        lines.extend(review.replaced.iter().map(|sentence| format!("  A reviewer's wording replaced: {sentence}")));
    }
    lines
}

pub fn verdict(verdict: &Verdict) -> String {
    let when = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(verdict.given_at));
    let text = verdict.text.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
    format!("{when}  {}: {}{text}", verdict.reviewer, verdict.action)
}

pub fn init(files: &[(PathBuf, bool)]) -> Vec<String> {
    let line =
        |(file, written): &(PathBuf, bool)| format!("{} {}", if *written { "wrote" } else { "kept " }, file.display());
    let next = files
        .first()
        .map(|(settings, _)| format!("Edit them, then: folkways run --config {} --dry-run", settings.display()));
    files.iter().map(line).chain(next).collect()
}
