//! `NaN` and `Infinity`, which Python writes into logs although JSON has neither.

const WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// `line` with `null` for each non-finite number, or `None` if it has none.
pub fn as_null(line: &str) -> Option<String> {
    let replaced = replace(line, |_| "null".to_owned());
    (replaced != line).then_some(replaced)
}

/// `line` with each non-finite number as a string that [`restore`] turns back.
pub fn as_placeholders(line: &str) -> String {
    replace(line, placeholder)
}

pub fn restore(json: &str) -> String {
    WORDS.iter().fold(json.to_owned(), |json, word| json.replace(&placeholder(word), word))
}

fn placeholder(word: &str) -> String {
    format!(r#""\u0000{word}""#)
}

fn replace(line: &str, substitute: impl Fn(&str) -> String) -> String {
    let mut replaced = String::with_capacity(line.len());
    let mut rest = line;
    let mut is_in_string = false;
    let mut is_escaped = false;
    while let Some(c) = rest.chars().next() {
        if !is_in_string && let Some(word) = WORDS.into_iter().find(|word| rest.starts_with(word)) {
            replaced += &substitute(word);
            rest = &rest[word.len()..];
            continue;
        }
        if c == '"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = c == '\\' && !is_escaped;
        replaced.push(c);
        rest = &rest[c.len_utf8()..];
    }
    replaced
}
