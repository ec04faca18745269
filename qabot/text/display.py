"""Users' text, made safe to show."""

import re
import textwrap

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control codes and bidi overrides, so that they show instead of acting. Newlines and tabs stay."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def brief(text: str, width: int = 100) -> str:
    """The start of a text, on one line."""
    lines = textwrap.wrap(" ".join(text[: 10 * width].split()), width - 3)
    return "".join(lines[:1]) + "..." * (len(lines) > 1)
