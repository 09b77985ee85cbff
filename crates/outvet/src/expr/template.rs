//! Text with `{{ expression }}` in it. What an expression gives is never expanded again.

use super::eval::{Env, Outcome};
use super::{Binder, Expr, parser};
use crate::error::Problem;
use crate::json::Types;
use crate::text::shorten;

#[derive(Default)]
pub(crate) struct Template {
    /// Each expression, after the text that precedes it.
    parts: Vec<(String, Expr)>,
    end: String,
}

impl Binder<'_, '_> {
    /// Compiles the whole source as a template.
    pub fn template(mut self, name: &str) -> Option<Template> {
        self.parse_template(name)
    }

    /// Compiles a template that is filled in before there is a reply.
    pub fn prompt_template(mut self, name: &str) -> Option<Template> {
        let template = self.parse_template(name)?;
        for expr in template.expressions().filter(|expr| expr.reads().reply() || expr.reads().history()) {
            let problem = Problem::new(format!("a {name} cannot depend on the reply"));
            self.flaw((expr.at, problem.suggest("there is no reply yet where this is evaluated")));
        }
        Some(template)
    }

    fn parse_template(&mut self, name: &str) -> Option<Template> {
        let source =
            self.diagnostics
                .expect(self.source, name, "text; if it starts with `{{`, put it in quotes", |value| value.as_str())?;
        let mut parts = Vec::new();
        let mut from = 0;
        while let Some(open) = source[from..].find("{{").map(|offset| from + offset) {
            let closed = parser::parse(source, open + 2).and_then(|(expr, end)| match &source[end..] {
                rest if rest.starts_with("}}") => Ok((expr, end + 2)),
                "" => Err((
                    open,
                    Problem::new("this `{{` is never closed").suggest("to write the braces themselves, use {{ '{{' }}"),
                )),
                _ => Err(parser::unexpected(source, end)),
            });
            let (mut expr, end) = closed.map_err(|flaw| self.flaw(flaw)).ok()?;
            self.bind_as(&mut expr, Types::ALL);
            parts.push((source[from..open].to_owned(), expr));
            from = end;
        }
        Some(Template { parts, end: source[from..].to_owned() })
    }
}

impl Template {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.parts.iter().map(|(_, expr)| expr)
    }

    pub fn render<'a>(&'a self, env: &mut Env<'a>) -> Outcome<String> {
        let mut text = String::new();
        for (before, expr) in &self.parts {
            let value = env.eval(expr)?;
            text.extend([before, &env.display(&value)?].map(String::as_str));
        }
        Ok(text + &self.end)
    }

    /// For a message about a reply, which must be given even where a value is missing or very long.
    pub fn render_briefly<'a>(&'a self, env: &mut Env<'a>) -> String {
        let mut text = String::new();
        for (before, expr) in &self.parts {
            let value = env.eval(expr).and_then(|value| env.display(&value));
            text.extend([before.as_str(), &shorten(value.as_deref().unwrap_or("?"), 400)]);
        }
        (text + &self.end).trim().to_owned()
    }
}
