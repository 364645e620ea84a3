//! Reads tensors of a stated shape from a memory-mapped safetensors file.

use std::fs::File;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use memmap2::Mmap;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use super::activation::LayerNorm;
use super::matmul::{Packed, Rows};
use crate::ModelError;

pub struct Weights {
    file: Mmap,
    /// Where the tensors start, after the header and its length.
    data_start: usize,
    metadata: Metadata,
    path: PathBuf,
}

/// A tensor that is still in the file.
pub struct Stored<'a> {
    bytes: &'a [u8],
    dtype: Dtype,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self, ModelError> {
        let file = File::open(path).map_err(ModelError::io(path))?;
        // SAFETY: the file must not change while it is mapped. The cache never writes to a finished file.
        let file = unsafe { Mmap::map(&file) }.map_err(ModelError::io(path))?;
        let (header, metadata) =
            SafeTensors::read_metadata(&file).map_err(|error| unusable(path, error.to_string()))?;
        Ok(Self { file, data_start: size_of::<u64>() + header, metadata, path: path.to_owned() })
    }

    pub fn stored(&self, name: &str, shape: &[usize]) -> Result<Stored<'_>, ModelError> {
        let info = self.metadata.info(name).ok_or_else(|| unusable(&self.path, format!("it has no tensor {name}")))?;
        if info.shape != shape {
            let why = format!("{name} has the shape {:?}, where config.json implies {shape:?}", info.shape);
            return Err(unusable(&self.path, why));
        }
        // `read_metadata` has checked the offsets against the file's length.
        let bytes = &self.file[self.data_start..][info.data_offsets.0..info.data_offsets.1];
        match info.dtype {
            dtype @ (Dtype::F32 | Dtype::F16 | Dtype::BF16) => Ok(Stored { bytes, dtype }),
            other => Err(unusable(&self.path, format!("{name} is {other:?}, not F32, F16 or BF16"))),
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
        let length = width * self.dtype.bitsize() / 8;
        let bytes = &self.bytes[row * length..][..length];
        match self.dtype {
            Dtype::F16 => out.extend(bytes.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32())),
            Dtype::BF16 => out.extend(bytes.as_chunks().0.iter().map(|&bytes| bf16::from_le_bytes(bytes).to_f32())),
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
