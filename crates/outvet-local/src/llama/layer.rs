//! One transformer block.

use std::sync::{Arc, Mutex, PoisonError};

use candle_core::Result as CandleResult;

use super::attention::HeadCache;
use super::linear::Linear;
use super::threads::in_parallel;
use super::{Norm, take_linear};
use crate::Error;
use crate::config::Config;
use crate::weights::Weights;

/// One job attends for this many tokens in one head, whose keys then stay in the processor's cache.
const JOB_TOKENS: usize = 4;

pub struct Layer {
    attention_norm: Norm,
    query_key_value: Linear,
    attention_output: Linear,
    feed_forward_norm: Norm,
    gate_up: Linear,
    down: Linear,
    /// They are copied in the rare case that a late job of the previous pass still reads them.
    caches: Mutex<Arc<Vec<HeadCache>>>,
}

/// Where a batch of tokens sits in the sequence.
pub struct Positions {
    first: usize,
    /// Sine and cosine, by token and then by pair of dimensions.
    rotations: Vec<Vec<(f32, f32)>>,
}

impl Positions {
    pub fn new(first: usize, count: usize, frequencies: &[f32]) -> Self {
        let rotation = |position| frequencies.iter().map(|frequency| (position as f32 * frequency).sin_cos()).collect();
        Self { first, rotations: (first..first + count).map(rotation).collect() }
    }
}

impl Layer {
    pub fn new(index: usize, config: &Config, weights: &mut Weights) -> Result<Self, Error> {
        let name = |part| format!("model.layers.{index}.{part}.weight");
        let hidden = config.hidden_size;
        let inner = config.intermediate_size;
        let queries = config.num_attention_heads * config.head_size();
        let keys = config.key_value_heads() * config.head_size();
        let query_key_value =
            [(name("self_attn.q_proj"), queries), (name("self_attn.k_proj"), keys), (name("self_attn.v_proj"), keys)];
        Ok(Self {
            attention_norm: Norm::new(&name("input_layernorm"), config, weights)?,
            query_key_value: take_linear(weights, &query_key_value, hidden)?,
            attention_output: take_linear(weights, &[(name("self_attn.o_proj"), hidden)], queries)?,
            feed_forward_norm: Norm::new(&name("post_attention_layernorm"), config, weights)?,
            gate_up: take_linear(weights, &[(name("mlp.gate_proj"), inner), (name("mlp.up_proj"), inner)], hidden)?,
            down: take_linear(weights, &[(name("mlp.down_proj"), hidden)], inner)?,
            caches: Mutex::new(Arc::new(vec![HeadCache::new(config.head_size()); config.key_value_heads()])),
        })
    }

    /// Updates `hidden`, which holds one row per token.
    pub async fn forward(&self, hidden: &mut [f32], positions: &Positions, config: &Config) -> CandleResult<()> {
        let mut projected = self.query_key_value.apply(self.attention_norm.apply(hidden)).await?;
        let caches = self.rotate_and_store(&mut projected, positions, config);
        let attended = attend(projected, caches, positions, config).await;
        add(hidden, &self.attention_output.apply(attended).await?);

        let gate_up = self.gate_up.apply(self.feed_forward_norm.apply(hidden)).await?;
        add(hidden, &self.down.apply(swiglu(gate_up, config.intermediate_size).await).await?);
        Ok(())
    }

    fn rotate_and_store(&self, projected: &mut [f32], positions: &Positions, config: &Config) -> Arc<Vec<HeadCache>> {
        let heads = config.num_attention_heads;
        let size = config.head_size();
        let width = projected.len() / positions.rotations.len();
        let mut shared = self.caches.lock().unwrap_or_else(PoisonError::into_inner);
        let caches = Arc::make_mut(&mut shared);
        for (token, (row, rotation)) in projected.chunks_exact_mut(width).zip(&positions.rotations).enumerate() {
            let (queries_and_keys, values) = row.split_at_mut((heads + caches.len()) * size);
            for head in queries_and_keys.chunks_exact_mut(size) {
                rotate(head, rotation);
            }
            let keys = queries_and_keys.chunks_exact(size).skip(heads);
            for ((cache, key), value) in caches.iter_mut().zip(keys).zip(values.chunks_exact(size)) {
                cache.store(positions.first + token, key, value);
            }
        }
        shared.clone()
    }
}

async fn attend(projected: Vec<f32>, caches: Arc<Vec<HeadCache>>, positions: &Positions, config: &Config) -> Vec<f32> {
    let heads = config.num_attention_heads;
    let size = config.head_size();
    let first = positions.first;
    let tokens = positions.rotations.len();
    let width = projected.len() / tokens;
    let groups = tokens.div_ceil(JOB_TOKENS);
    let job = move |index: usize| {
        let (head, start) = (index / groups, index % groups * JOB_TOKENS);
        let mut outputs = vec![0.0; JOB_TOKENS.min(tokens - start) * size];
        for (token, output) in (start..).zip(outputs.chunks_exact_mut(size)) {
            let query = &projected[token * width + head * size..][..size];
            caches[head * caches.len() / heads].attend(query, first + token + 1, output);
        }
        outputs
    };
    let by_head = in_parallel(heads * groups, job).await;
    let mut attended = vec![0.0; tokens * heads * size];
    for (index, output) in by_head.iter().flat_map(|outputs| outputs.chunks_exact(size)).enumerate() {
        let (head, token) = (index / tokens, index % tokens);
        attended[(token * heads + head) * size..][..size].copy_from_slice(output);
    }
    attended
}

fn rotate(head: &mut [f32], rotation: &[(f32, f32)]) {
    let (first, second) = head.split_at_mut(rotation.len());
    for ((x, y), (sin, cos)) in first.iter_mut().zip(second).zip(rotation) {
        let turned_x = *x * cos - *y * sin;
        *y = *x * sin + *y * cos;
        *x = turned_x;
    }
}

async fn swiglu(gate_up: Vec<f32>, width: usize) -> Vec<f32> {
    let tokens = gate_up.len() / (2 * width);
    let job = move |token: usize| {
        let (gates, ups) = gate_up[token * 2 * width..].split_at(width);
        gates.iter().zip(ups).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up).collect()
    };
    in_parallel(tokens, job).await.iter().collect::<Vec<_>>().concat()
}

fn add(target: &mut [f32], addend: &[f32]) {
    for (x, y) in target.iter_mut().zip(addend) {
        *x += y;
    }
}
