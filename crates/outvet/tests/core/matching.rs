//! What counts as standing in a source, as docs/matching.md describes it.

use outvet::{Contract, Message, Report, Sources, Value};
use proptest::prelude::*;
use serde_json::json;

use crate::{contract, seeded};

/// A contract for one value. `settings` are further keys of its evidence.
fn one_value(settings: &str) -> Contract {
    contract(&format!("{{outvet: 1, schema: {{type: object}}, evidence: [{{at: $.value, {settings}}}]}}"))
}

fn check(contract: &Contract, source: &str, value: &str) -> Report<Value> {
    let sources = Sources::new().with("input", source).unwrap();
    contract.with_sources(sources).check(&json!({"value": value}).to_string())
}

/// Each line is `source | values that stand in it | values that do not`, with `;` between values and `⏎` for a line break.
fn assert_table(settings: &str, table: &str) {
    let contract = one_value(settings);
    let mut faults = Vec::new();
    for line in table.trim().lines() {
        let [source, standing, absent] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        for (values, expected) in [(standing, true), (absent, false)] {
            for value in values.split(';').map(str::trim).filter(|value| !value.is_empty()) {
                let report = check(&contract, &source.replace('⏎', "\n"), value);
                if report.valid != expected || report.evidence.len() != usize::from(expected) {
                    faults.push(format!("{value} in {source}: expected {expected}"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn text_ignores_style_but_not_the_ends_of_words() {
    assert_table(
        "as: text",
        "ＡＣＭＥ  Trading⏎Co. | acme trading co.; Trading | acm; rading; acmetrading; acme co
        “Joe’s” – Café — Straße | \"Joe's\" - cafe\u{301} - STRASSE; Joe | Cafe; Caf
        27,JALAN DEDAP 13 | 27, Jalan Dedap 13 | 7, Jalan; Dedap 1
        ｶﾞｲﾄﾞ㈱は東京都にある | ガイド(株); 東京; 東京 都 | カイト; 株
        삼성전자는 KBS2에 나왔다 | 삼성전자; 삼성 전자; KBS; KBS2 | KB; 삼성전기
        paid RM19.00 or 9.50 for 1,234 250ml | 19.00; RM 19.00; 250 | 9; 19; 50; 234; 9. 50; 25
        A9X ZFA04Y HAT136 mia_li_3668 | a9x; ZFA04Y; mia_li_3668 | 9; A9; ZFA04; HAT; 136; mia_li
        10² and co\u{ad}operate | 10²; cooperate | 102; operate",
    );
}

#[test]
fn a_number_is_a_whole_numeral() {
    assert_table(
        "as: number",
        "19.00 9.50 A9X v1.2.3 | 19; 9.5; 1.90e1 | 9; 50; 0; 1.2; 2.3; 3
        RM9.00, US$1,234.50, ￥１２，０００ and 7.00SR | 9; 1234.5; 12000; 7; $1,234.50 | 1; 234.5; 12; about 9
        1.234,50 € und 2.500 | 1234.5; 2500 | 1.234; 2.5; 50
        0·5 mg, 1,212·25 mg and 3·1 million | 0.5; 1212.25; 3100000 | 0; 5; 25; 1212; 3; 1000000
        1·2위 and 6·7·8 | 1; 2; 6; 7; 8 | 1.2; 6.7; 7.8
        twice daily, once it is agreed | 2 | 1
        once a day, or thrice | 1; 3 | 2
        2.500 kg at 3.20 | 2.5 | 2500
        1,234 | 1234 | 1.234; 1; 234
        3.141 | 3.141 | 3141
        Rp 15.000 | 15000 | 15000000
        1,234 kg zu 9,50 | 1.234; 9.5 | 1234; 9
        1 234,50 or 1'234'567 or 12,34,567.00 | 1234.5; 1234567 | 234.5; 12
        2 100.00 | 2; 100 | 2100
        12 000 and 5\u{202f}500 | 12000; 5500 | 12; 0; 500
        [100,200] and 1,2,3 and .75 | 100; 200; 2; 0.75 | 100200; 75
        10-20 and 30kg-40kg and 50円-60円 and $70-$80 | 10; 20; 40; 60; 80 | -20; -40; -60; -80
        ADJ -0.01, −5, -RM2.00, RM -3.00, $-4, 残高-6円, ▲7, minus eight | -0.01; -5; -2; -3; -4; -6; -7; -8 | 0.01; 5; 2; 3; 4; 6; 7; 8
        - 5 apples⏎cost—6⏎-----7.00⏎DISC 8.00- | 5; 6; 7; -8 | -5; -6; -7; 8
        (12.50) and (3) | 12.5; -12.5; 3 | -3
        INV-2024, COVID-19, 3/4, 16:9, 000123, 12AB34, 1½ | | 2024; -2024; 19; -19; 3; 4; 16; 9; 123; 12; 34; 1
        25/12/2018 8:13:39 PM, 5 March 2019, 2020年4月1日 6時 | | 25; 12; 2018; 8; 13; 39; 5; 2019; 2020; 4; 1; 6
        TEL:07-3507405, 555-1234, (415) 867 5309, +81 3 1234 5678 | | 7; 3507405; 555; 1234; 415; 867; 81; 3; 5678
        2x3.50, x4, 5th, 6kg, 7% | 2; 3.5; 4; 5; 6; 7 | 0.07
        $1.2M, 5k, 3 million, 8m, 1.5e3 | 1200000; 5000; 3000000; 8; 1500 | 1.2; 5; 3; 8000000; 1.5
        50万円、1億2,000万円、1万5000円、2.5万人、3千 | 500000; 120000000; 15000; 25000; 3000 | 50; 1; 2000; 5000; 10000; 3
        金五十万円、三人、二千二十四 | 500000; 3; 2024 | 50; 5
        一般に千葉と九州の五十嵐は万一でも十分だ | | 1; 1000; 9; 50; 10000; 10001; 10
        1억 2천만 원, 5만이 넘는, 3만 5000원, 오십만 원, 열두 명, 두 개 | 120000000; 50000; 35000; 500000; 12; 2 | 100000000; 50002; 30000; 10
        사원이 만일 제3조를 | 3 | 4; 2; 10000; 10001; 3000000000000
        one hundred and fifty seven, twenty-one, a dozen | 157; 21; 12 | 1; 100; 50; 7; 20
        half a million, two and a half, three point five, six thousand four hundred | 500000; 2.5; 3.5; 6400 | 1000000; 2; 3; 6000
        someone, no one, the twenty-first, four five | 4; 5 | 1; 20; 9",
    );
}

#[test]
fn a_date_may_have_any_usual_spelling() {
    let spellings = "25/12/18|25-12-2018|12/25/2018|2018.12.25|2018. 12. 25.|18/12/25|25 DEC 2018|25DEC18|25-Dec-18|25 DEC 18 10:30|\
        December 25, 2018|Dec. 25th '18|the twenty-fifth of December, 2018|2018-Dec-25|20181225|25122018|2018-12-25T09:00:00Z|25 12 2018|\
        ２０１８年１２月２５日(火)|平成30年12月25日|H30.12.25|二〇一八年十二月二十五日|2018年(平成30年)12月25日|2018년 12월 25일에|\
        18년12월25일|DATE:25/12/2018TIME|December 23-25, 2018|01/12/2018-25/12/2018";
    let table: String = spellings
        .split('|')
        .map(|text| format!("{text} | 2018-12-25 | 2019-12-25; 2018-12-26; 1918-12-25\n"))
        .collect();
    assert_table("as: date", &table);
    assert_table(
        "as: date",
        "04/05/2026 | 2026-04-05; 2026-05-04 |
        14/MAY/2017, 15.May.17, 16MAY17, 17 May 2017 | 2017-05-14; 2017-05-15; 2017-05-16; 2017-05-17 |
        14 October 1066, and on March 5 1200 dollars | 1066-10-14 | 1200-03-05
        令和元年5月1日 | 2019-05-01; 1 May 2019 | 2001-05-01; 2019-05-01T09:00:00
        125/12/2018 25/12/20189 10.25.12.18 INV20181225 181225 | | 2018-12-25
        March 5, 12 people, tomorrow | | 2012-03-05",
    );
    assert_table(
        "as: date, dates: dmy",
        "04/05/26, 12/28/2017, 251218 | 2026-05-04; 2017-12-28; 2018-12-25 | 2026-04-05; 2004-05-26",
    );
    assert_table("as: date, dates: mdy", "04/05/2026 | 2026-04-05 | 2026-05-04");
    assert_table("as: date, dates: ymd", "24/05/06 | 2024-05-06 | 2006-05-24");
}

#[test]
fn relative_dates_count_from_today() {
    // A Friday.
    assert_table(
        "as: date, today: 2019-03-01",
        "the day after tomorrow | 2019-03-03 | 2019-03-02
        today or yesterday | 2019-03-01; 2019-02-28 | 2019-03-02
        March 10th for 2 March 12th | 2019-03-10; 2019-03-12 | 2020-03-10; 2018-03-10; 2019-03-02
        December 28 | 2018-12-28; 2019-12-28 | 2020-12-28
        5 March 2018 | 2018-03-05 | 2019-03-05
        the 5th, or the 6th of next month | 2019-03-05; 2019-04-06 | 2019-04-05; 2019-03-06
        the 5th floor, where 2 may be late | | 2019-03-05; 2019-05-02
        next Friday | 2019-03-08 | 2019-03-01; 2019-03-15
        next Saturday | 2019-03-02; 2019-03-09 |
        Sunday this week, Monday next week, last Tuesday | 2019-03-03; 2019-03-04; 2019-02-26 | 2019-03-10; 2019-03-05
        Saturday, March 16 | 2019-03-16 | 2019-03-02
        in 3 days, two weeks ago, a week from tomorrow | 2019-03-04; 2019-02-15; 2019-03-09 | 2019-03-02
        明後日か来週の水曜日、来月5日、10日後 | 2019-03-03; 2019-03-06; 2019-04-05; 2019-03-11 | 2019-03-05; 2019-03-10
        2泊3日で5日間、来年4月1日 | 2020-04-01 | 2019-03-03; 2019-03-05; 2019-04-01
        모레나 다음 주 화요일 또는 3월 20일 | 2019-03-03; 2019-03-05; 2019-03-20 | 2019-02-26",
    );
}

#[test]
fn a_time_may_have_any_usual_spelling() {
    let spellings = "18:30|6:30 pm|6:30P.M.|6.30pm|18h30|18:30:00|half past 6 in the evening|evening 6:30|six thirty pm|\
        30 minutes to 7 pm|午後6時半|午後六時三十分|18時30分|夜の6時半|오후 6시 30분|저녁 여섯 시 반|PM 6:30|tonight at 6:30";
    let table: String =
        spellings.split('|').map(|text| format!("{text} | 18:30; 18:30:00Z | 06:30; 18:00; 18:31; 19:00\n")).collect();
    assert_table("as: time", &table);
    assert_table(
        "as: time",
        "at 6:30, or 7 o\"clock | 06:30; 18:30; 07:00; 19:00 |
        06:30 and 11:15 | 06:30; 11:15 | 18:30; 23:15
        12:10 am, twelve in the afternoon, quarter to 1 in the afternoon | 00:10; 12:00; 12:45 | 12:10; 00:45; 13:00
        quarter to 12 in the morning, midnight, evening 5 | 11:45; 00:00; 17:00 | 23:45; 05:00
        8:13:39 PM | 20:13:39; 20:13 | 20:13:00; 08:13:39; 13:39
        6.30, 3時間, 4시간, 5 to 6, good morning 2, 25:10, 一時停止 | | 06:30; 03:00; 04:00; 05:55; 02:00; 01:10; 01:00
        오전 10시 10분 전에, 오후 3시 5분 전화 | 09:50; 15:05 | 10:10; 14:55
        10:00-11:00 | 10:00:00Z; 11:00 |
        2018-12-25T18:30:00+09:00 | 18:30:00+09:00; 18:30 | 18:30:00Z; 09:00",
    );
}

#[test]
fn a_date_time_needs_its_parts_side_by_side() {
    let contract = contract(
        "{outvet: 1, schema: {properties: {value: {type: string, format: date-time}}}, evidence: [{at: $.value}]}",
    );
    let stands = |source: &str| check(&contract, source, "2018-12-25T18:30:00+09:00").valid;
    for source in [
        "25/12/2018 18:30",
        "6:30 pm on Tuesday, 25 December 2018",
        "DATE: 25/12/18\nTIME: 18:30",
        "2018年12月25日(火) 午後6時半",
        "20181225T183000+0900",
    ] {
        assert!(stands(source), "{source}");
    }
    for source in ["24/12/2018 18:30\n25/12/2018 09:00", "25/12/2018, but we close at 18:30", "2018-12-25T18:30:00Z"] {
        assert!(!stands(source), "{source}");
    }
}

#[test]
fn near_allows_a_labelled_line_and_the_one_after_a_lone_label() {
    assert_table(
        "as: number, near: [total, 合計]",
        "SUBTOTAL 8.00⏎Total 9.00⏎CASH 10.00 | 9 | 8; 10
        TOTAL (RM):⏎⏎9.00⏎10.00 | 9 | 10
        TOTAL QTY⏎2⏎合計１，２００円 | 1200 | 2",
    );
}

#[test]
fn cells_are_numerals_of_their_own() {
    assert_table(
        "as: number",
        "name,qty,price⏎Widget,2,300⏎Bolt M5,15,250 | 2; 300; 15; 250 | 2300; 15250
        x,y⏎2,300⏎15,250 | 2; 300; 15; 250 | 2300; 15250
        Widget,2,50 | 2; 50 | 2.5
        Hotel Sakura⏎Tokyo,Japan⏎Total 1,234.50 | 1234.5 | 1; 234.5
        Prices:⏎x,y⏎2,300 | 2; 300 | 2300
        Pen\t2\t000 | 2 | 2000
        name,qty,price⏎Widget,\"1,234\",500 | 1234; 500 | 1; 234
        [2,300] | 2; 300 | 2300
        got [null,2,300] and [4,500,true] | 2; 300; 4; 500 | 2300; 4500
        see⏎\"name\": \"a,b\",⏎\"total\": \"1,234\", | 1234 | 234
        {\"a\":[\"x\",2,300,null],\"b\":\"1,234\"} | 2; 300; 1234 | 2300; 234
        NO 27,JALAN DEDAP⏎SUBTOTAL 1,234.50⏎TOTAL 1,334.50 | 1234.5; 1334.5 | 1; 234.5
        1,234.50⏎2,234.50⏎3,234,567.00 | 1234.5; 2234.5; 3234567 | 1; 234.5
        Dear Jo,⏎1,200 is due⏎1,300, he said⏎合計は,1,400円 | 1200; 1300; 1400 | 1; 200",
    );
    assert_table("as: text", "Widget,2,300 | Widget,2,300; 300 | 2,300");
}

#[test]
fn a_stated_zone_has_to_agree() {
    assert_table(
        "as: time",
        "Tue, 3 Mar 2026 14:05:00 -0500 | 14:05:00-05:00 | 14:05:00Z; 14:05:00+03:00
        14:05:00 -05:00 or 15:05 -05:00 | 14:05:00-05:00; 15:05:00-05:00 | 14:05:00Z; 15:05:00Z; 05:00
        2:05 pm EST, 15:05 (CEST) | 14:05:00-05:00; 15:05:00+02:00 | 14:05:00-04:00; 15:05:00+01:00
        14:05 CST | 14:05:00-06:00; 14:05:00+08:00 | 14:05:00Z
        日本時間の午後2時、한국시간 3월 3일 15시 | 14:00:00+09:00; 15:00:00+09:00 | 14:00:00Z; 15:00:00Z
        2-4pm PDT | 14:00:00-07:00; 16:00:00-07:00 | 14:00:00Z
        10:00 -11:00 | 10:00:00Z; 11:00 |",
    );
}

#[test]
fn an_address_is_not_cut() {
    assert_table(
        "as: text",
        "Write to mary.jane@acme.co.uk. | mary.jane@acme.co.uk; acme.co.uk; Jane | jane@acme.co.uk; mary.jane@acme.co; acme.co; mary.jane@acme
        see api.acme.com/docs or 'jo@acme.com' | api.acme.com; acme.com; jo@acme.com | api.acme
        ACME SDN.BHD.NO.53,JALAN | ACME SDN.BHD.; ACME SDN.BHD; NO.53 |",
    );
}

#[test]
fn json_is_read_with_its_escapes_and_a_member_to_a_line() {
    let source =
        r#"{"name": "Jos\u00e9 \u5c71\u7530 \ud83d\ude00", "note": "é\nSecond line", "q": "say \"hi\" C:\\new"}"#;
    assert_table("as: text", &format!(r#"{source} | José 山田 😀; Second line; say "hi"; C:\new | nSecond; u00e9"#));
    let turns = vec![Message::user(r#"{"a":"\u00e9","b":"New"}"#), Message::assistant("Go on."), Message::user(source)];
    let contract = one_value("as: text").with_conversation(&turns.into()).unwrap();
    assert!(!contract.check(r#"{"value": "New\"} {"}"#).valid);
    assert!(contract.check(r#"{"value": "José"}"#).valid);
    for (value, written) in [("José 山田", r"Jos\u00e9 \u5c71\u7530"), ("Second line", "Second line")] {
        let found = &check(&one_value("as: text"), source, value).evidence[0];
        let at_offsets: String = source.chars().take(found.end).skip(found.start).collect();
        assert_eq!((found.text.as_str(), at_offsets.as_str()), (written, written));
    }
    assert_table(
        "as: number, near: [total]",
        r#"{"subtotal":90,"tax":10,"total":100} | 100 | 90; 10
        [{"total":[1,2]},{"tax":3,"total":"","tip":4}] | 1; 2 | 3; 4
        {"total":1,"tax":2}⏎{"total":3,"tax":4} | 1; 3 | 2; 4"#,
    );
}

#[test]
fn the_ends_of_a_range_share_what_is_written_once() {
    assert_table(
        "as: number",
        "$2-3 million, $4-5M, between 6 and 7 thousand | 2000000; 3000000; 4000000; 5000000; 6000 | 2; 3; 4; 5; 6; -3000000
        2〜3万円、5000〜1万円 | 20000; 30000; 5000; 10000 | 2; 50000000
        Option 1 - 5 million | 1; 5000000 | 1000000
        1 1/2 cups, 2¾, 4 1/3 | 1.5; 2.75 | 1; 2; 4",
    );
    assert_table(
        "as: date",
        "2026年4月1日(水)〜5月31日 | 2026-04-01; 2026-05-31 | 2027-05-31
        2026年12月28日から1月3日まで | 2027-01-03 | 2026-01-03
        2026년 3월 4일 ~ 6일 | 2026-03-04; 2026-03-06 | 2026-03-05",
    );
    assert_table(
        "as: time",
        "2-4pm, from 6 to 8 pm, 11-1pm | 14:00; 16:00; 18:00; 20:00; 11:00; 13:00 | 02:00; 06:00; 23:00
        room 2 - 4pm | 16:00 | 14:00",
    );
}

#[test]
fn a_length_of_time_or_a_name_is_no_date() {
    assert_table(
        "as: date, today: 2019-03-01",
        "3일 걸립니다, 4일이 소요됩니다, 5日間、6日かかります | | 2019-03-03; 2019-03-04; 2019-03-05; 2019-03-06
        明日香さんと今日子さん | | 2019-03-02; 2019-03-01
        明日香港へ | 2019-03-02 |",
    );
}

#[test]
fn no_match_spans_two_turns() {
    let turns = vec![
        Message::user("I live in New"),
        Message::assistant("Go on."),
        Message::user("York. Total"),
        Message::assistant("Yes?"),
        Message::user("9"),
    ];
    let stands = |settings: &str, value: &str| {
        let contract = one_value(settings).with_conversation(&turns.clone().into()).unwrap();
        contract.check(&json!({"value": value}).to_string()).valid
    };
    assert!(stands("as: text", "York") && stands("as: number", "9"));
    assert!(!stands("as: text", "New York") && !stands("as: text", "New\0York"));
    assert!(!stands("as: number, near: [total]", "9"));
}

#[test]
fn a_source_past_the_limit_is_refused() {
    assert!(Sources::new().with("input", "a".repeat(Sources::MAX_BYTES)).is_ok());
    let error = Sources::new().with("input", "a".repeat(Sources::MAX_BYTES + 1)).unwrap_err();
    assert!(error.to_string().contains("`input` has 16777217 bytes, and the limit is 16 MiB"), "{error}");
}

/// Spellings of one word each, which change length in different ways when they are folded.
const WORDS: [&[&str]; 7] = [
    &["cafe\u{301}", "CAFÉ", "ｃａｆé"],
    &["strasse", "Straße"],
    &["ｶﾞ", "ガ", "カ\u{3099}"],
    &["한", "\u{1112}\u{1161}\u{11ab}"],
    &["ﬁn", "FIN", "f\u{ad}in"],
    &["42", "４２"],
    &["😀"],
];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn offsets_agree_with_a_plain_search_over_words(
        written in prop::collection::vec((0..WORDS.len(), 0..3_usize, "[ \t\r\n\u{3000}]{1,3}"), 0..30),
        wanted in prop::collection::vec(0..WORDS.len(), 1..3),
    ) {
        let mut source = String::new();
        let mut spans = Vec::new();
        for (word, spelling, space) in &written {
            let start = source.chars().count();
            source.push_str(WORDS[*word][spelling % WORDS[*word].len()]);
            spans.push((start, source.chars().count()));
            source.push_str(space);
        }
        let starts = (0..written.len()).filter(|at| written[*at..].iter().map(|(word, ..)| word).take(wanted.len()).eq(&wanted));
        let expected: Vec<(usize, usize)> = starts.map(|at| (spans[at].0, spans[at + wanted.len() - 1].1)).collect();
        let value = wanted.iter().map(|word| WORDS[*word][0]).collect::<Vec<_>>().join(" ");
        let report = check(&one_value("as: text"), &source, &value);
        prop_assert_eq!(report.evidence.first().map(|found| (found.start, found.end)), expected.first().copied());
    }

    #[test]
    fn a_place_is_the_slice_at_its_offsets_whatever_surrounds_it(
        noise in prop::collection::vec("[0-9]{1,4}|[-+.,:/'() \n]|\\PC|[年月日時分万千十一億조만시원½㈱\u{301}\u{200b}\0]|march|pm|at |of|rm|one|t", 0..40),
        at in 0..40_usize,
    ) {
        let (before, after) = noise.split_at(at.min(noise.len()));
        let before = before.concat() + ";\n; ";
        for (kind, written, value) in [("number", "７６５万", "7650000"), ("date", "25 Dec 1987", "1987-12-25"), ("time", "午後６時４７分", "18:47")] {
            let source = format!("{before}{written} ;\n{}", after.concat());
            let report = check(&one_value(&format!("as: {kind}, today: 2019-03-01")), &source, value);
            let found = report.evidence.first().map(|found| (found.start, found.end, found.text.as_str()));
            let start = before.chars().count();
            prop_assert_eq!(found, Some((start, start + written.chars().count(), written)));
        }
    }
}
