"""`download`, `preprocess` and `train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import qabot
from qabot.cli.options import DATA, AnswerColumn, Encoding, QuestionColumn

Valid = Annotated[Path | None, Option(help="A file of validation questions, instead of holding some out.")]
Model = Annotated[str | None, Option(help="last, mean, maxpool, mlp, bag, pretrained, or module:Class.")]
Recipe = Annotated[str | None, Option(help="A recipe: seed, fast, best, or a TOML file.")]
Vectors = Annotated[str | None, Option(help="corpus, a name that `download` knows, or a word2vec or GloVe file.")]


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
