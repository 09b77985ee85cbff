//! A matrix product with Q8_0 weights whose rows are mixed by [`hadamard`].

#[cfg(target_arch = "x86_64")]
use std::ops::Range;
use std::sync::Arc;

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Result, Tensor};

#[cfg(target_arch = "x86_64")]
use super::{avx2, threads, vnni};
use crate::hadamard;

pub struct Linear {
    matrix: Matrix,
    inputs: usize,
    outputs: usize,
}

enum Matrix {
    #[cfg(target_arch = "x86_64")]
    Vnni(Arc<vnni::Matrix>),
    Plain(Arc<QTensor>),
}

/// Whether products are left to candle, for want of a kernel for this processor.
pub fn uses_candle_threads() -> bool {
    #[cfg(target_arch = "x86_64")]
    if pulp::x86::V3::is_available() {
        return false;
    }
    true
}

impl Linear {
    /// Stacks matrices of `inputs` columns, so that one product gives their outputs side by side.
    pub fn new(parts: &[QTensor], inputs: usize) -> Result<Self> {
        let outputs = parts.iter().map(|part| part.shape().elem_count() / inputs).sum();
        let bytes = parts.iter().map(QTensor::data).collect::<Result<Vec<_>>>()?.concat();
        #[cfg(target_arch = "x86_64")]
        if let Some(vnni) = vnni::Vnni::detect() {
            return Ok(Self { matrix: Matrix::Vnni(vnni::Matrix::new(vnni, &bytes, inputs).into()), inputs, outputs });
        }
        Self::plain(&bytes, inputs, outputs)
    }

    fn plain(bytes: &[u8], inputs: usize, outputs: usize) -> Result<Self> {
        let matrix = qtensor_from_ggml(GgmlDType::Q8_0, bytes, vec![outputs, inputs], &Device::Cpu)?;
        Ok(Self { matrix: Matrix::Plain(matrix.into()), inputs, outputs })
    }

    /// Multiplies each of the rows that lie end to end in `rows`.
    pub async fn apply(&self, mut rows: Vec<f32>) -> Result<Vec<f32>> {
        let tokens = rows.len() / self.inputs;
        hadamard::mix(&mut rows);
        match &self.matrix {
            #[cfg(target_arch = "x86_64")]
            Matrix::Vnni(matrix) => {
                let (matrix, inputs) = (matrix.clone(), matrix.round_inputs(&rows));
                Ok(self.in_parts(tokens, vnni::OUTPUTS, move |outputs| matrix.product(&inputs, outputs)).await)
            }
            Matrix::Plain(matrix) => {
                #[cfg(target_arch = "x86_64")]
                if let Some(simd) = pulp::x86::V3::try_new() {
                    let (matrix, inputs) = (matrix.clone(), avx2::Inputs::new(rows, self.inputs));
                    // Only a tensor on another device can fail to give its data.
                    let part = move |outputs| inputs.product(simd, &matrix.data().unwrap_or_default(), outputs);
                    return Ok(self.in_parts(tokens, avx2::WIDENED_OUTPUTS, part).await);
                }
                let input = Tensor::from_vec(rows, (tokens, self.inputs), &Device::Cpu)?;
                input.apply_op1_no_bwd(&**matrix)?.flatten_all()?.to_vec1()
            }
        }
    }

    /// Shares the outputs among the threads, in multiples of `unit`. A part, like the whole, is by token and then by
    /// output.
    #[cfg(target_arch = "x86_64")]
    async fn in_parts(
        &self,
        tokens: usize,
        unit: usize,
        part: impl Fn(Range<usize>) -> Vec<f32> + Send + Sync + 'static,
    ) -> Vec<f32> {
        /// Enough for the threads to end at about the same time.
        const JOBS_FOR_A_THREAD: usize = 6;
        /// Few enough that a job is soon done again.
        const MOST_MULTIPLICATIONS: usize = 1 << 20;
        let outputs = self.outputs;
        let share = outputs / (threads::count() * JOBS_FOR_A_THREAD);
        let size = share.min(MOST_MULTIPLICATIONS / (tokens * self.inputs)).max(1).next_multiple_of(unit);
        let job = move |index| part(index * size..outputs.min((index + 1) * size));
        let parts = threads::in_parallel(outputs.div_ceil(size), job).await;
        let parts: Vec<_> = parts.iter().map(|part| (part, part.len() / tokens)).collect();
        let mut products = Vec::with_capacity(tokens * outputs);
        for token in 0..tokens {
            for (part, width) in &parts {
                products.extend_from_slice(&part[token * width..][..*width]);
            }
        }
        products
    }

    /// Rows of the matrix, end to end: the embeddings of tokens.
    pub fn rows(&self, indices: &[u32]) -> Result<Vec<f32>> {
        if let Some(index) = indices.iter().find(|index| **index as usize >= self.outputs) {
            candle_core::bail!("token {index} is not among the model's {}", self.outputs);
        }
        let mut rows: Vec<f32> = match &self.matrix {
            #[cfg(target_arch = "x86_64")]
            Matrix::Vnni(matrix) => indices.iter().flat_map(|&index| matrix.row(index as usize)).collect(),
            Matrix::Plain(matrix) => {
                matrix.embedding(&Tensor::new(indices, &Device::Cpu)?)?.flatten_all()?.to_vec1()?
            }
        };
        hadamard::mix(&mut rows);
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llama::threads;
    use crate::weights::quantise_matrix;

    #[test]
    fn stacking_and_sharing_among_threads_keep_the_product() {
        let filled = |output: usize| quantise_matrix(&Tensor::full(output as f32, (1, 64), &Device::Cpu)?);
        let parts: Vec<_> = (0..77).map(|output| filled(output).unwrap()).collect();
        let bytes: Vec<u8> = parts.iter().flat_map(|part| part.data().unwrap().into_owned()).collect();
        for linear in [Linear::new(&parts, 64), Linear::plain(&bytes, 64, 77)] {
            let linear = Arc::new(linear.unwrap());
            for tokens in [1, 2, 19] {
                let rows = (1..=tokens).flat_map(|token| [token as f32; 64]).collect();
                let shared = linear.clone();
                let found = threads::run(async move { shared.apply(rows).await }).unwrap();
                assert_eq!(found.len(), tokens * 77);
                for (index, found) in found.iter().enumerate() {
                    let expected = (64 * (index / 77 + 1) * (index % 77)) as f32;
                    assert!((found - expected).abs() <= expected * 2e-3, "{index}: {found}");
                }
            }
            let rows: Vec<_> = linear.rows(&[1, 76]).unwrap().iter().map(|x| x.round()).collect();
            assert_eq!(rows, [[1.0; 64], [76.0; 64]].concat());
            assert!(linear.rows(&[77]).is_err());
        }
    }
}
