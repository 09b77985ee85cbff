//! The Llama forward pass. `candle-transformers` has one, but its cache cannot be rewound, and it builds a hundred
//! other models.

mod attention;
#[cfg(target_arch = "x86_64")]
mod avx2;
mod layer;
mod linear;
mod threads;
#[cfg(target_arch = "x86_64")]
mod vnni;

use std::sync::Arc;

use candle_core::Device;

use self::layer::{Layer, Positions};
use self::linear::Linear;
use crate::Error;
use crate::config::Config;
use crate::weights::Weights;

/// A network and the tokens that it has read.
pub struct Llama {
    network: Arc<Network>,
    tokens: Vec<u32>,
}

struct Network {
    config: Config,
    rotary_frequencies: Vec<f32>,
    embedding: Linear,
    layers: Vec<Layer>,
    output_norm: Norm,
    /// `None` where the embedding serves as the output too.
    output: Option<Linear>,
}

impl Llama {
    pub fn new(config: Config, mut weights: Weights) -> Result<Self, Error> {
        let mut per_token =
            |name: &str| take_linear(&mut weights, &[(name.into(), config.vocab_size)], config.hidden_size);
        let embedding = per_token("model.embed_tokens.weight")?;
        let output = (!config.tie_word_embeddings).then(|| per_token("lm_head.weight")).transpose()?;
        let layers = (0..config.num_hidden_layers).map(|index| Layer::new(index, &config, &mut weights));
        let network = Network {
            layers: layers.collect::<Result<_, _>>()?,
            output_norm: Norm::new("model.norm.weight", &config, &mut weights)?,
            rotary_frequencies: config.rotary_frequencies(),
            embedding,
            output,
            config,
        };
        Ok(Self { network: Arc::new(network), tokens: Vec::new() })
    }

    /// Forgets what it has read from the first token that differs from `tokens`, and says how many remain.
    pub fn keep_common_prefix(&mut self, tokens: &[u32]) -> usize {
        let common = self.tokens.iter().zip(tokens).take_while(|(read, wanted)| read == wanted).count();
        self.tokens.truncate(common);
        common
    }

    /// Reads one or more tokens and returns the hidden state of the last.
    pub fn read(&mut self, tokens: &[u32]) -> Result<Vec<f32>, Error> {
        let network = self.network.clone();
        let positions = Positions::new(self.tokens.len(), tokens.len(), &network.rotary_frequencies);
        let mut hidden = network.embedding.rows(tokens).map_err(Error::inference)?;
        let mut hidden = threads::run(async move {
            for layer in &network.layers {
                layer.forward(&mut hidden, &positions, &network.config).await.map_err(Error::inference)?;
            }
            Ok::<_, Error>(hidden)
        })?;
        // Recorded last, so that a failure above leaves the cache valid for the tokens on record.
        self.tokens.extend_from_slice(tokens);
        Ok(hidden.split_off(hidden.len() - self.network.config.hidden_size))
    }

    /// The score of every token that could follow a hidden state.
    pub fn logits(&self, hidden: &[f32]) -> Result<Vec<f32>, Error> {
        let network = self.network.clone();
        let hidden = network.output_norm.apply(hidden);
        threads::run(async move { network.output.as_ref().unwrap_or(&network.embedding).apply(hidden).await })
            .map_err(Error::inference)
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
