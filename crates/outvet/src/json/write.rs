//! Writes part of a tape as JSON.

use super::tape::{Kind, NodeId, Tape};

/// Writes straight from the tape, since a tree of values in between takes longer than the whole check.
pub(crate) fn to_json(tape: &Tape<'_>, node: NodeId) -> String {
    let mut json = Vec::with_capacity(tape.node(node).span().len());
    write_json(tape, node, &mut json);
    String::from_utf8(json).unwrap_or_default()
}

fn write_json(tape: &Tape<'_>, node: NodeId, json: &mut Vec<u8>) {
    match tape.kind(node) {
        Kind::Null => json.extend(b"null"),
        Kind::False => json.extend(b"false"),
        Kind::True => json.extend(b"true"),
        Kind::Number => json.extend(tape.bytes(node)),
        // Writing to memory cannot fail.
        Kind::String => _ = serde_json::to_writer(&mut *json, tape.text(node)),
        Kind::Array => {
            json.push(b'[');
            for (place, item) in tape.items(node).enumerate() {
                if place > 0 {
                    json.push(b',');
                }
                write_json(tape, item, json);
            }
            json.push(b']');
        }
        Kind::Object => {
            json.push(b'{');
            for (place, key) in tape.keys(node).enumerate() {
                if place > 0 {
                    json.push(b',');
                }
                write_json(tape, key, json);
                json.push(b':');
                write_json(tape, key + 1, json);
            }
            json.push(b'}');
        }
    }
}
