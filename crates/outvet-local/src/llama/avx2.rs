//! Products with Q8_0 weights, for x86 processors without VNNI.
//!
//! There candle takes the tokens one by one, and makes two calls for the scales of each block. Here the weights are
//! widened to `f32`: once for all the tokens of a prompt, or on the way for a single one.

use std::ops::Range;

use pulp::x86::V3;
use pulp::{NullaryFnOnce, cast, f32x8};

/// Fewer tokens do not pay for storing the widened weights.
const FEWEST_TOKENS: usize = 6;
/// The sums for this many tokens and outputs fill 12 of the 16 vector registers.
const TOKENS: usize = 16;
const OUTPUTS: usize = 6;
/// This many outputs are widened at a time, and share the inputs that have been brought into the cache.
pub const WIDENED_OUTPUTS: usize = 4 * OUTPUTS;
/// A block is a scale in `f16`, and this many weights in `i8`.
pub const BLOCK: usize = 32;
pub const BLOCK_BYTES: usize = 2 + BLOCK;

/// One number for each token of a group.
type Lanes = [f32; TOKENS];

/// The inputs of some tokens.
pub struct Inputs {
    rows: Vec<f32>,
    width: usize,
    /// By group of tokens, then by input. It is empty for fewer than [`FEWEST_TOKENS`].
    columns: Vec<Lanes>,
}

impl Inputs {
    /// From rows of `width` numbers that lie end to end.
    pub fn new(rows: Vec<f32>, width: usize) -> Self {
        let tokens = rows.len() / width;
        let mut columns = Vec::new();
        if tokens >= FEWEST_TOKENS {
            columns.resize(tokens.div_ceil(TOKENS) * width, [0.0; TOKENS]);
            for (token, row) in rows.chunks_exact(width).enumerate() {
                for (lanes, &x) in columns[token / TOKENS * width..].iter_mut().zip(row) {
                    lanes[token % TOKENS] = x;
                }
            }
        }
        Self { rows, width, columns }
    }

    /// Some outputs of the product with `weights`, by token and then by output.
    pub fn product(&self, simd: V3, weights: &[u8], outputs: Range<usize>) -> Vec<f32> {
        let Self { rows, width: inputs, columns } = self;
        let tokens = rows.len() / inputs;
        let row_bytes = inputs / BLOCK * BLOCK_BYTES;
        let weights = &weights[outputs.start * row_bytes..outputs.end * row_bytes];
        if columns.is_empty() {
            let mut products = vec![0.0; tokens * outputs.len()];
            for (row, sums) in rows.chunks_exact(*inputs).zip(products.chunks_exact_mut(outputs.len())) {
                simd.vectorize(TokenJob { simd, weights, row, sums });
            }
            return products;
        }

        let groups = tokens.div_ceil(TOKENS);
        // By output, then by group.
        let mut sums = vec![[0.0; TOKENS]; outputs.len() * groups];
        for (sums, weights) in
            sums.chunks_mut(WIDENED_OUTPUTS * groups).zip(weights.chunks(WIDENED_OUTPUTS * row_bytes))
        {
            simd.vectorize(BatchJob { simd, weights, columns, inputs: *inputs, sums });
        }
        let mut products = Vec::with_capacity(tokens * outputs.len());
        for token in 0..tokens {
            products.extend(sums.chunks_exact(groups).map(|sums| sums[token / TOKENS][token % TOKENS]));
        }
        products
    }
}

/// The product for one token. It is a struct because a closure is called through a shim that may not be inlined, and
/// there every vector instruction would be a call.
struct TokenJob<'a> {
    simd: V3,
    weights: &'a [u8],
    row: &'a [f32],
    sums: &'a mut [f32],
}

impl NullaryFnOnce for TokenJob<'_> {
    type Output = ();

    #[inline(always)]
    fn call(self) {
        let Self { simd, weights, row, sums } = self;
        let blocks = weights.as_chunks::<BLOCK_BYTES>().0;
        let row = row.as_chunks::<BLOCK>().0;
        for (sum, blocks) in sums.iter_mut().zip(blocks.chunks_exact(row.len())) {
            let mut total = simd.splat_f32x8(0.0);
            for ([low, high, block @ ..], inputs) in blocks.iter().zip(row) {
                let (block, inputs): ([u64; 4], [f32x8; 4]) = (cast(*block), cast(*inputs));
                let mut part = simd.splat_f32x8(0.0);
                for (eight, inputs) in block.into_iter().zip(inputs) {
                    let wide = simd.convert_i32x8_to_f32x8(simd.convert_i8x16_to_i32x8(cast([eight, 0])));
                    part = simd.mul_add_f32x8(wide, inputs, part);
                }
                total = simd.mul_add_f32x8(simd.splat_f32x8(scale(*low, *high)), part, total);
            }
            *sum = cast::<_, [f32; 8]>(total).iter().sum();
        }
    }
}

/// Reads an `f16` without branches: its bits move to their places in an `f32`, and the factor mends the exponent's
/// bias.
#[inline(always)]
pub fn scale(low: u8, high: u8) -> f32 {
    let bits = (i32::from(i16::from_le_bytes([low, high])) << 13).cast_unsigned();
    f32::from_bits(bits & 0x8fff_e000) * f32::from_bits((127 + 112) << 23)
}

struct BatchJob<'a> {
    simd: V3,
    weights: &'a [u8],
    columns: &'a [Lanes],
    inputs: usize,
    sums: &'a mut [Lanes],
}

impl NullaryFnOnce for BatchJob<'_> {
    type Output = ();

    #[inline(always)]
    fn call(self) {
        let Self { simd, weights, columns, inputs, sums } = self;
        let widened = widen(weights, WIDENED_OUTPUTS * inputs);
        let groups = columns.len() / inputs;
        for (group, columns) in columns.chunks_exact(inputs).enumerate() {
            for (weights, sums) in widened.chunks_exact(OUTPUTS * inputs).zip(sums.chunks_mut(OUTPUTS * groups)) {
                for (sums, lanes) in sums.chunks_exact_mut(groups).zip(tile(simd, weights, columns)) {
                    sums[group] = lanes;
                }
            }
        }
    }
}

/// The weights as `f32`, padded with zeros to `length` so that the last job has the size of the others.
#[inline(always)]
fn widen(weights: &[u8], length: usize) -> Vec<f32> {
    let mut widened = Vec::with_capacity(length);
    for [low, high, block @ ..] in weights.as_chunks::<BLOCK_BYTES>().0 {
        let scale = scale(*low, *high);
        let mut wide = [0.0; BLOCK];
        for (x, weight) in wide.iter_mut().zip(block) {
            *x = f32::from(weight.cast_signed()) * scale;
        }
        widened.extend_from_slice(&wide);
    }
    widened.resize(length, 0.0);
    widened
}

#[inline(always)]
fn tile(simd: V3, weights: &[f32], columns: &[Lanes]) -> [Lanes; OUTPUTS] {
    let inputs = columns.len();
    let rows: [&[f32]; OUTPUTS] = std::array::from_fn(|output| &weights[output * inputs..][..inputs]);
    let mut sums = [[simd.splat_f32x8(0.0); 2]; OUTPUTS];
    for (input, lanes) in columns.iter().enumerate() {
        let [first, second]: [f32x8; 2] = cast(*lanes);
        for (sums, row) in sums.iter_mut().zip(rows) {
            let weight = simd.splat_f32x8(row[input]);
            *sums = [simd.mul_add_f32x8(weight, first, sums[0]), simd.mul_add_f32x8(weight, second, sums[1])];
        }
    }
    cast(sums)
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::{GgmlDType, QTensor};
    use candle_core::{Device, Tensor};

    use super::*;

    #[test]
    fn reads_every_finite_scale() {
        for expected in (0..=u16::MAX).map(half::f16::from_bits).filter(|x| x.is_finite()) {
            let [low, high] = expected.to_le_bytes();
            assert_eq!(scale(low, high), expected.to_f32());
        }
    }

    #[test]
    fn agrees_with_the_plain_product_whatever_is_left_over() {
        let Some(simd) = V3::try_new() else { return eprintln!("skipped: the processor has no AVX2") };
        let numbers = |count: usize, step: f32| (0..count).map(|i| (i as f32 * step).sin()).collect::<Vec<_>>();
        for (tokens, inputs, outputs) in [(1, 32, 1), (5, 96, 131), (16, 64, 24), (17, 96, 31), (35, 64, 77)] {
            let matrix = Tensor::from_vec(numbers(outputs * inputs, 0.7), (outputs, inputs), &Device::Cpu).unwrap();
            let quantised = QTensor::quantize(&matrix, GgmlDType::Q8_0).unwrap();
            let weights: Vec<Vec<f32>> = quantised.dequantize(&Device::Cpu).unwrap().to_vec2().unwrap();
            let rows = numbers(tokens * inputs, 1.3);
            let found = Inputs::new(rows.clone(), inputs).product(simd, &quantised.data().unwrap(), 0..outputs);
            assert_eq!(found.len(), tokens * outputs);
            for (index, found) in found.iter().enumerate() {
                let pairs = weights[index % outputs].iter().zip(&rows[index / outputs * inputs..]);
                assert!((found - pairs.map(|(weight, x)| weight * x).sum::<f32>()).abs() < 1e-3, "{index}");
            }
        }
    }
}
