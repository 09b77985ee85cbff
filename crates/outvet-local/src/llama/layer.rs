//! One transformer block.

use candle_core::Result as CandleResult;

use super::attention::HeadCache;
use super::linear::Linear;
use super::{Norm, in_parallel, take_linear};
use crate::Error;
use crate::config::Config;
use crate::weights::Weights;

pub struct Layer {
    attention_norm: Norm,
    query_key_value: Linear,
    attention_output: Linear,
    feed_forward_norm: Norm,
    gate_up: Linear,
    down: Linear,
    caches: Vec<HeadCache>,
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
            caches: (0..config.key_value_heads()).map(|_| HeadCache::new(config.head_size())).collect(),
        })
    }

    /// Updates `hidden`, which holds one row per token.
    pub fn forward(&mut self, hidden: &mut [f32], positions: &Positions, config: &Config) -> CandleResult<()> {
        let projected = self.query_key_value.apply(&self.attention_norm.apply(hidden))?;
        let attended = self.attend(projected, positions, config);
        add(hidden, &self.attention_output.apply(&attended)?);

        let gate_up = self.gate_up.apply(&self.feed_forward_norm.apply(hidden))?;
        add(hidden, &self.down.apply(&swiglu(&gate_up, config.intermediate_size))?);
        Ok(())
    }

    fn attend(&mut self, mut projected: Vec<f32>, positions: &Positions, config: &Config) -> Vec<f32> {
        let heads = config.num_attention_heads;
        let size = config.head_size();
        let tokens = positions.rotations.len();
        let width = projected.len() / tokens;
        for (token, (row, rotation)) in projected.chunks_exact_mut(width).zip(&positions.rotations).enumerate() {
            let (queries_and_keys, values) = row.split_at_mut((heads + self.caches.len()) * size);
            for head in queries_and_keys.chunks_exact_mut(size) {
                rotate(head, rotation);
            }
            let keys = queries_and_keys.chunks_exact(size).skip(heads);
            for ((cache, key), value) in self.caches.iter_mut().zip(keys).zip(values.chunks_exact(size)) {
                cache.store(positions.first + token, key, value);
            }
        }

        let mut attended = vec![0.0; tokens * heads * size];
        let mut jobs: Vec<_> = attended.chunks_exact_mut(size).enumerate().collect();
        // Head by head, so that a head's keys stay in the processor's cache.
        jobs.sort_by_key(|(index, _)| index % heads);
        in_parallel(jobs.into_iter(), |(index, output)| {
            let token = index / heads;
            let head = index % heads;
            let query = &projected[token * width + head * size..][..size];
            self.caches[head * self.caches.len() / heads].attend(query, positions.first + token + 1, output);
        });
        attended
    }
}

fn rotate(head: &mut [f32], rotation: &[(f32, f32)]) {
    let (first, second) = head.split_at_mut(rotation.len());
    for ((x, y), (sin, cos)) in first.iter_mut().zip(second).zip(rotation) {
        let turned_x = *x * cos - *y * sin;
        *y = *x * sin + *y * cos;
        *x = turned_x;
    }
}

fn swiglu(gate_up: &[f32], width: usize) -> Vec<f32> {
    let mut activated = vec![0.0; gate_up.len() / 2];
    in_parallel(activated.chunks_exact_mut(width).zip(gate_up.chunks_exact(2 * width)), |(output, row)| {
        for ((x, gate), up) in output.iter_mut().zip(&row[..width]).zip(&row[width..]) {
            *x = gate / (1.0 + (-gate).exp()) * up;
        }
    });
    activated
}

fn add(target: &mut [f32], addend: &[f32]) {
    for (x, y) in target.iter_mut().zip(addend) {
        *x += y;
    }
}
