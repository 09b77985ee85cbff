//! From a contract as written to a contract as compiled, with every mistake found on the way.

mod example;
mod expand;
mod implied_type;
mod params;
mod unchecked;
mod vocabularies;

pub use example::ExampleResult;
pub(crate) use example::read_sources;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use crate::checks::{self, Check, Compiler};
use crate::definition::{Definition, Diagnostics, Fields, Location};
use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Binder, Expr, Scope, Shape, Template, check_name};
use crate::json::{Types, Value};
use crate::messages::Language;
use crate::repair::Repairs;
use crate::schema::{self, Options, Schema};
use crate::vocabulary::{NamedVocabulary, Vocabulary};
use crate::wire;
use example::Example;
use params::Param;

/// A contract's keys, before and after those of [`checks::KINDS`].
const FIRST_KEYS: [&str; 8] = ["outvet", "name", "language", "instructions", "params", "let", "vocabularies", "schema"];
const LAST_KEYS: [&str; 3] = ["repairs", "attempts", "examples"];

/// What stays the same for every request.
pub(crate) struct Compiled {
    pub name: String,
    pub language: Language,
    pub instructions: Template,
    pub params: Vec<Param>,
    lets: Vec<(String, Expr)>,
    pub schema: Schema,
    pub vocabularies: Vec<NamedVocabulary>,
    pub checks: Vec<Arc<dyn Check>>,
    /// The sources that the checks read.
    pub source_names: Vec<String>,
    /// The schema as written, with `x-keys` spelt out.
    pub document: Value,
    /// The contract as written, with its schema in place of the schema's file.
    pub written: Value,
    pub wires: wire::Cache,
    pub repairs: Repairs,
    pub attempts: usize,
    pub examples: Vec<Example>,
    pub warnings: Vec<Problem>,
}

impl Compiled {
    pub fn wire_input(&self) -> wire::Input<'_> {
        let rules = self.checks.iter().flat_map(|check| check.rules()).collect();
        wire::Input { schema: &self.schema, rules, language: self.language, has_params: !self.params.is_empty() }
    }
}

/// Where a contract's files are found.
#[derive(Clone, Debug, Default)]
pub(crate) struct LoadContext {
    /// Without a folder, the contract can read no file.
    pub folder: Option<PathBuf>,
    pub default_name: Option<String>,
    pub vocabularies: Vec<(String, Vocabulary)>,
}

impl LoadContext {
    pub fn path(&self, file: &str) -> Result<PathBuf, Problem> {
        let Some(folder) = &self.folder else {
            let problem = Problem::new(format!("`{file}` cannot be read: this contract was not loaded from a folder"));
            return Err(problem.suggest("put its content in the contract"));
        };
        Ok(folder.join(file))
    }
}

pub(crate) fn compile(definition: &Definition, context: &LoadContext) -> Result<Compiled, Error> {
    let mut diagnostics = Diagnostics::default();
    let document = &*definition.value;
    let is_contract = document.get("outvet").is_some();
    let fields = if is_contract { top_level_fields(document, &mut diagnostics) } else { Fields::NONE };
    let mut schema_file = None;
    let schema_document = match fields.get("schema") {
        _ if !is_contract => unchecked::bare_schema(document, &mut diagnostics),
        Some(named @ Value::String(file)) => match context.path(file).and_then(|path| Definition::read(&path)) {
            Ok(file) => &*schema_file.insert(file).value,
            Err(problem) => {
                diagnostics.error(Location::value(named), problem);
                &Value::Bool(true)
            }
        },
        written => written.unwrap_or(&Value::Bool(true)),
    };
    unchecked::refuse_misplaced_checks(schema_document, is_contract, &mut diagnostics);
    unchecked::refuse_vocabulary_in_content(schema_document, schema_document, &mut diagnostics);
    let vocabularies = vocabularies::compile_all(fields, context, &mut diagnostics);
    let options = Options { strict: is_contract, vocabularies: &vocabularies };
    // Mistakes are looked for in the schema as written, where they have lines.
    let mut schema = schema::compile(schema_document, options, &mut diagnostics);
    let expanded =
        expand::expand(schema_document, &vocabularies, fields.list("prose", &mut diagnostics), &mut diagnostics);
    if !vocabularies.is_empty() {
        let mut again = Diagnostics::default();
        schema = schema::compile(&expanded, options, &mut again);
        if diagnostics.errors.is_empty() {
            diagnostics.errors = again.errors;
        }
    }
    let marks = unchecked::evidence_marks(schema_document, &mut diagnostics);
    let mut compiled = assemble(fields, schema, expanded, &marks, vocabularies, context, &mut diagnostics);
    vocabularies::explain_text_columns(&compiled.vocabularies, document, &mut diagnostics);
    if compiled.checks.is_empty() {
        unchecked::warn_if_vacuous(&compiled.schema, schema_document, &mut diagnostics);
    }
    let files: Vec<&Definition> = [definition].into_iter().chain(&schema_file).collect();
    if !diagnostics.errors.is_empty() {
        return Err(Error::new(ErrorKind::Contract, locate_all(&diagnostics.errors, &files)));
    }
    compiled.written = document.clone();
    if let (Value::Object(written), Some(file)) = (&mut compiled.written, &schema_file) {
        written.insert("schema", (*file.value).clone());
    }
    compiled.warnings = locate_all(&diagnostics.warnings, &files);
    Ok(compiled)
}

/// Gives each problem its file and line, and puts them in that order.
fn locate_all(found: &[(Location, Problem)], files: &[&Definition]) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (location, problem) in found {
        if problem.file.is_none()
            && let Some(located) = files.iter().find_map(|file| file.locate(*location, problem))
        {
            problems.push(located);
        } else {
            problems.push(problem.clone());
        }
    }
    problems.sort_by_key(|problem| (problem.file.clone(), problem.line, problem.column));
    problems.dedup();
    problems
}

fn top_level_fields<'d>(document: &'d Value, diagnostics: &mut Diagnostics) -> Fields<'d> {
    let version = &document["outvet"];
    if version.as_i64() != Some(1) && version.as_str() != Some("1") {
        let problem = Problem::new(format!("this outvet reads format version 1, and the contract says {version}"));
        diagnostics.error(Location::value(version), problem.suggest("write `outvet: 1`, or upgrade outvet"));
        return Fields::NONE;
    }
    let check_keys = checks::KINDS.iter().map(|(key, _)| *key);
    let keys: Vec<&str> = FIRST_KEYS.into_iter().chain(check_keys).chain(LAST_KEYS).collect();
    Fields::new(document, "contract", &keys, &["schema"], diagnostics)
}

fn assemble(
    fields: Fields<'_>,
    schema: Schema,
    document: Value,
    evidence_marks: &[&Value],
    vocabularies: Vec<NamedVocabulary>,
    context: &LoadContext,
    diagnostics: &mut Diagnostics,
) -> Compiled {
    let params: Vec<Param> =
        fields.named("params", diagnostics).into_iter().map(|(name, value)| param(name, value, diagnostics)).collect();
    let mut scope = Scope::default();
    let shapes = params.iter().map(|param| (param.name.clone(), Shape::Schema(&param.schema, vec![0])));
    scope.bind("params", Shape::Record("parameter", Rc::new(shapes.collect())));
    scope.bind("vocab", vocabularies::shape(&vocabularies));
    let lets = lets(fields, &mut scope, diagnostics);
    let instructions =
        fields.get("instructions").and_then(|text| Binder::new(&scope, text, diagnostics).template("instructions"));
    let root = Shape::Schema(&schema, vec![0]);
    let compiler = Compiler {
        schema: &schema,
        evidence_marks,
        root,
        scope: &scope,
        vocabularies: &vocabularies,
        diagnostics,
        type_guards: Vec::new(),
    };
    let checks = compile_checks(fields, compiler);
    drop(scope);
    let attempts =
        |value: &Value| value.as_i64().and_then(|count| usize::try_from(count).ok()).filter(|count| *count > 0);
    Compiled {
        name: fields
            .text("name", diagnostics)
            .or_else(|| context.default_name.clone())
            .unwrap_or_else(|| "output".to_owned()),
        language: language(fields, diagnostics),
        repairs: repairs(fields, diagnostics),
        attempts: fields.read("attempts", "a whole number, 1 or more", diagnostics, attempts).unwrap_or(3),
        examples: fields
            .list("examples", diagnostics)
            .iter()
            .enumerate()
            .map(|(i, value)| example::compile(i, value, diagnostics))
            .collect(),
        instructions: instructions.unwrap_or_default(),
        document,
        vocabularies,
        source_names: checks.iter().flat_map(|check| check.source_names()).cloned().collect(),
        checks,
        warnings: Vec::new(),
        written: Value::Null,
        wires: Default::default(),
        params,
        lets,
        schema,
    }
}

fn compile_checks(fields: Fields<'_>, mut compiler: Compiler<'_, '_>) -> Vec<Arc<dyn Check>> {
    let mut checks = Vec::new();
    for (key, compile) in checks::KINDS {
        let written = fields.list(key, compiler.diagnostics);
        checks.extend(compile(written, &mut compiler));
    }
    for guard in compiler.type_guards {
        checks.push(Arc::new(guard));
    }
    checks
}

fn language(fields: Fields<'_>, diagnostics: &mut Diagnostics) -> Language {
    let (Some(written), Some(code)) = (fields.get("language"), fields.text("language", diagnostics)) else {
        return Language::English;
    };
    Language::from_code(&code).unwrap_or_else(|| {
        diagnostics.error(Location::value(written), Problem::unknown("language", &code, Language::codes()));
        Language::English
    })
}

fn repairs(fields: Fields<'_>, diagnostics: &mut Diagnostics) -> Repairs {
    let Some(written) = fields.get("repairs") else { return Repairs::default() };
    let names: Vec<&str> = fields
        .one_or_more("repairs")
        .iter()
        .filter_map(|name| diagnostics.expect(name, "repairs", "a preset or a list of repairs", Value::as_str))
        .collect();
    Repairs::from_names(names).unwrap_or_else(|problem| {
        diagnostics.error(Location::value(written), problem);
        Repairs::default()
    })
}

fn param(name: &str, written: &Value, diagnostics: &mut Diagnostics) -> Param {
    let errors_before = diagnostics.errors.len();
    let mut param = Param {
        name: name.to_owned(),
        schema: schema::compile(written, Options { strict: true, vocabularies: &[] }, diagnostics),
        default: None,
    };
    let has_compiled = diagnostics.errors.len() == errors_before;
    if has_compiled && let Some(default) = written.get("default") {
        // `null` and "" are how a default says "not given", whatever the type.
        let is_blank = *default == Value::Null || default.as_str() == Some("");
        match param.accept(default) {
            Ok(accepted) => param.default = Some(accepted),
            Err(_) if is_blank => param.default = Some(default.clone()),
            Err(problem) => diagnostics.error(Location::value(default), problem),
        }
    }
    param
}

fn lets(fields: Fields<'_>, scope: &mut Scope<'_>, diagnostics: &mut Diagnostics) -> Vec<(String, Expr)> {
    let mut lets = Vec::new();
    for (name, source) in fields.named("let", diagnostics) {
        if let Err(problem) = check_name(name) {
            diagnostics.error(Location::key(source), problem);
        }
        let (expr, shape) = Binder::new(scope, source, diagnostics).expression(Types::ALL).unzip();
        scope.bind(name, shape.unwrap_or(Shape::ANY));
        lets.extend(expr.map(|expr| (name.to_owned(), expr)));
    }
    lets
}
