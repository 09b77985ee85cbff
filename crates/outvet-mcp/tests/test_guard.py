"""What reaches the server, line by line."""

import json

import pytest
from proxying import COMMAND, SCRIPTED, Process, call, proxy, stateless

ORDER = {"content": [{"type": "text", "text": '{"id": "A-1", "paid": 900}'}]}
REFUND = {"order_id": "A-1", "amount": 5}
APPROVAL = {"action": "accept", "content": {"approve": True}}


@pytest.fixture
def limits():
    with Process(proxy("limits", "--", *SCRIPTED)) as client:
        yield client


@pytest.fixture
def history():
    with Process(proxy("history", "--", *SCRIPTED)) as client:
        yield client


def answering(id, result):
    return {"say": [json.dumps({"jsonrpc": "2.0", "id": id, "result": result})]}


def look_up(client, result=ORDER):
    client.ask(call("order", "get_order", {}, script=answering("order", result)))


def received(client):
    return client.ask({"id": "received", "method": "received"})["result"]["calls"]


def feedback(response):
    assert response["result"]["isError"] is True
    return response["result"]["content"][0]["text"]


def test_other_messages_pass_byte_for_byte(limits):
    request = '{"id":1, "method":"new/thing","params":{"n":123456789012345678901234567890.10},"jsonrpc":"2.0"}'
    assert limits.ask(request)["result"]["line"] == request
    said = r'{"jsonrpc":"2.0","id":2,"result":{"content":[{"type":"new"}],"n":1e400,"half":"\ud83d"}}'
    limits.send(call(2, "get_order", {}, script={"say": ["Starting up...", said]}))
    assert limits.receive_text() == said
    limits.logged("no message")


def test_the_server_gets_the_value_that_was_checked(limits):
    line = '{"id":1,"method":"tools/call","params":{"name":"refund","arguments":{"amount":%s}}}'
    assert '"amount":499.99999999999999999999' in limits.ask(line % "499.99999999999999999999")["result"]["line"]
    assert "The limit is 800." in feedback(limits.ask(line % "800.00000000000000000001"))
    assert '"amount":12}' in limits.ask(line % '"12"')["result"]["line"]
    assert "amount" in feedback(limits.ask(line % '1,"amount":900'))
    assert "refund" in feedback(limits.ask(call(2, "refnud", {})))
    assert len(received(limits)) == 2


def test_a_call_that_could_be_read_in_two_ways_is_not_passed_on(limits):
    bad = '"params":{"name":"refund","arguments":{"amount":900}}'
    good = '"name":"refund","arguments":{"amount":1}'
    for line in [
        f'[{{"id":1,"method":"tools/call",{bad}}}]',
        f'{{"id":1,"method":"ping","method":"tools/call",{bad}}}',
        f'{{"id":1,"method":"ping","Method":"tools/call",{bad}}}',
        f'{{"id":1,"method":"tools/call","params":{{{good}}},{bad}}}',
        f'{{"id":1,"method":"tools/call","params":{{{good},"arguments":{{"amount":900}}}}}}',
        f'{{"id":1,"method":"tools/call","params":{{{good},"Arguments":{{"amount":900}}}}}}',
        '{"id":1,"method":"tools/call","params":["refund",{"amount":1}]}',
        f'{{"id":1.5,"method":"tools/call",{bad}}}',
        '{"id":1,"method":',
    ]:
        assert limits.ask(line)["error"]["message"].startswith("outvet: "), line
    limits.send(f'{{"method":"tools/call",{bad}}}')
    limits.send(f'{{"id":null,"method":"tools/call",{bad}}}')
    assert "\r" not in limits.ask(f'{{"id":1,"method":"ping","params":\r{{"id":2,{bad}}}\r}}')["result"]["line"]
    assert received(limits) == []


def test_the_definitions_follow_the_server(limits):
    def change(amount, say):
        schema = {"type": "object", "properties": {"amount": amount}}
        tools = [{"name": "refund", "inputSchema": schema}] if amount else []
        limits.send({"method": "change", "params": {"script": {"tools": tools, "say": say}}})

    changed = '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
    assert "line" in limits.ask(call(1, "refund", {"amount": 50}))["result"]
    change({"type": "number", "maximum": 40}, [changed])
    assert limits.receive_text() == changed
    assert "40" in feedback(limits.ask(call(2, "refund", {"amount": 50})))
    change({"type": "number", "maximum": 30}, [])
    limits.ask({"id": 3, "method": "tools/list"})
    assert "30" in feedback(limits.ask(call(4, "refund", {"amount": 35})))
    change(None, [changed])
    limits.receive()
    assert "cannot be listed" in limits.ask(call(5, "refund", {"amount": 1}))["error"]["message"]
    assert received(limits) == [{"amount": 50}]


def test_results_are_history_and_evidence(history):
    assert "No order covers this." in feedback(history.ask(call(1, "refund", REFUND)))
    look_up(history, {"content": [{"type": "text", "text": "Found."}], "structuredContent": {"id": "A-1", "paid": 9}})
    look_up(history, {"content": [{"type": "text", "text": "There is no B-2."}], "isError": True})
    assert "B-2" in feedback(history.ask(call(2, "refund", REFUND | {"order_id": "B-2"})))
    assert "line" in history.ask(call(3, "refund", REFUND))["result"]


def test_a_call_in_flight_counts_even_if_it_is_cancelled(history):
    look_up(history)
    history.send(call(1, "refund", REFUND, script={"say": []}))
    assert "There is a refund already." in feedback(history.ask(call(2, "refund", REFUND)))
    assert "still open" in history.ask({"id": 1, "method": "ping"})["error"]["message"]
    history.send({"method": "notifications/cancelled", "params": {"requestId": 1}})
    assert "There is a refund already." in feedback(history.ask(call(3, "refund", REFUND)))
    assert received(history) == [{}, REFUND]


def test_a_call_that_needs_input_counts_once_and_is_checked_again(history):
    look_up(history)
    asking = {"resultType": "input_required", "requestState": "s"}
    assert history.ask(call(1, "refund", REFUND, script=answering(1, asking)))["result"] == asking
    assert feedback(history.ask(call(2, "refund", REFUND | {"amount": 901}, requestState="s")))
    assert '"requestState":"s"' in history.ask(call(3, "refund", REFUND, requestState="s"))["result"]["line"]


def test_the_result_of_a_task_is_history(history):
    look_up(history, {"task": {"taskId": "t", "status": "working"}})
    assert feedback(history.ask(call(1, "refund", REFUND)))
    history.ask({"id": 2, "method": "tasks/result", "params": {"taskId": "t", "script": answering(2, ORDER)}})
    assert "line" in history.ask(call(3, "refund", REFUND))["result"]


def test_a_full_history_refuses(history):
    look_up(history, {"content": [{"type": "text", "text": "x" * (16 << 20)}]})
    assert "history is at its limit" in history.ask(call(1, "get_order", {}))["error"]["message"]


def test_a_review_is_refused_where_nobody_can_be_asked(limits):
    assert "approval" in feedback(limits.ask(call(1, "refund", {"amount": 600})))
    assert received(limits) == []


def test_an_approval_counts_once_and_for_its_own_call(limits):
    def refund(amount, **params):
        return limits.ask(call(1, "refund", {"amount": amount}, _meta=stateless(elicitation={}), **params))["result"]

    answer = {"requestState": refund(600)["requestState"], "inputResponses": {"outvet_approval": APPROVAL}}
    assert refund(700, **answer)["resultType"] == "input_required"
    assert "outvet" not in refund(600, **answer)["line"]
    assert refund(600, **answer)["resultType"] == "input_required"
    assert received(limits) == [{"amount": 600}]


def test_an_approved_call_is_checked_against_what_ran_meanwhile(history):
    history.ask({"id": 0, "method": "initialize", "params": {"capabilities": {"elicitation": {}}}})
    look_up(history)
    question = history.ask(call(1, "refund", REFUND | {"amount": 600}))
    history.ask(call(2, "refund", REFUND))
    assert "There is a refund already." in feedback(history.ask({"id": question["id"], "result": APPROVAL}))


def test_calls_are_answered_after_the_input_ends(limits):
    limits.send(call(1, "refund", REFUND))
    limits.process.stdin.close()
    assert "line" in limits.receive()["result"]
    assert limits.ending()[0] == 0


@pytest.mark.parametrize(("status", "words"), [(7, "died (exit status: 7)"), (0, "ended while it was in use")])
def test_a_server_that_dies_fails_the_waiting_calls(limits, status, words):
    limits.send(call(1, "refund", REFUND, script={"say": []}))
    limits.send(call(2, "refund", REFUND, script={"exit": status}))
    errors = {response["id"]: response["error"]["message"] for response in (limits.receive(), limits.receive())}
    assert errors == dict.fromkeys([1, 2], f"outvet: the MCP server {words}")
    status, log = limits.ending()
    assert status == 3 and words in log


def test_a_server_that_cannot_start_is_named(tmp_path):
    with Process(proxy("limits", "--", str(tmp_path / "missing"))) as client:
        assert "cannot start the MCP server" in client.ask({"id": 1, "method": "initialize"})["error"]["message"]
        status, log = client.ending()
    assert status == 3 and "missing" in log


@pytest.mark.parametrize(
    ("contract", "words"),
    [
        ("schema: {}", "no `tools`"),
        ("tools: from_request\nrules: [{id: a, tool: t, assert: size(messages) > 0}]", "`messages`"),
        ("tools: from_request\nevidence: [{tool: t, at: $.a, in: [user, tool]}]", "`user`"),
        ("tools: from_request\nparams: {limit: {type: integer}}", "limit"),
    ],
)
def test_a_contract_that_cannot_work_is_refused_at_start(tmp_path, contract, words):
    (tmp_path / "c.yaml").write_text(f"outvet: 1\n{contract}")
    with Process([COMMAND, "mcp", tmp_path / "c.yaml", "--", *SCRIPTED]) as client:
        status, log = client.ending()
    assert status == 2 and words in log


def test_a_contract_may_have_parameters_and_its_own_tools(tmp_path):
    (tmp_path / "c.yaml").write_text("""
        outvet: 1
        params: {limit: {type: integer}}
        tools: [{name: refund, inputSchema: {type: object, properties: {amount: {type: number}}}}]
        rules: [{id: a, tool: refund, assert: self.amount <= params.limit}]
    """)
    with Process([COMMAND, "mcp", tmp_path / "c.yaml", "-p", "limit=5", "--", *SCRIPTED]) as client:
        assert feedback(client.ask(call(1, "get_order", {})))
        assert feedback(client.ask(call(2, "refund", {"amount": 6})))
        client.ask(call(3, "refund", {"amount": 5}))
        assert received(client) == [{"amount": 5}]
