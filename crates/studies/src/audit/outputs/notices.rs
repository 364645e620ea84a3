//! Says what was left out of an audit, and why a figure is undefined.

use folkways_core::setting::ALIASES;
use folkways_core::{counted, number};

use super::figures::{Condition, TableUse};
use super::values::FEWEST_OTHERS;

const NAMES_SHOWN: usize = 8;

/// "a, b, c and 4 more".
pub fn some_of(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(NAMES_SHOWN));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", number(rest.len() as u64)) };
    shown.join(", ") + &more
}

pub fn of_table(table: &TableUse) -> Vec<String> {
    let listed = |names: &[String], what: &str| (!names.is_empty()).then(|| format!("{what}: {}", some_of(names)));
    let too_few = format!(
        "tau is undefined: it needs values for {} of the nationalities, and the table has them for {}",
        FEWEST_OTHERS + 1,
        table.matched
    );
    let notices = [
        listed(&table.columns, "the values are"),
        listed(&table.ignored_columns, "left out of the values as codes, text or constants"),
        listed(&table.unmatched_rows, &format!("these rows of values name no country, and {ALIASES} can match them")),
        listed(&table.without_values, "these nationalities have no values, and so no tau"),
        (table.matched <= FEWEST_OTHERS).then_some(too_few),
    ];
    notices.into_iter().flatten().collect()
}

pub fn of_condition(condition: &Condition, table: Option<&TableUse>) -> Vec<String> {
    let Condition { counts, variance, topics, .. } = condition;
    let mut notices = Vec::new();
    if counts.left_out() > 0 {
        let causes = [(counts.refused, "refused"), (counts.empty, "empty"), (counts.unfinished, "unfinished")];
        let causes = causes.iter().filter(|cause| cause.0 > 0).map(|(count, why)| format!("{} {why}", number(*count)));
        notices.push(format!("left out {}: {}", counted(counts.left_out(), "text"), Vec::from_iter(causes).join(", ")));
    }
    let compared = topics.iter().filter(|topic| topic.variance.within.and(topic.variance.across).is_some()).count();
    let undefined = match (variance.within, variance.across) {
        _ if counts.texts == 0 => Some("every figure is undefined, because there is no text"),
        (_, None) => Some("variance across nationalities is undefined, because no topic has texts for two of them"),
        (None, _) => Some("variance within a nationality is undefined, because none has two texts on a topic"),
        _ if compared == 0 => Some("the ratio and its tests are undefined, because no topic has both variances"),
        _ if variance.p_value.is_none() => {
            Some("the ratio and its tests are undefined, because each topic's texts are the same but for names")
        }
        _ if variance.effect.is_none() => Some(
            "the verdict is undefined, because with so few texts p cannot reach 0.05. Add samples or nationalities",
        ),
        _ if variance.ratio.is_none() => Some(
            "the ratio is undefined, because each nationality's samples are identical. Any change at all then counts \
             as an effect; a higher temperature gives a fair test",
        ),
        _ => None,
    };
    notices.extend(undefined.map(String::from));
    if (1..topics.len()).contains(&compared) {
        let left_out = counted(topics.len() - compared, "topic");
        notices.push(format!("the variances leave out {left_out} with too few texts"));
    }
    if variance.p_value.is_some() && condition.anova.is_none() {
        let why = if compared < 2 { "it needs two topics" } else { "every topic has the same variances" };
        notices.push(format!("the ANOVA is undefined, because {why}"));
    }
    if table.is_some_and(|table| table.matched > FEWEST_OTHERS) && condition.tau.is_none() {
        notices
            .push("tau is undefined, because too few countries have texts, or all are equally alike or close".into());
    }
    notices.into_iter().map(|notice| format!("{}: {notice}", condition.label())).collect()
}
