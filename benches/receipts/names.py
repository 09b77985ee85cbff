"""An optional sentence and rule on where a company's name ends, in the same words for outvet and instructor."""

from typing import Any

SENTENCE = "The name includes its ending, such as SDN BHD or S/B, but not the registration number that follows it."
REGISTRATION_NUMBER = "[0-9]{5}"
MESSAGE = "The name includes a registration number."
SUGGESTION = "Write the name without the number."


def added_to(contract: dict[str, Any]) -> dict[str, Any]:
    task, date_format = contract["instructions"].split("\n")
    rule = {
        "id": "no_registration_number",
        "field": "company",
        "assert": f"!self.company.matches('{REGISTRATION_NUMBER}')",
        "message": MESSAGE,
        "suggest": [SUGGESTION],
    }
    return contract | {"instructions": f"{task}\n{SENTENCE}\n{date_format}", "rules": [rule]}
