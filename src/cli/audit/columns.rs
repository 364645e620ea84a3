//! A table for the terminal.

/// After a blank line. The first cell of each row is its name, which is put last, where its width moves no column.
pub fn columns<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    let rows = Vec::from_iter([head.map(String::from)].into_iter().chain(rows));
    if rows.len() == 1 {
        return Vec::new();
    }
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        String::from_iter(row.iter().zip(widths).skip(1).map(|(cell, width)| format!("{cell:>width$}  "))) + &row[0]
    };
    [String::new()].into_iter().chain(rows.iter().map(line)).collect()
}
