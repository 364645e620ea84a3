//! Quantised weight matrices: [`Tiles`] where the processor has a kernel for them, and else candle's formats.
//!
//! candle has tiled kernels for Q4K and Q6K. They need rows of whole 256-value blocks, so other rows are padded with
//! zeros.

use std::collections::BTreeMap;
use std::sync::Arc;

use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{DType, Device, Module, Result, Tensor};

use super::architecture::{Architecture, EMBEDDING, OUTPUT, TensorSpec};
use crate::tiles::Tiles;

const BLOCK: usize = 256;
/// A model with fewer parameters loses too much at four bits, and is quick enough at six.
const FOUR_BIT_PARAMETERS: usize = 1_000_000_000;

/// A network's tensors, by name.
pub type Weights = BTreeMap<String, Weight>;

#[derive(Clone)]
pub enum Weight {
    Candle(Arc<QTensor>),
    Tiles(Arc<Tiles>),
}

impl From<QTensor> for Weight {
    fn from(tensor: QTensor) -> Self {
        Self::Candle(Arc::new(tensor))
    }
}

/// Quantises one of `architecture`'s tensors. Vectors stay exact.
pub fn quantize(tensor: &Tensor, spec: &TensorSpec, architecture: &Architecture) -> Result<QTensor> {
    let tensor = tensor.to_dtype(DType::F32)?;
    let &[_, columns] = tensor.dims() else { return QTensor::quantize(&tensor, GgmlDType::F32) };
    let sensitive = [EMBEDDING, OUTPUT, "attn_v.weight"]
        .iter()
        .any(|name| spec.name == *name || spec.name.ends_with(&format!(".{name}")));
    let small = architecture.parameters() < FOUR_BIT_PARAMETERS;
    let format = if small || sensitive { GgmlDType::Q6K } else { GgmlDType::Q4K };
    QTensor::quantize(&tensor.pad_with_zeros(1, 0, columns.next_multiple_of(BLOCK) - columns)?, format)
}

/// A linear map. Each output row depends on its own input row alone, to the last bit.
#[derive(Clone)]
pub struct Matrix {
    pub weights: Weight,
    pub inputs: usize,
    pub bias: Option<Vec<f32>>,
}

impl Matrix {
    /// Maps each row of `input`.
    pub fn apply(&self, input: &[f32]) -> Result<Vec<f32>> {
        let mut output = match &self.weights {
            _ if input.is_empty() => Vec::new(),
            Weight::Candle(weights) => self.apply_in_candle(weights, input)?,
            Weight::Tiles(tiles) => tiles.apply(input, |count, work| super::vector::in_parallel(count, work)),
        };
        if let Some(bias) = &self.bias {
            output.chunks_exact_mut(bias.len()).for_each(|row| super::vector::add_scaled(row, 1.0, bias));
        }
        Ok(output)
    }

    fn apply_in_candle(&self, weights: &Arc<QTensor>, input: &[f32]) -> Result<Vec<f32>> {
        let (rows, (outputs, padded_inputs)) = (input.len() / self.inputs, weights.shape().dims2()?);
        // candle gives a lone row of Q6K to another kernel, which rounds differently.
        let padded_rows = if weights.dtype() == GgmlDType::Q6K { rows.max(2) } else { rows };
        let mut padded = vec![0.0; padded_rows * padded_inputs];
        for (to, from) in padded.chunks_exact_mut(padded_inputs).zip(input.chunks_exact(self.inputs)) {
            to[..self.inputs].copy_from_slice(from);
        }
        let padded = Tensor::from_vec(padded, (padded_rows, padded_inputs), &Device::Cpu)?;
        let mut output = QMatMul::QTensor(weights.clone()).forward(&padded)?.flatten_all()?.to_vec1()?;
        output.truncate(rows * outputs);
        Ok(output)
    }

    /// The matrix's own rows, as an embedding.
    pub fn rows(&self, indices: &[u32]) -> Result<Vec<f32>> {
        match &self.weights {
            Weight::Candle(weights) => {
                let rows = weights.embedding(&Tensor::new(indices, &Device::Cpu)?)?;
                rows.narrow(1, 0, self.inputs)?.flatten_all()?.to_vec1()
            }
            Weight::Tiles(tiles) => Ok(indices.iter().flat_map(|&index| tiles.row(index as usize)).collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::vector::tests::noise;
    use super::*;

    #[test]
    fn a_padded_matrix_matches_the_naive_product_and_ignores_other_rows() -> Result<()> {
        let (outputs, inputs, rows) = (32, 576, 7);
        let (weights, input) = (noise(outputs * inputs, 1), noise(rows * inputs, 2));
        let padded = Tensor::from_slice(&weights, (outputs, inputs), &Device::Cpu)?.pad_with_zeros(1, 0, 192)?;
        for (format, tolerance) in [(GgmlDType::Q4K, 2.0), (GgmlDType::Q6K, 0.6)] {
            let matrix =
                Matrix { weights: QTensor::quantize(&padded, format)?.into(), inputs, bias: Some(vec![5.0; outputs]) };
            let together = matrix.apply(&input)?;
            for (row, found) in input.chunks(inputs).zip(together.chunks(outputs)) {
                for (weights, found) in weights.chunks(inputs).zip(found) {
                    let naive = 5.0 + weights.iter().zip(row).map(|(a, b)| a * b).sum::<f32>();
                    assert!((naive - found).abs() < tolerance, "{format:?}: {found} for {naive}");
                }
                assert_eq!(matrix.apply(row)?, found, "{format:?}");
            }
        }
        Ok(())
    }
}
