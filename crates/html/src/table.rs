//! A table of figures.

use maud::{Markup, html};

use super::isolated;

/// The first cell of each row is its label, and the others are figures.
pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Markup {
    html! {
        div.card.scroll { table {
            thead { tr { @for (at, name) in head.iter().enumerate() { th.number[at > 0] scope="col" { (name) } } } }
            tbody { @for row in rows { tr {
                @for (at, cell) in row.iter().enumerate() {
                    @if at == 0 { th scope="row" { (isolated(cell)) } } @else { td.number { (cell) } }
                }
            } } }
        } }
    }
}
