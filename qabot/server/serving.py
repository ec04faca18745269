"""Starting and stopping the server."""

import logging
import os
import secrets
import signal
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qabot.errors import QabotError
from qabot.runs.bot import Bot
from qabot.server import limits
from qabot.server.access import Access, is_loopback
from qabot.server.service import Service

GRACE = 20  # seconds for open requests to finish

messages = logging.getLogger(__name__)


def serve(
    run: str | Path | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    fields: Sequence[str] = (),
    allow_origins: Sequence[str] = (),
    log: bool = False,
    stdio: bool = False,
) -> None:
    """Answer from one run (the latest by default) until SIGTERM or Ctrl-C. docs/serving.md describes the options."""
    service = Service(Bot(run), fields, log)
    service.bot.ask("ready?")  # the first question is slow
    with suppress(KeyboardInterrupt), service.running():
        if stdio:
            from qabot.server.tool import make_mcp

            make_mcp(service).run("stdio")
        else:
            _serve_http(service, host, port, allow_origins)


def _serve_http(service: Service, host: str, port: int, origins: Sequence[str]) -> None:
    import uvicorn

    from qabot.server.app import make_app

    with _listen(host, port) as listener:
        (address, port, *_), given = listener.getsockname(), os.environ.get("QABOT_TOKEN", "").strip()
        access = Access(given or secrets.token_urlsafe(24), origins, is_loopback(address))
        config = uvicorn.Config(
            make_app(service, access),
            http="h11",  # httptools is faster, but takes headers of any size
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=limits.CONNECTIONS,
            timeout_graceful_shutdown=GRACE,
        )
        server = uvicorn.Server(config)
        if threading.current_thread() is threading.main_thread():  # uvicorn raises it again once it has stopped
            signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(address, f"[{address}]" if ":" in address else address)
        url = f"http://{shown}:{port}/"
        messages.info("Serving %d answers from %s on %s", len(service.bot.run.index), service.bot.folder, url)
        messages.info("Console: %s", f"{url} (sign in with QABOT_TOKEN)" if given else f"{url}#token={access.token}")
        if service.log.on:
            messages.info("Unanswered questions are kept for %d days in %s", limits.LOG_DAYS, service.log.path)
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host or "127.0.0.1", port), family=family, backlog=2048)
    except OSError as error:
        raise QabotError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms for an ACK
    return listener
