use outvet::{Contract, Error};

fn load(csv: &str, rest: &str) -> Result<Contract, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("v.csv"), csv).unwrap();
    std::fs::write(folder.path().join("c.yaml"), format!("outvet: 1\nvocabularies: {{v: {{file: v.csv}}}}\n{rest}"))
        .unwrap();
    Contract::load(folder.path().join("c.yaml"))
}

/// Each entry as "id/name/aliases/description".
fn entries(csv: &str) -> Vec<String> {
    let contract = load(csv, "schema: true").unwrap_or_else(|error| panic!("{csv}: {error}"));
    let rows = outvet::internal::portable(&contract).1.remove(0).1;
    let describe = |row: &outvet::Value| {
        let [id, name, description] = ["id", "name", "description"].map(|column| row[column].as_str().unwrap());
        let aliases: Vec<_> = row["aliases"].as_array().unwrap().iter().map(|alias| alias.as_str().unwrap()).collect();
        format!("{id}/{name}/{}/{description}", aliases.join("+"))
    };
    rows.iter().map(describe).collect()
}

#[test]
fn line_breaks_quotes_and_empty_columns_give_the_entries_that_were_meant() {
    let table: [(&str, &[&str]); 10] = [
        ("id,name\n1,\"Acme,\nInc\"\n2,B", &["1/Acme, Inc//", "2/B//"]),
        ("id,name,description\n1,Pipe 2\",\"a\nb\"\n2,B,", &["1/Pipe 2\"//a\nb", "2/B//"]),
        ("id,name\n,A\n ,B\n", &["A/A//", "B/B//"]),
        ("id,name,aliases\n1,A,\"x\ny|z\"", &["1/A/x+y+z/"]),
        ("\"id\", \"name\"\n1, \"Apple\"\n2,  \"Pear, red\" \n", &["1/Apple//", "2/Pear, red//"]),
        ("id,name\n1,\"Best\" pizza\n2,\"Say, \"\"hi\"\"\"", &["1/\"Best\" pizza//", "2/Say, \"hi\"//"]),
        ("id,name,description\n1,A,\"\nx, y\"\n2,B,\"\nz\n\"", &["1/A//x, y", "2/B//z"]),
        ("id,name,description\n1,A,\"x\ny, 2026\"\n2,\",\",\"\"", &["1/A//x\ny, 2026", "2/,//"]),
        ("\"Best\" list of 2\" pipes\n\nid,name\n1, \"A\"", &["1/A//"]),
        ("id\tname\tdescription\n1\t \"A\"\t\n2\tB\t\"x\"", &["1/A//", "2/B//x"]),
    ];
    for (csv, expected) in table {
        for end in ["\n", "\r\n"] {
            assert_eq!(entries(&csv.replace('\n', end)), expected, "{csv}");
        }
    }
}

#[test]
fn a_stray_quote_never_swallows_a_row() {
    let table = [
        ("name,description\nA,x\nB,\"\nC,\"\nD,y", "v.csv:3: this cell is a lone double quote"),
        ("name,description,id\nA,x,1\nB, \" ,2\nC, \" ,3", "v.csv:3: this cell is a lone double quote"),
        ("name;description\nA;\"\nB;Pipe 2\"\n", "v.csv:2: this cell is a lone double quote"),
        ("name,description\nA,\"\nB,\"x, y\"\n", "v.csv:2: this cell is a lone double quote"),
        ("name,description\nA,x\nB,\"", "v.csv:3: this cell is a lone double quote"),
        ("id,name\n1,\"A\n2,\"B\n", "v.csv:2: a cell runs over"),
        ("id,name\n1,\"A\n2,Pipe 2\"\n", "v.csv:2: a cell runs over"),
        ("id,name\n1,A\n2,\"B", "v.csv:3: a cell runs over"),
    ];
    for (csv, cause) in table {
        for end in ["\n", "\r\n"] {
            let error = load(&csv.replace('\n', end), "schema: true").expect_err(csv).to_string();
            assert!(error.contains(cause), "{csv}: {error}");
        }
    }
}

const AMOUNTS: &str = "schema: {properties: {a: {x-keys: v, additionalProperties: {type: number}}}}
rules: [{id: r, at: $.a.*, assert: '1 + self + vocab.v[key].floor > root.a.A'}]";

#[test]
fn the_cell_that_makes_a_column_text_is_named() {
    for (csv, cell) in [("name,floor\nA,1\nB,N/A", "`B` has `N/A`"), ("name;floor\nA;0,5\nB;1.500", "`B` has `1.500`")]
    {
        let error = load(csv, AMOUNTS).unwrap_err().to_string();
        assert!(error.contains(cell), "{error}");
    }
}

#[test]
fn a_vocabulary_that_cannot_be_read_is_the_only_error() {
    assert!(load("name,floor\nA,1", AMOUNTS).is_ok());
    let error = load("title,floor\nA,1", AMOUNTS).unwrap_err();
    assert_eq!(error.problems().len(), 1, "{error}");
}
