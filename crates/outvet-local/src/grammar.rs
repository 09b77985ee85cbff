//! Holds decoding to a JSON Schema.

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::TokEnv;
use llguidance::{JsonCompileOptions, Matcher, ParserFactory};
use serde_json::{Value, json};

use crate::Error;
use crate::repetition::Choice;

pub struct GrammarCompiler(ParserFactory);

impl GrammarCompiler {
    pub fn new(tokens: &TokEnv) -> Result<Self, Error> {
        let mut factory = ParserFactory::new_simple(tokens).map_err(Error::inference)?;
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(Self(factory))
    }

    pub fn compile(&self, schema: &str) -> Result<Grammar, Error> {
        let mut schema = match serde_json::from_str(schema).map_err(refused)? {
            Value::Bool(true) => json!({}),
            schema @ Value::Object(_) => schema,
            _ => return Err(refused("it must be an object or `true`")),
        };
        // One fixed layout: whitespace cannot loop, and the punctuation between values is forced, not sampled.
        let options = JsonCompileOptions {
            item_separator: ", ".into(),
            key_separator: ": ".into(),
            whitespace_flexible: false,
            coerce_one_of: true,
            lenient: true,
            ..JsonCompileOptions::default()
        };
        options.apply_to(&mut schema);
        let parser = self.0.create_parser(TopLevelGrammar::from_json_schema(schema)).map_err(refused)?;
        let mut matcher = Matcher::new(Ok(parser));
        // Some refusals come only with the first mask, and should not wait until the prompt has been read.
        matcher.compute_mask().map_err(refused)?;
        Ok(Grammar(matcher))
    }
}

/// A schema, and how far a reply has come through it.
pub struct Grammar(Matcher);

impl Grammar {
    /// Rules out the tokens that cannot come next, and says how much choice that leaves.
    pub fn mask(&mut self, logits: &mut [f32]) -> Result<Choice, Error> {
        let allowed = self.0.compute_mask_or_eos().map_err(refused)?;
        for (token, logit) in (0..).zip(logits) {
            if !allowed.is_allowed(token) {
                *logit = f32::NEG_INFINITY;
            }
        }
        Ok(if allowed.num_set() > allowed.len() / 4 { Choice::FreeText } else { Choice::Constrained })
    }

    /// Takes a token, and returns the tokens that must follow it, already taken.
    pub fn advance(&mut self, token: u32) -> Result<Vec<u32>, Error> {
        self.0.consume_token(token).map_err(refused)?;
        let forced = if self.0.is_stopped() { Vec::new() } else { self.0.consume_ff_tokens() };
        match self.0.get_error() {
            Some(error) => Err(refused(error)),
            None => Ok(forced),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.0.is_stopped()
    }
}

fn refused(reason: impl ToString) -> Error {
    Error::Schema(reason.to_string())
}

#[cfg(test)]
mod tests {
    use llguidance::toktrie::ApproximateTokEnv;

    use super::*;

    fn compile(schema: &str) -> Result<Grammar, Error> {
        GrammarCompiler::new(&ApproximateTokEnv::single_byte_env())?.compile(schema)
    }

    #[test]
    fn refusals_are_schema_errors() {
        for schema in
            ["{", "false", "[]", r##"{"$ref": "#/missing"}"##, r#"{"type": "integer", "minimum": 2, "maximum": 1}"#]
        {
            assert!(matches!(compile(schema), Err(Error::Schema(_))), "{schema}");
        }
    }

    #[test]
    fn ignores_keywords_that_a_grammar_cannot_express() {
        for schema in ["true", r#"{"type": "array", "uniqueItems": true}"#, r#"{"type": "string", "format": "odd"}"#] {
            assert!(compile(schema).is_ok(), "{schema}");
        }
    }

    #[test]
    fn forces_keys_and_allows_no_stray_whitespace() {
        let schema = r#"{"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}"#;
        let mut grammar = compile(schema).unwrap();
        assert_eq!(grammar.advance(b'{'.into()).unwrap(), br#""ok": "#.map(u32::from));
        let mut logits = [0.0; 256];
        grammar.mask(&mut logits).unwrap();
        let allowed: Vec<u8> = (0..=255).filter(|&byte| logits[usize::from(byte)] == 0.0).collect();
        assert_eq!(allowed, b"ft");
    }
}
