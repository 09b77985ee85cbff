"""Makes the prompts from templates and a fixed seed: 15 for each contract, of which every third is set aside."""

import datetime
import random
from collections.abc import Callable
from typing import Any

Prompt = dict[str, Any]

PROBLEMS = [
    "passwords are stored in plain text",
    "the backup has never been restored",
    "the heading has a typo",
    "no one owns the rollback",
    "the logs hold card numbers",
    "the diagram is out of date",
    "the API has no rate limit",
    "the licence of a font is unclear",
    "the retry loop never ends",
    "two tables use different units",
    "the admin page needs no login",
    "the contact address is wrong",
]
GOODS = [
    "desk lamp",
    "notebook",
    "USB cable",
    "office chair",
    "stapler",
    "monitor",
    "mouse pad",
    "kettle",
    "whiteboard",
]
TASKS = ["design", "survey", "prototype", "testing", "training", "migration", "audit", "launch", "translation"]


def findings(chance: random.Random) -> Prompt:
    notes, expected = [], []
    for problem in chance.sample(PROBLEMS, chance.randint(1, 3)):
        severity = chance.choice(["critical", "high", "medium", "low"])
        blocking = severity == "critical" or (severity == "high" and chance.random() < 0.5)
        sure = chance.choice([60, 70, 80, 90, 95])
        wording = chance.choice(
            [
                f"We found that {problem}. This is {severity}, and we are {sure}% sure.",
                f"Severity {severity}, confidence {sure / 100}: {problem}.",
                f"With a confidence of {sure / 100}, {problem}. We rate it {severity}.",
            ]
        )
        advice = " Work must stop until it is fixed." if blocking else " Work can go on."
        notes.append(wording + ("" if severity in ("critical", "low") else advice))
        expected.append({"severity": severity, "confidence": sure / 100, "blocking": blocking})
    return {"prompt": "Review notes:\n" + "\n".join(notes), "expected": {"findings": expected}}


def budget(chance: random.Random) -> Prompt:
    start, periods = datetime.date(2027, chance.randint(1, 9), 1), chance.randint(1, 3)
    end = start + datetime.timedelta(30 * periods - chance.randint(1, 20))
    first, second, third, unused = chance.sample(["search", "video", "social", "email"], 4)
    large, small = (1000 * periods * factor + chance.choice([0, 500, 1000]) for factor in (3, 1))
    asked = chance.choice(
        [
            f"Put {large} dollars into {first} and {small} into {second}.",
            f"We want {small} dollars for {second}, and {large} dollars for {first}.",
            f"The main channel is {first}, with ${large}. Give ${small} to {second}.",
        ]
    )
    expected = {first: large, second: small, unused: 0}
    # This is under the minimum, so 0 and the minimum are both right, and neither is expected.
    if chance.random() < 0.5:
        asked += f" Try {chance.choice([200, 300, 500])} on {third} as well."
    else:
        expected[third] = 0
    prompt = f"The campaign runs from {start} to {end}. {asked} Do not use any other channel."
    return {"prompt": prompt, "params": {"start": str(start), "end": str(end)}, "expected": expected}


def invoice(chance: random.Random) -> Prompt:
    lines, words = [], []
    for item in chance.sample(GOODS, chance.randint(1, 3)):
        quantity, price = chance.randint(1, 6), chance.choice([4, 5, 10, 12, 20, 25, 40, 150])
        lines.append({"quantity": quantity, "unit_price": price, "amount": quantity * price})
        words.append(
            chance.choice(
                [f"{quantity} x {item} at ${price} each", f"{item}, quantity {quantity}, unit price ${price}"]
            )
        )
    prompt = f"{chance.choice(['The customer ordered', 'Please bill', 'Order received'])}: {'; '.join(words)}."
    return {"prompt": prompt, "expected": {"lines": lines, "total": sum(line["amount"] for line in lines)}}


def schedule(chance: random.Random) -> Prompt:
    day = earliest = datetime.date(2027, chance.randint(1, 10), chance.randint(1, 20))
    tasks, words = [], []
    for name in chance.sample(TASKS, chance.randint(1, 3)):
        start, end = day, day + datetime.timedelta(chance.randint(2, 9))
        tasks.append({"start": str(start), "end": str(end)})
        wordings = [
            f"The {name} runs from {start} to {end}.",
            f"The {name} starts on {start:%B} {start.day} and ends on {end:%B} {end.day}.",
            f"Finish the {name} on {end}, after starting it on {start}.",
        ]
        words.append(chance.choice(wordings))
        day = end + datetime.timedelta(1)
    params = {"earliest": str(earliest), "deadline": str(day + datetime.timedelta(chance.randint(0, 5)))}
    return {"prompt": "Plan this project for 2027. " + " ".join(words), "params": params, "expected": {"tasks": tasks}}


MAKERS: dict[str, Callable[[random.Random], Prompt]] = {
    maker.__name__: maker for maker in (findings, budget, invoice, schedule)
}


def prompts(contract: str, held_out: bool) -> list[Prompt]:
    chance = random.Random(contract)
    made = [{"id": f"{contract}-{number}", **MAKERS[contract](chance)} for number in range(1, 16)]
    return [prompt for place, prompt in enumerate(made) if (place % 3 == 2) == held_out]
