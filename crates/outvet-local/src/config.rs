//! The shape of a model, from its `config.json`.

use std::f32::consts::TAU;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::Error;

#[derive(Debug, Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub vocab_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub max_position_embeddings: usize,
    pub rms_norm_eps: f32,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    eos_token_id: Option<TokenIds>,
    rope_theta: Option<f32>,
    #[serde(skip)]
    rope_scaling: RopeScaling,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum TokenIds {
    One(u32),
    Many(Vec<u32>),
}

#[derive(Debug, Default, Deserialize)]
#[serde(tag = "rope_type", rename_all = "lowercase")]
enum RopeScaling {
    #[default]
    Default,
    Linear {
        factor: f32,
    },
    Llama3 {
        factor: f32,
        low_freq_factor: f32,
        high_freq_factor: f32,
        original_max_position_embeddings: f32,
    },
}

impl Config {
    pub fn new(json: &Value, path: &Path) -> Result<Self, Error> {
        match json["model_type"].as_str() {
            Some("llama") => {}
            other => return Err(Error::Unsupported(format!("its model_type is `{}`", other.unwrap_or("missing")))),
        }
        for key in ["attention_bias", "mlp_bias", "quantization_config", "rope_interleaved"] {
            if !matches!(json[key], Value::Null | Value::Bool(false)) {
                return Err(Error::Unsupported(format!("it sets {key}")));
            }
        }
        if let Some(activation) = json["hidden_act"].as_str().filter(|&name| name != "silu") {
            return Err(Error::Unsupported(format!("its hidden_act is `{activation}`")));
        }
        let mut config = Self::deserialize(json).map_err(|error| Error::file(path, error))?;
        // transformers has renamed both the object and its tag.
        if let Some(mut rope) = json["rope_parameters"].as_object().or(json["rope_scaling"].as_object()).cloned() {
            let old_tag = rope.remove("type").unwrap_or_else(|| "default".into());
            rope.entry("rope_type").or_insert(old_tag);
            config.rope_theta = rope.get("rope_theta").and_then(Value::as_f64).map(|x| x as f32).or(config.rope_theta);
            config.rope_scaling = serde_json::from_value(rope.into())
                .map_err(|error| Error::Unsupported(format!("its rope scaling ({error})")))?;
        }
        if !config.is_consistent() {
            return Err(Error::file(path, "its sizes are out of range or do not fit together"));
        }
        Ok(config)
    }

    fn is_consistent(&self) -> bool {
        let in_range = |sizes: &[usize]| sizes.iter().all(|size| (1..1 << 24).contains(size));
        in_range(&[self.hidden_size, self.intermediate_size, self.vocab_size, self.num_hidden_layers])
            && in_range(&[self.num_attention_heads, self.key_value_heads()])
            && in_range(&[self.head_size()])
            && self.head_size().is_multiple_of(2)
            && self.num_attention_heads.is_multiple_of(self.key_value_heads())
    }

    pub fn key_value_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    pub fn end_tokens(&self) -> &[u32] {
        match &self.eos_token_id {
            Some(TokenIds::One(id)) => std::slice::from_ref(id),
            Some(TokenIds::Many(ids)) => ids,
            None => &[],
        }
    }

    /// Radians per position, for each pair of a head's dimensions.
    pub fn rotary_frequencies(&self) -> Vec<f32> {
        let pairs = self.head_size() / 2;
        let theta = self.rope_theta.unwrap_or(10_000.0);
        (0..pairs).map(|pair| self.rope_scaling.apply(theta.powf(-(pair as f32) / pairs as f32))).collect()
    }
}

impl RopeScaling {
    fn apply(&self, frequency: f32) -> f32 {
        match *self {
            Self::Default => frequency,
            Self::Linear { factor } => frequency / factor,
            Self::Llama3 { factor, low_freq_factor, high_freq_factor, original_max_position_embeddings } => {
                let turns = original_max_position_embeddings * frequency / TAU;
                let unscaled = ((turns - low_freq_factor) / (high_freq_factor - low_freq_factor)).clamp(0.0, 1.0);
                unscaled * frequency + (1.0 - unscaled) * frequency / factor
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with(key: &str, value: Value) -> Result<Config, Error> {
        let mut json = json!({
            "model_type": "llama", "hidden_size": 128, "intermediate_size": 256, "vocab_size": 100,
            "num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 64, "rms_norm_eps": 1e-5,
        });
        json[key] = value;
        Config::new(&json, Path::new("config.json"))
    }

    #[test]
    fn names_what_is_unsupported() {
        assert!(with("model_type", json!("gpt2")).unwrap_err().to_string().contains("model_type is `gpt2`"));
        assert!(with("attention_bias", json!(true)).unwrap_err().to_string().contains("attention_bias"));
        assert!(with("rope_scaling", json!({"type": "yarn"})).unwrap_err().to_string().contains("yarn"));
    }

    #[test]
    fn refuses_sizes_that_do_not_fit() {
        for (key, size) in [("num_attention_heads", 0), ("num_key_value_heads", 3), ("head_dim", 7)] {
            assert!(matches!(with(key, json!(size)), Err(Error::File { .. })), "{key}");
        }
    }

    #[test]
    fn llama3_scaling_slows_only_low_frequencies() {
        let scaling = json!({
            "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
            "original_max_position_embeddings": 8192,
        });
        let plain = with("rope_scaling", Value::Null).unwrap().rotary_frequencies();
        let scaled = with("rope_scaling", scaling).unwrap().rotary_frequencies();
        assert_eq!((scaled[0], scaled[31]), (plain[0], plain[31] / 8.0));
    }
}
