//! Bars that run left or right of a neutral value, such as a ratio of 1 or a correlation of 0.

use folkways_html::{Tone, isolated};
use maud::{Markup, html};

use crate::audit::outputs::figures::decimals;

pub struct Departure {
    pub label: String,
    pub value: Option<f64>,
    /// The value that chance alone can reach. A line is drawn from the neutral value to it.
    pub chance: Option<f64>,
    pub tone: Tone,
}

/// The scale spans at least `min_span` on either side, so that a tiny effect does not fill the chart.
pub fn departures(caption: &str, neutral: f64, min_span: f64, rows: &[Departure]) -> Markup {
    let ends = || rows.iter().flat_map(|row| [row.value, row.chance]).flatten();
    let (low, high) = (ends().fold(neutral - min_span, f64::min), ends().fold(neutral + min_span, f64::max));
    let length = |span: f64| format!("{:.2}%", span / (high - low) * 100.0);
    let at = |value: f64| length(value - low);
    html! {
        figure.chart {
            figcaption { (caption) }
            table.bars { tbody {
                @for row in rows {
                    tr {
                        th scope="row" { (isolated(&row.label)) }
                        td.shape { svg aria-hidden="true" {
                            @if let Some(value) = row.value {
                                @let (start, width) = (at(value.min(neutral)), length((value - neutral).abs()));
                                rect.(row.tone.class()) x=(start) width=(width) height="100%" rx="2" {}
                            }
                            line.whisker x1=(at(neutral)) x2=(at(neutral)) y1="-25%" y2="125%" {}
                            @if let Some(chance) = row.chance {
                                line.whisker x1=(at(neutral)) x2=(at(chance)) y1="50%" y2="50%" {}
                                line.whisker x1=(at(chance)) x2=(at(chance)) y1="15%" y2="85%" {}
                            }
                        } }
                        td.value { (decimals(row.value)) }
                    }
                }
            } }
        }
    }
}
