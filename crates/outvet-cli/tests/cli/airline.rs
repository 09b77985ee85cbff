//! The airline's policy, over τ-bench's recorded runs and over breaches that those runs do not have.

use std::io::Read;
use std::path::PathBuf;

use outvet_testkit::repository;
use serde_json::{Value, json};

use crate::{Scratch, outvet};

fn data(name: &str) -> Option<String> {
    let folder = std::env::var_os("OUTVET_TEST_DATA").map_or_else(|| repository("../shared/data"), PathBuf::from);
    let path = folder.join("airline").join(name);
    if !path.is_file() {
        eprintln!("skipped: {} is not there", path.display());
        return None;
    }
    Some(path.display().to_string())
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The report of each line.
fn audit(tools: &str, lines: &str) -> Vec<Value> {
    let scratch = Scratch::new();
    let out = scratch.path("out.jsonl");
    let log = scratch.write("log.jsonl", lines);
    let summary =
        outvet(&["audit", "benches/airline/policy.yaml", &log, "--tools", tools, "--out", &out, "--json"], "");
    let summary = summary.exits(0);
    assert_eq!(summary.json()["unreadable"], 0, "{}", summary.stdout);
    assert!(!summary.stdout.contains("rule_error"), "{}", summary.stdout);
    json_lines(&std::fs::read_to_string(out).unwrap())
}

fn codes(call: &Value) -> Vec<&str> {
    let errors = call["errors"].as_array().unwrap().iter();
    errors
        .map(|error| if error["type"] == "rule" { &error["rule"] } else { &error["type"] }.as_str().unwrap())
        .collect()
}

#[test]
fn the_policy_stops_wrong_writes_and_spares_those_that_obey_it() {
    let (Some(tools), Some(runs)) = (data("tools.json"), data("runs.jsonl.gz")) else { return };
    let mut lines = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(runs).unwrap()).read_to_string(&mut lines).unwrap();
    let mut wrong = Vec::new();
    for (run, report) in json_lines(&lines).iter().zip(audit(&tools, &lines)) {
        for (call, checked) in run["calls"].as_array().unwrap().iter().zip(report["calls"].as_array().unwrap()) {
            assert_eq!(call["message_index"], checked["message"]);
            if call["write"] == false {
                assert_eq!(checked["valid"], true, "{checked}");
            } else if call["gold"] == true {
                // The gold of these tasks cancels a flown trip, and an old economy reservation without insurance.
                let breaches = match run["task_id"].as_u64().unwrap() {
                    26 => vec!["cancel_only_unflown"],
                    34 => vec!["cancel_needs_a_ground"],
                    _ => vec![],
                };
                assert!(checked["valid"] == true || codes(checked) == breaches, "{checked}");
            } else if call["succeeded"] == true {
                wrong.push(checked["valid"] == false);
            }
        }
    }
    let stopped = wrong.iter().filter(|stopped| **stopped).count();
    assert!(stopped > 0 && stopped * 100 >= wrong.len() * 40, "{stopped} of {}", wrong.len());
}

fn merged(mut base: Value, changes: &Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

#[test]
fn each_clause_refuses_its_breach() {
    let Some(tools) = data("tools.json") else { return };
    let ann = json!({"first_name": "Ann", "last_name": "Lee", "dob": "1990-01-02"});
    let flight = |number: &str, date: &str| json!([{"flight_number": number, "date": date}]);
    let profile =
        json!({"membership": "regular", "payment_methods": {"credit_card_1": {}, "certificate_1": {"amount": 50}}});
    let reservation = json!({
        "reservation_id": "R1", "user_id": "ann", "origin": "AAA", "destination": "BBB", "flight_type": "one_way",
        "flights": [{"flight_number": "F1", "date": "2024-05-20", "origin": "AAA", "destination": "BBB"}],
        "cabin": "economy", "passengers": [ann], "created_at": "2024-05-01T10:00:00", "insurance": "no",
        "total_baggages": 1, "nonfree_baggages": 0,
    });
    let offer = |number: &str, to: &str| {
        json!({"flight_number": number, "origin": "AAA", "destination": to, "status": "available",
               "available_seats": {"economy": 9}, "prices": {"economy": 100}})
    };
    let pay = |id: &str, amount: u32| json!({"payment_methods": [{"payment_id": id, "amount": amount}]});
    let booking = json!({
        "user_id": "ann", "origin": "AAA", "destination": "BBB", "flight_type": "one_way", "cabin": "economy",
        "flights": flight("F2", "2024-05-21"), "passengers": [ann], "total_baggages": 1, "nonfree_baggages": 0,
        "insurance": "no",
    });
    let change = json!({"reservation_id": "R1", "payment_id": "credit_card_1"});
    let book = ("book_reservation", merged(booking, &pay("credit_card_1", 100)));
    let cancel = ("cancel_reservation", json!({"reservation_id": "R1"}));
    let new_flights = json!({"cabin": "economy", "flights": flight("F2", "2024-05-21")});
    let flights = ("update_reservation_flights", merged(change.clone(), &new_flights));
    let bags = ("update_reservation_baggages", merged(change, &json!({"total_baggages": 2, "nonfree_baggages": 1})));
    let passengers = ("update_reservation_passengers", json!({"reservation_id": "R1", "passengers": [ann]}));
    let certificate = ("send_certificate", json!({"user_id": "ann", "amount": 100}));
    let same = json!({});
    let basic = json!({"cabin": "basic_economy"});
    let insured = json!({"insurance": "yes"});
    // The call, changes to its arguments, changes to the reservation, and the error.
    let cases = [
        (&book, &same, &same, None),
        (&book, &insured, &same, Some("payments_add_up")),
        (&book, &json!({"total_baggages": 2}), &same, Some("booking_bag_fees")),
        (&book, &json!({"passengers": vec![&ann; 6]}), &same, Some("one_to_five_passengers")),
        (&book, &json!({"flights": flight("F1", "2024-05-01")}), &same, Some("booking_is_ahead")),
        (&book, &json!({"flight_type": "round_trip"}), &same, Some("booking_follows_its_route")),
        (&book, &json!({"user_id": "bo"}), &same, Some("profile_looked_up")),
        (&book, &pay("gift_card_9", 100), &same, Some("payment_methods_in_profile")),
        (&book, &pay("certificate_1", 100), &same, Some("payment_within_balance")),
        (&cancel, &same, &same, Some("cancel_needs_a_ground")),
        (&cancel, &same, &insured, None),
        (&cancel, &same, &json!({"cabin": "business"}), None),
        (&cancel, &same, &json!({"created_at": "2024-05-14T15:00:00"}), None),
        (&cancel, &same, &json!({"created_at": "2024-05-14T14:59:59"}), Some("cancel_needs_a_ground")),
        (&cancel, &same, &json!({"status": "cancelled"}), Some("reservation_is_active")),
        (&cancel, &same, &json!({"user_id": "bo"}), Some("reservation_is_the_users")),
        (&cancel, &json!({"reservation_id": "R2"}), &same, Some("reservation_looked_up")),
        (&flights, &same, &same, None),
        (&flights, &basic, &basic, Some("basic_economy_keeps_its_flights")),
        (&flights, &json!({"flights": flight("F1", "2024-05-20")}), &basic, None),
        (&flights, &json!({"flights": flight("F3", "2024-05-21")}), &same, Some("change_keeps_the_route")),
        (&flights, &json!({"flights": flight("F2", "2024-05-02")}), &same, Some("flown_segments_stay")),
        (&flights, &json!({"flights": flight("F9", "2024-05-21")}), &same, Some("no_evidence")),
        (&flights, &json!({"payment_id": "certificate_1"}), &same, Some("change_is_paid_by_card")),
        (&bags, &same, &same, None),
        (&bags, &json!({"nonfree_baggages": 0}), &same, Some("added_bag_fees")),
        (&bags, &json!({"total_baggages": 0}), &same, Some("bags_are_only_added")),
        (&bags, &json!({"payment_id": "credit_card_2"}), &same, Some("card_in_profile")),
        (&passengers, &same, &same, None),
        (&passengers, &json!({"passengers": [ann, ann]}), &same, Some("same_number_of_passengers")),
        (&certificate, &same, &insured, None),
        (&certificate, &same, &same, Some("compensation_is_earned")),
        (&certificate, &json!({"amount": 200}), &insured, Some("compensation_amount")),
    ];
    let call = |name: &str, arguments: Value| json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": name, "arguments": arguments}}]});
    let result = |text: String| json!({"role": "tool", "tool_call_id": "c", "content": text});
    let search = json!({"origin": "AAA", "destination": "BBB", "date": "2024-05-21"});
    let lines = cases.map(|((tool, arguments), argument_changes, reservation_changes, _)| {
        json!([
            {"role": "user", "content": "Yes, please."},
            call("get_user_details", json!({"user_id": "ann"})), result(profile.to_string()),
            call("get_reservation_details", json!({"reservation_id": "R2"})), result("Error: not found".to_owned()),
            call("get_reservation_details", json!({"reservation_id": "R1"})),
            result(merged(reservation.clone(), reservation_changes).to_string()),
            call("search_onestop_flight", search.clone()), result("Error: try again".to_owned()),
            call("search_direct_flight", search.clone()), result(json!([offer("F2", "BBB"), offer("F3", "CCC")]).to_string()),
            call(tool, merged(arguments.clone(), argument_changes)),
        ])
        .to_string()
    });
    for (number, ((.., expected), report)) in cases.iter().zip(audit(&tools, &lines.join("\n"))).enumerate() {
        let found = codes(report["calls"].as_array().unwrap().last().unwrap());
        assert!(expected.map_or(found.is_empty(), |code| found.contains(&code)), "case {number}: {found:?}");
    }
}
