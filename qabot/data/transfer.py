"""One file over HTTP, from wherever an earlier attempt stopped.

pooch is no help here: it neither resumes a download nor reads Retry-After.
"""

import logging
from contextlib import suppress
from pathlib import Path
from time import sleep

import requests
from tqdm import tqdm
from urllib3 import Retry, exceptions

log = logging.getLogger(__name__)

ATTEMPTS = 5  # in a row that bring nothing new
FIRST_PAUSE = 1.0  # seconds; doubles with each such attempt
LONGEST_PAUSE = 600.0  # a server that asks for more is reported, not waited for
TIMEOUTS = (3.0, 30.0)  # seconds to connect, and between bytes

CUT = (exceptions.ProtocolError, exceptions.ReadTimeoutError, exceptions.SSLError)  # while the body is read


def complete(url: str, partial: Path) -> None:
    """Add what `partial` lacks of `url`. Raises an OSError that says why it could not."""
    most, failures, reached = _size(partial), 0, False
    while True:
        try:
            return _append(url, partial)
        except (requests.RequestException, *CUT) as error:
            failures = 1 if _size(partial) > most else failures + 1
            most, reached = max(most, _size(partial)), reached or not _is_unreachable(error)
            if failures == ATTEMPTS or not (reached and _is_transient(error)):
                raise OSError(_reason(error)) from error
            pause = max(FIRST_PAUSE * 2 ** (failures - 1), _retry_after(error))
            if pause > LONGEST_PAUSE:
                raise OSError(f"the server asks to wait {pause / 60:.0f} minutes") from error
        log.warning("The download failed; trying again in %.0f s", pause)
        sleep(pause)


def _append(url: str, partial: Path) -> None:
    start = _size(partial)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUTS) as response:
        if start and response.status_code == requests.codes.range_not_satisfiable:  # nothing is lacking
            return
        response.raise_for_status()
        if response.status_code != requests.codes.partial_content:
            start = 0
        size = start + int(response.headers.get("Content-Length", 0))
        bar = tqdm(initial=start, total=size, unit="B", unit_scale=True, leave=False, disable=None)
        with partial.open("ab" if start else "wb") as file, bar:
            while chunk := response.raw.read1(1 << 16, decode_content=True):
                bar.update(file.write(chunk))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _is_unreachable(error: Exception) -> bool:
    """A server that was never reached is not tried again. This is how requests reports a failure to connect."""
    return any(isinstance(cause, exceptions.MaxRetryError) for cause in error.args)


def _is_transient(error: Exception) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code == requests.codes.too_many_requests or error.response.status_code >= 500
    return isinstance(error, (requests.ConnectionError, requests.Timeout, *CUT))


def _retry_after(error: Exception) -> float:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        with suppress(exceptions.InvalidHeader):
            return Retry().parse_retry_after(error.response.headers.get("Retry-After", "0"))
    return 0


def _reason(error: Exception) -> str:
    """What went wrong, without the nest of exceptions that requests prints for a failed connection."""
    if isinstance(error, CUT):
        return "the connection was cut"
    if isinstance(error, requests.ConnectionError) and not isinstance(error, requests.exceptions.SSLError):
        return "the server cannot be reached"
    return str(error)
