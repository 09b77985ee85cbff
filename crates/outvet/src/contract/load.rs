//! From a contract as written to a contract as compiled, with every mistake found on the way.

use std::path::PathBuf;
use std::rc::Rc;

use super::example::Example;
use super::mistake::{Mistakes, Spot};
use super::params::Param;
use super::source::Source;
use super::{Compiled, expand, rule, unchecked, vocabularies};
use crate::Repairs;
use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Binder, Expr, Scope, Shape};
use crate::json::Value;
use crate::json::path::is_identifier;
use crate::messages::Language;
use crate::schema::{self, Options, Schema, Types};
use crate::text::near_miss;
use crate::vocabulary::{Declared, Vocabulary};

const KEYS: [&str; 13] = [
    "outvet",
    "name",
    "language",
    "instructions",
    "params",
    "let",
    "vocabularies",
    "schema",
    "rules",
    "prose",
    "repairs",
    "attempts",
    "examples",
];

/// Where a contract's files are found.
#[derive(Clone, Debug, Default)]
pub(crate) struct Home {
    /// Without a folder, the contract can read no file.
    pub folder: Option<PathBuf>,
    pub default_name: Option<String>,
    pub vocabularies: Vec<(String, Vocabulary)>,
}

impl Home {
    pub fn path(&self, file: &str) -> Result<PathBuf, Problem> {
        let refused = || Problem::new(format!("`{file}` cannot be read: this contract was not loaded from a folder"));
        self.folder
            .as_ref()
            .map(|folder| folder.join(file))
            .ok_or_else(|| refused().suggest("put its content in the contract"))
    }
}

/// An object of the contract with a fixed set of keys. A key left empty counts as absent.
#[derive(Clone, Copy)]
pub(super) struct Fields<'d>(&'d Value);

impl<'d> Fields<'d> {
    pub fn new(value: &'d Value, what: &str, keys: &[&str], required: &[&str], mistakes: &mut Mistakes) -> Self {
        let Some(members) = mistakes.expect(value, what, "an object", Value::as_object) else { return Self(value) };
        for (key, member) in members.iter().filter(|(key, _)| !keys.contains(key)) {
            mistakes.error(Spot::key(member), Problem::unknown("key", key, keys.iter().copied()));
        }
        for key in required.iter().filter(|key| value[**key] == Value::Null) {
            if near_miss(key, members.keys().filter(|written| !keys.contains(written))).is_none() {
                mistakes.error(Spot::value(value), Problem::new(format!("this {what} has no `{key}`")));
            }
        }
        Self(value)
    }

    pub fn get(self, key: &str) -> Option<&'d Value> {
        self.0.get(key).filter(|value| **value != Value::Null)
    }

    pub fn read<T>(
        self,
        key: &str,
        expected: &str,
        mistakes: &mut Mistakes,
        reader: impl FnOnce(&'d Value) -> Option<T>,
    ) -> Option<T> {
        mistakes.expect(self.get(key)?, key, expected, reader)
    }

    pub fn text(self, key: &str, mistakes: &mut Mistakes) -> Option<String> {
        self.read(key, "text", mistakes, |value| {
            value.as_str().or(value.as_number().map(|number| number.as_str())).map(str::to_owned)
        })
    }

    pub fn list(self, key: &str, mistakes: &mut Mistakes) -> &'d [Value] {
        self.read(key, "a list", mistakes, Value::as_array).unwrap_or_default()
    }

    /// A list, of which one item may be written alone.
    pub fn one_or_more(self, key: &str) -> &'d [Value] {
        self.get(key).map_or(&[], |value| value.as_array().unwrap_or(std::slice::from_ref(value)))
    }

    pub fn named(self, key: &str, mistakes: &mut Mistakes) -> Vec<(&'d str, &'d Value)> {
        self.read(key, "an object of names and values", mistakes, Value::as_object)
            .into_iter()
            .flat_map(|members| members.iter())
            .collect()
    }
}

pub(super) fn compile(source: &Source, home: &Home) -> Result<Compiled, Error> {
    let mut mistakes = Mistakes::default();
    let document = &*source.value;
    let is_contract = document.get("outvet").is_some();
    let fields = if is_contract { open(document, &mut mistakes) } else { Fields(&Value::Null) };
    let mut schema_file = None;
    let schema_document = match fields.get("schema") {
        _ if !is_contract => unchecked::bare_schema(document, &mut mistakes),
        Some(named @ Value::String(file)) => match home.path(file).and_then(|path| Source::read(&path)) {
            Ok(file) => &*schema_file.insert(file).value,
            Err(problem) => {
                mistakes.error(Spot::value(named), problem);
                &Value::Bool(true)
            }
        },
        written => written.unwrap_or(&Value::Bool(true)),
    };
    unchecked::refuse_misplaced_checks(schema_document, is_contract, &mut mistakes);
    let vocabularies = vocabularies::compile_all(fields, home, &mut mistakes);
    let options = Options { strict: is_contract, vocabularies: &vocabularies };
    // Mistakes are looked for in the schema as written, where they have lines.
    let mut schema = schema::compile(schema_document, options, &mut mistakes);
    let expanded = expand::expand(schema_document, &vocabularies, fields.list("prose", &mut mistakes), &mut mistakes);
    if !vocabularies.is_empty() {
        let mut again = Mistakes::default();
        schema = schema::compile(&expanded, options, &mut again);
        if mistakes.errors.is_empty() {
            mistakes.errors = again.errors;
        }
    }
    let mut compiled = assemble(fields, schema, expanded, vocabularies, home, &mut mistakes);
    vocabularies::explain_text_columns(&compiled.vocabularies, document, &mut mistakes);
    if compiled.rules.is_empty() && compiled.prose.is_empty() {
        unchecked::warn_if_vacuous(&compiled.schema, schema_document, &mut mistakes);
    }
    let place = |list: &[(Spot, Problem)]| {
        let mut problems: Vec<Problem> = (list.iter())
            .map(|(spot, problem)| match problem.file {
                Some(_) => problem.clone(),
                None => [source]
                    .into_iter()
                    .chain(&schema_file)
                    .find_map(|source| source.locate(*spot, problem))
                    .unwrap_or_else(|| problem.clone()),
            })
            .collect();
        problems.sort_by_key(|problem| (problem.file.clone(), problem.line, problem.column));
        problems.dedup();
        problems
    };
    if !mistakes.errors.is_empty() {
        return Err(Error::new(ErrorKind::Contract, place(&mistakes.errors)));
    }
    compiled.source = document.clone();
    if let (Value::Object(written), Some(file)) = (&mut compiled.source, &schema_file) {
        written.insert("schema", (*file.value).clone());
    }
    compiled.warnings = place(&mistakes.warnings);
    Ok(compiled)
}

fn open<'d>(document: &'d Value, mistakes: &mut Mistakes) -> Fields<'d> {
    let version = &document["outvet"];
    if version.as_i64() != Some(1) && version.as_str() != Some("1") {
        let problem = Problem::new(format!("this outvet reads format version 1, and the contract says {version}"));
        mistakes.error(Spot::value(version), problem.suggest("write `outvet: 1`, or upgrade outvet"));
        return Fields(&Value::Null);
    }
    Fields::new(document, "contract", &KEYS, &["schema"], mistakes)
}

fn assemble(
    fields: Fields<'_>,
    schema: Schema,
    document: Value,
    vocabularies: Vec<Declared>,
    home: &Home,
    mistakes: &mut Mistakes,
) -> Compiled {
    let params: Vec<Param> =
        fields.named("params", mistakes).into_iter().map(|(name, value)| param(name, value, mistakes)).collect();
    let mut scope = Scope::default();
    let shapes = params.iter().map(|param| (param.name.clone(), Shape::Schema(&param.schema, vec![0])));
    scope.bind("params", Shape::Record("parameter", Rc::new(shapes.collect())));
    scope.bind("vocab", vocabularies::shape(&vocabularies));
    let lets = lets(fields, &mut scope, mistakes);
    let instructions =
        fields.get("instructions").and_then(|text| Binder::new(&scope, text, mistakes).template("instructions"));
    let rules = rule::compile_all(fields.list("rules", mistakes), &scope, &Shape::Schema(&schema, vec![0]), mistakes);
    let checks = fields.list("prose", mistakes).iter();
    let prose = checks
        .filter_map(|value| vocabularies::prose(value, &Shape::Schema(&schema, vec![0]), &vocabularies, mistakes))
        .collect();
    drop(scope);
    let attempts =
        |value: &Value| value.as_i64().and_then(|count| usize::try_from(count).ok()).filter(|count| *count > 0);
    Compiled {
        name: fields
            .text("name", mistakes)
            .or_else(|| home.default_name.clone())
            .unwrap_or_else(|| "output".to_owned()),
        language: language(fields, mistakes),
        repairs: repairs(fields, mistakes),
        attempts: fields.read("attempts", "a whole number, 1 or more", mistakes, attempts).unwrap_or(3),
        examples: fields
            .list("examples", mistakes)
            .iter()
            .enumerate()
            .map(|(i, value)| example(i, value, mistakes))
            .collect(),
        instructions: instructions.unwrap_or_default(),
        document,
        vocabularies,
        prose,
        warnings: Vec::new(),
        source: Value::Null,
        wires: Default::default(),
        params,
        lets,
        schema,
        rules,
    }
}

fn language(fields: Fields<'_>, mistakes: &mut Mistakes) -> Language {
    let Some(code) = fields.text("language", mistakes) else { return Language::English };
    Language::from_code(&code).unwrap_or_else(|| {
        mistakes.error(Spot::value(&fields.0["language"]), Problem::unknown("language", &code, Language::codes()));
        Language::English
    })
}

fn repairs(fields: Fields<'_>, mistakes: &mut Mistakes) -> Repairs {
    let Some(written) = fields.get("repairs") else { return Repairs::default() };
    let names: Vec<&str> = fields
        .one_or_more("repairs")
        .iter()
        .filter_map(|name| mistakes.expect(name, "repairs", "a preset or a list of repairs", Value::as_str))
        .collect();
    Repairs::from_names(names).map_err(|problem| mistakes.error(Spot::value(written), problem)).unwrap_or_default()
}

fn param(name: &str, written: &Value, mistakes: &mut Mistakes) -> Param {
    let errors = mistakes.errors.len();
    let mut param = Param {
        name: name.to_owned(),
        schema: schema::compile(written, Options { strict: true, vocabularies: &[] }, mistakes),
        default: None,
    };
    if let Some(default) = written.get("default").filter(|_| mistakes.errors.len() == errors) {
        // `null` and "" are how a default says "not given", whatever the type.
        let is_blank = *default == Value::Null || default.as_str() == Some("");
        let accepted =
            param.accept(default).or_else(|problem| if is_blank { Ok(default.clone()) } else { Err(problem) });
        param.default = accepted.map_err(|problem| mistakes.error(Spot::value(default), problem)).ok();
    }
    param
}

fn lets(fields: Fields<'_>, scope: &mut Scope<'_>, mistakes: &mut Mistakes) -> Vec<(String, Expr)> {
    let mut lets = Vec::new();
    for (name, source) in fields.named("let", mistakes) {
        let is_word = is_identifier(name)
            || (name.chars().all(|c| c.is_alphanumeric() || c == '_') && name.starts_with(char::is_alphabetic));
        if !is_word || ["self", "key", "root", "params", "vocab", "true", "false", "null", "in"].contains(&name) {
            mistakes.error(
                Spot::key(source),
                Problem::new(format!("`{name}` cannot be a name in expressions"))
                    .suggest("use letters, digits and `_`, and no built-in name"),
            );
        }
        let (expr, shape) = Binder::new(scope, source, mistakes).expression(Types::ALL).unzip();
        scope.bind(name, shape.unwrap_or(Shape::ANY));
        lets.extend(expr.map(|expr| (name.to_owned(), expr)));
    }
    lets
}

fn example(index: usize, value: &Value, mistakes: &mut Mistakes) -> Example {
    let fields =
        Fields::new(value, "example", &["name", "params", "reply", "valid", "errors"], &["reply", "valid"], mistakes);
    let errors = fields
        .one_or_more("errors")
        .iter()
        .filter_map(|name| mistakes.expect(name, "errors", "error types or rule ids", Value::as_str));
    let errors: Vec<String> = errors.map(str::to_owned).collect();
    Example {
        name: fields.text("name", mistakes).unwrap_or_else(|| format!("example {}", index + 1)),
        params: fields.get("params").cloned(),
        reply: fields
            .get("reply")
            .map(|reply| reply.as_str().map_or_else(|| reply.to_string(), str::to_owned))
            .unwrap_or_default(),
        valid: fields.read("valid", "true or false", mistakes, Value::as_bool).unwrap_or_default(),
        errors: Some(errors).filter(|errors| !errors.is_empty()),
    }
}
