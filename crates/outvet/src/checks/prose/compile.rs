//! Compiles a contract's `prose`.

use std::sync::Arc;

use super::{Currency, Prose};
use crate::checks::{Check, Compiler};
use crate::definition::Fields;
use crate::json::{Types, Value};
use crate::vocabulary;

const KEYS: [&str; 5] = ["id", "text", "amounts", "names", "currency"];
const REQUIRED: [&str; 4] = ["id", "text", "amounts", "names"];

pub(in crate::checks) fn compile(written: &[Value], compiler: &mut Compiler<'_, '_>) -> Vec<Arc<dyn Check>> {
    let checks = written.iter().filter_map(|value| compile_one(value, compiler));
    checks.map(|prose| Arc::new(prose) as Arc<dyn Check>).collect()
}

fn compile_one(value: &Value, compiler: &mut Compiler<'_, '_>) -> Option<Prose> {
    let fields = Fields::new(value, "prose check", &KEYS, &REQUIRED, compiler.diagnostics);
    let mut single_path = |key, wanted: Types, noun| {
        let written = fields.get(key)?;
        let (selector, shape) = compiler.path(written, key);
        let steps =
            if shape.types().overlaps(wanted) { selector.0.into_iter().collect::<Option<Vec<_>>>() } else { None };
        compiler.diagnostics.expect(written, key, &format!("the path of one {noun}"), |_| steps)
    };
    let text = single_path("text", Types::STRING, "string");
    let amounts = single_path("amounts", Types::OBJECT, "object");
    let codes = format!("one of {}", Currency::codes().join(", "));
    let currency = fields.read("currency", &codes, compiler.diagnostics, |code| Currency::from_code(code.as_str()?));
    let names = vocabulary::find(fields.get("names")?, "names", compiler.vocabularies, compiler.diagnostics)?;
    Some(Prose {
        id: fields.text("id", compiler.diagnostics)?,
        text: text?,
        amounts: amounts?,
        names: compiler.vocabularies[names].table.clone(),
        currency,
    })
}
