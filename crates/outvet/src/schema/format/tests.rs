use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::{Union, ValueTree};
use proptest::test_runner::TestRunner;

use super::Format;

const CASES: u32 = 2000;

/// Characters of each kind that the rules for an internationalised label tell apart.
const LABEL: &str = "[alL1\\-é\u{B7}\u{375}α\u{5F3}\u{5F4}א\u{30FB}\u{30A0}\u{3099}ぁ丈\u{660}\u{6F0}ب\u{640}\u{6FD}\u{F0B}\
    \u{3007}\u{302E}\u{200C}\u{200D}क\u{94D}\u{903}\u{300}\u{488}☃]{1,4}|क[\u{94D}\u{D3B}\u{11D97}]\u{200D}|[lL]\u{B7}l|\\PC{1,2}";

fn matching(pattern: &str) -> BoxedStrategy<String> {
    proptest::string::string_regex(pattern).unwrap().boxed()
}

fn hostnames() -> BoxedStrategy<String> {
    let encoded = matching(LABEL).prop_map(|label| format!("xn--{}", idna::punycode::encode_str(&label).unwrap()));
    let ascii = matching("[a-zA-Z0-9]{1,5}|(xn|XN|ab)--[a-z0-9-]{0,6}|a{61,64}|(a{62}\\.){3}a{60,63}(\\.a{1,2})?");
    vec(prop_oneof![ascii, encoded, matching(LABEL)], 1..3).prop_map(|labels| labels.join(".")).boxed()
}

fn emails() -> BoxedStrategy<String> {
    let local = matching(r#"[a-c+é]{1,3}(\.[a-c]{0,2})?|"([a @é<]|\\["aé]){0,3}"|a{63,66}|é{31,34}"#);
    let literal = matching(r"\[((IPv6:|ipv6:)?::1|127\.0\.0\.(1|300))\]");
    let domain = prop_oneof![hostnames(), literal, matching("example\\.com|é{30,33}")];
    let address = (local, domain).prop_map(|(local, domain)| format!("{local}@{domain}"));
    prop_oneof![9 => address.clone(), 1 => address.prop_map(|address| format!("Ann <{address}>"))].boxed()
}

/// Texts that are valid or nearly so.
fn candidates(format: &str) -> BoxedStrategy<String> {
    let date = "(0000|1900|2000|2023|2024|9999)-(0[0-4]|1[0-3])-([0-2][0189]|3[0-2])";
    let time = r"(00|01|22|23|24):(00|29|59|60):(00|59|60|61)(\.[0-9]{0,12})?([Zz]|[+-](00|01|23|24):(00|30|59|60))";
    let ipv4 = r"((0|1|01|99|255|256)\.){3}[0-9]{1,3}";
    let ipv6 = r"([0-9a-fA-F]{1,4}:){0,7}:?(:[0-9a-f]{1,5}){0,3}(:1\.2\.3\.4|[0-9])?";
    let authority = format!(r"//([a:%é]{{0,2}}@)?([a-z.é]{{0,4}}|{ipv4}|\[({ipv6}|[vV]1\.a)\])(:[0-9]{{0,6}})?");
    let part = "([a-c/:@!~é\u{E000}]|%[0-9a-g]{2}){0,4}";
    match format {
        "date" => matching(date),
        "time" => matching(time),
        "date-time" => matching(&format!("({date}|2024-02-29)[Tt ]({time}|23:59:59Z)")),
        "duration" => matching("P([0-9]{1,2}[YMWD]){0,3}(T([0-9]{1,2}[HMS]){0,3})?"),
        "email" | "idn-email" => emails(),
        "hostname" | "idn-hostname" => hostnames(),
        "ipv4" => matching(ipv4),
        "ipv6" => matching(ipv6),
        "uri" | "uri-reference" | "iri" | "iri-reference" => {
            matching(&format!(r"([a-c1+]{{1,3}}:)?({authority})?{part}(\?{part})?(#{part})?"))
        }
        "uri-template" => {
            matching(r"([a/'é]|%4[1g]|\{[+#./;?&=,!@|]?(([a_.]|%41){1,3}(\*|:[0-9]{1,5})?,?){1,2}\}){0,3}")
        }
        "uuid" => matching("[0-9a-fA-F]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
        "json-pointer" | "relative-json-pointer" => matching("[0-2]{0,2}#?(/([aé]|~[0-2]){0,2}){0,2}"),
        "regex" => matching(r"([a.*+?|^$()\[\]]|\\[dZ1]|\{[12],1\}){0,4}"),
        _ => panic!("there are no candidates for {format}"),
    }
}

/// Inserts, replaces or deletes one character.
fn with_a_slip(texts: BoxedStrategy<String>) -> BoxedStrategy<String> {
    let slip = |(text, place, removed, inserted): (String, Index, usize, String)| {
        let mut characters: Vec<char> = text.chars().collect();
        let start = place.index(characters.len() + 1);
        let end = characters.len().min(start + removed);
        characters.splice(start..end, inserted.chars());
        characters.into_iter().collect()
    };
    (texts, any::<Index>(), 0..2_usize, matching("[ -~]|[-+.:\n\t\0\x7Fé৪。]|")).prop_map(slip).boxed()
}

#[test]
fn every_format_accepts_its_example_and_refuses_nonsense() {
    for format in Format::names().filter_map(Format::from_name) {
        assert!(format.allows(format.example()), "{}", format.name());
        assert!(!format.allows("( {\\"), "{}", format.name());
    }
}

#[test]
fn every_format_agrees_with_the_jsonschema_crate() {
    for format in Format::names().filter_map(Format::from_name) {
        let name = format.name();
        let schema = serde_json::json!({"format": name});
        let reference = jsonschema::draft202012::options().should_validate_formats(true).build(&schema).unwrap();
        let texts = Union::new([candidates(name), with_a_slip(candidates(name))]);
        let mut runner = TestRunner::new(crate::testing::seeded(CASES));
        let mut accepted = 0;
        for _ in 0..CASES {
            let text = texts.new_tree(&mut runner).unwrap().current();
            let is_allowed = format.allows(&text);
            assert_eq!(is_allowed, reference.is_valid(&text.as_str().into()), "{name}: {text:?}");
            accepted += u32::from(is_allowed);
        }
        // Agreement would mean little if nearly every text had the same verdict.
        assert!((CASES / 40..CASES - CASES / 40).contains(&accepted), "{name} accepted {accepted}");
    }
}
