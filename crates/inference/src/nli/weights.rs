//! Reads tensors of a stated shape from a memory-mapped safetensors file.

use std::path::{Path, PathBuf};

use candle_core::DType;
use candle_core::safetensors::MmapedSafetensors;
use half::{bf16, f16};

use super::activation::LayerNorm;
use super::matmul::{Packed, Rows};
use crate::ModelError;

pub struct Weights {
    tensors: MmapedSafetensors,
    path: PathBuf,
}

/// A tensor that is still in the file.
pub struct Stored<'a> {
    bytes: &'a [u8],
    dtype: DType,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self, ModelError> {
        // SAFETY: the file must not change while it is mapped. The cache never writes to a finished file.
        let tensors = unsafe { MmapedSafetensors::new(path) }.map_err(|error| unusable(path, error.to_string()))?;
        Ok(Self { tensors, path: path.to_owned() })
    }

    pub fn stored(&self, name: &str, shape: &[usize]) -> Result<Stored<'_>, ModelError> {
        let view = self.tensors.get(name).map_err(|_| unusable(&self.path, format!("it has no tensor {name}")))?;
        if view.shape() != shape {
            let why = format!("{name} has the shape {:?}, where config.json implies {shape:?}", view.shape());
            return Err(unusable(&self.path, why));
        }
        match DType::try_from(view.dtype()) {
            Ok(dtype @ (DType::F32 | DType::F16 | DType::BF16)) => Ok(Stored { bytes: view.data(), dtype }),
            _ => Err(unusable(&self.path, format!("{name} is {:?}, not F32, F16 or BF16", view.dtype()))),
        }
    }

    pub fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, ModelError> {
        let mut floats = Vec::new();
        self.stored(name, shape)?.append_row(0, shape.iter().product(), &mut floats);
        Ok(floats)
    }

    pub fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear, ModelError> {
        let weight = self.floats(&format!("{name}.weight"), &[outputs, inputs])?;
        let mut bias = self.floats(&format!("{name}.bias"), &[outputs])?;
        let weight = Packed::transposed(Rows::new(&weight, inputs));
        bias.resize(weight.width(), 0.0);
        Ok(Linear { weight, bias, inputs })
    }

    pub fn layer_norm(&self, name: &str, width: usize, epsilon: f32) -> Result<LayerNorm, ModelError> {
        let part = |part| self.floats(&format!("{name}.LayerNorm.{part}"), &[width]);
        Ok(LayerNorm { weight: part("weight")?, bias: part("bias")?, epsilon })
    }
}

impl Stored<'_> {
    pub fn append_row(&self, row: usize, width: usize, out: &mut Vec<f32>) {
        let length = width * self.dtype.size_in_bytes();
        let bytes = &self.bytes[row * length..][..length];
        match self.dtype {
            DType::F16 => out.extend(bytes.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32())),
            DType::BF16 => out.extend(bytes.as_chunks().0.iter().map(|&bytes| bf16::from_le_bytes(bytes).to_f32())),
            _ => out.extend(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))),
        }
    }
}

/// A dense layer. Its output rows are filled up to whole panels.
pub struct Linear {
    weight: Packed,
    bias: Vec<f32>,
    inputs: usize,
}

impl Linear {
    /// Replaces `out` with the layer's output for each row of `input`.
    pub fn apply(&self, input: &[f32], out: &mut Vec<f32>) {
        let input = Rows::new(input, self.inputs);
        out.clear();
        (0..input.count()).for_each(|_| out.extend_from_slice(&self.bias));
        self.weight.add_product(input, 0..self.bias.len(), out);
    }

    /// Adds the layer's output to `residual`.
    pub fn add_to(&self, input: &[f32], residual: &mut [f32]) {
        for row in residual.chunks_exact_mut(self.bias.len()) {
            row.iter_mut().zip(&self.bias).for_each(|(value, bias)| *value += bias);
        }
        self.weight.add_product(Rows::new(input, self.inputs), 0..self.bias.len(), residual);
    }
}

fn unusable(path: &Path, why: String) -> ModelError {
    ModelError::Unsupported { model: path.display().to_string(), why }
}
