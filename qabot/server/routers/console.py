"""What the console reads."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from qabot.ranking.features import DESCRIPTIONS
from qabot.ranking.reply import Refusal
from qabot.runs.overlay import ASKED_BY
from qabot.server import limits
from qabot.server.responses import Json
from qabot.server.routers.asking import Asking
from qabot.server.routers.common import OWNER_ONLY, Body, Served
from qabot.server.unanswered import unanswered

FILTER_VALUES = 50  # a field with more is typed in, not chosen

router = APIRouter(prefix="/api", dependencies=OWNER_ONLY, include_in_schema=False)


class Search(Body):
    search: Annotated[str, Field(max_length=500)] = ""
    where: limits.Where | None = None
    corrected: bool = False
    offset: Annotated[int, Field(ge=0)] = 0


@router.get("/overview")
def overview(service: Served) -> Response:
    run = service.bot.run
    fields = {name: sorted(run.index.fields.values(name)) for name in run.index.fields.names if name != ASKED_BY}
    return Json(
        {
            "name": run.folder.name,
            "answers": len(run.index),
            "threshold": run.threshold,
            "fields": {name: values if len(values) <= FILTER_VALUES else None for name, values in fields.items()},
            "corrections": len(run.corrections),
            "orphans": [correction for correction, answer in run.corrections if answer is None],
            "log": {"on": service.log.on, "questions": service.log.count(), "days": limits.LOG_DAYS},
            "problems": service.problems.copy(),
        }
    )


@router.post("/ask")
def explain(body: Asking, service: Served) -> Response:
    """Unlike an open reply, it has every field and its reasons, and counts for nothing."""
    reply = service.bot.explain(body.question, body.top_k, body.threshold, body.where)
    return Json({"reply": reply, "features": DESCRIPTIONS, "taught": isinstance(reply, Refusal)})


@router.post("/answers")
def answers(body: Search, service: Served) -> Response:
    served = service.log.served()
    return Json(service.catalogue.page(body.search, limits.filters(body.where), body.corrected, served, body.offset))


@router.get("/unanswered")
def groups(service: Served, count: Annotated[int, Query(ge=1, le=500)] = 20) -> Response:
    return Json(unanswered(service.bot, service.log, count))
