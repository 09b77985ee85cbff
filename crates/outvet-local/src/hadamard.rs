//! A rotation that spreads outliers before quantisation.
//!
//! A few of a transformer's activations are hundreds of times the rest. The fastest kernels give 256
//! activations one 8-bit scale, so such an outlier rounds its neighbours to zero, which visibly worsens replies.
//! Rotating the weights and the activations alike evens them out and leaves their product as it was.

const BLOCK: usize = 32;

/// Applies the orthonormal Walsh-Hadamard transform to each block of 32 values. It is its own inverse.
pub fn mix(values: &mut [f32]) {
    let scale = (BLOCK as f32).sqrt().recip();
    for block in values.as_chunks_mut::<BLOCK>().0 {
        for _ in 0..BLOCK.ilog2() {
            // Every stage has the same shape in this ordering, so it vectorises.
            let before = *block;
            for i in 0..BLOCK / 2 {
                block[i] = before[2 * i] + before[2 * i + 1];
                block[i + BLOCK / 2] = before[2 * i] - before[2 * i + 1];
            }
        }
        for value in block {
            *value *= scale;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_products_flattens_outliers_and_undoes_itself() {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(x, y)| x * y).sum::<f32>();
        let weights: Vec<_> = (0..64).map(|i| (i as f32).sin()).collect();
        let mut activations: Vec<_> = (0..64).map(|i| (i as f32).cos()).collect();
        activations[5] = 500.0;
        let product = dot(&weights, &activations);
        let mut mixed = weights.clone();
        mix(&mut mixed);
        mix(&mut activations);
        assert!((dot(&mixed, &activations) - product).abs() < 1e-2);
        assert!(activations.iter().all(|x| x.abs() < 100.0));
        mix(&mut mixed);
        assert!(mixed.iter().zip(&weights).all(|(x, y)| (x - y).abs() < 1e-5));
    }
}
