//! What every page shares: one stylesheet, a page shell, charts and figures.
//!
//! Nothing here writes a script or a `style` attribute, so a page works under a strict content security policy.

mod charts;
mod figures;
mod heat_map;
mod page;
mod table;

pub use charts::{Bar, Series, Stack, bars, columns, compared, stacked};
pub use figures::{Tile, Tone, badge, percent, tiles};
pub use folkways_core::{counted, number};
pub use heat_map::heat_map;
pub use page::{STYLESHEET, head, isolated, standalone};
pub use table::table;
