"""Every setting of a run, and the recipes that change them."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from qabot.errors import QabotError

THRESHOLD = 0.45  # the confidence below which `ask` has no answer, unless the user sets another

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
    vector_epochs: Count = 4
    whiten: bool = True

    # The encoder
    hidden_size: Count = 128
    dropout: Share = 0.15
    separate_towers: bool = False
    token_size: Natural = 64
    token_reach: Natural = 2
    own: dict[str, Any] = {}  # the settings that a user's encoder declares; they read like the others

    # A published model
    pretrained: str = "auto"
    revision: str | None = None
    query_prefix: str | None = None
    document_prefix: str | None = None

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

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in self.own:
                raise AttributeError(f"There is no setting {name!r}. An encoder declares its own in `defaults`.")
            return self.own[name]

    @property
    def models(self) -> list["Config"]:
        """The settings of each model of the run."""
        return [self, *self.combine]


def make_config(settings: dict[str, Any], defaults: dict[str, Any] | None = None) -> Config:
    """`defaults` are an encoder's. Those that Config lacks are its own settings, each of its default's type."""
    defaults = defaults or {}
    declared = [
        (name, Any if value is None else type(value))
        for name, value in defaults.items()
        if name not in Config.__struct_fields__
    ]
    settings = {**defaults, **settings.get("own", {}), **settings}
    try:
        own = msgspec.convert({name: settings.pop(name) for name, _ in declared}, msgspec.defstruct("Own", declared))
        return msgspec.convert({**settings, "own": msgspec.to_builtins(own)}, Config)
    except msgspec.ValidationError as error:
        names = [*(name for name in Config.__struct_fields__ if name != "own"), *dict(declared)]
        known = f" The settings are: {', '.join(names)}." if "unknown field" in str(error) else ""
        raise QabotError(f"Bad setting: {error}.{known}") from None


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
