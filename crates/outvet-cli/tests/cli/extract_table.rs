//! `accepted.csv`.

use serde_json::json;

use crate::extract::{Job, reply};

/// The lines of the table for documents whose texts are the model's replies.
fn table_of(schema: &str, rows: &[(&str, &str)]) -> Vec<String> {
    let job = Job::new(schema, |asked| reply(&asked.text));
    job.scratch.write(
        "rows.jsonl",
        rows.iter().map(|(id, text)| format!("{}\n", json!({"id": id, "text": text}))).collect::<String>(),
    );
    // This profile's wire schema keeps the contract's shape.
    job.run(&["--threshold", "0", "--profile", "crates/outvet/src/wire/profiles/llama-cpp.yaml"]).exits(0);
    let table = job.read("out/accepted.csv");
    table.strip_prefix('\u{feff}').unwrap().split_terminator("\r\n").map(str::to_owned).collect()
}

#[test]
fn columns_follow_the_schema_and_lose_nothing() {
    let schema = r##"{
        "type": "object",
        "properties": {
            "id": {"type": "integer"},
            "shop": {"anyOf": [{"$ref": "#/$defs/shop"}, {"type": "string"}]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "paid": {"type": "boolean"},
            "total": {"type": "number"}
        },
        "$defs": {"shop": {"type": "object", "properties": {"名前": {"type": "string"}, "owner": {"$ref": "#/$defs/shop"}}}}
    }"##;
    let rows = [
        ("a", r#"{"total": 12345678901234567890.10, "shop": {"名前": "山田,商店", "owner": {"名前": "B"}}, "id": 7}"#),
        ("b", r#"{"shop": "unknown", "tags": ["x", "y"], "paid": false}"#),
    ];
    let expected = [
        "id,$.id,shop.名前,shop.owner,shop,tags,paid,total",
        r#"a,7,"山田,商店","{""名前"":""B""}",,,,12345678901234567890.10"#,
        r#"b,,,,unknown,"[""x"",""y""]",false,"#,
    ];
    assert_eq!(table_of(schema, &rows), expected);
}

#[test]
fn a_root_list_gives_a_row_for_each_item() {
    let schema = "{type: array, items: {type: object, properties: {n: {type: number}}}}";
    assert_eq!(table_of(schema, &[("a", r#"[{"n": 1}, {"n": 2}]"#), ("b", "[]")]), ["id,n", "a,1", "a,2"]);
    assert_eq!(table_of("{type: array, items: {type: string}}", &[("a", r#"["x"]"#)]), ["id,value", "a,x"]);
}

#[test]
fn no_cell_becomes_a_formula() {
    let schema = r#"{type: array, items: {type: object, properties: {"=head": {type: [string, number]}}}}"#;
    let cells = json!(["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\tx", "＝1", -4.5, "-4.50", "a=b"]);
    let items: Vec<_> = cells.as_array().unwrap().iter().map(|cell| json!({"=head": cell})).collect();
    let table = table_of(schema, &[("=id", &json!(items).to_string())]);
    assert_eq!(table[0], "id,'=head");
    let written: Vec<_> = table[1..].iter().map(|row| row.strip_prefix("'=id,").unwrap()).collect();
    assert_eq!(written, ["'=1+1", "'+1", "'-1+2", "'@SUM(A1)", "' =1", "'\tx", "'＝1", "-4.5", "-4.50", "a=b"]);
}
