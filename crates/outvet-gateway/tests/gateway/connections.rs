//! Clients that do not finish their requests.

use std::time::Duration;

use outvet_testkit::Step;
use serde_json::json;

use crate::serving::{Answer, Gateway, Setup};
use crate::{CHAT, request};

fn impatient_gateway() -> Gateway {
    let times = Setup {
        read_time: Some(Duration::from_secs(1)),
        upstream_time: Some(Duration::from_secs(2)),
        ..Setup::of("openai-chat:m")
    };
    Gateway::start(times, [Step::silence()])
}

#[test]
fn a_connection_without_whole_headers_is_closed() {
    let gateway = impatient_gateway();
    assert_eq!(gateway.exchange(""), "");
    assert_eq!(gateway.exchange("POST /v1/check HTTP/1.1\r\nhost: local"), "");
}

#[test]
fn a_connection_that_stays_idle_after_its_answer_is_closed() {
    let received = impatient_gateway().exchange("GET /healthz HTTP/1.1\r\n\r\n");
    assert_eq!(Answer::read(&received).json(), json!({"status": "ok"}));
}

#[test]
fn a_body_that_never_arrives_is_refused_and_frees_its_slot() {
    let gateway = impatient_gateway();
    for rest in ["content-length: 9\r\n\r\n", "transfer-encoding: chunked\r\n\r\n1\r\n{\r\n"] {
        let answer = Answer::read(&gateway.exchange(&format!("POST /v1/check HTTP/1.1\r\n{rest}")));
        assert_eq!((answer.status, &answer.json()["error"]["code"]), (408, &json!("timeout")));
    }
    let unread = gateway.exchange("POST /nowhere HTTP/1.1\r\ncontent-length: 9\r\n\r\n");
    assert_eq!(Answer::read(&unread).status, 404);
}

#[test]
fn the_limits_do_not_count_the_upstreams_time() {
    let answer = impatient_gateway().post(CHAT, &request(CHAT, json!({})));
    assert!(answer.status == 502 && answer.text.contains("timed out after 2 s"), "{answer:?}");
}
