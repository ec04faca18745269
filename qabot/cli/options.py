"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DATA = "insuranceqa, sample (a small model-written FAQ), or your own file or folder."
Run = Annotated[Path | None, Option(help="A run's folder. [default: the latest finished run]")]
QuestionColumn = Annotated[
    list[str] | None, Option(help="A column of questions, by name or position, if it is not found. Can be repeated.")
]
AnswerColumn = Annotated[str | None, Option(help="The column of answers, by name or position, if it is not found.")]
Encoding = Annotated[str | None, Option(help="The file's text encoding, such as cp1252. [default: detected]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Threshold = Annotated[
    float | None, Option(min=0, max=1, help="Give no answer below this confidence. [default: the run's own]")
]
TestData = Annotated[str | None, Option(help="Other data, whose questions are the test. [default: the run's own]")]
Pool = Annotated[str | None, Option(help="100, 500, all or seed. [default: 500 on InsuranceQA, else all]")]
