"""The server of `outvet review`, and what becomes of its decisions."""

import subprocess

import pytest
from reviewing import COMMAND, ENVIRONMENT, Pile, receipt


@pytest.fixture
def pile(tmp_path):
    pile = Pile(tmp_path, {f"r{number}": receipt(number) for number in range(14)})
    pile.extract("--threshold", "0")
    return pile


def test_the_sample_comes_first_and_only_grows(pile):
    def queue(size):
        with pile.review("--sample", str(size)) as desk:
            return desk.queue()

    doubtful = ["r10", "r11", "r12", "r13"]
    order = list(queue(100))
    assert sorted(order) == sorted(pile.documents)
    assert order != list(pile.documents)
    assert list(queue(0)) == doubtful
    pile.documents = dict(reversed(pile.documents.items()))
    pile.extract("--threshold", "0")
    some = queue(5)
    assert [name for name, document in some.items() if document["sampled"]] == order[:5]
    assert list(some) == order[:5] + [name for name in reversed(doubtful) if name not in order[:5]]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"total": 999}, "do not add up"),
        ({"items": [42], "total": 42}, "total: "),
        ({"total": "14.75"}, "total: "),
        ({"extra": 1}, "extra: "),
    ],
)
def test_a_correction_is_held_to_the_whole_contract(pile, change, reason):
    with pile.review() as desk:
        status, message = desk.decide(desk.queue()["r1"], receipt(1)[1] | change)
    assert status == 422
    assert reason in message
    assert not (pile.out / "reviews.jsonl").exists()


def test_a_contract_can_let_a_person_vouch_for_a_misread_value(pile):
    pile.contract = pile.contract.replace("at: $.total", "{at: $.total, level: review}")
    pile.extract()
    value = receipt(1)[1] | {"items": [42], "total": 42}
    with pile.review() as desk:
        assert desk.decide(desk.queue()["r1"], value)[0] == 200
    line = pile.results()["r1"]
    assert (line["status"], line["value"]) == ("accepted", value)


def test_a_decision_lasts_while_it_is_still_about_the_same_thing(pile):
    corrected = {number: receipt(number)[1] | {"memo": f"memo {number}"} for number in (1, 2, 3)}
    with pile.review() as desk:
        before = desk.queue()
        for number, value in (corrected | {4: None, 5: None, 10: receipt(10)[1], 11: receipt(11)[1]}).items():
            assert desk.decide(before[f"r{number}"], value)[0] == 200
    assert pile.results()["r1"]["value"] == corrected[1]

    pile.documents["r1"] = (receipt(1)[0], receipt(1)[1] | {"shop": "Tea"})
    pile.documents["r2"] = (receipt(2)[0] + "Thank you", receipt(2)[1])
    pile.documents["r5"] = (receipt(5)[0], receipt(5)[1] | {"shop": "Tea"})
    pile.contract += "  - {id: memo, assert: self.memo != 'memo 3', message: Not that memo.}\n"
    pile.contract += "  - {id: later, assert: self.total != 114.75, level: review, message: A new worry.}\n"
    after = pile.extract("--threshold", "0", model="other")
    outcomes = {name: (line["status"], line.get("reviewed")) for name, line in after.items()}
    assert (outcomes["r1"], after["r1"]["value"]) == (("accepted", "corrected"), corrected[1])
    assert (outcomes["r2"], after["r2"]["value"]) == (("accepted", None), receipt(2)[1])
    assert (outcomes["r3"], after["r3"]["value"]) == (("review", None), receipt(3)[1])
    assert "Not that memo." in after["r3"]["review"][0]["reason"]
    assert outcomes["r4"] == ("failed", "rejected")
    assert "value" not in after["r4"]
    assert outcomes["r5"] == ("accepted", None)
    assert outcomes["r10"] == ("accepted", "accepted")
    assert outcomes["r11"] == ("review", None)
    with pile.review() as desk:
        assert desk.started["decided"] == 3
        assert "memo 3" in desk.queue()["r3"]["sheet"]["json"]
        assert desk.decide(before["r2"], None)[0] == 409


def test_a_line_that_a_crash_cut_short_harms_no_other(pile):
    with pile.review() as desk:
        desk.decide(desk.queue()["r1"], receipt(1)[1] | {"memo": "領収書"})
        desk.process.kill()
    reviews = pile.out / "reviews.jsonl"
    whole = reviews.read_bytes()
    reviews.write_bytes(whole + whole[: whole.index("領".encode()) + 1])
    with pile.review() as desk:
        desk.decide(desk.queue()["r2"], None)
    assert [pile.results()[name]["reviewed"] for name in ("r1", "r2")] == ["corrected", "rejected"]


def test_only_its_own_page_is_answered(pile):
    with pile.review() as desk:
        assert desk.call("/api/documents/0", headers={"origin": desk.started["url"]})[0] == 200
        for foreign in ({"host": "example.test"}, {"origin": "http://example.test"}, {"origin": "null"}):
            assert desk.call("/api/documents/0", headers=foreign)[0] == 403
    with pile.review(OUTVET_API_KEY="secret") as desk:
        keys = ("", "wrong", "secret")
        statuses = [desk.call("/api/documents/0", headers={"authorization": f"Bearer {key}"})[0] for key in keys]
        assert statuses == [401, 401, 200]
    command = [COMMAND, "review", pile.out, "--listen", "0.0.0.0:0"]
    refused = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2
    assert "OUTVET_API_KEY" in refused.stderr
