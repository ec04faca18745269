"""The commands and their options. Each one hands over to the library's function of the same name."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import qabot
from qabot.cli import output
from qabot.config import THRESHOLD
from qabot.text.display import printable

app = typer.Typer(
    help="Train a small, fast model to find the right answer to a question.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DATA = "insuranceqa, sample (a small model-written FAQ), a CSV, TSV, xlsx or JSON file, or a BEIR folder."
Run = Annotated[Path | None, Option(help="A run's folder. [default: the latest finished run]")]
Valid = Annotated[Path | None, Option(help="A file of validation questions, instead of holding some out.")]
Model = Annotated[str | None, Option(help="last, mean, maxpool, mlp, bag, pretrained, or module:Class.")]
Recipe = Annotated[str | None, Option(help="A recipe: seed, fast, best, or a TOML file.")]
Vectors = Annotated[str | None, Option(help="corpus, a name that `download` knows, or a word2vec or GloVe file.")]
QuestionColumn = Annotated[str | None, Option(help="The column of questions, if it is not found by its name.")]
AnswerColumn = Annotated[str | None, Option(help="The column of answers, if it is not found by its name.")]
Encoding = Annotated[str | None, Option(help="The file's text encoding, such as cp1252. [default: detected]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command()
def download(
    source: Annotated[str | None, Option("--from", help="A folder or URL that holds InsuranceQA's V2/.")] = None,
    vectors: Annotated[
        str | None,
        Option(
            help="Fetch word vectors: word2vec-google-news-300, glove-wiki-gigaword-100 or glove-wiki-gigaword-300."
        ),
    ] = None,
) -> None:
    """Fetch InsuranceQA, or pretrained word vectors."""
    print(qabot.download(source, vectors))


@app.command()
def preprocess(
    data: Annotated[str, Option(help=DATA)] = "insuranceqa",
    valid: Valid = None,
    model: Model = None,
    config: Recipe = None,
    vectors: Vectors = None,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Tokenize the data and make its word vectors. `train` does this itself when needed."""
    print(qabot.preprocess(**locals()))


@app.command()
def train(
    data: Annotated[str | None, Option(help=f"{DATA} [default: insuranceqa]")] = None,
    valid: Valid = None,
    model: Model = None,
    config: Recipe = None,
    out: Annotated[Path | None, Option(help="The folder for the run. [default: a new one under QABOT_HOME]")] = None,
    epochs: Annotated[int | None, Option(help="Passes over the training pairs.")] = None,
    batch_size: Annotated[int | None, Option(help="Pairs in a batch.")] = None,
    lr: Annotated[float | None, Option(help="The learning rate.")] = None,
    seed: Annotated[int | None, Option(help="The random seed.")] = None,
    vectors: Vectors = None,
    pretrained: Annotated[str | None, Option(help="The Hugging Face name or folder of a pretrained model.")] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    resume: Annotated[bool, Option("--resume", help="Continue an unfinished run.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the run in --out, once the new one is done.")
    ] = False,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Train a model and index the answers. Prints the run's folder."""
    print(qabot.train(**locals()).folder)


@app.command("eval")
def evaluate(
    run: Run = None,
    data: Annotated[
        str | None, Option(help="Other data, whose questions are the test. [default: the run's own]")
    ] = None,
    split: Annotated[str, Option(help="valid or test.")] = "test",
    pool: Annotated[str | None, Option(help="100, 500, all or seed. [default: 500 on InsuranceQA, else all]")] = None,
    top_k: Annotated[str, Option(help="The values of k for accuracy@k.")] = "1,5,10",
    as_json: Json = False,
    trec: Annotated[Path | None, Option(help="Write hybrid's TREC run here, and its qrels beside it.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML report here.")] = None,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Measure a run's accuracy, beside BM25's."""
    options = {name: value for name, value in locals().items() if name not in ("as_json", "top_k")}
    if not all(k.strip().isdecimal() for k in top_k.split(",")):
        raise qabot.QabotError(f"--top-k takes whole numbers such as 1,5,10, not {top_k!r}.")
    evaluation = qabot.evaluate(**options, top_k=[int(k) for k in top_k.split(",")])
    print(output.evaluation_json(evaluation) if as_json else output.evaluation_table(evaluation))


@app.command()
def ask(
    question: Annotated[str | None, Argument(help="Leave it out to be prompted.")] = None,
    file: Annotated[Path | None, Option(help="A text file with one question a line.")] = None,
    run: Run = None,
    top_k: Annotated[int, Option(min=1, help="How many candidates to show.")] = 3,
    threshold: Annotated[float, Option(min=0, max=1, help="Give no answer below this confidence.")] = THRESHOLD,
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Answer a question, or say that there is no answer."""
    if question is not None and file:
        raise qabot.QabotError("Give a question or --file, not both.")
    bot = qabot.load(run)
    if file:
        from qabot.data.files import read_questions

        replies = bot.ask_many(read_questions(file, encoding), top_k, threshold)
    else:
        replies = (bot.ask(asked, top_k, threshold) for asked in (_prompt() if question is None else [question]))
    for reply in replies:
        print(output.reply_json(reply) if as_json else output.reply_text(reply, echo=file is not None), flush=True)


@app.command()
def index(
    file: Annotated[Path, Argument(help="The edited file, with every answer to keep.")],
    run: Run = None,
    yes: Annotated[bool, Option("--yes", help="Allow removing over half of the answers.")] = False,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Make a run answer from an edited file, without retraining."""
    changes = qabot.index(**locals())
    print(printable(f"{changes.folder}: {changes.added} added, {changes.changed} changed, {changes.removed} removed"))


def _prompt() -> Iterator[str]:
    """Questions from standard input, until it ends."""
    prompt = "? " if sys.stdin.isatty() else ""
    if prompt:
        print("Type a question. Ctrl-D ends.", file=sys.stderr)
    while True:
        print(prompt, end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()
