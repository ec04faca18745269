"""What the console changes."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from qabot.data.files.source import plain_breaks
from qabot.errors import QabotError
from qabot.runs.corrected import give_answer, write_answer
from qabot.runs.corrections import remove_corrections
from qabot.server import limits
from qabot.server.routers.common import OWNER_ONLY, Body, Served
from qabot.server.service import Service
from qabot.text.no_answer import NO_ANSWER

router = APIRouter(prefix="/api", dependencies=OWNER_ONLY, include_in_schema=False)


class Correcting(Body):
    """The questions get the answer with `id`, a new `answer`, or with `no_answer` none."""

    questions: Annotated[list[limits.Question], Field(min_length=1, max_length=1000)]
    where: limits.Where | None = None
    id: limits.Name | None = None
    answer: limits.Text | None = None
    no_answer: bool = False


class Undoing(Body):
    ids: list[Annotated[int, Field(ge=0, lt=2**63)]]


class Dismissing(Body):
    keys: list[limits.Text]


@router.post("/corrections")
def correct(body: Correcting, service: Served) -> dict[str, list[int]]:
    """By the time of the reply they are on disk, and in force."""
    if (body.id is not None) + (body.answer is not None) + body.no_answer != 1:
        raise QabotError("Give one of id, answer and no_answer.")
    run, questions, filters = service.bot.run, [*map(_as_cell, body.questions)], limits.filters(body.where)
    for name in filters:
        run.index.fields.values(name)  # which refuses an unknown one
    if body.id is not None:
        ids = give_answer(run, questions, filters, body.id)
    else:
        ids = write_answer(run, questions, filters, _as_cell(body.answer or NO_ANSWER))
    _take_up(service)
    return {"ids": ids}


@router.post("/undo", status_code=204)
def undo(body: Undoing, service: Served) -> None:
    remove_corrections(service.bot.run.folder, body.ids)
    _take_up(service)


@router.post("/dismiss", status_code=204)
def dismiss(body: Dismissing, service: Served) -> None:
    service.log.erase(body.keys)


@router.delete("/log", status_code=204)
def erase(service: Served) -> None:
    service.log.erase()


def _as_cell(text: str) -> str:
    """As the reader of a file would give it, so that an export reads back the same."""
    return plain_breaks(text).strip()


def _take_up(service: Service) -> None:
    with suppress(QabotError):  # of a damaged new version, which holds no correction back and is reported elsewhere
        service.reload()
