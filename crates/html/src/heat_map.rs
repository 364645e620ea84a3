//! A table of counts, shaded by size. Each cell also shows its number, so it can be read without colour.

use maud::{Markup, html};

use super::charts::figure;
use super::{isolated, number};

const SHADES: f64 = 5.0;

/// Each row has a label and a count for each of `columns`. Shades go by the logarithm, and empty cells stand out.
pub fn heat_map(caption: &str, columns: &[&str], rows: &[(&str, Vec<u64>)]) -> Markup {
    let max = rows.iter().flat_map(|(_, counts)| counts).copied().max().unwrap_or(0);
    let content = html! {
        div.scroll tabindex="0" role="group" aria-label=(caption) { table.heat {
            thead { tr { td {} @for column in columns { th scope="col" { (isolated(column)) } } } }
            tbody { @for (label, counts) in rows { tr {
                th scope="row" { (isolated(label)) }
                @for &count in counts { td class={ "heat-" (shade(count, max)) } { (number(count)) } }
            } } }
        } }
    };
    figure(caption, rows.is_empty() || columns.is_empty(), content)
}

/// 0 for nothing, and otherwise from 1 to [`SHADES`].
fn shade(count: u64, max: u64) -> u8 {
    if count == 0 {
        return 0;
    }
    (SHADES * (count as f64).ln() / (max.max(2) as f64).ln()).ceil().clamp(1.0, SHADES) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shades_rise_with_the_count_and_labels_stay_text() {
        assert_eq!([0, 1, 9, 99, 999, 9999, 100_000].map(|count| shade(count, 100_000)), [0, 1, 1, 2, 3, 4, 5]);
        let map = heat_map("c", &["<a>", "b"], &[("<i>", vec![0, 1200])]).into_string();
        assert!(map.contains(r#"<td class="heat-0">0</td><td class="heat-5">1,200</td>"#), "{map}");
        assert!(!map.contains("<a>") && !map.contains("<i>") && !map.contains("style="));
    }
}
