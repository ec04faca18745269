"""`serve`."""

from typing import Annotated

from typer import Option

import qabot
from qabot.cli.options import Run


def serve(
    run: Run = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    fields: Annotated[
        str, Option(metavar="A,B", help="The fields that anybody may see and filter by. [default: none]")
    ] = "",
    allow_origin: Annotated[
        list[str] | None, Option(metavar="URL", help="A website whose pages may ask. Can be repeated.")
    ] = None,
    log: Annotated[bool, Option("--log", help="Keep unanswered questions for 90 days, for the console.")] = False,
    stdio: Annotated[bool, Option("--stdio", help="Speak MCP on standard input and output, and no HTTP.")] = False,
) -> None:
    """Answer over HTTP and MCP, with a console for the FAQ's owner."""
    names = [name.strip() for name in fields.split(",") if name.strip()]
    qabot.serve(run, host=host, port=port, fields=names, allow_origins=allow_origin or [], log=log, stdio=stdio)
