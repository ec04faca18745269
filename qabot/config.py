"""Every setting of a run, and the recipes that change them."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from qabot.errors import QabotError

THRESHOLD = 0.3  # the confidence below which `ask` has no answer, unless the user sets another

Count = Annotated[int, Meta(ge=1)]
Natural = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
Share = Annotated[float, Meta(ge=0, lt=1)]


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """docs/settings.md explains each of these."""

    model: str = "maxpool"
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0

    # Text and word vectors
    question_tokens: Count = 128
    answer_tokens: Count = 200
    stems: bool = True
    buckets: Natural = 4096
    vectors: str = "corpus"
    vector_size: Count = 128
    vector_epochs: Count = 5
    whiten: bool = True

    # The encoder
    hidden_size: Count = 128
    dropout: Share = 0.15
    separate_towers: bool = False
    token_size: Natural = 64
    token_reach: Natural = 2
    pretrained: str = "auto"

    # The loss
    loss: str = "margin"
    negatives: Literal["pool", "batch", "resample"] = "batch"
    pairs: Literal["all", "one"] = "all"
    crop: Natural = 0
    margin: Amount = 0.1
    temperature: Amount = 0.05
    token_margin: Amount = 0.05
    token_temperature: Amount = 0.033
    teaching: Amount = 0.0

    # The optimizer
    epochs: Natural = 7
    batch_size: Count = 128
    optimizer: Literal["adam", "sgd"] = "adam"
    lr: Amount = 5e-3
    embedding_lr: Amount = 4e-2
    schedule: Literal["linear", "constant"] = "linear"
    max_norm: Amount = 0.0
    shard_tables: bool = False

    # Further models, each trained by itself
    combine: tuple["Config", ...] = ()

    def __post_init__(self) -> None:
        if any(other.combine for other in self.combine):
            raise ValueError("a combined model cannot have `combine` itself")

    @property
    def members(self) -> list["Config"]:
        """The settings of each model of the run."""
        return [self, *self.combine]


def make_config(settings: dict[str, Any]) -> Config:
    try:
        return msgspec.convert(settings, Config)
    except msgspec.ValidationError as error:
        raise QabotError(f"Bad setting: {error}. The settings are: {', '.join(Config.__struct_fields__)}.") from None


def read_recipe(recipe: str | Path) -> dict[str, Any]:
    """The settings of a named recipe or a TOML file."""
    package = Path(__file__).parent
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"  # wheel, or clone
    named = {path.stem: path for path in folder.glob("*.toml")}
    path = named.get(str(recipe), Path(recipe))
    if not path.is_file():
        raise QabotError(f"No recipe {str(recipe)!r}: give a TOML file, or one of {', '.join(sorted(named))}.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise QabotError(f"{path} is not valid TOML: {error}") from None
