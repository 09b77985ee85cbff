//! The Llama forward pass. `candle-transformers` has one, but its cache cannot be rewound, and it builds a hundred
//! other models.

mod attention;
#[cfg(target_arch = "x86_64")]
mod avx2;
mod layer;
mod linear;

use std::sync::{Mutex, PoisonError};

use candle_core::Device;

use self::layer::{Layer, Positions};
use self::linear::Linear;
use crate::Error;
use crate::config::Config;
use crate::weights::Weights;

/// A network and the tokens that it has read.
pub struct Llama {
    config: Config,
    rotary_frequencies: Vec<f32>,
    embedding: Linear,
    layers: Vec<Layer>,
    output_norm: Norm,
    /// `None` where the embedding serves as the output too.
    output: Option<Linear>,
    tokens: Vec<u32>,
}

impl Llama {
    pub fn new(config: Config, mut weights: Weights) -> Result<Self, Error> {
        let mut per_token =
            |name: &str| take_linear(&mut weights, &[(name.into(), config.vocab_size)], config.hidden_size);
        let embedding = per_token("model.embed_tokens.weight")?;
        let output = (!config.tie_word_embeddings).then(|| per_token("lm_head.weight")).transpose()?;
        let layers = (0..config.num_hidden_layers).map(|index| Layer::new(index, &config, &mut weights));
        Ok(Self {
            layers: layers.collect::<Result<_, _>>()?,
            output_norm: Norm::new("model.norm.weight", &config, &mut weights)?,
            rotary_frequencies: config.rotary_frequencies(),
            embedding,
            output,
            tokens: Vec::new(),
            config,
        })
    }

    /// Forgets what it has read from the first token that differs from `tokens`, and says how many remain.
    pub fn keep_common_prefix(&mut self, tokens: &[u32]) -> usize {
        let common = self.tokens.iter().zip(tokens).take_while(|(read, wanted)| read == wanted).count();
        self.tokens.truncate(common);
        common
    }

    /// Reads one or more tokens and returns the hidden state of the last.
    pub fn read(&mut self, tokens: &[u32]) -> Result<Vec<f32>, Error> {
        let positions = Positions::new(self.tokens.len(), tokens.len(), &self.rotary_frequencies);
        let mut hidden = self.embedding.rows(tokens).map_err(Error::inference)?;
        for layer in &mut self.layers {
            layer.forward(&mut hidden, &positions, &self.config).map_err(Error::inference)?;
        }
        // Recorded last, so that a failure above leaves the cache valid for the tokens on record.
        self.tokens.extend_from_slice(tokens);
        Ok(hidden.split_off(hidden.len() - self.config.hidden_size))
    }

    /// The score of every token that could follow a hidden state.
    pub fn logits(&self, hidden: &[f32]) -> Result<Vec<f32>, Error> {
        self.output.as_ref().unwrap_or(&self.embedding).apply(&self.output_norm.apply(hidden)).map_err(Error::inference)
    }
}

/// Root-mean-square normalisation.
struct Norm {
    gains: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn new(name: &str, config: &Config, weights: &mut Weights) -> Result<Self, Error> {
        let gains =
            weights.take(name, &[config.hidden_size])?.dequantize(&Device::Cpu).and_then(|gains| gains.to_vec1());
        Ok(Self { gains: gains.map_err(Error::inference)?, epsilon: config.rms_norm_eps })
    }

    fn apply(&self, rows: &[f32]) -> Vec<f32> {
        let mut normalised = Vec::with_capacity(rows.len());
        for row in rows.chunks_exact(self.gains.len()) {
            let scale = (row.iter().map(|x| x * x).sum::<f32>() / row.len() as f32 + self.epsilon).sqrt().recip();
            normalised.extend(row.iter().zip(&self.gains).map(|(x, gain)| x * scale * gain));
        }
        normalised
    }
}

/// One product from several matrices, each given by its name and number of outputs.
fn take_linear(weights: &mut Weights, parts: &[(String, usize)], inputs: usize) -> Result<Linear, Error> {
    let parts = parts.iter().map(|(name, outputs)| weights.take(name, &[*outputs, inputs]));
    Linear::new(&parts.collect::<Result<Vec<_>, _>>()?, inputs).map_err(Error::inference)
}

/// Uses the threads of candle's matrix products: they spin between products, so a second pool would fight them.
fn in_parallel<T>(jobs: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    let jobs = Mutex::new(jobs);
    let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    candle_core::utils::barrier_pool().execute(|_| {
        while let Some(job) = next() {
            work(job);
        }
    });
}
