"""What the routers share."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict

from qabot.server.service import Service


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)  # a misspelt `where` must not pass for no filter


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _check_token(request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> None:
    if not request.app.state.access.is_owner(request.headers):
        message = "This needs the owner's token, as Authorization: Bearer TOKEN."
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


Served = Annotated[Service, Depends(_service)]
OWNER_ONLY = [Depends(_check_token)]
