"""The routers, put together."""

import mimetypes
from pathlib import Path

import anyio
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route

import qabot
from qabot.server.access import Access
from qabot.server.guard import Guard
from qabot.server.responses import HANDLERS
from qabot.server.routers import asking, console, corrections, embeddings, mcp, monitoring
from qabot.server.service import Service

CONSOLE = Path(__file__).with_name("console")
ERROR = {"type": "object", "properties": {"error": {"type": "object", "properties": {"message": {"type": "string"}}}}}


class _App(FastAPI):
    def openapi(self) -> dict:
        (description := super().openapi())["components"]["schemas"].update(asking.SCHEMAS)
        return description


def make_app(service: Service, access: Access) -> FastAPI:
    app = _App(
        title="qabot",
        version=qabot.__version__,
        docs_url=None,  # those pages load scripts from other hosts
        redoc_url=None,
        exception_handlers=HANDLERS,
        responses={"4XX": {"description": "Why it was refused.", "content": {"application/json": {"schema": ERROR}}}},
    )
    app.state.service, app.state.access, app.state.embedding_turns = service, access, anyio.CapacityLimiter(1)
    app.add_middleware(Guard, access=access, metrics=service.metrics)
    for module in (asking, embeddings, monitoring, console, corrections):
        app.include_router(module.router)
    app.router.routes.append(Route("/mcp", mcp.Mcp(service), methods=["POST"]))
    app.add_route("/", lambda _: FileResponse(CONSOLE / "index.html"), include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which a browser will not run
    app.mount("/console", StaticFiles(directory=CONSOLE))
    return app
