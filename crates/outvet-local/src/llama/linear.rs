//! A matrix product with Q8_0 weights whose rows are mixed by [`hadamard`].

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Result, Tensor};

use crate::hadamard;

pub struct Linear {
    weight: QTensor,
    inputs: usize,
    padded_inputs: usize,
}

impl Linear {
    /// Stacks matrices of `inputs` columns, so that one product gives their outputs side by side.
    pub fn new(parts: &[QTensor], inputs: usize) -> Result<Self> {
        Self::padded(parts, inputs, inputs.next_multiple_of(fast_width()))
    }

    fn padded(parts: &[QTensor], inputs: usize, padded_inputs: usize) -> Result<Self> {
        let format = GgmlDType::Q8_0;
        let row_bytes = |columns| columns / format.block_size() * format.type_size();
        let outputs = parts.iter().map(|part| part.shape().elem_count() / inputs).sum::<usize>();
        let mut bytes = Vec::with_capacity(outputs * row_bytes(padded_inputs));
        for part in parts {
            append_padded(&mut bytes, &part.data()?, row_bytes(inputs), row_bytes(padded_inputs));
        }
        let weight = qtensor_from_ggml(format, &bytes, vec![outputs, padded_inputs], &Device::Cpu)?;
        Ok(Self { weight, inputs, padded_inputs })
    }

    /// Multiplies each of the rows that lie end to end in `rows`.
    pub fn apply(&self, rows: &[f32]) -> Result<Vec<f32>> {
        let count = rows.len() / self.inputs;
        let mut padded = Vec::with_capacity(count * self.padded_inputs);
        append_padded(&mut padded, rows, self.inputs, self.padded_inputs);
        hadamard::mix(&mut padded);
        #[cfg(target_arch = "x86_64")]
        if !has_vnni()
            && let Some(simd) = pulp::x86::V3::try_new()
        {
            return Ok(super::avx2::product(simd, &self.weight.data()?, self.padded_inputs, &padded));
        }
        let input = Tensor::from_vec(padded, (count, self.padded_inputs), &Device::Cpu)?;
        input.apply_op1_no_bwd(&self.weight)?.flatten_all()?.to_vec1()
    }

    /// Rows of the matrix, end to end: the embeddings of tokens.
    pub fn rows(&self, indices: &[u32]) -> Result<Vec<f32>> {
        let rows = self.weight.embedding(&Tensor::new(indices, &Device::Cpu)?)?;
        let mut rows = rows.narrow(1, 0, self.inputs)?.flatten_all()?.to_vec1()?;
        hadamard::mix(&mut rows);
        Ok(rows)
    }
}

/// candle's VNNI kernels take only widths that are multiples of 256, and are worth padding for.
fn fast_width() -> usize {
    #[cfg(target_arch = "x86_64")]
    if has_vnni() {
        return 256;
    }
    1
}

#[cfg(target_arch = "x86_64")]
fn has_vnni() -> bool {
    is_x86_feature_detected!("avx512vnni") || is_x86_feature_detected!("avxvnni")
}

fn append_padded<T: Copy + Default>(target: &mut Vec<T>, rows: &[T], width: usize, padded_width: usize) {
    for row in rows.chunks_exact(width) {
        target.extend_from_slice(row);
        target.resize(target.len() + padded_width - width, T::default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::weights::quantise_matrix;

    #[test]
    fn stacking_and_padding_keep_the_product() {
        let filled = |value: f32| quantise_matrix(&Tensor::full(value, (8, 64), &Device::Cpu)?);
        for width in [64, 256] {
            let linear = Linear::padded(&[filled(1.0).unwrap(), filled(-2.0).unwrap()], 64, width).unwrap();
            let output = linear.apply(&[[1.0; 64], [0.5; 64]].concat()).unwrap();
            let rounded: Vec<_> = output.iter().map(|x| x.round()).collect();
            assert_eq!(rounded, [[64.0; 8], [-128.0; 8], [32.0; 8], [-64.0; 8]].concat());
            let rows: Vec<_> = linear.rows(&[0, 9]).unwrap().iter().map(|x| x.round()).collect();
            assert_eq!(rows, [[1.0; 64], [-2.0; 64]].concat());
        }
    }
}
