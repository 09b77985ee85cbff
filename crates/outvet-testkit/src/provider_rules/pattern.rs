//! The features of a regular expression that providers refuse.

#[derive(Default)]
pub struct Features {
    pub lookaround: bool,
    pub unicode_class: bool,
    pub backreference: bool,
    pub word_boundary: bool,
    pub largest_repeat: u64,
}

pub fn features(pattern: &str) -> Features {
    let mut found = Features::default();
    let mut in_class = false;
    let mut chars = pattern.chars();
    while let Some(next) = chars.next() {
        let rest = chars.as_str();
        match next {
            '\\' => match chars.next() {
                Some('p' | 'P') => found.unicode_class = true,
                Some('1'..='9' | 'k') if !in_class => found.backreference = true,
                Some('b' | 'B') if !in_class => found.word_boundary = true,
                _ => {}
            },
            '[' => in_class = true,
            ']' => in_class = false,
            '(' if !in_class => {
                found.lookaround |= ["?=", "?!", "?<=", "?<!"].iter().any(|mark| rest.starts_with(mark))
            }
            '{' if !in_class => {
                let counts = rest.split_once('}').map_or("", |(counts, _)| counts).split(',');
                found.largest_repeat =
                    counts.filter_map(|count| count.parse().ok()).fold(found.largest_repeat, u64::max);
            }
            _ => {}
        }
    }
    found
}
