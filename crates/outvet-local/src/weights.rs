//! Quantises safetensors to Q8_0, and keeps the result on disk.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use candle_core::quantized::{GgmlDType, QTensor, gguf_file};
use candle_core::safetensors::BufferedSafetensors;
use candle_core::{DType, Device, Result as CandleResult, Tensor};
use rayon::prelude::*;

use crate::files::{create_once, home_cache, variable};
use crate::{Error, hadamard};

/// Part of a cached file's name. Raise it whenever the same weights would be stored differently.
const CACHE_VERSION: u32 = 1;

/// Tensors by their names in the safetensors: matrices mixed by [`hadamard`] and in Q8_0, the rest in `f32`.
pub struct Weights(HashMap<String, QTensor>);

impl Weights {
    pub fn cache_folder() -> PathBuf {
        let cache = match variable("OUTVET_CACHE") {
            Some(folder) => PathBuf::from(folder),
            None => home_cache().join("outvet"),
        };
        cache.join("weights")
    }

    pub fn load(shards: &[PathBuf], cache_folder: &Path) -> Result<Self, Error> {
        let cached = cache_folder.join(format!("{:016x}.v{CACHE_VERSION}.q8_0", fingerprint(shards)?));
        if let Ok(file) = File::open(&cached) {
            match Self::read(file) {
                Ok(weights) => return Ok(weights),
                Err(_damaged) => drop(fs::remove_file(&cached)),
            }
        }
        let mut weights = Self(HashMap::new());
        for shard in shards {
            weights.0.extend(quantise(shard).map_err(|error| Error::file(shard, error))?);
        }
        // A cache that cannot be written costs only time at the next load.
        let _ = create_once(&cached, |file| weights.write(file));
        Ok(weights)
    }

    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<QTensor, Error> {
        let tensor = self.0.remove(name).ok_or_else(|| Error::Unsupported(format!("it has no tensor {name}")))?;
        match tensor.shape().dims() {
            found if found == shape => Ok(tensor),
            found => Err(Error::Unsupported(format!("{name} has shape {found:?} where config.json implies {shape:?}"))),
        }
    }

    fn read(file: File) -> CandleResult<Self> {
        let mut reader = BufReader::new(file);
        let content = gguf_file::Content::read(&mut reader)?;
        let read = |name: &String| Ok((name.clone(), content.tensor(&mut reader, name, &Device::Cpu)?));
        content.tensor_infos.keys().map(read).collect::<CandleResult<_>>().map(Self)
    }

    fn write(&self, file: &mut File) -> io::Result<()> {
        let tensors: Vec<_> = self.0.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        let mut writer = BufWriter::new(file);
        gguf_file::write(&mut writer, &[], &tensors).map_err(io::Error::other)?;
        writer.flush()
    }
}

/// Changes when a shard does, without reading gigabytes to find out.
fn fingerprint(shards: &[PathBuf]) -> Result<u64, Error> {
    let mut hasher = DefaultHasher::new();
    for shard in shards {
        let identify = || {
            let metadata = fs::metadata(shard)?;
            io::Result::Ok((fs::canonicalize(shard)?, metadata.len(), metadata.modified()?))
        };
        identify().map_err(|error| Error::file(shard, error))?.hash(&mut hasher);
    }
    Ok(hasher.finish())
}

fn quantise(shard: &Path) -> CandleResult<Vec<(String, QTensor)>> {
    let tensors = BufferedSafetensors::new(fs::read(shard)?)?;
    let quantise_one = |(name, _): (String, _)| {
        let tensor = tensors.load(&name, &Device::Cpu)?;
        let quantised =
            if tensor.rank() == 2 { quantise_matrix(&tensor) } else { QTensor::quantize(&tensor, GgmlDType::F32) };
        Ok((name, quantised?))
    };
    tensors.tensors().into_par_iter().map(quantise_one).collect()
}

pub fn quantise_matrix(matrix: &Tensor) -> CandleResult<QTensor> {
    let mut values = matrix.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?;
    hadamard::mix(&mut values);
    QTensor::quantize(&Tensor::from_vec(values, matrix.shape(), &Device::Cpu)?, GgmlDType::Q8_0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_shards_and_replaces_a_damaged_cache() {
        let folder = tempfile::tempdir().unwrap();
        let cache = folder.path().join("cache");
        let shards = ["a", "b"].map(|name| {
            let path = folder.path().join(name);
            Tensor::ones((2, 32), DType::BF16, &Device::Cpu).unwrap().save_safetensors(name, &path).unwrap();
            path
        });
        let load = || {
            let mut weights = Weights::load(&shards, &cache).unwrap();
            assert_eq!(weights.take("a", &[2, 32]).unwrap().dtype(), GgmlDType::Q8_0);
            assert!(weights.take("b", &[4, 32]).unwrap_err().to_string().contains("shape [2, 32]"));
        };
        load();
        load();
        let cached = fs::read_dir(&cache).unwrap().next().unwrap().unwrap().path();
        let whole = fs::read(&cached).unwrap();
        fs::write(&cached, &whole[..whole.len() - 100]).unwrap();
        load();
        assert_eq!(fs::read(&cached).unwrap().len(), whole.len());
    }
}
