"""`ask`."""

import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Argument, Option

import qabot
from qabot.cli.options import Encoding, Json, Run, Threshold
from qabot.text.display import brief, printable

if TYPE_CHECKING:
    from qabot import Reply, Result


def ask(
    question: Annotated[str | None, Argument(help="Leave it out to be prompted.")] = None,
    file: Annotated[Path | None, Option(help="A text file with one question a line, or - for standard input.")] = None,
    run: Run = None,
    top_k: Annotated[int, Option(min=1, help="How many candidates to show.")] = 3,
    threshold: Threshold = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="FIELD=VALUE", help="Use only such rows. Repeat it for more fields, or more values of one."),
    ] = None,
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Answer a question, or say that there is no answer."""
    if question is not None and file:
        raise qabot.QabotError("Give a question or --file, not both.")
    wanted = top_k if as_json else max(top_k, 2)  # the text shows both answers of an ambiguous reply
    bot, options = qabot.load(run), (wanted, threshold, _filters(where or []))
    if file and str(file) == "-":
        from qabot.data.files.source import decode_lines

        lines = decode_lines(sys.stdin.buffer.read(), encoding, Path("standard input"))
        replies = bot.ask_many([asked for line in lines if (asked := line.strip())], *options)
    elif file:
        from qabot.data.files import read_questions

        replies = bot.ask_many(read_questions(file, encoding), *options)
    else:
        replies = (bot.ask(asked, *options) for asked in (_prompt(encoding) if question is None else [question]))
    for reply in replies:
        print(_json(reply) if as_json else _text(reply, top_k, echo=file is not None), flush=True)


def _filters(conditions: list[str]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for name, equals, value in (condition.partition("=") for condition in conditions):
        if not equals:
            raise qabot.QabotError(f"--where takes FIELD=VALUE, such as lang=en, not {name!r}.")
        where.setdefault(name, []).append(value)
    return where


def _prompt(encoding: str | None) -> Iterator[str]:
    """Questions from standard input, each as soon as its line is there."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        try:
            sys.stdin.reconfigure(encoding=encoding, errors="replace")
        except LookupError as error:
            raise qabot.QabotError(f"Bad --encoding: {error}.") from None
    prompt = "? " if sys.stdin.isatty() else ""
    if prompt:
        print("Type a question. Ctrl-D ends.", file=sys.stderr)
    while True:
        print(prompt, end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if question := line.removeprefix("\ufeff").strip():
            yield question


def _json(reply: "Reply") -> str:
    return json.dumps(msgspec.to_builtins(reply))


def _text(reply: "Reply", top_k: int, echo: bool) -> str:
    """The answer in full, or both if it is ambiguous, and the runners-up in brief; with no answer, the near misses."""
    lines, shown = [f"? {reply.question}"] if echo else [], 2 if reply.ambiguous else int(reply.answered)
    uncalibrated, rest = "" if reply.calibrated else " (uncalibrated)", reply.results[shown:top_k]
    if reply.ambiguous:
        lines += [
            "Two answers are about equally likely:" if reply.answered else "No answer. It may be either of these:"
        ]
    for result in reply.results[:shown]:
        lines += [""] * reply.ambiguous + [result.answer, "", f"  confidence {result.confidence:.0%}{uncalibrated}"]
        lines += [f"  matched: {brief(result.matched_question)}"] if result.matched_question else []
    if shown:
        lines += ["  runners-up:"] if rest else []
    else:
        rest = [result for result in rest if result.confidence > 0]
        lines.append(f"No answer. Near misses{uncalibrated}:" if rest else "No answer.")
    return printable("\n".join(lines + [_one_line(result) for result in rest] + [""] * echo))


def _one_line(result: "Result") -> str:
    question = f"{brief(result.matched_question, 50)} -> " if result.matched_question else ""
    return f"  {result.confidence:4.0%}  {question}{brief(result.answer, 100 - len(question))}"
