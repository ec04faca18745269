"""The open routes: asking, and saying whether a reply helped."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Response
from pydantic import Field

from qabot.ranking.reply import Reply
from qabot.server import limits
from qabot.server.responses import Json
from qabot.server.routers.common import Body, Served

router = APIRouter(prefix="/v1")
(_REPLY,), SCHEMAS = msgspec.json.schema_components([Reply], ref_template="#/components/schemas/{name}")
_DESCRIBED: dict[Any, Any] = {200: {"description": "The reply.", "content": {"application/json": {"schema": _REPLY}}}}


class Asking(Body):
    question: limits.Question
    top_k: limits.TopK = 3
    threshold: Annotated[float | None, Field(ge=0, le=1, description="The least confidence of an answer.")] = None
    where: limits.Where | None = None


class Feedback(Body):
    question: limits.Question
    id: Annotated[limits.Name | None, Field(description="That of the answer which was shown, if any.")] = None
    helpful: bool = False
    where: limits.Where | None = None


@router.post("/ask", responses=_DESCRIBED)
async def ask(body: Asking, service: Served) -> Response:
    """Answer a question. If `answered` is false there is no answer, and `results` are only near misses."""
    return Json(await service.ask(body.question, body.top_k, body.threshold, limits.filters(body.where)))


@router.post("/feedback", status_code=204)
async def feedback(body: Feedback, service: Served) -> None:
    """Report that a reply did not help. That is logged for the owner to review, and changes no answer."""
    service.check_open(where := limits.filters(body.where))
    service.metrics.feedback.labels(str(body.helpful).lower()).inc()
    if not body.helpful:
        service.sweeper.note(body.question)
        service.log.note_question("unhelpful", body.question, where, body.id)
