//! Picks the next token from its scores.

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::Error;

const DEFAULT_TEMPERATURE: f64 = 0.3;
/// Tokens less likely than this fraction of the likeliest are never picked (min-p sampling).
const MIN_RELATIVE_PROBABILITY: f64 = 0.05;

pub struct Sampler {
    temperature: f64,
    random: StdRng,
}

impl Sampler {
    pub fn new(temperature: Option<f64>, seed: Option<u64>) -> Result<Self, Error> {
        let temperature = temperature.unwrap_or(DEFAULT_TEMPERATURE);
        if !(temperature.is_finite() && temperature >= 0.0) {
            return Err(Error::Request(format!("the temperature must be 0 or more, not {temperature}")));
        }
        Ok(Self { temperature, random: StdRng::seed_from_u64(seed.unwrap_or_default()) })
    }

    pub fn pick(&mut self, logits: &[f32]) -> Result<u32, Error> {
        let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let cutoff = MIN_RELATIVE_PROBABILITY.ln();
        let gaps = (0..).zip(logits).map(|(token, logit)| (token, f64::from(logit - highest)));
        let candidates: Vec<(u32, f64)> = gaps.filter(|&(_, gap)| gap >= cutoff).collect();
        let picked = if self.temperature == 0.0 {
            candidates.iter().find(|(_, gap)| *gap == 0.0)
        } else {
            candidates.choose_weighted(&mut self.random, |(_, gap)| (gap / self.temperature).exp()).ok()
        };
        picked.map(|&(token, _)| token).ok_or_else(|| Error::inference("no token has a finite score"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picks(temperature: f64, seed: u64) -> Vec<u32> {
        let mut sampler = Sampler::new(Some(temperature), Some(seed)).unwrap();
        (0..50).map(|_| sampler.pick(&[f32::NEG_INFINITY, 1.0, 1.1, -9.0]).unwrap()).collect()
    }

    #[test]
    fn zero_is_greedy_and_a_seed_repeats() {
        assert_eq!(picks(0.0, 1), [2; 50]);
        assert_eq!(picks(1.0, 1), picks(1.0, 1));
        assert_ne!(picks(1.0, 1), picks(1.0, 2));
        assert!(picks(100.0, 1).iter().all(|token| [1, 2].contains(token)));
    }

    #[test]
    fn bad_numbers_are_errors() {
        assert!(Sampler::new(Some(-1.0), None).is_err() && Sampler::new(Some(f64::NAN), None).is_err());
        assert!(Sampler::new(None, None).unwrap().pick(&[f32::NAN, f32::NEG_INFINITY]).is_err());
    }
}
