"""What the server takes at most. docs/serving.md states these."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

BODY, OWNERS_BODY = 256_000, 8_000_000  # bytes
BODY_SECONDS = 10
QUESTION, TEXT = 10_000, 100_000  # characters: of a question; of an answer, or a text to embed
TOP_K = 50
BATCH = 2048  # texts to embed
WAITING_QUESTIONS, WAITING_BATCHES = 256, 8
CONNECTIONS = 1000
LOG_DAYS, LOG_QUESTIONS, LOG_BYTES = 90, 20_000, 100_000_000


class Unavailable(Exception):
    """No fault of the request. Anybody may read the message."""


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


def filters(where: dict[str, str | list[str]] | None) -> dict[str, list[str]]:
    return {name: [values] if isinstance(values, str) else values for name, values in (where or {}).items()}


Name = Annotated[str, StringConstraints(max_length=500)]
Question = Annotated[str, StringConstraints(max_length=QUESTION), AfterValidator(_filled)]
Text = Annotated[str, StringConstraints(max_length=TEXT), AfterValidator(_filled)]
TopK = Annotated[int, Field(ge=1, le=TOP_K, description="How many candidates to return.")]
Where = Annotated[
    dict[Name, Name | Annotated[list[Name], Field(min_length=1, max_length=20)]],
    Field(max_length=20, description="Use only the rows that have one of these values in each of these fields."),
]
