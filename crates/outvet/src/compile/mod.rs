//! From a contract as written to a contract as compiled, with every mistake found on the way.

mod example;
mod expand;
mod implied_type;
mod params;
mod tools;
mod unchecked;
mod vocabularies;

pub use example::ExampleResult;
pub(crate) use example::{Case, Example, Found, read_sources};
pub(crate) use tools::{Tool, Toolset};

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use crate::checks::{self, Audience, Check, Compiler};
use crate::definition::{Definition, Diagnostics, Fields, Location};
use crate::error::{Error, ErrorKind, Problem};
use crate::expr::{Binder, Expr, Scope, Shape, Template, check_name};
use crate::json::{Types, Value};
use crate::messages::Language;
use crate::repair::Repairs;
use crate::schema::{self, Options, Schema};
use crate::vocabulary::{NamedVocabulary, Vocabulary};
use crate::wire;
use params::Param;
use tools::Tools;

/// A contract's keys, before and after those of [`checks::KINDS`].
const FIRST_KEYS: [&str; 9] =
    ["outvet", "name", "language", "instructions", "params", "let", "vocabularies", "schema", "tools"];
const LAST_KEYS: [&str; 3] = ["repairs", "attempts", "examples"];

/// What stays the same for every request.
pub(crate) struct Compiled {
    pub name: String,
    pub language: Language,
    pub instructions: Template,
    pub params: Vec<Param>,
    lets: Vec<(String, Expr)>,
    pub describes: Describes,
    pub schema: Schema,
    pub tools: Option<Tools>,
    pub vocabularies: Vec<NamedVocabulary>,
    pub checks: Vec<Arc<dyn Check>>,
    /// The sources that the checks read.
    pub source_names: Vec<String>,
    pub reads_messages: bool,
    pub reads_calls: bool,
    /// The schema as written, with `x-keys` spelt out.
    pub document: Value,
    /// The contract as written, with the content of each YAML or JSON file in place of its name.
    pub written: Value,
    pub wires: wire::Cache,
    pub repairs: Repairs,
    pub attempts: usize,
    pub examples: Vec<Example>,
    pub warnings: Vec<Problem>,
}

/// What a compiled schema describes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Describes {
    Answer,
    /// The contract has only `tools`, so it vouches for no final answer.
    Nothing,
    Arguments,
}

impl Compiled {
    pub fn reads_source(&self, name: &str) -> bool {
        self.source_names.iter().any(|read| read == name)
    }

    pub fn reads_history(&self) -> bool {
        self.reads_messages || self.reads_calls
    }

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

    /// Reads the YAML or JSON file that a value names, if it is text.
    fn read_named(&self, named: &Value, diagnostics: &mut Diagnostics) -> Option<Definition> {
        let read = self.path(named.as_str()?).and_then(|path| Definition::read(&path));
        read.map_err(|problem| diagnostics.error(Location::value(named), problem)).ok()
    }
}

pub(crate) fn compile(definition: &Definition, context: &LoadContext) -> Result<Compiled, Error> {
    let mut diagnostics = Diagnostics::default();
    let document = &*definition.value;
    let is_contract = document.get("outvet").is_some();
    let fields = if is_contract { top_level_fields(document, &mut diagnostics) } else { Fields::NONE };
    let schema_file = fields.get("schema").and_then(|named| context.read_named(named, &mut diagnostics));
    let schema = match (&schema_file, fields.get("schema")) {
        _ if !is_contract => unchecked::bare_schema(document, &mut diagnostics),
        (Some(file), _) => &file.value,
        (None, None | Some(Value::String(_))) => &Value::Bool(true),
        (None, Some(written)) => written,
    };
    let own_tools = fields.get("tools").filter(|tools| tools.as_str() != Some(tools::FROM_REQUEST));
    let tools_file = own_tools.and_then(|named| context.read_named(named, &mut diagnostics));
    let files: Vec<&Definition> = [definition].into_iter().chain(&schema_file).chain(&tools_file).collect();

    let vocabularies = vocabularies::compile_all(fields, context, &mut diagnostics);
    let parts = Parts { fields, vocabularies: &vocabularies, default_name: context.default_name.as_deref() };
    let mut compiled = parts.compile(Audience::Answer, schema, &mut diagnostics);
    tools::refuse_idle_checks(fields, &mut diagnostics);
    if let Some(written) = fields.get("tools") {
        let definitions = tools_file.as_ref().map_or(written, |file| &file.value);
        compiled.tools = Some(tools::compile(&parts, definitions, &files, &mut diagnostics));
    }
    compiled.written = document.clone();
    compiled.examples = example::compile_all(fields, context, &mut compiled.written, &mut diagnostics);
    vocabularies::explain_text_columns(&compiled.vocabularies, document, &mut diagnostics);
    if compiled.checks.is_empty() {
        unchecked::warn_if_vacuous(&compiled.schema, schema, &mut diagnostics);
    }
    if !diagnostics.errors.is_empty() {
        return Err(Error::new(ErrorKind::Contract, locate_all(&diagnostics.errors, &files)));
    }
    for (key, file) in [("schema", &schema_file), ("tools", &tools_file)] {
        if let (Value::Object(written), Some(file)) = (&mut compiled.written, file) {
            written.insert(key, (*file.value).clone());
        }
    }
    compiled.warnings = locate_all(&diagnostics.warnings, &files);
    for toolset in compiled.tools.iter().flat_map(|tools| &tools.own) {
        compiled.warnings.extend(toolset.warnings.iter().cloned());
    }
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
    let required: &[&str] = if document["tools"] == Value::Null { &["schema"] } else { &[] };
    Fields::new(document, "contract", &keys, required, diagnostics)
}

/// What the final answer and every tool share.
struct Parts<'p> {
    fields: Fields<'p>,
    vocabularies: &'p [NamedVocabulary],
    default_name: Option<&'p str>,
}

impl Parts<'_> {
    /// Compiles one schema, with the checks that are about it.
    fn compile(&self, audience: Audience<'_>, written: &Value, diagnostics: &mut Diagnostics) -> Compiled {
        let Self { fields, vocabularies, default_name } = *self;
        let (schema, document) = self.compile_schema(audience, written, diagnostics);
        let evidence_marks = &unchecked::evidence_marks(written);
        let params = fields.named("params", diagnostics);
        let params: Vec<Param> = params.into_iter().map(|(name, value)| param(name, value, diagnostics)).collect();
        let mut scope = Scope::default();
        let shapes = params.iter().map(|param| (param.name.clone(), Shape::Schema(&param.schema, vec![0])));
        scope.bind("params", Shape::Record("parameter", Rc::new(shapes.collect())));
        scope.bind("vocab", vocabularies::shape(vocabularies));
        let lets = lets(fields, &mut scope, diagnostics);
        let instructions = fields.get("instructions");
        let instructions =
            instructions.and_then(|text| Binder::new(&scope, text, diagnostics).template("instructions"));
        let compiler = Compiler {
            audience,
            schema: &schema,
            evidence_marks,
            root: Shape::Schema(&schema, vec![0]),
            scope: &scope,
            vocabularies,
            diagnostics,
            type_guards: Vec::new(),
        };
        let checks = compile_checks(fields, compiler);
        drop(scope);
        let expressions = || checks.iter().flat_map(|check| check.rules()).flat_map(|rule| rule.expressions());
        let reads_messages = expressions().any(|expr| expr.reads().messages);
        let reads_calls = expressions().any(|expr| expr.reads().calls);
        let attempts =
            |value: &Value| value.as_i64().and_then(|count| usize::try_from(count).ok()).filter(|count| *count > 0);
        Compiled {
            name: fields.text("name", diagnostics).unwrap_or_else(|| default_name.unwrap_or("output").to_owned()),
            describes: match audience {
                Audience::Answer if fields.get("tools").is_some() && fields.get("schema").is_none() => {
                    Describes::Nothing
                }
                Audience::Answer => Describes::Answer,
                Audience::Tool(_) | Audience::AnyTool => Describes::Arguments,
            },
            language: language(fields, diagnostics),
            repairs: repairs(fields, diagnostics),
            attempts: fields.read("attempts", "a whole number, 1 or more", diagnostics, attempts).unwrap_or(3),
            instructions: instructions.unwrap_or_default(),
            vocabularies: vocabularies.to_vec(),
            source_names: checks.iter().flat_map(|check| check.source_names()).cloned().collect(),
            reads_messages,
            reads_calls,
            tools: None,
            examples: Vec::new(),
            warnings: Vec::new(),
            written: Value::Null,
            wires: Default::default(),
            document,
            checks,
            params,
            lets,
            schema,
        }
    }

    /// Also gives the schema as it is shown. Only the contract's own schema is held to the keywords that outvet knows.
    fn compile_schema(
        &self,
        audience: Audience<'_>,
        written: &Value,
        diagnostics: &mut Diagnostics,
    ) -> (Schema, Value) {
        let is_own = audience == Audience::Answer && self.fields.get("outvet").is_some();
        unchecked::refuse_misplaced_checks(written, is_own, diagnostics);
        unchecked::refuse_marks_in_content(written, written, diagnostics);
        let options = Options { strict: is_own, vocabularies: self.vocabularies };
        // Mistakes are looked for in the schema as written, where they have lines.
        let mut schema = schema::compile(written, options, diagnostics);
        let prose = if is_own { self.fields.list("prose", diagnostics) } else { &[] };
        let expanded = expand::expand(written, self.vocabularies, prose, diagnostics);
        if !self.vocabularies.is_empty() {
            let mut again = Diagnostics::default();
            schema = schema::compile(&expanded, options, &mut again);
            if diagnostics.errors.is_empty() {
                diagnostics.errors = again.errors;
            }
        }
        (schema, expanded)
    }
}

fn compile_checks(fields: Fields<'_>, mut compiler: Compiler<'_, '_>) -> Vec<Arc<dyn Check>> {
    let mut checks = Vec::new();
    for (key, compile) in checks::KINDS {
        // A kind of check that does not know the key `tool` refuses it, so it is about the final answer.
        let written = fields.list(key, compiler.diagnostics);
        let is_wanted = written.iter().any(|check| compiler.audience.includes(check));
        checks.extend(compile(if is_wanted { written } else { &[] }, &mut compiler));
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
