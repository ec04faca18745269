"""The commands. Each one hands over to the library's function of the same name."""

from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import qabot
from qabot.cli import ask, compare, evaluate, export, index, serve, train

app = typer.Typer(
    help="Train a small, fast model to find the right answer to a question.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that is given twice, the last would silently win."""
        for option, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise qabot.QabotError(f"{option.opts[0]} is given {count} times, and takes one value.")
        return super().parse_args(ctx, args)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"qabot {qabot.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


COMMANDS: dict[str, Any] = {
    "download": train.download,
    "preprocess": train.preprocess,
    "train": train.train,
    "eval": evaluate.evaluate,
    "compare": compare.compare,
    "ask": ask.ask,
    "index": index.index,
    "serve": serve.serve,
    "export": export.export,
}
for name, command in COMMANDS.items():
    app.command(name, cls=_Command)(command)
