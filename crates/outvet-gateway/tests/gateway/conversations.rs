//! Many seeded conversations at once, in which a third of the model's calls are bad. `OUTVET_CONVERSATIONS` sets how many.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use outvet_testkit::{Scripted, Step};
use serde_json::{Value, json};

use crate::calling::{APIS, Api, Call};
use crate::serving::{Gateway, Setup};

const CLIENTS: usize = 8;
const ATTEMPTS: usize = 6;
const LOOK_UP: usize = 0;
const REFUND: usize = 1;
const DONE: &str = "{}";

/// What the model means to do and how it errs, as a function of the seed. It looks an order up, refunds it, and answers.
#[derive(Clone, Copy)]
struct Plan(usize);

impl Plan {
    fn roll(self, about: impl Hash, sides: u64) -> usize {
        let mut hasher = DefaultHasher::new();
        (self.0, about).hash(&mut hasher);
        (hasher.finish() % sides) as usize
    }

    fn order(self) -> String {
        format!("A{}", self.0)
    }

    /// The arguments of each call of a turn.
    fn meant(self, turn: usize) -> Vec<Value> {
        let arguments = |place: usize| match turn {
            LOOK_UP => json!({"order": self.order(), "note": format!("look {place}")}),
            _ => json!({"order": self.order(), "amount": 50 + place, "note": format!("refund {place}")}),
        };
        (0..=self.roll(("calls", turn), 4)).map(arguments).collect()
    }

    /// A call that was once right stays right. One that is resent is wrong again more often, which keeps the share up.
    fn is_bad(self, turn: usize, place: usize, attempt: usize) -> bool {
        let is_wrong = |attempt| self.roll(("bad", turn, place, attempt), 100) < if attempt == 0 { 42 } else { 38 };
        (0..=attempt).all(is_wrong)
    }

    fn write(self, turn: usize, place: usize, attempt: usize) -> Call {
        let mut name = ["get_order", "refund"][turn];
        let mut arguments = self.meant(turn).swap_remove(place);
        let mut ending = "}";
        match (self.is_bad(turn, place, attempt), turn, self.roll(("how", turn, place, attempt), 8)) {
            (false, REFUND, 0) => arguments["amount"] = arguments["amount"].to_string().into(),
            (false, _, 1) => ending = " }\n",
            (false, ..) => {}
            (true, _, 0) => name = "delete_order",
            (true, _, 1) => ending = ", \"note",
            (true, _, 2) => _ = arguments.as_object_mut().unwrap().remove("order"),
            (true, REFUND, 3) => arguments["amount"] = 0.into(),
            (true, REFUND, 4) => arguments["note"] = "goodwill".into(),
            // By itself it is within the limit, and only the parallel call before it takes it over.
            (true, REFUND, 5 | 6) if !self.is_bad(turn, 0, attempt) => arguments["amount"] = 290.into(),
            (true, ..) => arguments["order"] = "Z999".into(),
        }
        let arguments = arguments.to_string();
        let arguments = format!("{}{ending}", &arguments[..arguments.len() - 1]);
        Call::new(&format!("c-{turn}-{attempt}-{place}"), name, arguments)
    }

    /// After feedback, half of the models resend every call, and half only those that failed.
    fn calls(self, turn: usize, attempt: usize) -> Vec<Call> {
        let is_sent =
            |place: &usize| attempt == 0 || self.roll("resends all", 2) == 0 || self.is_bad(turn, *place, attempt - 1);
        (0..self.meant(turn).len()).filter(is_sent).map(|place| self.write(turn, place, attempt)).collect()
    }
}

#[derive(Debug, Default)]
struct Counts {
    written: AtomicUsize,
    bad: AtomicUsize,
    delivered: AtomicUsize,
    exhausted: AtomicUsize,
}

/// A call's turn, attempt and place.
fn numbers_in(id: &str) -> Vec<usize> {
    id.split('-').skip(1).map(|number| number.parse().unwrap()).collect()
}

fn model(api: Api, request: &Value, counts: &Counts) -> Step {
    let turns = &request[api.turns_field()];
    let plan = Plan(turns[0]["content"].as_str().unwrap().trim_start_matches("Refund order A").parse().unwrap());
    let (turn, attempt) = match api.results(turns).last() {
        None => (LOOK_UP, 0),
        Some((id, text)) if text == DONE => (numbers_in(id)[0] + 1, 0),
        Some((id, _)) => (numbers_in(id)[0], numbers_in(id)[1] + 1),
    };
    if turn > REFUND {
        return api.step(Some("Refunded."), &[]);
    }
    let calls = plan.calls(turn, attempt);
    counts.written.fetch_add(calls.len(), Relaxed);
    let bad = calls.iter().filter(|call| plan.is_bad(turn, numbers_in(&call.id)[2], attempt));
    counts.bad.fetch_add(bad.count(), Relaxed);
    api.step(None, &calls)
}

/// The oracle is the plan: the client gets each call that the model meant exactly once, and nothing else.
fn converse(gateway: &Gateway, api: Api, plan: Plan, counts: &Counts) {
    let seed = plan.0;
    let mut turns = vec![json!({"role": "user", "content": format!("Refund order {}", plan.order())})];
    let ask = |turns: &[Value]| gateway.post(api.route(), &api.request(turns, plan.roll("stream", 2) == 0));
    for (turn, name) in [(LOOK_UP, "get_order"), (REFUND, "refund")] {
        let answer = ask(&turns);
        let meant = plan.meant(turn);
        if (0..meant.len()).any(|place| plan.is_bad(turn, place, ATTEMPTS - 1)) {
            assert_eq!((answer.status, &answer.json()["error"]["code"]), (422, &json!("exhausted")), "seed {seed}");
            counts.exhausted.fetch_add(1, Relaxed);
            return;
        }
        let (_, calls) = api.read(&answer);
        let mut got: Vec<Value> = calls.iter().map(|call| serde_json::from_str(&call.arguments).unwrap()).collect();
        got.sort_by_key(|arguments| arguments["note"].to_string());
        assert_eq!(got, meant, "seed {seed}");
        assert!(calls.iter().all(|call| call.name == name), "seed {seed}");
        counts.delivered.fetch_add(calls.len(), Relaxed);
        turns.extend(api.turn(None, &calls));
        turns.extend(calls.iter().map(|call| api.result(&call.id, DONE)));
    }
    assert_eq!(api.read(&ask(&turns)), ("Refunded.".to_owned(), Vec::new()), "seed {seed}");
}

#[test]
fn no_bad_call_reaches_the_client_and_no_good_one_is_lost_or_doubled() {
    let conversations = std::env::var("OUTVET_CONVERSATIONS").map_or(300, |count| count.parse().unwrap());
    let counts = Arc::new(Counts::default());
    let gateways = APIS.map(|api| {
        let mut setup = Setup { max_concurrent: Some(64), ..api.setup("") };
        setup.files[0].1 = setup.files[0].1.replace("attempts: 3", &format!("attempts: {ATTEMPTS}"));
        let counts = counts.clone();
        Gateway::in_front_of(setup, Scripted::answering(move |request| model(api, &request.body, &counts)))
    });
    std::thread::scope(|scope| {
        for client in 0..CLIENTS {
            let gateways = &gateways;
            let counts = &counts;
            scope.spawn(move || {
                for seed in (client..conversations).step_by(CLIENTS) {
                    let place = seed % APIS.len();
                    converse(&gateways[place], APIS[place], Plan(seed), counts);
                }
            });
        }
    });
    println!("{conversations} conversations: {counts:?}");
    let share = counts.bad.load(Relaxed) as f64 / counts.written.load(Relaxed) as f64;
    assert!((0.30..0.37).contains(&share), "{share}");
}
