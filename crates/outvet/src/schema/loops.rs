//! Refuses schemas that apply themselves to the same value for ever, and works out each node's possible types.

use super::{Schema, SchemaId};
use crate::error::Problem;
use crate::json::Types;

/// How many schemas may apply to one value, each through the last.
const LONGEST_CHAIN: u32 = 100;

#[derive(Clone, Copy)]
enum Visit {
    New,
    Open,
    Done { height: u32 },
}

pub(super) fn check_cycles_and_infer_types(schema: &mut Schema) -> Result<(), (SchemaId, Problem)> {
    let mut visits = vec![Visit::New; schema.nodes.len()];
    for id in 0..schema.nodes.len() as SchemaId {
        visit(schema, id, 0, &mut visits)?;
    }
    Ok(())
}

/// Returns the length of the longest chain of schemas that `id` applies to its own value.
fn visit(schema: &mut Schema, id: SchemaId, depth: u32, visits: &mut [Visit]) -> Result<u32, (SchemaId, Problem)> {
    let too_long =
        || (id, Problem::new(format!("more than {LONGEST_CHAIN} schemas apply to one value, each through the last")));
    match visits[id as usize] {
        Visit::Done { height } => return Ok(height),
        Visit::Open => {
            let problem =
                Problem::new("a `$ref` loop: this schema leads back to itself without ever reading the value");
            return Err((id, problem.suggest("a schema may refer to itself only from inside `properties` or `items`")));
        }
        Visit::New if depth > LONGEST_CHAIN => return Err(too_long()),
        Visit::New => visits[id as usize] = Visit::Open,
    }
    let applied: Vec<SchemaId> =
        schema[id].logic.iter().flat_map(|logic| logic.parts().chain(logic.not).chain(logic.condition)).collect();
    let mut height = 0;
    for part in applied {
        height = height.max(1 + visit(schema, part, depth + 1, visits)?);
    }
    if height > LONGEST_CHAIN {
        return Err(too_long());
    }
    schema.nodes[id as usize].possible = possible_types(schema, id);
    visits[id as usize] = Visit::Done { height };
    Ok(height)
}

fn possible_types(schema: &Schema, id: SchemaId) -> Types {
    let node = &schema[id];
    let mut types = node.types & node.members.as_ref().map_or(Types::ALL, |members| Types::of_values(&members.values));
    if let Some(logic) = &node.logic {
        types = logic.all.iter().fold(types, |types, &part| types & schema[part].possible);
        for branches in [&logic.any, &logic.one].into_iter().filter(|branches| !branches.is_empty()) {
            types = types & branches.iter().fold(Types::NONE, |types, &branch| types | schema[branch].possible);
        }
    }
    types
}
