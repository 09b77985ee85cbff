"""The official clients see through `outvet mcp` what they see directly, except for the calls that it refuses."""

import asyncio
import contextlib
import json
import subprocess

import pytest
from mcp import Client, StdioServerParameters, types
from mcp.shared.exceptions import MCPError
from proxying import EVERYTHING, EVERYTHING_OVER_HTTP, HERE, SHOP, TIME, Process, proxy

SIDES = ["stdio to stdio", "stdio to http", "http to stdio", "http to http"]


@contextlib.contextmanager
def through(contract, sides, command, url):
    """The command or the URL for a client."""
    server = ["--url", url] if sides.endswith("http") else ["--", *command]
    if sides.startswith("stdio"):
        yield proxy(contract, *server)
    else:
        with Process(proxy(contract, "--listen", "0", *server)) as listening:
            yield [listening.url]


def connect(target, **options):
    is_url = target[0].startswith("http://")
    server = target[0] if is_url else StdioServerParameters(command=target[0], args=target[1:])
    return Client(server, read_timeout_seconds=30, **options)


def text(result):
    return result.content[0].text


@pytest.fixture(scope="module")
def everything_url():
    with Process(EVERYTHING_OVER_HTTP) as server:
        yield server.url


@pytest.fixture(scope="module")
def shop_url():
    with Process([*SHOP, "http"]) as server:
        yield server.url


def typescript_tour(target):
    return json.loads(subprocess.check_output(["node", HERE / "tour.mjs", *target], timeout=60))


@pytest.fixture(scope="module")
def direct_tour():
    return typescript_tour(EVERYTHING)


@pytest.mark.parametrize("sides", SIDES)
def test_the_typescript_client_with_the_everything_server(sides, direct_tour, everything_url):
    with through("reference", sides, EVERYTHING, everything_url) as target:
        seen = typescript_tour(target)
    assert "201" in direct_tour["refused"]["content"][0]["text"]
    assert seen["refused"]["isError"] and "The sum is above 100." in seen["refused"]["content"][0]["text"]
    assert seen | {"refused": None} == direct_tour | {"refused": None}
    assert "Ada" in str(seen["elicited"]) and "Hello" in str(seen["sampled"]) and "file:///shop" in str(seen["roots"])
    assert seen["progress"] == [{"progress": 1, "total": 3}]


@pytest.mark.parametrize("sides", ["stdio to http", "http to http"])
def test_the_python_client_falls_back_to_a_session_with_the_everything_server(sides, everything_url):
    async def tour(target):
        async with connect(target) as client:
            seen = [client.protocol_version, await client.list_tools(), await client.list_prompts()]
            seen.append(await client.call_tool("echo", {"message": "안녕\n"}))
            return seen, await client.call_tool("get-sum", {"a": 1, "b": 200})

    direct, _ = asyncio.run(tour([everything_url]))
    with through("reference", sides, EVERYTHING, everything_url) as target:
        seen, refused = asyncio.run(tour(target))
    assert seen == direct
    assert refused.is_error and "The sum is above 100." in text(refused)


def test_the_python_client_with_the_time_server():
    async def tour(target):
        async with connect(target) as client:

            def convert(zone):
                arguments = {"source_timezone": "UTC", "time": "12:00", "target_timezone": zone}
                return client.call_tool("convert_time", arguments)

            seoul = json.loads(text(await convert("Asia/Seoul")))["time_difference"]
            seen = [client.protocol_version, seoul, await client.list_tools()]
            return seen, await convert("Europe/Paris")

    direct, allowed = asyncio.run(tour(TIME))
    seen, refused = asyncio.run(tour(proxy("reference", "--", *TIME)))
    assert seen == direct and seen[1] == "+9.0h"
    assert not allowed.is_error
    assert refused.is_error and "Paris is closed." in text(refused)


@pytest.mark.parametrize(
    ("sides", "mode"), [*((sides, "auto") for sides in SIDES), ("stdio to http", "legacy"), ("http to http", "legacy")]
)
def test_a_person_decides_on_a_call_under_review(sides, mode, shop_url):
    questions, steps = [], []

    async def elicit(_context, params):
        questions.append(params.message)
        return types.ElicitResult(action="accept", content={"approve": "600" in params.message})

    async def progress(step, *_):
        steps.append(step)

    async def run(target):
        async with connect(target, mode=mode, elicitation_callback=elicit) as client:
            assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
            earlier = (await client.call_tool("list_refunds")).structured_content["result"]
            assert not (await client.call_tool("get_order", {"order_id": "注文1"})).is_error
            for amount, is_error in [(10, False), (600, False), (700, True), (900, True)]:
                result = await client.call_tool("refund", {"order_id": "A", "amount": amount}, None, progress)
                assert result.is_error == is_error, text(result)
            assert (await client.call_tool("list_refunds")).structured_content["result"] == [*earlier, 10, 600]

    with through("limits", sides, SHOP, shop_url) as target:
        asyncio.run(run(target))
    assert len(questions) == 2 and "The refund is large." in questions[0]
    assert steps == [10, 600]


def test_each_http_client_has_a_history_of_its_own(shop_url):
    async def run(target):
        async with connect(target) as first, connect(target) as second:
            refund = {"order_id": "A-1", "amount": 5}
            await first.call_tool("get_order", {"order_id": "A-1"})
            assert "No order covers this." in text(await second.call_tool("refund", refund))
            assert text(await first.call_tool("refund", refund)) == "Refunded 5 of A-1."
            assert "There is a refund already." in text(await first.call_tool("refund", refund))
        async with connect(target, mode="2026-07-28") as without_session:
            with pytest.raises(MCPError, match="needs a session"):
                await without_session.call_tool("get_order", {"order_id": "A-1"})

    with through("history", "http to http", SHOP, shop_url) as target:
        asyncio.run(run(target))


@pytest.fixture(scope="module")
def shared_shop():
    with through("limits", "http to stdio", SHOP, None) as target:
        yield target


def test_stateless_cancellations_and_subscriptions_pass(shared_shop, shop_url):
    async def run(target):
        async def cancel(*_):
            hanging.cancel()

        async with connect(target) as client, client.listen(tools_list_changed=True) as changes:
            hanging = asyncio.create_task(client.call_tool("hang", None, None, cancel))
            await client.call_tool("announce_cancellation")
            return type(await asyncio.wait_for(anext(aiter(changes)), 30)).__name__

    assert asyncio.run(run(shared_shop)) == "ToolsListChanged"
    assert asyncio.run(run(proxy("limits", "--url", shop_url))) == "ToolsListChanged"


def test_stateless_clients_with_the_same_ids_get_their_own_results(shared_shop):
    async def refund(target, amount):
        steps = []

        async def progress(step, *_):
            steps.append(step)

        async with connect(target) as client:
            result = await client.call_tool("refund", {"order_id": "A", "amount": amount}, None, progress)
        assert (text(result), steps) == (f"Refunded {amount} of A.", [amount])

    async def run(target):
        await asyncio.gather(*(refund(target, amount) for amount in range(1, 6)))

    asyncio.run(run(shared_shop))
