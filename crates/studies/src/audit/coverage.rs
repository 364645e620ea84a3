//! Which cultures and fields a dataset leaves out. The counting is [`Coverage`], which the data card and the explorer
//! share.

mod job;
pub mod report;

use folkways_core::{ClaimCounts, Coverage, Field, Region, RegionCoverage};
pub use job::{audit_coverage, claims_to_audit};
use serde::Serialize;

const EMPTIEST: usize = 10;

#[derive(Debug, Clone, Serialize)]
pub struct CoverageAudit {
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The cells of regions and fields with the fewest claims a country.
    pub emptiest: Vec<Cell>,
    /// Claims that the filter left out. They count only towards `unseen`.
    pub claims_left_out: u64,
    /// Some raw assertions are not consolidated, and so not counted.
    pub outdated: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Cell {
    pub region: Region,
    pub field: Field,
    pub claims: u64,
}

impl CoverageAudit {
    pub fn of(claim_counts: &ClaimCounts<'_>, outdated: bool) -> Self {
        let coverage = Coverage::of(claim_counts);
        // Adding one ranks the empty cells too, by the region's size. Ties keep the fields' order, the fullest first.
        let per_country = |row: &RegionCoverage, claims: u64| (claims + 1) as f64 / row.countries as f64;
        let mut cells = Vec::new();
        for field in coverage.fields.iter().map(|row| row.name).filter(|&field| field != Field::Other) {
            for row in coverage.regions.iter().filter(|row| row.region.is_on_the_map()) {
                let claims = row.reach.by_field[&field];
                cells.push((per_country(row, claims), Cell { region: row.region, field, claims }));
            }
        }
        cells.sort_by(|a, b| a.0.total_cmp(&b.0));
        let emptiest = cells.into_iter().take(EMPTIEST).map(|(_, cell)| cell).collect();
        Self { claims_left_out: coverage.unseen.claims.found - coverage.claims, coverage, emptiest, outdated }
    }
}
