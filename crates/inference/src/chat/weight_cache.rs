//! Keeps weights in candle's formats on disk, since quantising them takes minutes.
//!
//! A file is named after the contents of the weights that it was made from, and ends in its own checksum.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use candle_core::Device;
use candle_core::quantized::{QTensor, gguf_file};
use folkways_core::Control;
use sha2::{Digest, Sha256};

use super::architecture::Architecture;
use crate::ModelError;

/// Raise this when `matrix::quantize` changes.
const RECIPE: u32 = 1;
const CHECKSUM_BYTES: u64 = 4;

/// Where the weights quantised from `shards` belong. It reads all of them: sizes and dates can lie.
pub fn path(
    cache: &Path,
    shards: &[PathBuf],
    architecture: &Architecture,
    control: &Control,
) -> Result<PathBuf, ModelError> {
    let mut key = Sha256::new_with_prefix(RECIPE.to_le_bytes());
    for tensor in architecture.tensors() {
        key.update(format!("{} {:?}", tensor.name, tensor.shape));
    }
    for shard in shards {
        let sum = File::open(shard).and_then(|file| checksum(file, control));
        control.check()?;
        key.update(sum.map_err(ModelError::io(shard))?);
    }
    Ok(cache.join("chat").join(format!("{}.weights", hex::encode(&key.finalize()[..12]))))
}

/// The weights at `path`, unless the file is missing or damaged.
pub fn read(path: &Path, control: &Control) -> Option<BTreeMap<String, QTensor>> {
    let mut file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len().checked_sub(CHECKSUM_BYTES)?;
    let found = checksum((&file).take(length), control).ok()?;
    let mut expected = [0; CHECKSUM_BYTES as usize];
    file.read_exact(&mut expected).ok()?;
    if found != expected {
        return None;
    }
    file.rewind().ok()?;
    let mut file = BufReader::new(file);
    let content = gguf_file::Content::read(&mut file).ok()?;
    let tensor = |name: &String| Some((name.clone(), content.tensor(&mut file, name, &Device::Cpu).ok()?));
    content.tensor_infos.keys().map(tensor).collect()
}

/// Writes the whole file or nothing.
pub fn write(path: &Path, weights: &BTreeMap<String, QTensor>, control: &Control) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let tensors: Vec<_> = weights.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let mut writer = BufWriter::new(&mut file);
    gguf_file::write(&mut writer, &[], &tensors).map_err(io::Error::other)?;
    writer.into_inner().map_err(io::IntoInnerError::into_error)?.rewind()?;
    let sum = checksum(&mut file, control)?;
    file.seek(SeekFrom::End(0))?;
    file.write_all(&sum)?;
    file.persist(path)?;
    Ok(())
}

/// CRC-32, because it runs at the speed of the disk and the files are gigabytes.
fn checksum(mut reader: impl Read, control: &Control) -> io::Result<[u8; CHECKSUM_BYTES as usize]> {
    let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), vec![0; 1 << 18]);
    loop {
        control.check().map_err(io::Error::other)?;
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(hasher.finalize().to_le_bytes()),
            Ok(length) => hasher.update(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
