"""A shop's agent: its tools, its contracts, and conversations of any length."""

import json
import random
import string
from typing import Any

import outvet

Json = dict[str, Any]


def tool(name: str, **properties: str) -> Json:
    described = {key: {"type": kind} for key, kind in properties.items()}
    return {"name": name, "parameters": {"type": "object", "properties": described, "required": list(properties)}}


TOOLS = [tool("get_order", order_id="string"), tool("refund", order_id="string", amount="number")]
SMALL = {"id": "large_refund", "tool": "refund", "assert": "self.amount <= 500", "level": "review"}
WITHIN_PAID = {
    "id": "refund_within_paid",
    "tool": "refund",
    "field": "amount",
    "assert": "calls.exists(c, c.name == 'get_order' && c.result.?id.orValue('') == self.order_id"
    " && self.amount <= c.result.paid)",
    "message": "No order that was looked up covers {{ self.amount }}.",
}
KNOWN_ORDER = {"tool": "refund", "at": "$.order_id", "in": ["user", "tool"]}


def contract(rules: list[Json], evidence: list[Json]) -> outvet.Contract[Any]:
    return outvet.Contract.from_dict({"outvet": 1, "tools": TOOLS, "rules": rules, "evidence": evidence})


def order_id(number: int) -> str:
    return "ORD-" + "".join(random.Random(number).choices(string.ascii_uppercase + string.digits, k=7))


def order(number: int) -> Json:
    """It has about 600 bytes, as a tool's result has on average in τ-bench's airline runs."""
    pick = random.Random(number)
    items = [
        {
            "sku": f"SKU{pick.randrange(10**6):06}",
            "name": pick.choice(["Desk lamp", "Water bottle", "Wall clock", "Rain jacket"]),
            "quantity": pick.randint(1, 4),
            "price": pick.randrange(500, 9000) / 100,
        }
        for _ in range(4)
    ]
    return {
        "id": order_id(number),
        "status": "delivered",
        "customer": {"name": "Ada Moreno", "email": "ada.moreno@example.com"},
        "address": {"street": f"{pick.randint(1, 999)} Harbour Road", "city": "Portland", "zip": "97205"},
        "items": items,
        "paid": pick.randint(100, 400),
        "payment_method": f"card_{pick.randrange(10**7):07}",
        "created_at": f"2031-04-{pick.randint(1, 28):02}T10:15:00",
    }


def conversation(count: int, *, with_refunds: bool) -> list[Json]:
    """So many calls of `get_order`, or of it and `refund` by turns. The user speaks before every fourth."""
    messages: list[Json] = []
    for number in range(count):
        if number % 4 == 0:
            messages.append({"role": "user", "content": "Please look at my next orders, and refund what came late."})
        if with_refunds and number % 2:
            call = ("refund", {"order_id": order_id(number - 1), "amount": 50}, {"refunded": True})
        else:
            call = ("get_order", {"order_id": order_id(number)}, order(number))
        messages += exchange(f"call_{number}", *call)
    return messages


def exchange(call_id: str, name: str, arguments: Json, result: Json) -> list[Json]:
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)},
    ]
