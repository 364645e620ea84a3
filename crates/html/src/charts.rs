//! Charts in inline SVG. Labels and figures are HTML beside the shapes, so they wrap, keep their size on a phone and
//! reach a screen reader as a table or a list.

use maud::{Markup, html};

use super::{Tone, isolated, number};

/// One bar or column.
#[derive(Debug, Clone, Default)]
pub struct Bar {
    label: String,
    value: f64,
    shown: String,
    range: Option<(f64, f64)>,
    link: Option<String>,
    tone: Tone,
}

impl Bar {
    pub fn count(label: impl Into<String>, count: u64) -> Self {
        Self::new(label, count as f64, number(count))
    }

    /// A bar of length `value`, with `shown` written beside it.
    pub fn new(label: impl Into<String>, value: f64, shown: impl Into<String>) -> Self {
        Self { label: label.into(), value, shown: shown.into(), ..Self::default() }
    }

    /// Draws an interval over a horizontal bar.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: Some((low, high)), ..self }
    }

    pub fn link(self, address: impl Into<String>) -> Self {
        Self { link: Some(address.into()), ..self }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

/// The name and colour of one segment of every stacked bar.
pub type Series<'a> = (&'a str, Tone);

/// One stacked bar.
#[derive(Debug, Clone, Default)]
pub struct Stack {
    label: String,
    parts: Vec<u64>,
    shown: String,
}

impl Stack {
    /// `parts` are in the order of the chart's series. Their sum is written beside the bar.
    pub fn new(label: impl Into<String>, parts: impl Into<Vec<u64>>) -> Self {
        let parts = parts.into();
        Self { label: label.into(), shown: number(parts.iter().sum()), parts }
    }

    /// Writes this beside the bar instead.
    pub fn shown(self, shown: impl Into<String>) -> Self {
        Self { shown: shown.into(), ..self }
    }
}

/// Horizontal bars, the longest filling the width.
pub fn bars(caption: &str, bars: &[Bar]) -> Markup {
    let max = longest(bars);
    let row = |bar: &Bar| table_row(label(&bar.label, bar.link.as_deref()), bar_shape(bar, max), &bar.shown);
    figure(caption, bars.is_empty(), html! { table.bars { tbody { @for bar in bars { (row(bar)) } } } })
}

/// For each label a bar of each series, on one scale. The series give the bars their names and colours.
pub fn compared(caption: &str, series: &[Series<'_>], groups: &[(&str, Vec<Bar>)]) -> Markup {
    let max = groups.iter().map(|(_, bars)| longest(bars)).fold(0.0, f64::max);
    let content = html! {
        (legend(series))
        table.bars.compared {
            @for (name, bars) in groups { tbody {
                @for (at, (bar, &(part, tone))) in bars.iter().zip(series).enumerate() { tr {
                    @if at == 0 { th scope="rowgroup" rowspan=(bars.len()) { (isolated(name)) } }
                    td.shape { span.unseen { (part) } (bar_shape(&bar.clone().tone(tone), max)) }
                    td.value { (bar.shown) }
                } }
            } }
        }
    };
    figure(caption, groups.is_empty(), content)
}

/// Horizontal bars in parts, under a legend.
pub fn stacked(caption: &str, series: &[Series<'_>], stacks: &[Stack]) -> Markup {
    let max = stacks.iter().map(|stack| stack.parts.iter().sum()).max().unwrap_or(0_u64) as f64;
    let row = |stack: &Stack| {
        let mut end = 0;
        let parts = series.iter().zip(&stack.parts).filter(|(_, count)| **count > 0).map(|(&(name, tone), &count)| {
            end += count;
            (format!("{name}: {}", number(count)), tone, (end - count) as f64, count as f64)
        });
        let parts = Vec::from_iter(parts);
        let aria_label = Vec::from_iter(parts.iter().map(|part| part.0.as_str())).join(", ");
        let shape = html! {
            svg role="img" aria-label=(if aria_label.is_empty() { "none" } else { &aria_label }) {
                @for (name, tone, start, count) in &parts {
                    rect.(tone.class()) x=(length(*start, max)) width=(length(*count, max)) height="100%" {
                        title { (name) }
                    }
                }
            }
        };
        table_row(label(&stack.label, None), shape, &stack.shown)
    };
    let content = html! {
        (legend(series))
        table.bars { tbody { @for stack in stacks { (row(stack)) } } }
    };
    figure(caption, stacks.is_empty(), content)
}

/// Upright columns, for a few ordered steps such as rounds. More than fit are scrolled.
pub fn columns(caption: &str, columns: &[Bar]) -> Markup {
    let max = longest(columns);
    let content = html! {
        ol.columns {
            @for column in columns {
                li {
                    span.label { (label(&column.label, column.link.as_deref())) }
                    svg aria-hidden="true" {
                        rect.(column.tone.class()) width="100%" height=(length(column.value, max)) rx="2" {}
                    }
                    span.value { (column.shown) }
                }
            }
        }
    };
    figure(caption, columns.is_empty(), content)
}

fn bar_shape(bar: &Bar, max: f64) -> Markup {
    html! {
        svg aria-hidden="true" {
            rect.(bar.tone.class()) width=(length(bar.value, max)) height="100%" rx="2" {}
            @if let Some((low, high)) = bar.range {
                @let (low, high) = (length(low, max), length(high, max));
                line.whisker x1=(low) x2=(high) y1="50%" y2="50%" {}
                @for end in [&low, &high] { line.whisker x1=(end) x2=(end) y1="15%" y2="85%" {} }
            }
        }
    }
}

fn legend(series: &[Series<'_>]) -> Markup {
    html! { ul.legend { @for (name, tone) in series { li.(tone.class()) { (name) } } } }
}

pub(super) fn figure(caption: &str, is_empty: bool, content: Markup) -> Markup {
    html! {
        figure.chart {
            figcaption { (caption) }
            @if is_empty { p.muted { "Nothing to show." } } @else { (content) }
        }
    }
}

fn table_row(label: Markup, shape: Markup, shown: &str) -> Markup {
    html! { tr { th scope="row" { (label) } td.shape { (shape) } td.value { (shown) } } }
}

fn label(text: &str, link: Option<&str>) -> Markup {
    html! { @if let Some(link) = link { a href=(link) { (isolated(text)) } } @else { (isolated(text)) } }
}

fn longest(bars: &[Bar]) -> f64 {
    bars.iter().map(|bar| bar.range.map_or(bar.value, |range| range.1.max(bar.value))).fold(0.0, f64::max)
}

/// `value` as a percentage of the maximum, for an SVG attribute.
fn length(value: f64, max: f64) -> String {
    let share = value / max;
    format!("{:.2}%", if share.is_finite() { share.clamp(0.0, 1.0) * 100.0 } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_follow_each_other_and_labels_stay_text() {
        let stacks = [Stack::new("<b>", [1, 0, 2]), Stack::new("six", [6, 0, 0])];
        let chart = stacked("c", &[("a", Tone::Good), ("b", Tone::Warn), ("c", Tone::Bad)], &stacks).into_string();
        assert!(chart.contains(r#"<rect class="tone-bad" x="16.67%" width="33.33%""#), "{chart}");
        assert!(chart.contains(r#"aria-label="a: 1, c: 2""#));
        assert!(chart.contains(r#"<bdi dir="auto">&lt;b&gt;</bdi>"#));
        let linked = bars("linked", &[Bar::count("one", 1).link("/?a=1&b=\"")]).into_string();
        assert!(linked.contains(r#"<a href="/?a=1&amp;b=&quot;">"#));
        assert!(!chart.contains("style="));
    }

    #[test]
    fn nothing_and_zero_draw_no_bar() {
        assert!(bars("c", &[]).into_string().contains("Nothing to show."));
        for value in [0.0, f64::NAN, -1.0] {
            assert!(columns("c", &[Bar::new("a", value, "")]).into_string().contains(r#"height="0.00%""#));
        }
    }
}
