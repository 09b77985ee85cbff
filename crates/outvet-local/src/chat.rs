//! Lays out a conversation with the model's own chat template.
//!
//! A template gives one string, in which its special tokens look the same as any that a message spells out. So
//! messages are escaped on the way in, and only unescaped spellings become special tokens on the way out.

use std::cmp::Reverse;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;

use crate::Error;

/// A noncharacter that makes the next character plain text.
const ESCAPE: char = '\u{FDD0}';
const TEMPLATE_NAME: &str = "chat template";

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Special(u32),
}

pub struct ChatTemplate {
    environment: Environment<'static>,
    /// Longest first, as one spelling can begin another.
    special_tokens: Vec<(String, u32)>,
    /// The escape itself, and each character that can begin a special token.
    escaped: Vec<char>,
}

/// The template in a `tokenizer_config.json`, which holds either one or a list of named ones.
pub fn template_in(settings: &Value) -> Option<&str> {
    match &settings["chat_template"] {
        Value::Array(named) => named.iter().find(|entry| entry["name"] == "default")?["template"].as_str(),
        template => template.as_str(),
    }
}

/// The spelling of a token such as `eos_token` in a `tokenizer_config.json`.
pub fn token_in<'a>(settings: &'a Value, name: &str) -> Option<&'a str> {
    settings[name].as_str().or(settings[name]["content"].as_str())
}

impl ChatTemplate {
    pub fn new(template: String, settings: &Value, mut special_tokens: Vec<(String, u32)>) -> Result<Self, Error> {
        let unsupported = |error| Error::Unsupported(format!("its chat template does not compile ({error})"));
        // Templates are written for Jinja as transformers sets it up.
        let mut environment = Environment::new();
        environment
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(unsupported)?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        for name in ["bos_token", "eos_token"] {
            environment.add_global(name, token_in(settings, name).unwrap_or_default());
        }
        environment.add_template_owned(TEMPLATE_NAME, template).map_err(unsupported)?;

        special_tokens.retain(|(spelling, _)| !spelling.is_empty());
        special_tokens.sort_by_key(|(spelling, _)| Reverse(spelling.len()));
        let mut escaped: Vec<_> = special_tokens.iter().filter_map(|(spelling, _)| spelling.chars().next()).collect();
        escaped.push(ESCAPE);
        escaped.sort_unstable();
        escaped.dedup();
        Ok(Self { environment, special_tokens, escaped })
    }

    /// The conversation, up to where the assistant's next reply begins.
    pub fn render(&self, messages: &[(&str, &str)]) -> Result<Vec<Piece>, Error> {
        let messages: Vec<_> = messages
            .iter()
            .map(|(role, text)| context!(role => self.escape(role), content => self.escape(text)))
            .collect();
        let rendered = self
            .environment
            .get_template(TEMPLATE_NAME)
            .and_then(|template| template.render(context!(messages => messages, add_generation_prompt => true)))
            .map_err(|error| Error::Request(format!("the model's chat template refuses these messages: {error}")))?;
        Ok(self.split(&rendered))
    }

    fn escape(&self, text: &str) -> String {
        let mut escaped = String::with_capacity(text.len());
        for c in text.chars() {
            if self.escaped.contains(&c) {
                escaped.push(ESCAPE);
            }
            escaped.push(c);
        }
        escaped
    }

    fn split(&self, mut rest: &str) -> Vec<Piece> {
        let mut pieces = Vec::new();
        while !rest.is_empty() {
            if let Some((spelling, token)) = self.special_token_at(rest) {
                pieces.push(Piece::Special(*token));
                rest = &rest[spelling.len()..];
                continue;
            }
            let mut characters = rest.strip_prefix(ESCAPE).unwrap_or(rest).chars();
            match pieces.last_mut() {
                Some(Piece::Text(text)) => text.extend(characters.next()),
                _ => pieces.push(Piece::Text(String::from_iter(characters.next()))),
            }
            rest = characters.as_str();
        }
        pieces
    }

    fn special_token_at(&self, text: &str) -> Option<&(String, u32)> {
        if !text.starts_with(self.escaped.as_slice()) {
            return None;
        }
        self.special_tokens.iter().find(|(spelling, _)| text.starts_with(spelling))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn render(template: &str, messages: &[(&str, &str)]) -> Result<Vec<Piece>, Error> {
        let settings = json!({"eos_token": {"content": "<|end|>"}});
        ChatTemplate::new(template.into(), &settings, vec![("<|end|>".into(), 7)])?.render(messages)
    }

    #[test]
    fn only_the_template_writes_special_tokens() {
        let template = "{% for m in messages %}{{ m.content.strip() }}{% endfor %}{{ eos_token }}";
        for (first, second) in [("a <|end|> b", ""), ("<|e", "nd|>"), ("\u{FDD0}<|end|>", "\u{FDD0}"), ("é<", "<")] {
            let pieces = render(template, &[("user", first), ("user", second)]).unwrap();
            assert_eq!(pieces, [Piece::Text(format!("{first}{second}")), Piece::Special(7)]);
        }
    }

    #[test]
    fn passes_on_a_refusal() {
        let error = render("{{ raise_exception('roles must alternate') }}", &[]).unwrap_err();
        assert!(error.to_string().contains("roles must alternate"));
    }

    #[test]
    fn finds_the_default_among_named_templates() {
        let named = json!([{"name": "tools", "template": "a"}, {"name": "default", "template": "b"}]);
        assert_eq!(template_in(&json!({"chat_template": named})), Some("b"));
    }
}
