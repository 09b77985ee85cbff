use outvet::Contract;
use serde_json::json;

use crate::{errors, repository};

fn allocation(start: &str, end: &str) -> Contract {
    Contract::load(repository("cases/budget/allocation.yaml"))
        .unwrap()
        .with_params(json!({"start_date": start, "end_date": end}))
        .unwrap()
}

fn reply(category: &str, search: i64, text: &str) -> String {
    let targets = json!({"1": search, "4": 0, "7": 400000, "12": 0, "15": 0});
    json!({"weighted_categories": [{"name": category, "weight": 0.7}], "budget_allocation": {"targets": targets}, "budget_and_strategy": text}).to_string()
}

#[test]
fn minimums_follow_the_dates() {
    let table = [
        ("2026-04-01", "2026-05-01", ["200,000円以上", "600,000円以上"]),
        ("2026年4月1日", "2026. 5. 1.", ["200,000円以上", "600,000円以上"]),
        ("2026/4/1", "2026-04-30", ["100,000円以上", "300,000円以上"]),
        ("2026-05-01", "2026-03-01", ["100,000円以上", "300,000円以上"]),
        ("04/05/2026", "2026-12-01", ["100,000円以上", "300,000円以上"]),
    ];
    for (start, end, minimums) in table {
        let prompt = allocation(start, end).prompt().unwrap();
        assert!(minimums.iter().all(|minimum| prompt.contains(minimum)), "{start} {end}: {prompt}");
    }
    assert!(allocation("", "").test_examples()[0].passed);
}

#[test]
fn one_round_reports_the_name_the_minimum_and_the_prose() {
    let report = allocation("2026-04-01", "2026-05-01").check(&reply(
        "宇宙開発",
        150000,
        "検索広告に15万円、動画広告に60万円を配分します。",
    ));
    let expected = [
        "$.weighted_categories[0].name vocabulary",
        "$.budget_allocation.targets total_minimum",
        "$.budget_allocation.targets['1'] target_minimum",
        "$.budget_and_strategy prose_amount",
    ];
    assert_eq!(errors(&report), expected);
    let feedback = report.feedback.unwrap();
    assert!(feedback.contains("検索広告の150,000円は、最低額の200,000円に届きません。\n   - 50,000円以上を足して、200,000円以上にする\n   - 0円にして"), "{feedback}");
}

#[test]
fn a_missing_target_is_an_error_and_the_prose_is_still_read() {
    let report = allocation("", "")
        .check(&reply("HR", 100000, "検索広告に20万円、動画広告に40万円、合計50万円です。").replace(r#""4":0,"#, ""));
    assert_eq!(errors(&report), ["$.budget_allocation.targets['4'] missing", "$.budget_and_strategy prose_amount"]);
}

#[test]
fn the_prompt_shows_the_names_and_puts_amounts_before_prose() {
    let text = std::fs::read_to_string(repository("cases/budget/allocation.yaml")).unwrap();
    let strategy = "    budget_and_strategy: {type: string, description: 配分とその狙いの説明}\n";
    let reordered =
        text.replace(strategy, "").replace("    budget_allocation:\n", &format!("{strategy}    budget_allocation:\n"));
    let inline = reordered
        .replace("file: categories.csv", "entries: [物流倉庫管理]")
        .replace("file: targets.csv", "entries: [{id: 1, name: 検索広告, description: 従量課金}]");
    let prompt = crate::contract(&inline).prompt().unwrap();
    assert!(prompt.find("\"budget_allocation\":") < prompt.find("\"budget_and_strategy\":"));
    assert!(
        prompt.contains("- \"物流倉庫管理\"") && prompt.contains("検索広告: 従量課金") && !prompt.contains("enum"),
        "{prompt}"
    );
}
