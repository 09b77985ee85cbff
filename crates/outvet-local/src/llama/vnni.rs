//! Products with Q8_0 weights, for x86 processors with VNNI, which multiply and sum four bytes in each lane.
//!
//! The results are those of candle's kernels, bit for bit. Those cannot be used, since they run only on candle's own
//! threads, which spin until all have arrived.
#![allow(unsafe_code, reason = "`pulp` has no VNNI, with which reading is several times as fast")]

use std::arch::x86_64::*;
use std::ops::Range;

use super::avx2::{BLOCK, BLOCK_BYTES, scale};

/// The outputs that are computed together, one in each lane.
pub const OUTPUTS: usize = 16;
/// The tokens that share one load of the weights.
const TOKENS: usize = 4;
/// This many inputs share one scale.
const SCALED_TOGETHER: usize = 256;
/// The instruction wants one side unsigned, so weights are stored with this added.
const BIAS: u8 = 128;

/// Proof that the processor has the instructions.
#[derive(Clone, Copy)]
pub struct Vnni {
    is_512_bits: bool,
}

/// One block of inputs for [`OUTPUTS`] outputs: by group of four inputs, then by output.
#[derive(Clone)]
#[repr(align(64))]
struct Tile([[[u8; 4]; OUTPUTS]; BLOCK / 4]);

pub struct Matrix {
    vnni: Vnni,
    /// The blocks in a row.
    blocks: usize,
    /// By group of outputs, then by block.
    tiles: Vec<Tile>,
    /// For each tile, the `f16` scale of each output.
    scales: Vec<[[u8; 2]; OUTPUTS]>,
}

/// One block of a token's inputs, rounded to bytes.
pub struct InputBlock {
    fours: [i32; BLOCK / 4],
    /// Cancels what [`BIAS`] adds to a sum.
    correction: i32,
    scale: f32,
}

impl Vnni {
    pub fn detect() -> Option<Self> {
        let is_512_bits = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
        let has_basics =
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
        (has_basics && (is_512_bits || is_x86_feature_detected!("avxvnni"))).then_some(Self { is_512_bits })
    }
}

impl Matrix {
    /// From rows of Q8_0 blocks. The last group of outputs is filled with zeros.
    pub fn new(vnni: Vnni, weights: &[u8], inputs: usize) -> Self {
        let blocks = inputs / BLOCK;
        let rows = weights.as_chunks::<BLOCK_BYTES>().0.chunks_exact(blocks);
        let count = rows.len().div_ceil(OUTPUTS) * blocks;
        let mut tiles = vec![Tile([[[BIAS; 4]; OUTPUTS]; BLOCK / 4]); count];
        let mut scales = vec![[[0; 2]; OUTPUTS]; count];
        for (output, row) in rows.enumerate() {
            for (index, [low, high, block @ ..]) in (output / OUTPUTS * blocks..).zip(row) {
                scales[index][output % OUTPUTS] = [*low, *high];
                for (group, four) in tiles[index].0.iter_mut().zip(block.as_chunks::<4>().0) {
                    group[output % OUTPUTS] = four.map(|weight| weight.wrapping_add(BIAS));
                }
            }
        }
        Self { vnni, blocks, tiles, scales }
    }

    pub fn row(&self, output: usize) -> impl Iterator<Item = f32> {
        let lane = output % OUTPUTS;
        self.group(output / OUTPUTS).flat_map(move |(tile, scales)| {
            let [low, high] = scales[lane];
            let weights = tile.0.iter().flat_map(move |group| group[lane]);
            weights.map(move |weight| f32::from(weight.wrapping_sub(BIAS).cast_signed()) * scale(low, high))
        })
    }

    fn group(&self, group: usize) -> impl Iterator<Item = (&Tile, &[[u8; 2]; OUTPUTS])> {
        let places = group * self.blocks..(group + 1) * self.blocks;
        self.tiles[places.clone()].iter().zip(&self.scales[places])
    }

    /// The rows that lie end to end in `rows`, as [`Self::product`] takes them.
    pub fn round_inputs(&self, rows: &[f32]) -> Vec<InputBlock> {
        // SAFETY: a `Vnni` is made only where the processor has AVX2.
        unsafe { round_inputs(rows, self.blocks * BLOCK) }
    }

    /// By token, then by output. `outputs` starts at a multiple of [`OUTPUTS`].
    pub fn product(&self, inputs: &[InputBlock], outputs: Range<usize>) -> Vec<f32> {
        // SAFETY: `Vnni::detect` has found the instructions of the kernel that is called.
        unsafe {
            if self.vnni.is_512_bits {
                self.product_with(inputs, outputs, bits_512::sums::<TOKENS>, bits_512::sums::<1>)
            } else {
                self.product_with(inputs, outputs, bits_256::sums::<TOKENS>, bits_256::sums::<1>)
            }
        }
    }

    /// # Safety
    /// The processor has the instructions of both kernels.
    unsafe fn product_with(
        &self,
        inputs: &[InputBlock],
        outputs: Range<usize>,
        for_several: Kernel<TOKENS>,
        for_one: Kernel<1>,
    ) -> Vec<f32> {
        let tokens = inputs.len() / self.blocks;
        let grouped = tokens - tokens % TOKENS;
        let mut products = vec![0.0; tokens * outputs.len()];
        for first in outputs.clone().step_by(OUTPUTS) {
            let width = OUTPUTS.min(outputs.end - first);
            let mut store = |token: usize, sums: &[[f32; OUTPUTS]]| {
                for (token, sums) in (token..).zip(sums) {
                    products[token * outputs.len() + first - outputs.start..][..width].copy_from_slice(&sums[..width]);
                }
            };
            for token in (0..grouped).step_by(TOKENS) {
                // SAFETY: the caller's promise.
                store(token, &unsafe { for_several(self, first / OUTPUTS, &inputs[token * self.blocks..]) });
            }
            for token in grouped..tokens {
                // SAFETY: the caller's promise.
                store(token, &unsafe { for_one(self, first / OUTPUTS, &inputs[token * self.blocks..]) });
            }
        }
        products
    }
}

#[target_feature(enable = "avx2")]
fn round_inputs(rows: &[f32], width: usize) -> Vec<InputBlock> {
    /// Adding this to a small whole number leaves that in the lowest bits. Unlike a cast, it vectorises.
    const SHIFT: f32 = 1.5 * (1 << 23) as f32;
    let mut blocks = Vec::with_capacity(rows.len() / BLOCK);
    for row in rows.chunks_exact(width) {
        for span in row.chunks(SCALED_TOGETHER) {
            let largest = f32::from_bits(span.iter().fold(0, |largest, x| x.abs().to_bits().max(largest)));
            let factor = if largest == 0.0 { 1.0 } else { 127.0 / largest };
            for block in span.as_chunks::<BLOCK>().0 {
                let mut bytes = [0; BLOCK];
                for (byte, x) in bytes.iter_mut().zip(block) {
                    *byte = ((x * factor).round() + SHIFT).to_bits() as i8;
                }
                let correction = -i32::from(BIAS) * bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>();
                blocks.push(InputBlock { fours: pulp::cast(bytes), correction, scale: factor.recip() });
            }
        }
    }
    blocks
}

/// The sums of one group of outputs, for the first `N` tokens of the inputs.
type Kernel<const N: usize> = unsafe fn(&Matrix, usize, &[InputBlock]) -> [[f32; OUTPUTS]; N];

/// Writes the [`Kernel`] for one width of vectors, from the names of its instructions.
macro_rules! kernel {
    ($module:ident, $features:literal, $lanes:literal, $splat:ident, $splat_float:ident, $dot:ident, $to_float:ident,
     $from_half:ident, $multiply:ident, $multiply_add:ident) => {
        mod $module {
            use super::*;

            const PARTS: usize = OUTPUTS / $lanes;

            #[target_feature(enable = $features)]
            pub fn sums<const N: usize>(matrix: &Matrix, group: usize, inputs: &[InputBlock]) -> [[f32; OUTPUTS]; N] {
                let mut sums = [[$splat_float(0.0); PARTS]; N];
                let inputs = &inputs[..N * matrix.blocks];
                for (block, (tile, scales)) in matrix.group(group).enumerate() {
                    for part in 0..PARTS {
                        let lanes = part * $lanes..(part + 1) * $lanes;
                        // SAFETY: as many halves as the vector has lanes.
                        let scales = $from_half(unsafe { vector(&scales[lanes.clone()]) });
                        for (token, sums) in sums.iter_mut().enumerate() {
                            let input = &inputs[token * matrix.blocks + block];
                            let mut dots = $splat(input.correction);
                            for (weights, four) in tile.0.iter().zip(input.fours) {
                                // SAFETY: four bytes for each lane.
                                dots = $dot(dots, unsafe { vector(&weights[lanes.clone()]) }, $splat(four));
                            }
                            let scales = $multiply(scales, $splat_float(input.scale));
                            sums[part] = $multiply_add($to_float(dots), scales, sums[part]);
                        }
                    }
                }
                // SAFETY: both are `N * OUTPUTS` floats.
                unsafe { vector(&sums) }
            }
        }
    };
}

/// # Safety
/// `numbers` has no padding, and any bits are a valid `V`.
#[inline(always)]
unsafe fn vector<T, V>(numbers: &[T]) -> V {
    assert_eq!(size_of_val(numbers), size_of::<V>());
    // SAFETY: the sizes are equal.
    unsafe { numbers.as_ptr().cast::<V>().read_unaligned() }
}

kernel! {
    bits_512, "avx512f,avx512vnni", 16, _mm512_set1_epi32, _mm512_set1_ps, _mm512_dpbusd_epi32, _mm512_cvtepi32_ps,
    _mm512_cvtph_ps, _mm512_mul_ps, _mm512_fmadd_ps
}
kernel! {
    bits_256, "avx2,fma,f16c,avxvnni", 8, _mm256_set1_epi32, _mm256_set1_ps, _mm256_dpbusd_avx_epi32, _mm256_cvtepi32_ps,
    _mm256_cvtph_ps, _mm256_mul_ps, _mm256_fmadd_ps
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::{GgmlDType, QTensor};
    use candle_core::{Device, Tensor};

    use super::*;

    // The narrow kernel in its other encoding, so that a processor with only AVX-512's VNNI tests it too.
    kernel! {
        narrow, "avx512vl,avx512vnni,f16c", 8, _mm256_set1_epi32, _mm256_set1_ps, _mm256_dpbusd_epi32,
        _mm256_cvtepi32_ps, _mm256_cvtph_ps, _mm256_mul_ps, _mm256_fmadd_ps
    }

    #[test]
    fn agrees_with_candle_bit_for_bit_whatever_is_left_over() {
        let Some(vnni) = Vnni::detect() else { return eprintln!("skipped: the processor has no VNNI") };
        let numbers = |rows: usize, columns: usize, step: f32| {
            let numbers = (0..rows * columns).map(|i| if i / columns == 2 { 0.0 } else { (i as f32 * step).sin() });
            Tensor::from_iter(numbers, &Device::Cpu).unwrap().reshape((rows, columns)).unwrap()
        };
        let quantise = |matrix: &Tensor| QTensor::quantize(matrix, GgmlDType::Q8_0).unwrap();
        let flat = |tensor: Tensor| tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap();
        for (tokens, inputs, outputs) in [(1, 32, 1), (3, 256, 16), (4, 576, 40), (11, 960, 77)] {
            let (weights, rows) = (numbers(outputs, inputs, 0.7), numbers(tokens, inputs, 1.3));
            // candle's kernels take only these multiples.
            let pad = |tensor: &Tensor, side, size: usize, multiple| {
                tensor.pad_with_zeros(side, 0, size.next_multiple_of(multiple) - size).unwrap()
            };
            let padded = quantise(&pad(&pad(&weights, 1, inputs, 256), 0, outputs, 16));
            let expected = pad(&rows, 1, inputs, 256).apply_op1_no_bwd(&padded).unwrap();
            let expected = flat(expected.narrow(1, 0, outputs).unwrap());

            let matrix = Matrix::new(vnni, &quantise(&weights).data().unwrap(), inputs);
            let rounded = matrix.round_inputs(&flat(rows));
            assert_eq!(matrix.product(&rounded, 0..outputs), expected);
            if vnni.is_512_bits && is_x86_feature_detected!("avx512vl") {
                // SAFETY: just detected.
                let found = unsafe { matrix.product_with(&rounded, 0..outputs, narrow::sums, narrow::sums) };
                assert_eq!(found, expected);
            }
            let unpacked: Vec<_> = (0..outputs).flat_map(|output| matrix.row(output)).collect();
            assert_eq!(unpacked, flat(quantise(&weights).dequantize(&Device::Cpu).unwrap()));
        }
    }
}
