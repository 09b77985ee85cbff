use outvet::{Contract, Loader, Vocabulary};
use serde_json::json;

use crate::{contract, errors};

const NAMES: &str = "outvet: 1
vocabularies:
  names:
    fuzzy: 0.7
    entries:
      - {name: 情報セキュリティ, aliases: [IS, 情シス]}
      - 従業員100名以上の企業
      - 上場企業向けサービス
      - Profit organisations
      - Inbound logistics
      - Marketing Plan A
      - Northwind Traders
      - Northwind Trailers
      - Cloud accounting
schema: {type: array, uniqueItems: true, items: {type: string, x-vocabulary: names}}";

#[test]
fn a_name_becomes_official_by_alias_exact_or_fuzzy() {
    let table = [
        ("ｉｓ", "alias", "情報セキュリティ"),
        ("情報 ｾｷｭﾘﾃｨ", "exact", "情報セキュリティ"),
        ("情報セキュリティー", "fuzzy", "情報セキュリティ"),
        ("cloud acounting", "fuzzy", "Cloud accounting"),
    ];
    for (written, step, name) in table {
        let report = contract(NAMES).with_repairs(outvet::Repairs::OFF).check(&json!([written]).to_string());
        assert_eq!(report.value, Some(json!([name]).into()));
        assert_eq!(
            json!(report.repairs),
            json!([{"type": "vocabulary", "path": "$[0]", "step": step, "written": written, "value": name}])
        );
        assert_eq!(report.warnings.len(), usize::from(step == "fuzzy"));
    }
}

#[test]
fn fuzzy_never_joins_names_that_mean_something_else() {
    let table = [
        ("従業員200名以上の企業", "従業員100名以上の企業"),
        ("従業員100名以下の企業", "従業員100名以上の企業"),
        ("従業員100名未満の企業", "従業員100名以上の企業"),
        ("非上場企業向けサービス", "上場企業向けサービス"),
        ("Non-profit organisations", "Profit organisations"),
        ("Outbound logistics", "Inbound logistics"),
        ("Marketing Plan B", "Marketing Plan A"),
        ("Northwind Traiders", "Northwind Trailers"),
    ];
    for (written, nearest) in table {
        let report = contract(NAMES).check(&json!([written]).to_string());
        assert_eq!(errors(&report), ["$[0] vocabulary"], "{written}");
        assert!(report.errors[0].suggestions[0].contains(nearest), "{written}");
    }
}

#[test]
fn the_official_name_has_to_pass_the_schema_too() {
    assert_eq!(errors(&contract(NAMES).check(r#"["IS", "情シス"]"#)), ["$[1] unique_items"]);
}

#[test]
fn a_vocabulary_works_inside_unions_and_is_refused_where_it_could_not() {
    let loader = Loader::new()
        .vocabulary("a", Vocabulary::new(["Ant"]).unwrap())
        .vocabulary("b", Vocabulary::new(["Bee"]).unwrap());
    let union = loader.parse("anyOf: [{x-vocabulary: a}, {x-vocabulary: b}, {const: other}, {type: 'null'}]").unwrap();
    let values = ["\"ant\"", "\"BEE\"", "\"other\"", "null", "\"cat\"", "1"]
        .map(|reply| union.check(reply).value.map(|value| value.to_string()));
    assert_eq!(
        values.each_ref().map(Option::as_deref),
        [Some("\"Ant\""), Some("\"Bee\""), Some("\"other\""), Some("null"), None, None]
    );
    for (schema, cause) in [
        ("propertyNames: {x-vocabulary: a}", "cannot be used under"),
        ("{type: string, contentSchema: {items: {x-vocabulary: a}}}", "would never be checked"),
        ("{type: string, contentSchema: {$ref: '#/$defs/n'}, $defs: {n: {x-vocabulary: a}}}", "would never be checked"),
        ("x-vocabulary: c", "unknown vocabulary"),
        ("{type: array, x-vocabulary: a}", "on a string"),
        ("x-keys: c", "unknown vocabulary"),
    ] {
        assert!(loader.parse(schema).unwrap_err().to_string().contains(cause), "{schema}");
    }
}

fn from_csv(csv: impl AsRef<[u8]>, options: &str) -> Result<Contract, outvet::Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("v.csv"), csv).unwrap();
    let rule = "{id: floor, at: $.*, assert: 'self >= vocab.v[key].floor', message: '{{ vocab.v[key].name }} {{ vocab.v[key].aliases }}'}";
    let text = format!(
        "{{outvet: 1, vocabularies: {{v: {{file: v.csv, {options}}}}}, schema: {{x-keys: v, additionalProperties: {{type: number}}}}, rules: [{rule}]}}"
    );
    std::fs::write(folder.path().join("c.yaml"), text).unwrap();
    Contract::load(folder.path().join("c.yaml"))
}

#[test]
fn csv_is_read_as_spreadsheets_save_it() {
    let clean = "id,name,aliases,floor\n1,検索,a|b,1500\n2,動画,,0.5\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        (clean.into(), ""),
        ("\u{feff}Price list, 2026;;\r\n;;\r\nID; Name ;ALIASES;floor\r\n\r\n1;検索;a | b;1500\r\n;;;\r\n2;動画;;0,5".into(), ""),
        ("sep=,\n\"name\",id,floor,Alias,\n検索,1,\"1,500\",a|b,\n動画,2,0.5\n".into(), ""),
        (format!("```csv\n{}```\n", clean.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,")).into(), ""),
        (utf16, ""),
        (encoding_rs::SHIFT_JIS.encode(clean).0.into_owned(), "encoding: CP932"),
    ];
    for (csv, options) in variants {
        let report = from_csv(&csv, options).unwrap().check(r#"{"1": 1499, "2": 0.5}"#);
        assert_eq!(
            report.errors.iter().map(|issue| issue.message.as_str()).collect::<Vec<_>>(),
            [r#"検索 ["a", "b"]"#]
        );
    }
    assert!(
        from_csv(encoding_rs::EUC_KR.encode("id,name,floor\n1,검색,1").0, "encoding: cp949")
            .unwrap()
            .prompt()
            .unwrap()
            .contains("검색")
    );
}

#[test]
fn bad_csv_is_refused_with_its_line() {
    let table = [
        ("id,name\r\n1,a\r\n\r\n1,b\r\n", "v.csv:4: duplicate id `1`"),
        ("name,aliases\na,x\nb,Ｘ\n", "v.csv:3: `Ｘ` is an alias of `b`, and also an alias of `a`"),
        ("name,aliases\na,b\nb,\n", "v.csv:3: `b` is the name of `b`, and also an alias of `a`"),
        ("name,aliasses\na,b\n", "did you mean `aliases`"),
        ("name\nSmith, Inc\n", "v.csv:2: this row has more cells"),
        ("name,description\na,\"open\nb,c\n", "v.csv:2: a cell runs over"),
        ("id,name\n1,a\n,b\n", "v.csv:3: this entry has no id"),
        ("title\na\n", "no header row"),
        ("name\n", "no entries"),
        ("name;floor\na;1.234\n", "is compared with a string"),
        ("name,flor\na,1\n", "did you mean `flor`"),
    ];
    for (csv, cause) in table {
        let error = from_csv(csv, "").err().map(|error| error.to_string()).unwrap_or_default();
        assert!(error.contains(cause), "{csv}: {error}");
    }
    assert!(
        from_csv(encoding_rs::SHIFT_JIS.encode("name\n検索").0, "")
            .unwrap_err()
            .to_string()
            .contains("`encoding`: `cp932`")
    );
}

#[test]
fn a_long_vocabulary_is_not_listed_in_the_prompt_and_feedback_has_the_nearest() {
    let parts = Vocabulary::new((0..5000).map(|i| format!("Part {i}"))).unwrap();
    let contract = Loader::new().vocabulary("parts", parts).parse("x-vocabulary: parts").unwrap();
    assert!(contract.prompt().unwrap().len() < 500);
    assert!(contract.check(r#""Prt 4321""#).feedback.unwrap().contains("\"Part 4321\""));
}

#[test]
fn a_date_parameter_is_read_as_people_type_it() {
    let contract = contract(
        "{outvet: 1, params: {day: {type: string, format: date}}, instructions: '{{ params.day }}', schema: true}",
    );
    assert!(contract.with_params(json!({"day": "2026年4月1日"})).unwrap().prompt().unwrap().starts_with("2026-04-01"));
    assert!(contract.with_params(json!({"day": "04/05/2026"})).unwrap_err().to_string().contains("either way round"));
}
