//! The keys and values of one attention head, and attention over them.

use pulp::{Arch, Simd, WithSimd};

/// Enough independent sums to keep a processor's vector units busy.
const LANES: usize = 64;
type Lanes = [f32; LANES];

/// Keys are laid out with positions across the lanes and values with dimensions across them, so that both halves
/// of attention are the same weighted sum, which the compiler vectorises.
#[derive(Clone)]
pub struct HeadCache {
    /// By block of positions, then by dimension.
    keys: Vec<Lanes>,
    /// By block of dimensions, then by position.
    values: Vec<Vec<Lanes>>,
}

impl HeadCache {
    pub fn new(head_size: usize) -> Self {
        Self { keys: Vec::new(), values: vec![Vec::new(); head_size.div_ceil(LANES)] }
    }

    /// Stores a position and forgets all later ones.
    pub fn store(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let block_start = position / LANES * key.len();
        self.keys.resize(block_start + key.len(), [0.0; LANES]);
        for (lanes, &x) in self.keys[block_start..].iter_mut().zip(key) {
            lanes[position % LANES] = x;
        }
        for (block, part) in self.values.iter_mut().zip(value.chunks(LANES)) {
            block.resize(position + 1, [0.0; LANES]);
            block[position][..part.len()].copy_from_slice(part);
        }
    }

    /// Attends to the first `positions` positions.
    pub fn attend(&self, query: &[f32], positions: usize, output: &mut [f32]) {
        Arch::new().dispatch(Attend { cache: self, query, positions, output });
    }
}

/// The arguments of `attend`, for `pulp` to compile it once per instruction set.
struct Attend<'a> {
    cache: &'a HeadCache,
    query: &'a [f32],
    positions: usize,
    output: &'a mut [f32],
}

impl WithSimd for Attend<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { cache, query, positions, output } = self;
        let mut scores = Vec::with_capacity(positions.next_multiple_of(LANES));
        for block in cache.keys.chunks_exact(query.len()).take(positions.div_ceil(LANES)) {
            scores.extend_from_slice(&weighted_sum(query, block));
        }
        scores.truncate(positions);

        let scale = (query.len() as f32).sqrt().recip();
        let highest = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let mut total = 0.0;
        for score in &mut scores {
            // The floor keeps out subnormal numbers, which are slow to multiply.
            *score = ((*score - highest) * scale).max(-50.0).exp();
            total += *score;
        }
        for (block, part) in cache.values.iter().zip(output.chunks_mut(LANES)) {
            for (x, sum) in part.iter_mut().zip(weighted_sum(&scores, block)) {
                *x = sum / total;
            }
        }
    }
}

#[inline(always)]
fn weighted_sum(weights: &[f32], rows: &[Lanes]) -> Lanes {
    let mut sums = [0.0; LANES];
    for (weight, row) in weights.iter().zip(rows) {
        for lane in 0..LANES {
            sums[lane] += weight * row[lane];
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_plain_formula_after_a_rewind() {
        let size = 80;
        let positions = 70;
        let vector = |seed: usize| (0..size).map(|i| ((seed * 31 + i * 7) as f32).sin()).collect::<Vec<_>>();
        let mut cache = HeadCache::new(size);
        for position in 0..140 {
            let stale = if position < 10 { 0 } else { 5 };
            cache.store(position, &vector(position + stale), &vector(position + stale + 500));
        }
        for position in 10..positions + 3 {
            cache.store(position, &vector(position), &vector(position + 500));
        }
        let query = vector(999);
        let mut output = vec![0.0; size];
        cache.attend(&query, positions, &mut output);

        let dot = |position| vector(position).iter().zip(&query).map(|(k, q)| k * q).sum::<f32>();
        let weights: Vec<_> = (0..positions).map(|position| (dot(position) / (size as f32).sqrt()).exp()).collect();
        for (i, found) in output.iter().enumerate() {
            let sum: f32 = weights.iter().enumerate().map(|(position, w)| w * vector(position + 500)[i]).sum();
            assert!((found - sum / weights.iter().sum::<f32>()).abs() < 1e-4);
        }
    }
}
