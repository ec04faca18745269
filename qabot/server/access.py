"""Who may call the server: the owner's token, the hosts that it answers to, and other websites."""

import ipaddress
import secrets
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from qabot.errors import QabotError

FOR_WEBSITES = ("/v1/ask", "/v1/feedback")


class Access:
    def __init__(self, token: str, origins: Sequence[str], loopback: bool) -> None:
        self.token, self.origins, self.loopback = token, {*map(_origin, origins)}, loopback

    def is_owner(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(
            token.strip().encode("latin-1"), self.token.encode()
        )

    def knows_host(self, headers: Headers) -> bool:
        """A page can point its own name at 127.0.0.1, and so pass for the server's own origin."""
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        return not self.loopback or is_loopback(name)

    def foreign_origin(self, headers: Headers) -> str | None:
        """That of the calling page, unless it is the server's own. Behind a proxy, only the browser knows that."""
        origin = headers.get("origin")
        own = origin in [f"{scheme}://{headers.get('host')}" for scheme in ("http", "https")]
        return None if own or headers.get("sec-fetch-site") == "same-origin" else origin

    def allows(self, origin: str, path: str) -> bool:
        return origin in self.origins and path in FOR_WEBSITES


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _origin(url: str) -> str:
    """As a browser spells it."""
    try:
        parts = urlsplit(url.lower())
        if parts.scheme not in ("http", "https") or not parts.hostname or "*" in url or parts.path.strip("/"):
            raise ValueError
        usual = {"http": 80, "https": 443}[parts.scheme]
        return f"{parts.scheme}://{parts.netloc.encode('idna').decode()}".removesuffix(f":{usual}")
    except ValueError:
        raise QabotError(f"--allow-origin takes one site, such as https://www.example.com, not {url!r}.") from None
