"""MCP over streamable HTTP. The SDK takes as long to import as all the rest, so it waits for the first call."""

import asyncio
from typing import Any

from starlette.types import Receive, Scope, Send

from qabot.server.service import Service


class Mcp:
    def __init__(self, service: Service) -> None:
        self._service, self._ready = service, asyncio.Event()
        self._task: asyncio.Task | None = None
        self._manager: Any = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._task = self._task or asyncio.create_task(self._run())
        await self._ready.wait()
        await self._manager.handle_request(scope, receive, send)

    async def _run(self) -> None:
        """Until the event loop ends."""
        try:
            self._manager = await asyncio.to_thread(self._load)
            async with self._manager.run():
                self._ready.set()
                await asyncio.Future()
        finally:
            self._ready.set()

    def _load(self) -> Any:
        from mcp.server.transport_security import TransportSecuritySettings

        from qabot.server.tool import make_mcp

        server = make_mcp(self._service)
        guarded = TransportSecuritySettings(enable_dns_rebinding_protection=False)  # the guard checks Host and Origin
        server.streamable_http_app(json_response=True, stateless_http=True, transport_security=guarded)
        return server.session_manager
