"""What every request passes before its route, and every reply after."""

import asyncio
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qabot.server import limits
from qabot.server.access import Access
from qabot.server.metrics import Metrics
from qabot.server.responses import error_response

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
PREFLIGHT = {
    "Access-Control-Allow-Methods": "POST",
    "Access-Control-Allow-Headers": "Content-Type",
    "Access-Control-Max-Age": "600",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self.app, self.access, self.metrics = app, access, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, headers = time.perf_counter(), Headers(scope=scope)
        origin = self.access.foreign_origin(headers)
        shared = origin is not None and self.access.allows(origin, scope["path"])

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                cors = {"Access-Control-Allow-Origin": str(origin), "Vary": "Origin"} if shared else {}
                MutableHeaders(scope=message).update(HEADERS | cors)
                route = getattr(scope.get("route"), "path", "other")
                self.metrics.requests.labels(route, message["status"]).inc()
                self.metrics.seconds.labels(route).observe(time.perf_counter() - start)
            await send(message)

        app = self.app
        try:
            if not self.access.knows_host(headers):
                raise HTTPException(403, "The Host header must name a loopback address, such as 127.0.0.1.")
            if origin is not None and not shared:
                raise HTTPException(403, "Pages of other sites may only ask and give feedback, with --allow-origin.")
            if shared and scope["method"] == "OPTIONS":
                app = Response(status_code=204, headers=PREFLIGHT)
            limit = limits.OWNERS_BODY if self.access.is_owner(headers) else limits.BODY
            receive = await _with_whole_body(Request(scope, receive), limit)
        except HTTPException as error:
            app = error_response(error.status_code, error.detail)
        except ClientDisconnect:
            return
        await app(scope, receive, send_guarded)


async def _with_whole_body(request: Request, limit: int) -> Receive:
    too_large, body = HTTPException(413, f"The body has more than {limit:,} bytes."), bytearray()
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for part in request.stream():
                body += part
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"The body took more than {limits.BODY_SECONDS} seconds to arrive.") from None
    if body and request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")
    unread = [{"type": "http.request", "body": bytes(body)}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive
