"""Pydantic's regular expressions are Rust's or Python's, and a schema's are ECMAScript's."""

from __future__ import annotations

import re

# Only what means the same in all three is listed. `\w`, `\d`, `\s` and `\b` do not: ECMAScript's are ASCII or differ.
_ESCAPE = r"\\[\^$\\.*+?()\[\]{}|/nrt]"
_MEMBER = rf"(?:{_ESCAPE}|\\-|(?!&&|~~|\|\||--)[^\\\[\]\U00010000-\U0010ffff])"
_CLASS = rf"\[(?:\^|(?!\^)){_MEMBER}+\]"
_LITERAL = r"[^\^$\\.*+?()\[\]{}|\U00010000-\U0010ffff]"
_REPEAT = r"(?:(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??)?"
_TOKEN = re.compile(rf"(?:{_ESCAPE}|{_CLASS}|{_LITERAL}|[.)]){_REPEAT}|\((?:\?[:=!])?|[\^$|]")

_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x", re.ASCII: "a"}


def source_of(pattern: str | re.Pattern[str]) -> str:
    """The pattern as text, with its flags."""
    if isinstance(pattern, str):
        return pattern
    flags = "".join(letter for flag, letter in _FLAGS.items() if pattern.flags & flag)
    return f"(?{flags}){pattern.pattern}" if flags else pattern.pattern


def to_ecmascript(source: str) -> str | None:
    """A pattern that matches the same strings, if it is sure that there is one."""
    tokens = _TOKEN.findall(source)
    if "".join(tokens) != source:
        return None
    # ECMAScript's dot also stops at a carriage return.
    return "".join(r"[^\n]" + token[1:] if token.startswith(".") else token for token in tokens)
