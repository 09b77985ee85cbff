//! YAML to a [`Value`], with every digit kept and only `true` and `false` as booleans.

use foldhash::{HashMap, HashSet};
use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};

use super::punctuation;
use crate::error::Problem;
use crate::json::path::Step;
use crate::json::{Map, Value};

const DEEPEST: usize = 128;
/// How much aliases may add to a document, in bytes of JSON.
const MOST_EXPANDED: usize = 2 << 20;

/// Where a value and its parts stand, in lines from 1 and columns from 0.
#[derive(Default)]
pub(super) struct Layout {
    pub start: (usize, usize),
    /// For each part, where its key stands too.
    parts: Vec<(Step, (usize, usize), Layout)>,
}

impl Layout {
    /// The places of the key and of the value at the end of `steps`, or as far as they were written out.
    pub fn find(&self, steps: &[Step]) -> ((usize, usize), (usize, usize)) {
        let mut key_start = self.start;
        let mut layout = self;
        for step in steps {
            let Some((_, key, part)) = layout.parts.iter().find(|(own, ..)| own == step) else { break };
            key_start = *key;
            layout = part;
        }
        (key_start, layout.start)
    }
}

pub(super) fn parse(text: &str) -> Result<(Value, Layout), Problem> {
    read_document(text).map_err(|problem| {
        let pasted = pasted_syntax(text, problem.line.unwrap_or_default());
        pasted.or_else(|| punctuation::find_missing(text)).unwrap_or(problem)
    })
}

/// Names what a copy from a chat or a web page has left in the text, which the parser's own error does not. `line` is
/// where the parser stopped.
fn pasted_syntax(text: &str, line: usize) -> Option<Problem> {
    let is_odd_space = |c: char| c.is_whitespace() && !c.is_ascii();
    (1..=line).zip(text.lines()).find_map(|(number, written)| {
        let indentation = &written[..written.len() - written.trim_start().len()];
        let after_colon = written.split_once(':').map_or("", |(_, after)| after);
        // The parser notices a line that has lost its colon only on the next.
        let is_near = number + 1 >= line;
        let problem = if written.starts_with("```") {
            Problem::new("this line is a Markdown code fence").suggest("remove it")
        } else if written.starts_with("//") {
            Problem::new("neither JSON nor YAML has comments with `//`").suggest("remove it, or use `#` in YAML")
        } else if is_near && (indentation.contains(is_odd_space) || after_colon.starts_with(is_odd_space)) {
            Problem::new("this line has a no-break or full-width space, which YAML reads as text")
                .suggest("type an ordinary space in its place")
        } else {
            return None;
        };
        Some(problem.at(number, 1))
    })
}

fn read_document(text: &str) -> Result<(Value, Layout), Problem> {
    let mut reader = Reader { events: Parser::new_from_str(text), anchors: HashMap::default(), expanded: 0 };
    let mut document = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(document.unwrap_or_default()),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing, _) => {}
            (Event::Scalar(text, ScalarStyle::Plain, ..), _) if text.is_empty() || text == "~" => {}
            (_, span) if document.is_some() => {
                return Err(at(span, Problem::new("a contract is one YAML document, and this is a second")));
            }
            (event, span) => document = Some(reader.value(event, span, 0)?),
        }
    }
}

fn place(span: Span) -> (usize, usize) {
    (span.start.line(), span.start.col())
}

fn at(span: Span, problem: Problem) -> Problem {
    problem.at(span.start.line(), span.start.col() + 1)
}

struct Reader<'t> {
    events: Parser<'t, StrInput<'t>>,
    /// Each anchor's value, size and depth.
    anchors: HashMap<usize, (Value, usize, usize)>,
    expanded: usize,
}

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(members) => 1 + members.iter().map(|(_, member)| depth_of(member)).max().unwrap_or(0),
        _ => 0,
    }
}

impl<'t> Reader<'t> {
    fn next(&mut self) -> Result<(Event<'t>, Span), Problem> {
        self.events.next().unwrap_or(Ok((Event::StreamEnd, Span::default()))).map_err(|error| {
            let problem = Problem::new(format!("this is not valid YAML: {}", error.info()));
            problem
                .suggest("indent with spaces, and put quotes around text that has `: ` or starts with a symbol")
                .at(error.marker().line(), error.marker().col() + 1)
        })
    }

    fn value(&mut self, event: Event<'t>, span: Span, depth: usize) -> Result<(Value, Layout), Problem> {
        let too_deep = || at(span, Problem::new(format!("the document is nested more than {DEEPEST} levels deep")));
        if depth > DEEPEST {
            return Err(too_deep());
        }
        if let Event::Scalar(.., Some(tag)) | Event::SequenceStart(_, Some(tag)) | Event::MappingStart(_, Some(tag)) =
            &event
            && !tag.is_yaml_core_schema()
        {
            let problem = Problem::new("YAML reads a leading `!` as a tag, and would drop it");
            return Err(at(span, problem.suggest("put the whole expression in quotes")));
        }
        let mut layout = Layout { start: place(span), parts: Vec::new() };
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_text = style != ScalarStyle::Plain || tag.is_some_and(|tag| tag.suffix == "str");
                (if is_text { text.into_owned().into() } else { plain_scalar(&text) }, anchor)
            }
            Event::SequenceStart(anchor, _) => (self.sequence(&mut layout, depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.mapping(&mut layout, depth)?, anchor),
            Event::Alias(anchor) => {
                let (value, size, height) = self
                    .anchors
                    .get(&anchor)
                    .ok_or_else(|| at(span, Problem::new("this alias is inside its own anchor")))?;
                if depth + height > DEEPEST {
                    return Err(too_deep());
                }
                self.expanded += size;
                (value.clone(), 0)
            }
            _ => return Err(at(span, Problem::new("the document ends too soon"))),
        };
        if anchor != 0 {
            let size = value.to_string().len();
            self.expanded += size;
            self.anchors.insert(anchor, (value.clone(), size, depth_of(&value)));
        }
        if self.expanded > MOST_EXPANDED {
            let problem =
                Problem::new(format!("YAML aliases expand to more than the limit of {} MiB", MOST_EXPANDED >> 20));
            return Err(at(span, problem.suggest("share schemas with `$defs` and `$ref`")));
        }
        Ok((value, layout))
    }

    fn sequence(&mut self, layout: &mut Layout, depth: usize) -> Result<Value, Problem> {
        let mut items = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if event == Event::SequenceEnd {
                return Ok(items.into());
            }
            let (item, part) = self.value(event, span, depth + 1)?;
            layout.parts.push((items.len().into(), part.start, part));
            items.push(item);
        }
    }

    fn mapping(&mut self, layout: &mut Layout, depth: usize) -> Result<Value, Problem> {
        let mut members = Vec::new();
        let mut merged = Vec::new();
        let mut seen = HashSet::default();
        loop {
            let (key, is_plain, key_span) = match self.next()? {
                (Event::MappingEnd, _) => break,
                (Event::Scalar(key, style, ..), span) => (key.into_owned(), style == ScalarStyle::Plain, span),
                (_, span) => {
                    let problem = Problem::new("a key must be plain text");
                    return Err(at(span, problem.suggest("if this is a template, put it in quotes")));
                }
            };
            let (event, span) = self.next()?;
            let (value, part) = self.value(event, span, depth + 1)?;
            if key == "<<" && is_plain {
                let sources = value.as_array().unwrap_or(std::slice::from_ref(&value));
                merged.extend(sources.iter().filter_map(Value::as_object).flat_map(|source| source.0.clone()));
            } else if seen.insert(key.clone()) {
                layout.parts.push((key.as_str().into(), place(key_span), part));
                members.push((key, value));
            } else {
                let problem = Problem::new(format!("the key `{key}` appears twice"));
                return Err(at(key_span, problem.suggest("merge the two, or remove one")));
            }
        }
        merged.retain(|(key, _)| seen.insert(key.clone()));
        merged.append(&mut members);
        Ok(Value::Object(Map(merged)))
    }
}

/// A number with a leading zero stays text: it is a code, such as `007`.
fn plain_scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            let sign = if text.starts_with('-') { "-" } else { "" };
            let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
            let zero = if digits.starts_with('.') { "0" } else { "" };
            let json = format!("{sign}{zero}{digits}");
            json.parse().ok().filter(|value| matches!(value, Value::Number(_))).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    }
}
