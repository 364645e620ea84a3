//! Cuts a large topic into parts that each fit one prompt, keeping near statements together.

use ndarray::{Array1, ArrayView2, Axis};

const REFINEMENTS: usize = 5;

/// Parts of at most `most` row numbers. Another `variant` puts the borders elsewhere.
pub fn cut(vectors: ArrayView2<'_, f32>, most: usize, variant: usize) -> Vec<Vec<usize>> {
    let mut parts: Vec<Vec<usize>> = Vec::new();
    let mut waiting = vec![Vec::from_iter(0..vectors.nrows())];
    while let Some(mut rows) = waiting.pop() {
        if rows.len() > most {
            waiting.extend(halve(vectors, &rows, variant));
        } else if let Some(last) = parts.last_mut().filter(|last| last.len() + rows.len() <= most) {
            last.append(&mut rows);
        } else {
            parts.push(rows);
        }
    }
    parts.iter_mut().for_each(|part| part.sort_unstable());
    parts
}

/// Two-means, with no side under an eighth so that the work stays n log n.
fn halve(vectors: ArrayView2<'_, f32>, rows: &[usize], variant: usize) -> [Vec<usize>; 2] {
    let mean = |rows: &[(f32, usize)]| {
        let sum = rows.iter().fold(Array1::zeros(vectors.len_of(Axis(1))), |sum, &(_, row)| sum + vectors.row(row));
        sum / rows.len() as f32
    };
    let along = |direction: &Array1<f32>| {
        let mut placed: Vec<_> = rows.iter().map(|&row| (vectors.row(row).dot(direction), row)).collect();
        placed.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        placed
    };
    let mut placed = along(&vectors.row(rows[variant * 7919 % rows.len()]).to_owned());
    let mut border = rows.len() / 2;
    let least = rows.len().div_ceil(8);
    for _ in 0..REFINEMENTS {
        let (low, high) = (mean(&placed[..border]), mean(&placed[border..]));
        let direction = &high - &low;
        let middle = (high + low).dot(&direction) / 2.0;
        placed = along(&direction);
        border = placed.partition_point(|row| row.0 < middle).clamp(least, rows.len() - least);
    }
    [&placed[..border], &placed[border..]].map(|side| side.iter().map(|row| row.1).collect())
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn each_row_is_in_one_bounded_part_with_its_like() {
        let vectors = Array2::from_shape_fn((200, 10), |(row, axis)| f32::from(row % 10 == axis));
        let parts = cut(vectors.view(), 30, 0);
        let mut rows = parts.concat();
        rows.sort_unstable();
        assert_eq!(rows, Vec::from_iter(0..200));
        assert!(parts.iter().all(|part| part.len() <= 30));
        assert!(parts.iter().filter(|part| part.iter().all(|row| row % 10 == part[0] % 10)).count() >= 6, "{parts:?}");
    }

    #[test]
    fn identical_rows_are_still_cut() {
        assert!(cut(Array2::ones((100, 3)).view(), 30, 1).iter().all(|part| part.len() <= 30));
    }
}
