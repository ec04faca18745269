"""The run's encoder, behind OpenAI's embeddings API."""

import asyncio
import base64
from typing import Annotated, Any, Literal

import anyio
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from qabot.errors import QabotError
from qabot.runs.bot import Bot
from qabot.server import limits
from qabot.server.responses import Json
from qabot.server.routers.common import OWNER_ONLY, Served
from qabot.text.tokenizer import Role

router = APIRouter(prefix="/v1", dependencies=OWNER_ONLY)


def _texts(given: Any) -> Any:
    if isinstance(given, list) and any(isinstance(each, int | list) for each in given):
        raise ValueError("send text, not token numbers (in LangChain, set check_embedding_ctx_length=False)")
    return [given] if isinstance(given, str) else given


class Embedding(BaseModel):
    input: Annotated[
        list[limits.Text],
        Field(min_length=1, max_length=limits.BATCH),
        BeforeValidator(_texts, json_schema_input_type=str | list[str]),
    ]
    model: Annotated[limits.Name, Field(description="A name that ends in `query` encodes questions.")] = "document"
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None


@router.post("/embeddings")
async def embeddings(body: Embedding, service: Served, request: Request) -> Response:
    """One unit vector for each text."""
    turns: anyio.CapacityLimiter = request.app.state.embedding_turns
    if turns.statistics().tasks_waiting >= limits.WAITING_BATCHES:
        raise limits.Unavailable(f"{limits.WAITING_BATCHES} batches are waiting. Try again soon.")
    service.sweeper.note(*body.input)
    async with turns:
        return await asyncio.to_thread(_embed, service.bot, body)


def _embed(bot: Bot, body: Embedding) -> Response:
    role: Role = "query" if body.model.endswith("query") else "document"
    models = bot.run.encoder.models
    if body.dimensions not in (None, size := sum(model.manifest.vector_size for model in models)):
        raise QabotError(f"This model's vectors have {size} dimensions, and cannot be shortened.")
    vectors = (bot.encode_query if role == "query" else bot.encode_document)(body.input).astype("<f4")
    rows = [base64.b64encode(row).decode() for row in vectors] if body.encoding_format == "base64" else vectors.tolist()
    tokens = int(models[0].tokenizer.encode(body.input, role)[1].sum())
    data = [{"object": "embedding", "index": number, "embedding": row} for number, row in enumerate(rows)]
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return Json({"object": "list", "data": data, "model": body.model, "usage": usage})
