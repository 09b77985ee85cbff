//! Finds an entry of a vocabulary by its name.

use super::{ANY, Function, OBJECT, STRING};
use crate::expr::Val;
use crate::expr::eval::{Env, Outcome, ROW_COST};
use crate::vocabulary::Table;

pub(super) const FUNCTIONS: &[Function] =
    &[Function::new("entry", &[OBJECT, STRING], OBJECT, entry).shaped(|arguments| arguments[0].child()).optional()];

/// The id of the entry that has a name. Any other value stays as it is.
pub(in crate::expr) const ID_OF: Function = Function::new("entry", &[OBJECT, ANY], ANY, |env, arguments| {
    let (Val::Table(table), Some(name)) = (&arguments[0], arguments[1].as_str()) else {
        return Ok(arguments[1].clone());
    };
    Ok(place_of(env, table, name)?.map_or_else(|| arguments[1].clone(), |place| table.entries[place].id.clone().into()))
});

fn entry<'a>(env: &mut Env<'a>, arguments: &[Val<'a>]) -> Outcome<Val<'a>> {
    let Val::Table(table) = &arguments[0] else { return env.mismatch(&arguments[0], "a vocabulary") };
    let name = env.text(&arguments[1])?;
    env.spend(ROW_COST)?;
    Ok(place_of(env, table, name)?.map_or(Val::Absent, |place| Val::from_value(&table.row(place))))
}

fn place_of(env: &mut Env<'_>, table: &Table, name: &str) -> Outcome<Option<usize>> {
    env.spend(name.len())?;
    Ok(table.find(name).map(|spelling| spelling.entry))
}
