"""A server of the benchmark's own on 127.0.0.1, and a bounded load on it."""

import asyncio
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

import psutil

TOKEN = "benchmark"
MOST_SECONDS = 600  # for a start, or for one load


class Server:
    """Python with `arguments` and a free port, until the `with` block ends."""

    def __init__(self, *arguments: object) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        command, start = [sys.executable, *map(str, arguments), "--port", str(self.port)], time.perf_counter()
        self.process = subprocess.Popen(command, env=os.environ | {"QABOT_TOKEN": TOKEN}, stdout=subprocess.DEVNULL)
        while not self._answers():
            if self.process.poll() is not None or time.perf_counter() - start > MOST_SECONDS:
                self.stop()
                sys.exit(f"{arguments} did not start.")
            time.sleep(0.02)
        self.ready = time.perf_counter() - start  # seconds until its first answer

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    @property
    def memory(self) -> int:
        return psutil.Process(self.process.pid).memory_info().rss

    def call(self, path: str, body: object = None) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=MOST_SECONDS)
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
        content = (response := connection.getresponse()).read()
        connection.close()
        if response.status >= 300:
            raise RuntimeError(f"{path}: {response.status} {content!r}")
        return json.loads(content or "null")

    def load(self, questions: Sequence[str], clients: int) -> list[float]:
        """Ask each question once, and return the seconds that each took. Any status but 200 is an error.

        The clients write HTTP by hand, since they share the cores with the server.
        """
        left, seconds = iter(questions), []

        async def client() -> None:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            for question in left:
                body, start = json.dumps({"question": question}), time.perf_counter()
                head = "POST /v1/ask HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json"
                writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
                reply = (await reader.readuntil(b"\r\n\r\n")).lower()
                content = await reader.readexactly(int(reply.partition(b"content-length:")[2].split()[0]))
                if reply.split()[1] != b"200":
                    raise RuntimeError(reply + content)
                seconds.append(time.perf_counter() - start)
            writer.close()

        async def run() -> None:
            await asyncio.wait_for(asyncio.gather(*(client() for _ in range(clients))), MOST_SECONDS)

        asyncio.run(run())
        return seconds

    def _answers(self) -> bool:
        try:
            return bool(self.call("/v1/ask", {"question": "Is it up?"}))
        except ConnectionError:
            return False


def serve(run: object, *options: str) -> Server:
    return Server("-m", "qabot", "serve", "--run", run, *options)
