"""Ordinary lists of messages are read without JSON. That must give what their JSON text gives."""

import copy
import json
import random

import pytest

import outvet

# The message of its rule shows all that a check can see of a conversation.
MIRROR = outvet.Contract.from_dict(
    {
        "outvet": 1,
        "tools": [{"name": "look", "parameters": {"type": "object"}}],
        "rules": [
            {"id": f"r{number}", "tool": "look", "assert": "size(calls) < 0", "message": f"{{{{ {shown} }}}}"}
            for number, shown in enumerate(
                [
                    "self",
                    "messages.map(m, m.role)",
                    "messages.map(m, m.text)",
                    "calls.map(c, [c.name, c.error, c.pending])",
                    "calls.map(c, c.args)",
                    "calls.map(c, c.text)",
                ]
            )
        ],
    }
)
ARGUMENTS = {"a": [1, -2.5, 1e22, True, None], "b": 'é"\n\x01'}


def chat_call(id):
    return {"id": id, "type": "function", "function": {"name": "look", "arguments": '{"a": 1}'}}


CHAT = [
    {"role": "developer", "content": "s"},
    {"role": "user", "name": "ada", "content": [{"type": "text", "text": "u"}]},
    {"role": "user", "content": "東京"},
    {"role": "assistant", "content": None, "refusal": None, "annotations": [], "tool_calls": [*map(chat_call, "12")]},
    {"role": "tool", "tool_call_id": "1", "name": "look", "content": "r"},
    {"role": "assistant", "content": "a", "tool_calls": [chat_call("3")]},
]
RESPONSES = [
    {"role": "user", "content": [{"type": "input_text", "text": "u"}, {"type": "input_text", "text": "v"}]},
    {"type": "reasoning", "id": "r", "summary": []},
    {"type": "function_call", "id": "f", "call_id": "1", "name": "look", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "1", "output": "r"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "a", "annotations": []}]},
    {"type": "function_call", "call_id": "2", "name": "look", "arguments": "{}"},
]
ANTHROPIC = [
    {"role": "user", "content": [{"type": "text", "text": "u", "cache_control": {"type": "ephemeral"}}]},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "t", "signature": "s"},
            {"type": "text", "text": "a"},
            {"type": "tool_use", "id": "1", "name": "look", "input": ARGUMENTS},
            {"type": "tool_use", "id": "2", "name": "look", "input": {}},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "text", "text": "v"},
            {"type": "tool_result", "tool_use_id": "1", "content": "r", "is_error": True},
            {"type": "tool_result", "tool_use_id": "2", "content": [{"type": "text", "text": "q"}]},
            {"type": "text", "text": "w"},
        ],
    },
    {"role": "assistant", "content": [{"type": "tool_use", "id": "3", "name": "look", "input": {"a": 1}}]},
]
GEMINI = [
    {"role": "user", "parts": [{"text": "u"}]},
    {"role": "model", "parts": [{"functionCall": {"name": "look", "args": ARGUMENTS}}]},
    {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": ARGUMENTS}}]},
]
# Without the named turn that has parts, which only the JSON reader takes.
USUAL_CHAT = [CHAT[0], *CHAT[2:]]


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(child)


MEMBERS = [member for found in objects_in([CHAT, RESPONSES, ANTHROPIC, GEMINI]) for member in found.items()]
ODD_VALUES = [None, "", [], {}, 0, True, "true", "system", 2**70]


def changed(messages, pick):
    """A copy with a member dropped, made odd, or taken from another turn of any API."""
    messages = json.loads(json.dumps(messages))
    target = pick.choice([found for found in objects_in(messages) if found])
    own = pick.choice(list(target))
    key, value = pick.choice(MEMBERS)
    match pick.randrange(4):
        case 0:
            del target[own]
        case 1:
            target[pick.choice([own, key])] = pick.choice(ODD_VALUES)
        case 2:
            target[own] = copy.deepcopy(pick.choice([value for key, value in MEMBERS if key == own]))
        case 3:
            target[key] = copy.deepcopy(value)
    return messages


def seen(messages):
    try:
        calls = MIRROR.check_calls(messages, all=True)
        last = MIRROR.check_call("look", "{}", messages)
    except outvet.Error as error:
        return str(error)
    return [(call.message, call.id, call.name, call.report.to_dict()) for call in calls], last.to_dict()


def as_json(messages):
    return json.dumps(messages, ensure_ascii=False, separators=(",", ":"))


@pytest.mark.parametrize("messages", [CHAT, USUAL_CHAT, RESPONSES, ANTHROPIC, GEMINI])
def test_a_list_reads_as_its_json_does(messages):
    calls, last = seen(messages)
    assert calls and len(last["errors"]) == 6
    assert (calls, last) == seen(as_json(messages))
    pick = random.Random(1)
    for _ in range(400):
        variant = changed(messages, pick)
        assert seen(variant) == seen(as_json(variant)), variant


@pytest.mark.parametrize("messages", [USUAL_CHAT, RESPONSES, ANTHROPIC, GEMINI])
def test_ordinary_lists_are_not_written_out_in_python(messages, monkeypatch):
    monkeypatch.setattr("outvet._calls.as_text", None)
    assert MIRROR.check_calls(messages, all=True)


def test_a_list_that_holds_itself_is_refused():
    messages = []
    messages.append(messages)
    with pytest.raises((RecursionError, outvet.Error)):
        MIRROR.check_call("look", "{}", messages)
