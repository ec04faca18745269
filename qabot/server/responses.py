"""Replies and errors as JSON. An error has OpenAI's shape, and never repeats what the request held."""

from collections.abc import Mapping
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from qabot.errors import QabotError
from qabot.server.limits import Unavailable


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return Json({"error": {"message": message.encode(errors="replace").decode()}}, status, headers)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    problems = (f"{'.'.join(map(str, each['loc'][1:]))[:100] or 'body'}: {each['msg']}" for each in error.errors()[:3])
    return error_response(422, "; ".join(problems))


async def _mistaken(request: Request, error: QabotError) -> Response:
    return error_response(503 if error.__cause__ else 422, str(error))  # one with a cause is about a file


async def _unavailable(request: Request, error: Unavailable) -> Response:
    return error_response(503, str(error), {"Retry-After": "1"})


async def _refused(request: Request, error: HTTPException) -> Response:
    return error_response(error.status_code, error.detail, error.headers)


HANDLERS: dict[Any, Any] = {
    RequestValidationError: _invalid,
    QabotError: _mistaken,
    Unavailable: _unavailable,
    HTTPException: _refused,
}
