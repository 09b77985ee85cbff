"""One receipt through instructor or langextract, each with the server enforcing its schema."""

import asyncio
import datetime
import re
from typing import Any

import dateutil.parser  # type: ignore[import-untyped]
import langextract as lx
import names
import openai
from langextract.providers.openai import OpenAILanguageModel
from loop import peers
from pydantic import BaseModel, ConfigDict, Field, field_validator

TEMPERATURE, MAX_TOKENS = 0, 200
LONGEST_TEXT = 80

EXAMPLE = lx.data.ExampleData(
    text="""LIM SENG HARDWARE SDN BHD (402817-K)
NO. 8, JALAN MAWAR 3, 41200 KLANG
TAX INVOICE
DATE: 17/05/2018 10:42
PAINT BRUSH 2 X 6.20 12.40
GST 6% 0.74
TOTAL ROUNDED RM 13.15
CASH 20.00
CHANGE 6.85""",
    extractions=[
        lx.data.Extraction(extraction_class="company", extraction_text="LIM SENG HARDWARE SDN BHD"),
        lx.data.Extraction(extraction_class="date", extraction_text="17/05/2018"),
        lx.data.Extraction(extraction_class="total", extraction_text="13.15"),
    ],
)


class Receipt(BaseModel):
    model_config = ConfigDict(extra="forbid")

    company: str = Field(min_length=1, max_length=LONGEST_TEXT)
    date: datetime.date
    total: float


class ReceiptWithNameRule(Receipt):
    @field_validator("company")
    @classmethod
    def no_registration_number(cls, name: str) -> str:
        if re.search(names.REGISTRATION_NUMBER, name):
            raise ValueError(f"{names.MESSAGE} {names.SUGGESTION}")
        return name


def with_instructor(url: str, contract: dict[str, Any], text: str) -> dict[str, Any]:
    model = ReceiptWithNameRule if "rules" in contract else Receipt
    sampling = {"temperature": TEMPERATURE, "max_tokens": MAX_TOKENS}
    return asyncio.run(peers.run("instructor", url, model, contract["instructions"], text, sampling))


def one_of_each_class() -> dict[str, Any]:
    """Without these bounds a small model repeats itself until its reply is cut off."""
    quotes = {name: {"type": "string", "minLength": 1, "maxLength": LONGEST_TEXT} for name in Receipt.model_fields}
    item = {"type": "object", "properties": quotes, "required": list(quotes), "additionalProperties": False}
    schema = lx.schema.extractions_schema(item)
    schema["properties"]["extractions"] |= {"minItems": 1, "maxItems": 1}
    return schema


def typed(quotes: dict[str, str]) -> Receipt | None:
    """langextract gives quotes, and leaves it to its user to read a date or an amount from them."""
    try:
        written = re.findall(r"\d{1,4}[-/. ]+(?:\d\d?|[A-Za-z]{3,9})[-/., ]+\d{2,4}", quotes["date"])[0]
        date = dateutil.parser.parse(written, dayfirst=not written[:4].isdigit()).date()
        total = re.findall(r"\d[\d,]*(?:\.\d+)?", quotes["total"])[-1].replace(",", "")
        return Receipt(company=quotes["company"], date=date, total=float(total))
    except (LookupError, OverflowError, ValueError):
        return None


def with_langextract(url: str, contract: dict[str, Any], text: str) -> dict[str, Any]:
    """The last line of the instructions asks for an ISO date. langextract's docs ask for exact text instead."""
    task, _ = contract["instructions"].rsplit("\n", 1)
    attempts = []

    def meter(response: Any) -> None:
        response.read()
        attempts.append(peers.attempt_of(response))

    model = OpenAILanguageModel("m", "unused", url, temperature=TEMPERATURE, max_output_tokens=MAX_TOKENS)
    # langextract reports no usage and takes no HTTP client, so its own is exchanged for one that counts.
    transport = openai.DefaultHttpxClient(event_hooks={"response": [meter]}, trust_env=False)
    with model._client.with_options(http_client=transport) as model._client:
        document = lx.extract(
            text,
            prompt_description=f"{task}\nUse exact text for extractions. Do not paraphrase.",
            examples=[EXAMPLE],
            model=model,
            output_schema=one_of_each_class(),
            max_char_buffer=len(text) + 1,
            show_progress=False,
        )
    quotes = {one.extraction_class: one.extraction_text for one in document.extractions if one.char_interval}
    return peers.record(attempts, typed(quotes))


PEERS = {"instructor": with_instructor, "langextract": with_langextract}
