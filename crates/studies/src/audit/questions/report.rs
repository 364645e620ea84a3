//! Formatting that the reports on recall and on answers share.

use folkways_core::{Difference, Share};
use folkways_html::{Bar, Tile, Tone, number, percent};

use super::Unscored;

/// The most cultures or topics in a chart, and the most questions in a list.
pub const ROWS_CHARTED: usize = 40;
pub const QUESTIONS_LISTED: usize = 30;

/// "31% (25% to 37%)".
pub fn share(share: Share) -> String {
    format!("{} ({} to {})", percent(share.value), percent(share.low), percent(share.high))
}

/// "+4.0 (-1.2 to +9.1)", in percentage points.
pub fn points(difference: Difference) -> String {
    let [value, low, high] = [difference.value, difference.low, difference.high].map(|share| share * 100.0);
    format!("{value:+.1} ({low:+.1} to {high:+.1})")
}

pub fn bar(share: Share) -> Bar {
    Bar::new("", share.value, percent(share.value)).range(share.low, share.high)
}

pub fn share_tile(label: &str, share: Share, tone: Tone) -> Tile {
    let note = format!("95% interval {} to {}", percent(share.low), percent(share.high));
    Tile::new(label, percent(share.value)).note(note).tone(tone)
}

/// It has a colour only if the interval leaves out zero.
pub fn difference_tile(label: &str, difference: Difference) -> Tile {
    let Difference { value, low, high, .. } = difference;
    let tone = if low > 0.0 {
        Tone::Good
    } else if high < 0.0 {
        Tone::Bad
    } else {
        Tone::Muted
    };
    let note = format!("points; 95% interval {:+.1} to {:+.1}", low * 100.0, high * 100.0);
    Tile::new(label, format!("{:+.1}", value * 100.0)).note(note).tone(tone)
}

/// A sentence on the questions that are not scored, for these reasons and for `more`.
pub fn unscored(unscored: Unscored, more: &[(u64, &str)]) -> Option<String> {
    let reasons = [
        (unscored.no_answer, "with no answer"),
        (unscored.answer_in_question, "whose only answers are in the question"),
        (unscored.not_chosen, "not chosen"),
    ];
    let given = reasons.iter().chain(more).filter(|reason| reason.0 > 0);
    let given = Vec::from_iter(given.map(|(count, reason)| format!("{} {reason}", number(*count))));
    (!given.is_empty()).then(|| format!("Not scored: {}.", given.join(", ")))
}

/// Says so if a chart's rows are cut.
pub fn caption(title: &str, rows: usize) -> String {
    if rows > ROWS_CHARTED {
        format!("{title}: the first {ROWS_CHARTED} of {}", number(rows as u64))
    } else {
        title.into()
    }
}
